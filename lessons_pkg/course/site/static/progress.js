// What a reader has done, kept in their browser. book/teaching/extending.md gives the format.

window.Course = JSON.parse(document.getElementById("course").textContent);
Course.root = new URL(document.documentElement.dataset.content_root, location);

window.Progress = (() => {
  const FORMAT = "lessons-progress", VERSION = 1;
  // Courses on one host share its storage, so each keeps to the name of its own folder.
  const NAME = `${FORMAT} ${Course.root.pathname}`;
  const DAY = 24 * 60 * 60 * 1000, FIRST_WAIT = DAY, GROWTH = 2.5, LONGEST_WAIT = 365 * DAY;

  const isText = (value) => typeof value === "string";
  const isTexts = (value) => Array.isArray(value) && value.every(isText);
  const isFlag = (value) => typeof value === "boolean";
  const FIELDS = {
    chapter: isText, keys: isTexts, at: Number.isFinite, solved: isFlag,
    code: isText, earlier: isText, skeleton: isText, typed: isText, state: isText, message: isText,
    opened: isTexts, missed: isFlag, streak: Number.isInteger, due: Number.isFinite,
  };

  const empty = () => ({ format: FORMAT, version: VERSION, route: "", done: [], tasks: [] });

  function parse(text) {
    let found;
    try {
      found = JSON.parse(text);
    } catch {
      // The next line says what is wrong.
    }
    if (found?.format !== FORMAT) throw new Error("it is not a record of progress, or it is damaged");
    if (found.version > VERSION) throw new Error("it was made by a later edition of the course");
    const isTask = (task) => Object.entries(FIELDS).every(([field, holds], place) =>
      holds(task?.[field]) || (place > 2 && task[field] === undefined));
    const { version, route, done, tasks } = found;
    if (version !== VERSION || !isText(route) || !isTexts(done) || !Array.isArray(tasks) || !tasks.every(isTask)) {
      throw new Error("it is damaged");
    }
    return { ...empty(), route, done, tasks };
  }

  let state = empty();
  let trouble = ""; // Why nothing is being kept.
  let unreadable = null; // What is stored, if we cannot read it and so must not write over it.
  let unsaved = false;
  const REFUSED = "this browser refuses to store it, or its storage is full";

  function read() {
    let text;
    try {
      text = lastingStorage().getItem(NAME);
      lastingStorage().setItem(`${NAME} trial`, "1");
      lastingStorage().removeItem(`${NAME} trial`);
      if (!unsaved) trouble = "";
    } catch {
      trouble = REFUSED;
    }
    if (text === undefined) return;
    try {
      const stored = text === null ? empty() : parse(text);
      if (unsaved) {
        // Work that could not be stored is the latest. Other tabs may have added to the rest.
        const others = stored.tasks.filter(({ chapter, keys }) => !find(chapter, keys));
        merge(state, { ...stored, route: "", tasks: others });
      } else state = stored;
      unreadable = null;
    } catch (error) {
      trouble = `the record in this browser cannot be read: ${error.message}`;
      unreadable = text;
    }
  }

  // Another tab may have written since, so each change starts from what is stored.
  function change(edit) {
    read();
    edit(state);
    unsaved = true;
    try {
      if (unreadable === null) {
        lastingStorage().setItem(NAME, JSON.stringify(state));
        [unsaved, trouble] = [false, ""];
      }
    } catch {
      trouble = REFUSED;
    }
    dispatchEvent(new Event("progressed"));
  }

  // An edited task keeps some of its keys. The record that shares the most of them is its own.
  function find(chapter, keys, tasks = state.tasks) {
    const shared = (task) => (task.chapter === chapter ? task.keys.filter((key) => keys.includes(key)).length : 0);
    return tasks.filter(shared).sort((a, b) => shared(b) - shared(a))[0];
  }

  // `fields` may be a function of the record so far. A field that is null is forgotten.
  function record(chapter, keys, fields) {
    change(({ tasks }) => {
      const task = find(chapter, keys) ?? tasks[tasks.push({ chapter }) - 1];
      Object.assign(task, typeof fields === "function" ? fields(task) : fields, { keys, at: Date.now() });
      for (const field in task) if (task[field] === null) delete task[field];
    });
  }

  // Of two records of one task, one that is right beats one that has code, and that beats the later.
  // The other's code is kept as the earlier code.
  function mergeTask(ours, theirs) {
    const worth = ({ state, code }) => 2 * (state === "right") + (code !== undefined);
    const [best, other] = [theirs, ours].sort((a, b) => worth(b) - worth(a) || b.at - a.at);
    const { typed, opened, streak, due } = other;
    const { code, skeleton } = best.code === undefined ? other : best;
    const earlier = [other.code, best.earlier, other.earlier].find((each) => each !== undefined && each !== code);
    const solved = Boolean(ours.solved || theirs.solved);
    // The round trip drops the fields that neither has.
    return JSON.parse(JSON.stringify({ typed, opened, streak, due, ...best, code, skeleton, earlier, solved }));
  }

  function merge(into, other) {
    for (const task of other.tasks) {
      const ours = find(task.chapter, task.keys, into.tasks);
      if (ours) into.tasks[into.tasks.indexOf(ours)] = mergeTask(ours, task);
      else into.tasks.push(task);
    }
    return Object.assign(into, { route: other.route || into.route, done: [...new Set([...into.done, ...other.done])] });
  }

  // A question that is missed is due at once. Each right answer in a row puts it off for longer.
  function reviewed({ streak = 0 }, right) {
    const wait = right ? Math.min(FIRST_WAIT * GROWTH ** streak, LONGEST_WAIT) : 0;
    // A little early, so that "tomorrow" does not mean "after this same hour".
    return { missed: !right, streak: right ? streak + 1 : 0, due: Date.now() + Math.max(0, wait - DAY / 4) };
  }

  function save() {
    const link = document.createElement("a");
    const text = unreadable !== null && !unsaved ? unreadable : JSON.stringify({ ...state, course: Course.title }, null, 1);
    link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    link.download = `progress-${new Date().toLocaleDateString("sv")}.json`;
    link.click();
    return link.download;
  }

  function load(text) {
    const other = parse(text), { course = Course.title } = JSON.parse(text);
    // It may be this course under an earlier name, and only the reader can tell.
    if (course !== Course.title && !confirm(`This file is from the course “${course}”. Load it here anyway?`)) {
      throw new Error("it is from another course");
    }
    change((ours) => merge(ours, other));
    return other;
  }

  function clear() {
    try {
      lastingStorage().removeItem(NAME);
    } catch {
      // Then nothing was stored.
    }
    [state, unsaved] = [empty(), false];
    refresh();
  }

  function refresh() {
    read();
    dispatchEvent(new Event("progressed"));
    dispatchEvent(new Event("progress-replaced"));
  }

  read();
  addEventListener("storage", ({ key }) => (key === NAME || key === null) && refresh());
  addEventListener("pageshow", ({ persisted }) => persisted && refresh());

  return {
    get state() { return state; },
    get trouble() { return trouble; },
    of: (slug) => (state.done.includes(slug) ? "done" : state.tasks.some((task) => task.chapter === slug) ? "started" : ""),
    change, find, record, reviewed, save, load, clear,
  };
})();
