// Show Sphinx's search results with a definition first and the sections that teach it next, a
// readable excerpt for each, and a link that opens at the passage and marks the words.

(() => {
  const MAX_EXCERPTS = 20; // Each costs the download of a page.
  const root = document.documentElement.dataset.content_root;
  const plain = (text) =>
    text.normalize("NFKD").replace(/\p{M}|['’]/gu, "").toLowerCase()
      .replace(/[^\p{L}\p{N}]+/gu, " ").trim();

  // A highlight changes no element, so it cannot break a formula or an explorer.
  function mark(element, words) {
    if (!CSS.highlights || !words.length) return;
    if (!CSS.highlights.has("found")) CSS.highlights.set("found", new Highlight());
    const pattern = new RegExp(`(?<!\\p{L})(${words.join("|")})\\p{L}*`, "giu");
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const text = walker.currentNode;
      if (text.parentElement.closest("script, style, .math")) continue;
      for (const match of text.data.matchAll(pattern)) {
        const range = new Range();
        range.setStart(text, match.index);
        range.setEnd(text, match.index + match[0].length);
        CSS.highlights.get("found").add(range);
      }
    }
  }

  // Sphinx's hits are [page, title, anchor, description, score], with the best last.
  function ranked(query) {
    const hits = Search._performSearch(...Search._parseQuery(query)).reverse();
    localStorage.removeItem("sphinx_highlight_terms"); // Its own marking splits formulas.
    // A glossary's terms are the main entries of the index.
    const { indexentries, docnames, titles } = Search._index;
    const defining = (phrase) => Object.entries(indexentries)
      .filter(([term]) => plain(term) === phrase)
      .flatMap(([term, places]) => places
        .filter(([, , isMain]) => isMain)
        .map(([page, id]) => [docnames[page], titles[page], `#${id}`]));
    const exact = [plain(query), plain(query).replace(/s$/, "")].flatMap(defining);
    const taught = JSON.parse(document.getElementById("taught").textContent);
    const teaching = exact.flatMap(([page, , anchor]) => taught[page + anchor] ?? [])
      .map(([page, heading, anchor]) => {
        const title = titles[docnames.indexOf(page)];
        return [page, heading ? `${title} > ${heading}` : title, anchor];
      });
    const termAt = new Map(Object.entries(indexentries)
      .flatMap(([term, places]) => places.map(([, id]) => [`#${id}`, term]))
      .filter(([anchor]) => anchor.startsWith("#term-")));
    const seen = new Set();
    return [...exact, ...teaching, ...hits]
      .filter(([page, , anchor]) => !seen.has(page + anchor) && seen.add(page + anchor))
      .map(([page, title, anchor]) =>
        [page, termAt.has(anchor) ? `${title} > ${termAt.get(anchor)}` : title, anchor]);
  }

  // Pick a term's definition, or else the paragraph that has the phrase or most of its words.
  function passage(page, anchor, query, words) {
    const target = page.getElementById(anchor.slice(1)) ?? page.querySelector("article");
    if (target.matches("dt")) return Excerpts.definition(target);
    const score = (paragraph) => {
      const text = plain(paragraph.textContent);
      const bold = [...paragraph.querySelectorAll("strong")].map((term) => plain(term.textContent));
      const found = words.filter((word) => text.includes(word)).length;
      const folded = paragraph.closest("details") ? 0.5 : 0;
      return found + text.includes(plain(query)) + bold.includes(plain(query)) - folded;
    };
    const paragraphs = [...target.querySelectorAll("p:not(.turn-verdict, .admonition-title)")];
    return paragraphs.reduce((best, next) => (score(next) > score(best) ? next : best), paragraphs[0]);
  }

  async function addExcerpt(item, [name, , anchor], query, words) {
    const paragraph = passage(await Excerpts.page(`${root}${name}.html`), anchor, query, words);
    if (!paragraph) return;
    const link = item.firstChild;
    if (!anchor) link.hash = paragraph.closest("section[id]")?.id ?? "";
    const excerpt = document.createElement("p");
    excerpt.className = "context";
    excerpt.append(...Excerpts.copy(paragraph, link.href));
    item.append(excerpt);
    mark(excerpt, words);
    await Excerpts.typeset(excerpt);
  }

  function showResults(query) {
    // A stem such as "probabl" is not always the start of its word, so both forms are sought.
    const [, stems, , typed] = Search._parseQuery(query);
    const words = [...new Set([...typed, ...stems].map(plain).filter(Boolean))];
    const hits = ranked(query);
    hits.forEach((hit, place) => {
      const item = Search.output.appendChild(document.createElement("li"));
      const link = item.appendChild(document.createElement("a"));
      link.href = `${root}${hit[0]}.html?found=${encodeURIComponent(words.join(" "))}${hit[2]}`;
      link.textContent = new DOMParser().parseFromString(hit[1], "text/html").body.textContent;
      // A page that was opened from a file may not fetch others.
      if (place < MAX_EXCERPTS && location.protocol !== "file:") addExcerpt(item, hit, query, words);
    });
    _finishSearch(hits.length);
  }

  if (typeof Search !== "undefined") Object.assign(Search, { query: showResults, ranked });

  const found = plain(new URLSearchParams(location.search).get("found") ?? "");
  if (found) mark(document.querySelector("article") ?? document.body, found.split(" "));

  // Formulas take their room only once they are typeset, which moves the place that was linked.
  addEventListener("load", async () => {
    if (!location.hash || performance.getEntriesByType("navigation")[0]?.type !== "navigate") return;
    await window.MathJax?.startup?.promise;
    document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  });
})();
