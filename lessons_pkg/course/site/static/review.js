// Ask a handful of quick questions: those that were missed, and then those that are due.

(() => {
  const HANDFUL = 5;
  const { make, link } = Course;
  const place = document.querySelector(".review");
  const bank = JSON.parse(place.firstChild.textContent);
  const stored = ({ chapter, keys }) => Progress.find(chapter, keys) ?? {};
  const shuffled = (list) => list.map((each) => [Math.random(), each]).sort(([a], [b]) => a - b).map(([, each]) => each);
  const learned = () => bank.filter((each) => Progress.of(each.chapter) === "done" || stored(each).missed || stored(each).due);
  const isDue = (question) => (stored(question).due ?? 0) <= Date.now();

  // Missed questions lead, then those whose time has come, then those never yet reviewed. Among
  // equals the chapters take turns.
  function choose(questions) {
    const seen = new Map();
    return shuffled(questions).map((question) => {
      const { missed, due } = stored(question);
      const rank = missed ? 0 : due ? 1 : 2, group = `${rank} ${question.chapter}`;
      seen.set(group, (seen.get(group) ?? 0) + 1);
      return { question, rank, turn: seen.get(group) };
    }).sort((a, b) => a.rank - b.rank || a.turn - b.turn).slice(0, HANDFUL).map(({ question }) => question);
  }

  // The bank is the course's own HTML. Nothing that a reader has stored is written here.
  const html = (name, innerHTML, className = "") => make(name, { innerHTML, className });

  // `asked` holds the question's place in the bank, the order of its choices, and those opened.
  function ask(asked, number, answered) {
    const question = bank[asked.place];
    const { page, title } = Course.chapter(question.chapter);
    const back = make("p", { className: "review-back" }, link(page, `Reread this in “${title}”`, `#${question.section}`));
    const card = make("section", { className: "review-question" }, make("h2", {}, `Question ${number}`), html("div", question.text));
    for (const choice of asked.order) {
      const { text, right, reason } = question.choices[choice];
      const summary = make("summary", { className: "sd-card-header" }, html("span", text));
      const className = `sd-dropdown choice choice-${right ? "right" : "wrong"}`;
      const open = asked.opened.includes(choice);
      card.append(make("details", { className, open }, summary, html("div", reason, "sd-summary-content")));
      summary.addEventListener("click", () => {
        // Only the first try counts. A right one before its time is no reason for a longer wait.
        if (asked.opened.push(choice) === 1 && (!right || isDue(question))) {
          Progress.record(question.chapter, question.keys, (task) => Progress.reviewed(task, right));
          Course.noticeBeside(card);
        }
        answered();
      });
    }
    card.append(back);
    return card;
  }

  const newRound = (questions) => choose(questions).map((question) =>
    ({ place: bank.indexOf(question), order: shuffled([...question.choices.keys()]), opened: [] }));

  function whatNext() {
    const due = learned().filter(isDue);
    const button = (words, questions) => make("button", { type: "button", onclick: () => show(newRound(questions), true) }, words);
    if (due.length) return [`${due.length} more question${due.length === 1 ? " is" : "s are"} ready for you. `, button("Ask me more", due)];
    const soonest = new Date(Math.min(...learned().map((question) => stored(question).due)));
    const day = soonest.toLocaleDateString("en", { weekday: "long", month: "long", day: "numeric" });
    return [`Nothing more is due until ${day}. `, button("Practice anyway", learned())];
  }

  async function show(round, focus) {
    const status = make("p", { className: "review-status", role: "status" });
    function answered() {
      history.replaceState({ round, size: bank.length }, ""); // For when the reader has reread, and comes back.
      if (status.hasChildNodes() || !round.length || round.some(({ opened }) => !opened.length)) return;
      const right = round.filter(({ place, opened }) => bank[place].choices[opened[0]].right);
      status.append(`${right.length} of ${round.length} right at the first try. `, ...whatNext());
    }
    place.replaceChildren(...round.map((asked, index) => ask(asked, index + 1, answered)), status);
    answered();
    if (!learned().length) {
      status.append("There is nothing to review until you have done a chapter. ");
      const next = Course.onward();
      if (next) status.append(link(next.page, `Go to “${next.title}”`));
    } else if (!round.length) status.append(...whatNext());
    if (focus) Object.assign(place.querySelector("h2"), { tabIndex: -1 }).focus();
    await window.MathJax?.startup?.promise;
    for (const formula of place.querySelectorAll(".math:not(.typeset)")) {
      formula.classList.add("typeset");
      formula.replaceChildren(MathJax.tex2svg(formula.textContent, { display: formula.matches("div") }));
    }
    MathJax.startup.document.clear();
    MathJax.startup.document.updateDocument();
  }

  // MathJax's script may come after this one.
  document.addEventListener("DOMContentLoaded", () => {
    const resume = history.state?.size === bank.length && learned().length;
    show(resume && history.state.round.length ? history.state.round : newRound(learned().filter(isDue)));
  });
})();
