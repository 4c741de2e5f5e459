// Show a term's definition beside its first use. Wherever that cannot be done, as on a page that
// was opened from a file and so may not fetch the glossary, the term is an ordinary link.

(() => {
  const terms = document.querySelectorAll("a.term-use");
  if (location.protocol === "file:" || !HTMLElement.prototype.showPopover) return;

  const HOVER_MS = 350; // Time to pass over a term without opening it, or to cross to its card.
  const GAP = 6, MARGIN = 8;
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  const cards = new Map();
  let wanted, shown, pinned, timer; // A card that was opened by a click outlasts the hover.

  // A card is made of spans, since it goes inside the paragraph, next in the order of reading.
  async function makeCard(term) {
    const glossary = await Excerpts.page(term.href.split("#")[0]);
    const entry = glossary.getElementById(decodeURIComponent(term.hash.slice(1)));
    const definition = Excerpts.definition(entry);
    const names = [...definition.closest("dd").parentNode.children];
    const last = names.indexOf(definition.closest("dd"));
    const first = names.findLastIndex((node, place) => place < last && node.matches("dd")) + 1;
    // The main name comes first, which spells out an abbreviation.
    const title = [...new Set([names[first], entry])]
      .map((name) => Excerpts.copy(name, term.href).filter((node) => !node.matches?.(".headerlink")))
      .map((parts) => parts.map((part) => part.textContent).join("")).join(", or ");
    const card = make("span", { className: "term-card", popover: "manual", tabIndex: -1 });
    card.setAttribute("role", "dialog");
    card.setAttribute("aria-label", `Definition of ${title}`);
    card.append(make("a", { className: "term-name", href: term.href, textContent: title }));
    card.append(...Excerpts.copy(definition, term.href));
    card.addEventListener("pointerenter", () => clearTimeout(timer));
    card.addEventListener("pointerleave", leave);
    return card;
  }

  // Below the term if there is room, and always within the window's width.
  function place() {
    if (!shown) return;
    const { term, card } = shown;
    const word = term.getBoundingClientRect();
    const room = document.documentElement.clientWidth - card.offsetWidth - MARGIN;
    const above = word.top - GAP - card.offsetHeight;
    const header = document.querySelector(".bd-header-article")?.offsetHeight ?? 0;
    const flip = word.bottom + GAP + card.offsetHeight > innerHeight && above > header;
    card.style.left = `${scrollX + Math.max(MARGIN, Math.min(word.left, room))}px`;
    card.style.top = `${scrollY + (flip ? above : word.bottom + GAP)}px`;
  }

  async function open(term) {
    if (wanted !== term) close();
    wanted = term;
    if (!cards.has(term)) cards.set(term, makeCard(term));
    const card = await cards.get(term).catch((error) => {
      cards.delete(term);
      throw error;
    });
    if (wanted !== term || shown) return;
    shown = { term, card };
    term.after(card);
    term.setAttribute("aria-expanded", "true");
    card.showPopover();
    place();
    Excerpts.typeset(card).then(place);
  }

  function close() {
    clearTimeout(timer);
    const was = shown;
    wanted = shown = pinned = undefined;
    if (!was) return;
    if (was.card.contains(document.activeElement)) was.term.focus({ preventScroll: true });
    was.term.setAttribute("aria-expanded", "false");
    was.card.remove();
  }

  function leave() {
    clearTimeout(timer);
    if (!pinned) timer = setTimeout(close, HOVER_MS);
  }

  for (const term of terms) {
    term.setAttribute("aria-haspopup", "dialog");
    term.setAttribute("aria-expanded", "false");
    term.addEventListener("pointerenter", ({ pointerType }) => {
      if (pointerType !== "mouse" || pinned) return;
      clearTimeout(timer);
      timer = setTimeout(() => open(term).catch(close), HOVER_MS);
    });
    term.addEventListener("pointerleave", leave);
    term.addEventListener("click", async (event) => {
      if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
      event.preventDefault();
      if (pinned && wanted === term) return close();
      clearTimeout(timer);
      const opening = open(term);
      pinned = true;
      await opening.catch(() => (close(), location.assign(term.href)));
      if (shown?.term === term) shown.card.focus({ preventScroll: true });
    });
  }

  function closeIfElsewhere({ target }) {
    if (wanted && !wanted.contains(target) && !shown?.card.contains(target)) close();
  }
  // The article itself can take the focus, as it does when Safari clicks a link.
  document.addEventListener("focusin", (event) => {
    if (!event.target.contains(wanted ?? null)) closeIfElsewhere(event);
  });
  document.body.addEventListener("click", closeIfElsewhere);
  document.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  addEventListener("resize", place);
  addEventListener("beforeprint", close);
})();
