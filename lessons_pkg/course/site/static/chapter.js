// Keep a chapter's answers, put them back on the next visit, and say what is left to do.

(() => {
  const { here, make } = Course;
  if (!here) return;
  const stored = ({ keys }) => Progress.find(here.slug, keys) ?? {};

  const turns = [...document.querySelectorAll("article .your-turn")].map((box, place) =>
    ({ box, keys: Course.turns[place], name: `Turn ${place + 1}`, id: `turn-${place + 1}` }));
  const folds = [...document.querySelectorAll("#quick-questions details.choice")];
  const questions = Course.questions.map((question, place) => {
    const own = folds.splice(0, question.choices.length);
    const box = own[0]?.previousElementSibling;
    return { ...question, folds: own, box, name: `Question ${place + 1}`, id: `question-${place + 1}` };
  }).filter(({ box }) => box);
  const tasks = [...turns, ...questions];
  const left = () => tasks.filter((task) => !(task.folds ? stored(task).opened : stored(task).solved));

  const setDone = (done) => Progress.change((state) => {
    state.done = [...state.done.filter((slug) => slug !== here.slug), ...(done ? [here.slug] : [])];
  });

  // Once done, a chapter stays so, even if a later edition adds to it.
  function markIfDone() {
    if (tasks.length && !left().length && Progress.of(here.slug) !== "done") setDone(true);
  }

  function keep(task, fields, beside) {
    Progress.record(here.slug, task.keys, fields);
    markIfDone();
    Course.noticeBeside(beside);
  }

  for (const turn of turns) {
    turn.box.addEventListener("worked", ({ detail }) =>
      keep(turn, detail.state === "right" ? { ...detail, solved: true } : detail, turn.box));
  }

  // A click is the reader's own choice. A fold also opens for printing, and for find-in-page.
  for (const question of questions) {
    question.folds.forEach((fold, place) => fold.querySelector("summary").addEventListener("click", () => {
      if (fold.open) return;
      keep(question, ({ opened, missed }) => ({
        opened: [...new Set([...opened ?? [], question.choices[place]])],
        missed: opened ? missed ?? false : !fold.matches(".choice-right"),
      }), question.folds.at(-1));
    }));
  }

  function restore() {
    for (const turn of turns) {
      const task = stored(turn), form = turn.box.querySelector(".turn-form");
      turn.box.dispatchEvent(new CustomEvent("restore", { detail: task.message ? task : { code: task.code } }));
      form.querySelector("input").value = task.typed ?? "";
      if (task.message) continue; // The last verdict was on the code.
      Turns.tell(form.querySelector(".turn-verdict"), "", "");
      if (task.state) Turns.check(form);
      if (task.typed) form.closest("details")?.setAttribute("open", "");
    }
    for (const question of questions) {
      question.folds.forEach((fold, place) => {
        fold.open = Boolean(stored(question).opened?.includes(question.choices[place]));
      });
    }
  }

  const words = make("p");
  const button = make("button", { type: "button", onclick: () => setDone(Progress.of(here.slug) !== "done") });
  document.querySelector("article").append(make("div", { className: "chapter-progress" }, words, button));

  function showWhatIsLeft() {
    const done = Progress.of(here.slug) === "done";
    const links = left().flatMap(({ id, name }) => [", ", make("a", { href: `#${id}` }, name)]).slice(1);
    words.replaceChildren(
      done ? "✓ You have done this chapter. " : "",
      ...(links.length ? [done ? "Left out: " : "Still to do: ", ...links, ". "] : []),
      ...(done && Course.review && questions.length
        ? ["Its questions are now in your ", Course.link(Course.review, "review"), "."] : []),
    );
    button.textContent = done ? "Mark as not done" : "Mark as done";
    button.hidden = done && tasks.length > 0 && !links.length;
    for (const turn of turns) turn.box.toggleAttribute("data-solved", Boolean(stored(turn).solved));
  }

  for (const { box, id } of tasks) box.id ||= id;
  restore();
  showWhatIsLeft();
  markIfDone();
  addEventListener("progressed", showWhatIsLeft);
  addEventListener("progress-replaced", restore);
})();
