// Give each coding turn its editor and buttons, and show what comes of a run.

(() => {
  const PATIENCE_MS = 6000; // Ten times what the slowest right answer takes.
  const { make } = Turns;

  // A phone's keyboard may curl quotes and join dots, even when it is asked not to.
  const straighten = (text) => text.replace(/[‘’]/g, "'").replace(/[“”„]/g, '"').replaceAll("…", "...")
    .replace(/[−–]/g, "-").replaceAll("\u00a0", " ");

  function plainBox(parent, { text, attributes, changed }) {
    const box = make("textarea", { value: text, rows: text.split("\n").length + 1, oninput: changed });
    for (const [name, value] of Object.entries(attributes)) box.setAttribute(name, value);
    return parent.appendChild(box);
  }

  function setUp(place) {
    const turn = place.closest(".your-turn");
    const skeleton = place.querySelector("pre").textContent.trimEnd();
    const button = (text, onclick) => make("button", { type: "button", onclick }, text);
    const runButton = button("Run", run), stopButton = button("Stop", Python.stop);
    const resetButton = button("Reset", () => replace(skeleton));
    const earlierButton = button("Earlier code", () => replace(earlier));
    const frame = make("div", { className: "turn-editor" });
    const meter = make("progress", { ariaLabel: "Download of Python" }), amount = make("span");
    const loading = make("p", { className: "turn-loading", hidden: true }, meter, amount);
    const status = make("p", { className: "turn-verdict", role: "status" });
    const output = make("div", { className: "turn-output" });
    const buttons = make("div", { className: "turn-buttons" }, runButton, stopButton, earlierButton, resetButton);
    place.append(frame, buttons, status, loading, output);
    runButton.title = "Ctrl+Enter or Shift+Enter";
    let running, earlier, patience;
    setRunning(false);
    setEarlier(null);

    const editor = (window.makeEditor ?? plainBox)(frame, {
      text: skeleton,
      attributes: {
        "aria-label": `Your code for ${turn.querySelector(".admonition-title").textContent}`,
        autocapitalize: "off", autocomplete: "off", autocorrect: "off", spellcheck: "false",
        writingsuggestions: "false", tabindex: "0",
      },
      straighten,
      changed: edited,
    });
    frame.addEventListener("focusin", Python.prepare);
    frame.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.shiftKey)) return;
      event.preventDefault();
      event.stopPropagation();
      run();
    }, true);
    // The site has keys of its own, such as / for the search, which would never reach the code.
    frame.addEventListener("keydown", (event) => event.stopPropagation());

    const report = (detail) => turn.dispatchEvent(new CustomEvent("worked", { detail }));

    const own = (code) => (code === skeleton ? null : code);

    function edited() {
      if (!running) Turns.tell(status, "", "");
      report({ code: own(editor.value), earlier, state: "", message: "" });
    }

    // Reset asks no question. What it replaces is kept, as is what a loaded file replaces.
    function replace(code) {
      if (running) Python.stop();
      const replaced = own(editor.value);
      editor.value = code;
      setEarlier(replaced ?? (code === earlier ? null : earlier));
      output.replaceChildren();
      edited();
      if (replaced) Turns.tell(status, "", "“Earlier code” brings back what was here.");
    }

    function setEarlier(code) {
      earlier = code;
      if (code === null && document.activeElement === earlierButton) runButton.focus();
      earlierButton.hidden = code === null;
    }

    function setRunning(now) {
      running = now;
      clearTimeout(patience);
      if (!now && document.activeElement === stopButton) runButton.focus();
      stopButton.hidden = !now;
      runButton.ariaDisabled = String(now);
    }

    function run() {
      if (running) return;
      const code = editor.value;
      const printed = make("pre", { className: "turn-printed" });
      output.replaceChildren(printed);
      setRunning(true);
      const say = (words) => status.textContent === words || Turns.tell(status, "", words);
      say("Starting Python…");
      Python.run(straighten(code), place.dataset.check, (news) => {
        loading.hidden = !news.bytes;
        if (news.bytes) {
          say("Downloading Python. This happens once, for the whole course.");
          const [loaded, all] = [Math.min(news.loaded, news.bytes), news.bytes].map((bytes) => bytes / 1e6);
          meter.value = loaded / all;
          amount.textContent = `${loaded.toFixed(1)} of ${all.toFixed(0)} MB`;
        } else if (news.starting) say("Starting Python…");
        else if (news.running) {
          say("Running…");
          patience = setTimeout(say, PATIENCE_MS, "Still running. If a loop of yours never ends, press Stop.");
        } else if ("printed" in news) printed.append(news.printed);
        else finish(news, code);
      });
    }

    function finish({ report: result, unavailable, crashed }, code) {
      setRunning(false);
      if (unavailable) {
        const advice = "Try Run again, or work out the number and type it below.";
        turn.querySelector(".turn-typed").open = true;
        return Turns.tell(status, "", `Python could not load: ${unavailable}. ${advice}`);
      }
      if (!result) return Turns.tell(status, "", crashed ? `Python gave up: ${crashed}` : "Stopped.");
      const { right, message, error, picture } = result;
      if (error) {
        const where = error.line ? `Line ${error.line}: ${error.source}\n` : "";
        output.append(make("pre", { className: "turn-error" }, where + error.text));
      }
      if (picture) output.append(drawPicture(picture, Math.min(output.clientWidth, 560)));
      if (editor.value !== code) return Turns.tell(status, "", "The code was changed while it ran. Run it again.");
      const state = right ? "right" : "wrong";
      Turns.tell(status, state, message);
      if (error) status.append(make("span", { className: "visually-hidden" }, ` ${output.querySelector(".turn-error").textContent}`));
      report({ code: own(code), state, message });
    }

    turn.addEventListener("restore", ({ detail }) => {
      const { code = skeleton, state, message } = detail;
      if (editor.value !== code) {
        editor.value = code;
        if (!running) output.replaceChildren();
      }
      setEarlier(detail.earlier ?? null);
      if (!running) Turns.tell(status, state, message);
    });
  }

  document.querySelectorAll(".turn-code").forEach(setUp);
})();
