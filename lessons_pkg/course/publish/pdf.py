"""Print the built site's pages as one PDF, with Chromium."""

import io
import re
from html import escape
from pathlib import Path
from urllib.parse import quote, unquote, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from playwright.sync_api import Error, Page, sync_playwright
from pypdf import PdfReader

from ..book import Book
from ..build import build_site
from ..chromium import find_chromium
from ..errors import CourseError
from .address import read_address
from .slides import STATIC

# An explorer's script stays, to draw the positions that paper should show.
UNPRINTED = (
    "script:not(.explorer *), .headerlink, .toctree-wrapper, details.hide, .turn-form, "
    ".turn-typed"
)
FOOTER = (
    '<div style="width:100%;text-align:center;font:9px sans-serif" class="pageNumber"></div>'
)


def write_pdf(book: Book) -> Path:
    """Bring the site up to date, print it to `_build/book.pdf`, and return that path."""
    if not (chromium := find_chromium()):
        raise CourseError(
            "Printing the PDF needs Chromium, Chrome or Edge, and none was found. Install one, "
            "or set LESSONS_CHROMIUM to the program's path."
        )
    build_site(book)
    source, target = book.html.parent / "book.html", book.html.parent / "book.pdf"
    source.write_text(single_page(book), encoding="utf-8")
    try:
        with sync_playwright() as playwright:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.goto(source.as_uri(), timeout=0)
            page.evaluate("async () => { await window.MathJax?.startup?.promise; }")
            _number_contents(page)
            target.write_bytes(_print(page, bookmarks=True))
    except Error as error:
        raise CourseError(f"{chromium} could not print the book: {error.message}") from error
    source.unlink()
    return target


def single_page(book: Book) -> str:
    """Join a cover, the contents and every page's article into one HTML document."""
    site = read_address(book.root).site
    # A page's place in the book prefixes its ids, which are unique only within the page.
    places = {f"{book.docname(page)}.html": f"p{n}" for n, page in enumerate(book.pages)}
    head: dict[str, None] = {}
    contents, articles = [], []
    for name, place in places.items():
        soup = BeautifulSoup((book.html / name).read_text(encoding="utf-8"), "html.parser")
        for tag in soup.select("link[href], script[src], img[src]"):
            key = "href" if tag.name == "link" else "src"
            # Sphinx adds ?v=... on some builds only. MathJax hangs if it is loaded twice.
            tag[key] = urljoin((book.html / name).as_uri(), str(tag[key]).partition("?")[0])
        for tag in soup.select("head link[rel=stylesheet], head script"):
            if tag.name == "link" or "mathjax" in str(tag).lower():
                head[str(tag)] = None
        [article] = soup.select("article.bd-article")
        _prepare(article, name, places, site)
        for heading in article.select("h1, h2" if "/chapters/" in name else "h1"):
            target = heading.parent["id"] if heading.name == "h2" and heading.parent else place
            contents.append(
                f'<a class="to-{heading.name}" href="#{target}">'
                f"<span>{heading.decode_contents()}</span><b></b></a>"
            )
        articles.append(f'<div class="page" id="{place}">{article.decode_contents()}</div>')
    style = (STATIC / "print.css").read_text(encoding="utf-8")
    return (
        '<!doctype html><html lang="en" data-theme="light"><meta charset="utf-8">'
        f"<title>{escape(book.title)}</title>{''.join(head)}<style>{style}</style>"
        '<body class="bd-content bd-article-container"><article class="bd-article">'
        f'<div class="cover"><p>{escape(book.title)}</p><p>{escape(book.author)}</p>'
        f"<p>{escape(site)}</p></div>"
        f'<nav class="page contents-list"><h1>Contents</h1>{"".join(contents)}</nav>'
        f"{''.join(articles)}</article>"
    )


def _prepare(article: Tag, name: str, places: dict[str, str], site: str) -> None:
    """Open a page's folds, drop its scripts and hidden code, and point its links inward."""
    for tag in article.select(UNPRINTED):
        tag.decompose()
    for fold in article.select("details"):
        fold["open"] = ""
    for tag in article.select("[id]:not(svg *)"):
        tag["id"] = _anchor(places[name], str(tag["id"]))
    for link in article.select("a[href]"):
        url = urlsplit(urljoin(quote(name), str(link["href"])))
        if place := not url.netloc and places.get(unquote(url.path)):
            link["href"] = f"#{_anchor(place, url.fragment) if url.fragment else place}"
        elif site and not url.scheme:
            link["href"] = f"{site}/{url.geturl()}"
        elif not url.scheme:
            del link["href"]  # It would name a file on this machine.


def _anchor(place: str, name: str) -> str:
    return f"{place}-{re.sub(r'[^A-Za-z0-9]', '-', name)}"


def _number_contents(page: Page) -> None:
    """Print once to learn where each heading falls, since Chromium's CSS cannot ask."""
    draft = PdfReader(io.BytesIO(_print(page, bookmarks=False)))
    numbers = {
        f"#{name.lstrip('/')}": (draft.get_destination_page_number(place) or 0) + 1
        for name, place in draft.named_destinations.items()
    }
    page.evaluate(
        """numbers => document.querySelectorAll(".contents-list > a").forEach(
            line => line.lastChild.textContent = numbers[line.getAttribute("href")])""",
        numbers,
    )


def _print(page: Page, *, bookmarks: bool) -> bytes:
    return page.pdf(
        prefer_css_page_size=True,
        print_background=True,
        display_header_footer=True,
        header_template="<span></span>",
        footer_template=FOOTER,
        outline=bookmarks,
        tagged=bookmarks,
    )
