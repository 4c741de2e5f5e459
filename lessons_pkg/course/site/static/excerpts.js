// Quote a paragraph from another page of the site, for a search result or a definition.

window.Excerpts = (() => {
  const root = document.documentElement.dataset.content_root;
  const pages = new Map();

  // Fetch a page once. A failure is forgotten, so that the next try asks again.
  function page(address) {
    if (!pages.has(address)) {
      const parsed = fetch(address).then(async (reply) => {
        if (!reply.ok) throw new Error(`${address} could not be read`);
        return new DOMParser().parseFromString(await reply.text(), "text/html");
      });
      parsed.catch(() => pages.delete(address));
      pages.set(address, parsed);
    }
    return pages.get(address);
  }

  // Several names may share one definition, whose first paragraph stands for it.
  function definition(name) {
    while (name?.matches("dt")) name = name.nextElementSibling;
    return name?.querySelector("p");
  }

  // Give a paragraph's contents, with links that still lead where they did at `address`.
  function copy(paragraph, address) {
    const clone = paragraph.cloneNode(true);
    clone.querySelectorAll("img").forEach((image) => image.remove());
    clone.querySelectorAll(".term-use").forEach((term) => term.replaceWith(...term.childNodes));
    clone.normalize();
    for (const link of clone.querySelectorAll("a[href]")) {
      link.href = new URL(link.getAttribute("href"), address);
    }
    return [...clone.childNodes];
  }

  // Sphinx gives MathJax only to a page that has formulas of its own.
  function loadMathJax() {
    if (window.MathJax?.startup?.promise) return Promise.resolve();
    return new Promise((onload) => {
      if (document.querySelector("script[src*='mathjax/']")) return addEventListener("load", onload);
      window.MathJax = { options: { enableMenu: false }, startup: { typeset: false } };
      const src = `${root}_static/mathjax/tex-svg-full.js`;
      document.head.append(Object.assign(document.createElement("script"), { src, onload }));
    });
  }

  let queue; // MathJax does one job at a time.
  async function typeset(element) {
    if (!element.querySelector(".math")) return;
    queue ??= loadMathJax().then(() => MathJax.startup.promise);
    await (queue = queue.then(() => MathJax.typesetPromise([element])));
  }

  return { page, definition, copy, typeset };
})();
