// Check the number typed into a "Your turn", on a chapter's page or on a slide.

window.Turns = (() => {
  const SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹";

  // "1,200" is 1200 in Boston and 1.2 in Berlin, so it has two readings.
  function decimals(text) {
    const found = [];
    if (/^(\d+\.?\d*|\.\d+)$/.test(text)) found.push(text);
    if (/^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text)) found.push(text.replaceAll(",", ""));
    if (/^(\d*,\d+|[1-9]\d{0,2}((\.\d{3})+,\d+|(\.\d{3}){2,}))$/.test(text)) {
      found.push(text.replaceAll(".", "").replace(",", "."));
    }
    return found;
  }

  // Give each number that the text could mean, in the turn's own unit.
  function readings(typed, unit) {
    let text = typed
      .replace(/(?<=10)[⁻⁰¹²³⁴-⁹]+/, (power) =>
        "^" + [...power].map((c) => (c === "⁻" ? "-" : SUPERSCRIPTS.indexOf(c))).join(""))
      .normalize("NFKC").trim().toLowerCase();
    const suffix = unit.normalize("NFKC").toLowerCase();
    if (suffix && text.endsWith(suffix)) text = text.slice(0, -suffix.length);
    text = text.replace(/[−–—‐]/g, "-").replace(/(?<=\d)[ '’_](?=\d{3}(?!\d))/g, "");
    if (/\d\s+[\d.,]|[.,]\s+\d/.test(text)) return []; // two numbers, or a mixed fraction
    text = text.replace(/\s/g, "").replace(/^[=≈~]/, "")
      .replace(/^([-+]?)10(?=\^|\*\*)/, "$11x10")
      .replace(/[x×*·]10(?:\^|\*\*)[({]?([-+]?\d+)[)}]?/, "e$1");
    const parts = /^([-+]?)([\d.,]+)(e[-+]?\d+)?(?:[/⁄]([\d.,]+))?(%?)$/.exec(text);
    if (!parts) return [];
    const [, sign, digits, power = "", denominator = "1", percent] = parts;
    return decimals(digits)
      .flatMap((plain) => decimals(denominator).map((below) => Number(sign + plain + power) / below))
      .map((value) => value / (percent ? 100 : 1))
      .filter(Number.isFinite);
  }

  // The key lists [low, high, right, message]. The first range that holds the number wins.
  function judge(typed, { key, unit }) {
    const values = readings(typed, unit);
    if (!values.length) return ["unread", "Type one number, such as 0.25, 1/4 or 2.5e-1."];
    const verdicts = JSON.parse(atob(key));
    const places = values.map((x) => verdicts.findIndex(([low, high]) => low <= x && x <= high));
    const best = Math.min(...places);
    const [, , right, message] = verdicts[best];
    const readAs = values.length > 1 ? ` (The comma was read as in ${values[places.indexOf(best)]}.)` : "";
    return [right ? "right" : "wrong", message + readAs];
  }

  // Every page and deck loads this script, so the other scripts take this from here.
  const make = (name, properties, ...children) => {
    const element = Object.assign(document.createElement(name), properties);
    element.append(...children);
    return element;
  };

  // A turn has one verdict at a time, for its code or its number. `Backticks` mark code in it.
  function tell(status, state, message) {
    const turn = status.closest(".your-turn") ?? status.parentElement;
    for (const other of turn.querySelectorAll(".turn-verdict")) {
      other.replaceChildren();
      delete other.parentElement.dataset.verdict;
    }
    if (state) status.parentElement.dataset.verdict = state;
    if (state === "right" || state === "wrong") turn.dataset.state = state;
    else delete turn.dataset.state;
    status.append(...message.split("`").map((textContent, place) =>
      (place % 2 ? make("code", { textContent }) : textContent)));
  }

  // Judge what a form holds, and give the verdict.
  function check(form) {
    const [state, message] = judge(form.querySelector("input").value, form.dataset);
    tell(form.querySelector(".turn-verdict"), state, message);
    return state;
  }

  function report(form, state) {
    const detail = { typed: form.querySelector("input").value, state, message: "" };
    form.closest(".your-turn")?.dispatchEvent(new CustomEvent("worked", { detail }));
  }

  addEventListener("submit", (event) => {
    if (!event.target.matches(".turn-form")) return;
    event.preventDefault();
    report(event.target, check(event.target));
  });

  // A verdict must not stand beside a number that it was not given for.
  addEventListener("input", ({ target: { form } }) => {
    if (!form?.matches(".turn-form")) return;
    tell(form.querySelector(".turn-verdict"), "", "");
    report(form, "");
  });

  return { make, tell, check };
})();
