"""Python in the page: its download, and the time from Run to a verdict, at a phone's width."""

import gzip
import json
import statistics
import threading
import time
from collections.abc import Iterator
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from playwright.sync_api import Locator, Page, sync_playwright

from lessons_pkg.course.book import find_book
from lessons_pkg.course.build import build_site
from lessons_pkg.course.chromium import find_chromium

from .timing import Row

VISITS = 5
RUN = """turn => new Promise(done => {
    const began = performance.now();
    const [run, stop] = turn.querySelectorAll(".turn-buttons button");
    run.click();
    new MutationObserver(() => done((performance.now() - began) / 1000))
        .observe(stop, {attributeFilter: ["hidden"]});
})"""


class Quiet(SimpleHTTPRequestHandler):
    """Serve the site with no log."""

    def log_message(self, format: str, *args: Any) -> None:
        """Say nothing."""


def _turns(page: Page, url: str) -> list[Locator]:
    page.goto(url)
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")
    time.sleep(1)  # A reader does not press Run while the page is still settling.
    return page.locator(".your-turn:has(.turn-code)").all()


def _seconds(turn: Locator, typing: float = 0) -> float:
    worked = turn.locator("details").last.locator("pre").last.text_content()
    turn.locator("[contenteditable]").fill(worked or "")
    time.sleep(typing)
    seconds = turn.evaluate(RUN)
    if turn.get_attribute("data-state") != "right":
        raise AssertionError(turn.inner_text())
    return float(seconds)


def run() -> Iterator[Row]:
    """Weigh the files, then time a first visit, a later page, and every turn."""
    book = find_book()
    folder = build_site(book) / "_static/python"
    names = json.loads((folder / "files.json").read_bytes())["files"].values()
    for work, files in [("Python and NumPy", names), ("The editor", ["editor.js"])]:
        contents = [(folder / name).read_bytes() for name in files]
        yield Row(work, sum(map(len, contents)) / 1e6, unit="MB")
        packed = sum(len(gzip.compress(content, 6)) for content in contents)
        yield Row(f"{work}, gzipped", packed / 1e6, unit="MB")

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=book.html)) as server,
        sync_playwright() as playwright,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        urls = [f"{root}/{book.docname(path)}.html" for path in book.chapters]
        browser = playwright.chromium.launch(executable_path=find_chromium())
        first = f"{root}/book/chapters/least-squares.html"
        visits = []
        for _ in range(VISITS):
            page = browser.new_page(viewport={"width": 390, "height": 844})
            visits.append([_seconds(_turns(page, first)[0], typing) for typing in (5, 0, 5)])
        cold, warm, typed = map(statistics.median, zip(*visits, strict=True))
        yield Row("A first result, with nothing downloaded", cold)
        yield Row("The first on a later page", warm)
        yield Row("The same, after five seconds of typing", typed)
        later = [
            min(_seconds(turn), _seconds(turn)) for url in urls for turn in _turns(page, url)
        ]
        yield Row(f"A later run: the median of {len(later)} turns", statistics.median(later))
        yield Row("A later run: the slowest", max(later))
        server.shutdown()
