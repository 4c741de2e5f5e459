"""Finding one's way: the front door, the menus, the theme switch and search."""

from urllib.parse import quote

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

# Each search would cost a page's load, so ask for the hits in their order directly.
SEARCH = "term => Search.ranked(term).map(hit => hit[0] + hit[2])"


def test_the_front_door_opens_the_book_and_the_phone_menu_works(visit, site_url, book):
    phone = {"viewport": {"width": 390, "height": 844}, "has_touch": True}
    with visit(f"{site_url}{book.docname(book.pages[0])}.html", **phone) as seen:
        page = seen.page
        page.goto(site_url, wait_until="commit")
        page.wait_for_url(f"**/{book.docname(book.pages[0])}.html")
        assert page.locator("article h1").bounding_box()["x"] >= 12  # Text needs a margin.
        page.locator(".bd-header-article .primary-toggle").tap()
        page.locator("dialog[open] .bd-links a").last.tap()
        page.wait_for_url(f"**/{book.docname(book.pages[-1])}.html")
        assert seen.problems == []


@pytest.mark.parametrize("width", [390, 1280])
def test_the_list_of_chapters_shows_the_page_that_is_open(visit, site_url, book, width):
    first, last = (f"{site_url}{book.docname(book.pages[n])}.html" for n in (1, -1))
    with visit(first, viewport={"width": width, "height": 700}) as seen:
        for url in (last, first):  # The theme remembers where the list was on the page before.
            seen.go(url)
            if width == 390:
                seen.page.locator(".bd-header-article .primary-toggle").click()
            current = seen.page.locator(".bd-links a.current")
            expect(current).to_be_in_viewport(ratio=0.9)
            assert seen.page.evaluate("scrollY") == 0
        assert seen.problems == []


def test_the_theme_switch_overrides_the_system(visit, site_url, book):
    with visit(f"{site_url}{book.docname(book.pages[0])}.html", color_scheme="light") as seen:
        seen.page.locator(".theme-switch-button:visible").first.click()
        if (dark := seen.page.locator("button[data-mode=dark]:visible")).count():
            dark.click()
        assert seen.page.locator("html").get_attribute("data-theme") == "dark"


def test_search_finds_every_page(book, visit, site, site_url):
    wanted = []
    for name in map(book.docname, book.pages):
        html = BeautifulSoup((site / f"{name}.html").read_text(encoding="utf-8"), "html.parser")
        for decoration in html.select(".headerlink, .section-number"):
            decoration.decompose()
        wanted.append((html.article.h1.text, name))
    title, name = wanted[-1]
    with visit(f"{site_url}search.html?q={quote(title)}") as seen:
        seen.page.wait_for_selector(f"#search-results a[href*='{name}']")
        lost = [text for text, hit in wanted if hit not in seen.page.evaluate(SEARCH, text)]
        assert lost == []
        assert seen.problems == []
