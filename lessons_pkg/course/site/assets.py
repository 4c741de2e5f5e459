"""Serve every script from the site itself, and none that a page does not use."""

import shutil
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx

from ..mathjax import MATHJAX, mathjax_file

STATIC = Path(__file__).parent / "static"
# Jupyter Book always loads Thebe, which needs a kernel on another host.
UNUSED = ("thebe",)


def copy_mathjax(app: Sphinx, error: Exception | None) -> None:
    """Put MathJax where `mathjax_path` in `_config.yml` expects it."""
    if error is None and app.builder.format == "html":
        folder = Path(app.outdir) / "_static" / "mathjax"
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(mathjax_file(), folder / MATHJAX)


def drop_unused(app: Sphinx, page: str, template: str, context: dict[str, Any], _: Any) -> None:
    """Remove unused scripts and styles from one page."""
    for kind in ("script_files", "css_files"):
        context[kind][:] = [
            asset
            for asset in context[kind]
            if not any(name in f"{asset.filename} {asset.attributes}" for name in UNUSED)
        ]


def setup(app: Sphinx) -> None:
    """Add our own scripts and styles, and connect to Sphinx's events."""
    app.connect("config-inited", lambda _, config: config.html_static_path.append(str(STATIC)))
    app.add_js_file("search.js", loading_method="defer")
    app.connect("html-page-context", drop_unused, priority=900)
    app.connect("build-finished", copy_mathjax)
