// Small repairs to the theme, for people who read by keyboard, by screen reader or on paper.

(() => {
  const SCROLLERS = "div.math mjx-container, span.math, pre, .output, .pst-scrollable-table-container";

  // Whatever scrolls sideways must take the focus, so that the arrow keys can scroll it.
  function focusScrollers() {
    const article = document.querySelector("article");
    if (!article) return;
    for (const formula of article.querySelectorAll("span.math")) {
      const width = formula.querySelector("svg")?.getBoundingClientRect().width ?? 0;
      const line = formula.closest("p, li, dd, dt, summary, div");
      formula.classList.toggle("scrolls", width > line.clientWidth);
    }
    for (const box of article.querySelectorAll(SCROLLERS)) {
      if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
      else box.removeAttribute("tabindex");
      hintAtMore(box);
    }
  }

  // Phones hide their scroll bars, so a formula that is cut off would look complete.
  function hintAtMore(box) {
    const hidden = box.scrollWidth - box.clientWidth - box.scrollLeft;
    box.classList.toggle("more-to-the-right", hidden > 2);
  }
  addEventListener("scroll", ({ target }) => target.matches?.(SCROLLERS) && hintAtMore(target), true);

  // A control's spoken name must contain its visible text (WCAG 2.5.3).
  function mendNames() {
    for (const control of document.querySelectorAll(".search-button-field, details.hide > summary")) {
      control.removeAttribute("aria-label");
    }
    for (const icon of document.querySelectorAll(".theme-switch")) {
      icon.setAttribute("aria-hidden", "true"); // The button round it has the name.
      icon.removeAttribute("title");
    }
    // pandas leaves the corner of a table as a header with no text.
    for (const header of document.querySelectorAll("table.dataframe th:empty")) {
      header.replaceWith(document.createElement("td"));
    }
  }

  // On a phone the contents are a drawer, which would stay over the heading that was chosen.
  addEventListener("click", ({ target }) => {
    if (target.closest?.("a[href^='#']")) target.closest("dialog")?.close();
  }, true);

  // The theme puts the list of chapters back where it was on the last page, and the drawer at
  // its top. Either may hide the chapter that is open.
  function showCurrentPage() {
    const list = document.querySelector(".bd-sidebar-primary");
    const link = list?.querySelector("a.current");
    if (!link) return;
    const box = list.getBoundingClientRect(), line = link.getBoundingClientRect();
    if (line.top < box.top || line.bottom > Math.min(box.bottom, innerHeight)) {
      list.scrollBy({ top: line.top - box.top - box.height / 3, behavior: "instant" });
    }
  }
  addEventListener("DOMContentLoaded", () => {
    showCurrentPage();
    const drawer = document.getElementById("pst-primary-sidebar-modal");
    const changes = { attributeFilter: ["open", "class"] }; // The list moves in and out of it.
    if (drawer) new MutationObserver(showCurrentPage).observe(drawer, changes);
  });

  // Paper is white, and has no folds. Code that the chapter hides stays hidden.
  const page = document.documentElement.dataset;
  let openedForPrint = [], screenTheme;
  addEventListener("beforeprint", () => {
    screenTheme ??= page.theme;
    page.theme = "light";
    openedForPrint.push(...document.querySelectorAll("article details:not([open], .hide)"));
    for (const fold of openedForPrint) fold.open = true;
  });
  addEventListener("afterprint", () => {
    page.theme = screenTheme ?? page.theme;
    screenTheme = undefined;
    for (const fold of openedForPrint.splice(0)) fold.open = false;
  });

  // This first fires before the icon script, which would copy the titles back at a time of its own.
  document.addEventListener("readystatechange", mendNames);

  addEventListener("load", async () => {
    await window.MathJax?.startup?.promise;
    // The article changes size when the window does and when a fold opens.
    new ResizeObserver(() => requestAnimationFrame(focusScrollers)).observe(
      document.querySelector("article") ?? document.body,
    );
  });
})();
