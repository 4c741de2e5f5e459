"""Turn a link to a page that a fork dropped into plain text. A mistyped link still fails."""

from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

from ..notebooks import page_title

# The pages that the course comes with. A fork may delete their files as well as their lines in
# _toc.yml, and then only this list tells a dropped page from one that never existed.
ORIGINAL_PAGES = (
    "book/welcome.md",
    "book/chapters/models-and-data.ipynb",
    "book/chapters/least-squares.ipynb",
    "book/chapters/optimizers.ipynb",
    "book/chapters/coins-and-cookies.ipynb",
    "book/chapters/gaussian-to-least-squares.ipynb",
    "book/chapters/poisson-counts.ipynb",
    "book/chapters/case-fatality.ipynb",
    "book/chapters/several-parameters.ipynb",
    "book/chapters/trusting-estimates.ipynb",
    "book/chapters/bootstrap.ipynb",
    "book/chapters/model-selection.ipynb",
    "book/chapters/own-ode.ipynb",
    "book/chapters/overdispersion.ipynb",
    "book/chapters/observation-models.ipynb",
    "book/chapters/identifiability.ipynb",
    "book/chapters/awkward-errors.ipynb",
    "book/chapters/groups.ipynb",
    "book/chapters/forecasting.ipynb",
    "book/chapters/tiny-network.ipynb",
    "book/chapters/bayes.ipynb",
    "book/chapters/mcmc.ipynb",
    "book/chapters/simulation.ipynb",
    "book/chapters/particle-filter.ipynb",
    "book/chapters/capstone.ipynb",
    "book/review.md",
    "book/first-hour.md",
    "book/homework.md",
    "book/project.md",
    "book/teaching/guide.md",
    "book/teaching/chapter-notes.md",
    "book/teaching/extending.md",
    "book/teaching/homework.md",
    "book/teaching/grading-reference.md",
    "book/teaching/exams.md",
    "book/reference/choosing.md",
    "book/reference/refresher.md",
    "book/reference/glossary.md",
    "book/reference/data.md",
    "book/reference/recipes.md",
    "book/reference/package.md",
    "book/reference/findings.md",
    "book/reference/reliability.md",
    "book/reference/speed.md",
    "book/reference/from-r.md",
    "book/reference/references.md",
)


class UnlinkDroppedPages(SphinxPostTransform):
    """Replace each link to a dropped page by its text."""

    default_priority = 5  # Before MyST resolves links, at 9, and warns.

    def run(self, **kwargs: Any) -> None:
        """Rewrite the links of one page."""
        for link in list(self.document.findall(addnodes.pending_xref)):
            if link["reftype"] == "myst" and (page := self.dropped_page(link)):
                text = link[0].children or [nodes.Text(self.title(page))]
                link.replace_self(nodes.inline("", "", *text, classes=["dropped-link"]))

    def title(self, page: str) -> str:
        """Give the title of a dropped page, for a link that has no words of its own."""
        files = [Path(self.env.srcdir, page + suffix) for suffix in (".ipynb", ".md")]
        return page_title(next(filter(Path.is_file, files), files[0]))

    def dropped_page(self, link: addnodes.pending_xref) -> str | None:
        """Name the page that a link leads to, if the book had it once and has it no longer."""
        target = link["reftarget"]
        if link["refdomain"] == "doc":  # MyST found the file, and the target is its docname.
            dropped = target.startswith("book/") and target not in self.env.found_docs
            return target if dropped else None
        path = Path(self.env.relfn2path(target.partition("#")[0], link["refdoc"])[0])
        if path.as_posix() in ORIGINAL_PAGES:
            return path.with_suffix("").as_posix()
        return None


def setup(app: Sphinx) -> None:
    """Register the transform."""
    app.add_post_transform(UnlinkDroppedPages)
