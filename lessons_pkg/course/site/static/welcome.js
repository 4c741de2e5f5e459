// The welcome page: choose a route, go on from where you were, and save, load or clear progress.

(() => {
  const { make, link } = Course;
  const choices = [...document.querySelectorAll("[data-route]")];
  const panel = document.querySelector(".progress-panel");
  if (Course.page !== Course.welcome && !choices.length && !panel) return;

  const top = make("p", { className: "welcome-back" });
  if (Course.page === Course.welcome) document.querySelector("article h1")?.after(top);
  const begin = make("p", { className: "route-begin" });

  function onward() {
    const next = Course.onward();
    if (!next) return ["You have finished it."];
    const verb = Progress.state.tasks.length || Progress.state.done.length ? "Continue" : "Begin";
    return [link(next.page, `${verb} with “${next.title}”`, Progress.of(next.slug) ? "#continue" : "")];
  }

  function show() {
    const { title, slugs } = Course.route(), { tasks, done } = Progress.state;
    const count = slugs.filter((slug) => done.includes(slug)).length;
    top.replaceChildren();
    // Choosing a first route adds nothing above, or the page would jump under the reader's finger.
    if (tasks.length || done.length) {
      top.append(make("strong", {}, `${title}: ${count} of ${slugs.length} chapters done.`), " ", ...onward());
      if (Course.review && done.length) top.append(" · ", link(Course.review, "Review"));
      if (panel) top.append(" · ", make("a", { href: `#${panel.closest("section").id}` }, "Save or load"));
    }
    begin.remove();
    for (const choice of choices) {
      const pressed = choice.dataset.route === Course.chosen()?.name;
      choice.ariaPressed = String(pressed);
      choice.firstChild.data = pressed ? "✓ Chosen" : "Choose";
      if (pressed) choice.after(begin);
    }
    begin.replaceChildren(...onward());
  }

  for (const choice of choices) {
    choice.addEventListener("click", () => {
      Progress.change((state) => { state.route = choice.dataset.route; });
      Course.noticeBeside(choice.parentElement);
    });
  }
  show();
  addEventListener("progressed", show);

  if (!panel) return;
  const status = make("p", { role: "status" });
  const file = make("input", { type: "file", accept: ".json,application/json", hidden: true });
  const button = (words, onclick) => make("button", { type: "button", onclick }, words);
  const counted = (count, thing) => `${count} ${thing}${count === 1 ? "" : "s"}`;

  file.addEventListener("change", async () => {
    const [chosen] = file.files;
    if (!chosen) return;
    try {
      const { tasks, done } = Progress.load(await chosen.text());
      const loaded = `${counted(tasks.length, "answer")} and ${counted(done.length, "finished chapter")}`;
      status.textContent = `Loaded ${loaded}.`;
      Course.noticeBeside(panel);
    } catch (error) {
      status.textContent = `${chosen.name} was not loaded, because ${error.message}. Nothing has changed.`;
    }
    file.value = "";
  });

  panel.append(
    button("Save to a file", () => {
      status.textContent = `Look for ${Progress.save()} among your downloads.`;
    }),
    button("Load a file", () => file.click()),
    button("Clear", () => {
      if (!confirm("Clear all your answers, code and progress in this course? This cannot be undone.")) return;
      Progress.clear();
      status.textContent = "Your progress is cleared.";
    }),
    file,
    status,
  );
})();
