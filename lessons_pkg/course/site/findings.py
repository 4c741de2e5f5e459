"""Link each finding that a page prints to the section that explains its kind."""

import re
from typing import Any

from sphinx.application import Sphinx

PAGE = "book/reference/findings"
# A warning, or a line of a printed result, or a note under a result's table.
KIND = re.compile(
    r"""(?P<lead>FitWarning:\ | ^ | <pre><span></span> | <p\ class="lp-finding">(?:<strong>)?)
        (?P<kind>[a-z_]+) (?=(?:</strong>)?:\ )""",
    re.MULTILINE | re.VERBOSE,
)
OUTPUT = re.compile(r'<pre>.*?</pre>|<p class="lp-finding">.*?</p>', re.DOTALL)


def link_findings(app: Sphinx, page: str, _: str, context: dict[str, Any], __: Any) -> None:
    """Work on the finished HTML, the first form that warnings and results have in common."""
    if "body" not in context or PAGE not in app.env.found_docs:
        return
    # Each kind's section has the kind for its title.
    sections = app.env.metadata[PAGE].get("myst_slugs", {}).values()
    anchors = {title: anchor for _, anchor, title in sections}
    address = app.builder.get_relative_uri(page, PAGE)

    def linked(match: re.Match[str]) -> str:
        lead, kind = match.groups()
        if kind not in anchors:
            return match[0]
        return f'{lead}<a class="finding-kind" href="{address}#{anchors[kind]}">{kind}</a>'

    context["body"] = OUTPUT.sub(lambda output: KIND.sub(linked, output[0]), context["body"])


def setup(app: Sphinx) -> None:
    """Connect to Sphinx's events."""
    app.connect("html-page-context", link_findings)
