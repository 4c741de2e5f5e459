"""What the site adds to a chapter: definitions, links from findings, quoted questions."""

import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell as code
from nbformat.v4 import new_markdown_cell as markdown
from playwright.sync_api import expect

from lessons_pkg.course.book import find_book

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}
NAMES = [
    "AR(1)",
    "cost",
    "covariance matrix",
    "edge",
    "family",
    "least squares",
    "local minimum",
    "odds",
    "power",
    "power law",
    "prior",
    "slice",
    "trace",
    "Wilks' theorem",
]
GLOSSARY = (
    "# Glossary\n\n```{glossary}\n"
    "maximum a posteriori\nMAP\n  The top, $\\hat\\theta$, if a \\<b> is text. "
    "See [](../chapters/why.ipynb#the-top).\n\n"
    + "".join(f"{name}\n  It is defined.\n\n" for name in NAMES)
    + "```\n\n```{other-senses}\nprior to\nedge: only in why\ntrace: not in terms\n```"
)
TERMS = """\
# The cost

## A family

`cost`, $cost$, [the cost](why.ipynb), *The Cost of Living*, a "cost" and a cost-free map.

:::{dropdown} Show the cost
The odds, and the cost in a fold.
:::

Prior to this, two power laws had an edge and left a trace. The costs rise. So does the cost.

Families of least-squares fits have local minima and covariance
matrices, by Wilks' theorem, with AR(1) errors. A **slice** is defined here: a slice is thin.

The power of a prior lies in the MAP.
"""
QUESTIONS = {
    "Recall [](why.ipynb) It works.": "Recall the chapter “Why?” It works.",
    "[](why.ipynb) says so.": "The chapter “Why?” says so.",
    "Stop. [](why.ipynb), too.": "Stop. The chapter “Why?”, too.",
    "See [](why.ipynb). Then stop.": "See the chapter “Why?” Then stop.",
    "Read the chapter [](why.ipynb) first.": "Read the chapter “Why?” first.",
    "[](terms.ipynb) and [](why.ipynb) agree.": "The cost and the chapter “Why?” agree.",
    "**See [](why.ipynb#so-what).**": "See the section “So what?”",
    "See [](why.ipynb#the-top).": "See The top.",
    "See [this](why.ipynb).": "See this.",
    "See [](dropped.ipynb).": "See the chapter “Gone?”",
    "- [](why.ipynb)": "Why?",
    "| Read |\n|---|\n| [](why.ipynb), begun |": "Why?, begun",
}
FINDINGS = """\
import lessons_pkg as lp

x, y = [1, 2, 3, 4], [2.1, 3.9, 6.2, 7.9]
fit = lp.fit(lambda x, a, b: a * b * x, x, y, start={"a": 1, "b": 1})
print(fit)
print("slope: 2, at the boundary: no")
fit"""


def read(small, name):
    html = (small.html / f"book/{name}.html").read_text(encoding="utf-8")
    return BeautifulSoup(html, "html.parser").article


def marked(small, name="chapters/terms"):
    links = read(small, name).select("a.term-use")
    return {" ".join(link.text.split()): link["href"].partition("#term-")[2] for link in links}


@pytest.fixture(scope="module")
def small(tmp_path_factory, make_book, lessons):
    folder = tmp_path_factory.mktemp("links")
    make_book(folder, {"book/chapters/dropped.ipynb": [markdown("# Gone?")]})
    why = "# Why?\n\nAn edge, a trace and the MAP.\n\n## The top\n\nHere.\n\n## So what?\n\nSo."
    pages = {
        "book/chapters/terms.ipynb": [markdown(TERMS)],
        "book/chapters/why.ipynb": [markdown(why), code(FINDINGS)],
        "book/chapters/asking.md": "# Asking\n\n" + "\n\n".join(QUESTIONS),
        "book/reference/glossary.md": GLOSSARY,
        "book/reference/findings.md": "# Findings\n\n## boundary\n\n## unidentifiable",
    }
    built = lessons("build", cwd=make_book(folder, pages).root)
    assert built.returncode == 0, built.stdout
    return find_book(folder)


@pytest.fixture(scope="module")
def url(small, serve):
    return f"{serve(small.html)}book/chapters/"


def test_only_the_first_use_in_prose_and_in_the_right_sense_is_marked(small):
    assert marked(small) == {
        "odds": "odds",  # It is used only in the fold.
        "power laws": "power-law",
        "costs": "cost",
        "Families": "family",
        "least-squares": "least-squares",
        "local minima": "local-minimum",
        "covariance matrices": "covariance-matrix",
        "Wilks\N{RIGHT SINGLE QUOTATION MARK} theorem": "Wilks-theorem",
        "AR(1)": "AR-1",
        "power": "power",
        "prior": "prior",
        "MAP": "MAP",
    }
    assert len(read(small, "chapters/terms").select("a.term-use")) == len(marked(small))
    assert list(marked(small, "chapters/why")) == ["edge", "trace", "MAP"]
    assert marked(small, "reference/glossary") == {}


