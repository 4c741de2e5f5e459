// Save a notebook that installs from this site, and links to it, wherever the site is served.

(() => {
  const wheelUrl = new URL(document.currentScript.dataset.wheel, location);
  const wheel = JSON.stringify(wheelUrl.href);
  // A bracket in the address would end a Markdown link.
  const site = new URL("..", wheelUrl).href.replaceAll("(", "%28").replaceAll(")", "%29");
  // What publish/links.py writes in place of a link, when the site has no address.
  const unlinked = /<span data-page="([^"]*)">(.*?)(?:<span>.*?<\/span>)?<\/span>/gs;

  addEventListener("click", async (event) => {
    const clicked = event.target.closest?.("a[href$='.ipynb']");
    if (clicked?.origin !== location.origin || location.protocol === "file:") return;
    event.preventDefault();
    const notebook = await (await fetch(clicked.href)).json();
    const cell = notebook.cells.find(({ metadata }) => metadata.tags?.includes("install"));
    const source = [cell?.source].flat().join("");
    if (cell && !source.includes(wheel)) {
      cell.source = source.replace(/ +sources = .*\n/, (line) => `${line}    sources.append(${wheel})\n`);
    }
    for (const text of notebook.cells.filter(({ cell_type }) => cell_type === "markdown")) {
      const words = [text.source].flat().join("");
      text.source = words.replace(unlinked, (_, page, label) => `[${label}](${site}${page})`);
    }
    const link = document.createElement("a");
    link.href = URL.createObjectURL(
      new Blob([JSON.stringify(notebook, null, 1)], { type: "application/x-ipynb+json" }),
    );
    link.download = clicked.download || decodeURIComponent(clicked.pathname.split("/").pop());
    link.click();
  });
})();
