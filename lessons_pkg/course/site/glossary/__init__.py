"""Put the glossary to work: in the chapters' prose, in the search and under every letter."""

from sphinx.application import Sphinx

from . import entries, first_uses, search, synonyms


def setup(app: Sphinx) -> None:
    """Register each use of the glossary."""
    for part in (entries, first_uses, search, synonyms):
        part.setup(app)
    app.add_css_file("definitions.css")
    # The search needs the first of these too, so it goes ahead of scripts at the usual 500.
    app.add_js_file("excerpts.js", priority=490, loading_method="defer")
    app.add_js_file("definitions.js", loading_method="defer")