def test_a_rebuild_follows_the_glossary_even_to_its_removal(small, tmp_path, lessons):
    shutil.copytree(small.root, tmp_path, dirs_exist_ok=True)
    copy, glossary = find_book(tmp_path), tmp_path / "book/reference/glossary.md"

    def rebuild(text):
        glossary.write_text(text, encoding="utf-8")
        return lessons("build", cwd=tmp_path)

    assert rebuild(GLOSSARY).returncode == 0  # A build in a new place starts afresh.
    changed = GLOSSARY.replace("odds\n", "fold\n").replace("prior to", "prior to\nMAP")
    assert rebuild(changed).returncode == 0
    assert marked(copy).keys() ^ marked(small).keys() == {"odds", "fold", "MAP"}
    assert rebuild("# Glossary").returncode == 0
    assert marked(copy) == {}
    refused = rebuild(GLOSSARY.replace("only in", "just in"))
    assert refused.returncode == 1 and "Cannot read 'edge: just in why'" in refused.stdout


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_a_tap_shows_the_definition_within_a_phone(url, visit, scheme):
    with visit(f"{url}terms.html", color_scheme=scheme, **PHONE) as seen:
        page, card = seen.page, seen.page.locator(".term-card")
        for term in page.locator("a.term-use:visible").all():
            term.tap()
            expect(card).to_be_in_viewport(ratio=1)
            if term.inner_text() != "MAP":
                page.locator("article h2").tap()
                expect(card).to_have_count(0)
        expect(card.locator("mjx-container > svg")).to_be_visible(timeout=60_000)
        expect(card).to_contain_text("maximum a posteriori, or MAP")
        expect(card).to_contain_text("if a <b> is text")
        found = Axe().run(page, ".bd-article", {"preload": False}).response["violations"]
        assert [rule["id"] for rule in found] == []
        card.get_by_role("link", name="The top").tap()
        page.wait_for_url(f"{url}why.html#the-top")
        assert seen.problems == []


def test_the_keyboard_opens_a_definition_enters_it_and_closes_it(url, visit):
    with visit(f"{url}why.html") as seen:  # This page has no formula of its own.
        page, card = seen.page, seen.page.locator(".term-card")
        term = page.locator("a.term-use", has_text="MAP")
        term.press("Enter")
        expect(card).to_be_focused()
        expect(term).to_have_attribute("aria-expanded", "true")
        expect(card.locator("mjx-container > svg")).to_be_visible(timeout=60_000)
        page.keyboard.press("Tab")
        expect(card.get_by_role("link").first).to_be_focused()
        page.keyboard.press("Escape")
        expect(card).to_have_count(0)
        expect(term).to_be_focused()
        term.press("Enter")
        expect(card).to_be_focused()
        for _ in range(3):  # Past its two links
            page.keyboard.press("Tab")
        expect(card).to_have_count(0)
        assert seen.problems == []


def test_a_mouse_shows_a_definition_while_it_points_or_after_a_click(url, visit):
    with visit(f"{url}why.html") as seen:
        page, card = seen.page, seen.page.locator(".term-card")
        page.clock.install()
        term = page.locator("a.term-use", has_text="edge")
        term.hover()
        card.hover()
        page.clock.run_for(2000)
        expect(card).to_contain_text("It is defined.")
        page.mouse.move(0, 0)
        expect(card).to_have_count(0)
        term.click()
        page.mouse.move(0, 0)
        page.clock.run_for(2000)
        expect(card).to_be_visible()
        term.click()
        expect(card).to_have_count(0)


@pytest.mark.parametrize("hindrance", ["file", "no script", "no reply"])
def test_a_term_is_a_link_when_its_definition_cannot_be_shown(small, url, browser, hindrance):
    folder = f"{small.html.as_uri()}/book/chapters/" if hindrance == "file" else url
    with browser.new_context(java_script_enabled=hindrance != "no script") as context:
        page = context.new_page()
        page.goto(f"{folder}why.html")
        if hindrance == "no reply":
            page.route("**/glossary.html", lambda route: route.abort(), times=1)
        page.locator("a.term-use", has_text="edge").press("Enter")
        page.wait_for_url("**/reference/glossary.html#term-edge")


def test_paper_shows_a_term_as_plain_text(url, visit):
    look = "node => [getComputedStyle(node).color, getComputedStyle(node).textDecorationLine]"
    with visit(f"{url}why.html") as seen:
        term = seen.page.locator("a.term-use").first
        assert term.evaluate(look)[1] == "underline"
        seen.page.emulate_media(media="print")
        assert term.evaluate(look) == term.locator("..").evaluate(look)


def test_a_finding_links_to_its_kind_however_it_is_shown(small):
    page = read(small, "chapters/why")
    for place in (".stderr", ".stream", ".lp-finding"):
        [link] = page.select(f"{place} a")
        assert link.text == "unidentifiable"
        assert link["href"] == "../reference/findings.html#unidentifiable"


def test_every_warning_in_the_book_links_to_its_kind(book, site):
    for chapter in book.chapters:
        html = (site / f"{book.docname(chapter)}.html").read_text(encoding="utf-8")
        for box in BeautifulSoup(html, "html.parser").select(".stderr"):
            assert len(box.select("a.finding-kind")) == box.text.count("FitWarning: ")


def test_every_kind_of_finding_has_a_section_to_link_to(book):
    page = (book.root / "book/reference/findings.md").read_text(encoding="utf-8")
    kinds = re.findall(r"^\| \[?`(\w+)`(?:\]|, from)", page, re.MULTILINE)
    assert kinds and [kind for kind in kinds if f"\n## {kind}\n" not in page] == []


def test_a_question_is_quoted_in_a_sentence_and_bare_in_a_list(small):
    lines = [line.text for line in read(small, "chapters/asking").select("p:not(th p)")]
    assert lines == list(QUESTIONS.values())
