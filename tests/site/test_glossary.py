"""Each term is under its letter, heads a search, and leads to a section that teaches it."""

import re
from functools import cache
from itertools import takewhile
from urllib.parse import quote, unquote

import pytest
from bs4 import BeautifulSoup

from lessons_pkg.course.site.links import ORIGINAL_PAGES

GLOSSARY = "book/reference/glossary"
# A sample of the terms that a reader will meet in papers, as they would type them.
STANDARD = [
    "AIC",
    "bootstrap",
    "censoring",
    "covariance matrix",
    "Cramer-Rao bound",
    "delta method",
    "Fisher information",
    "hessian",
    "identifiability",
    "Jacobian",
    "likelihood ratio test",
    "marginal likelihood",
    "maximum likelihood",
    "misspecification",
    "profile likelihood",
    "random effects",
]
# Each search would cost a page's load, so ask for the hits in their order directly.
FIRST_HITS = """terms => terms.map(term => Search.ranked(term)[0])
    .map(hit => hit && hit[0] + hit[2])"""
TOP_HITS = """terms => terms.map(term =>
    Search.ranked(term).slice(0, 5).map(hit => hit[0] + hit[2]))"""


@cache
def parsed(page):
    return BeautifulSoup(page.read_text(encoding="utf-8"), "html.parser")


def name(term):
    typed = "".join(term.find_all(string=True, recursive=False))
    return typed.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def stems(text):
    return {word.removesuffix("s")[:5] for word in re.findall(r"\w+", text.lower())}


@pytest.fixture(scope="module")
def terms(site):
    found = parsed(site / f"{GLOSSARY}.html").select("dl.glossary > dt[id]")
    assert found
    return found


def test_each_entry_leads_to_a_section_that_uses_its_term(terms, site):
    entries = {}
    for term in terms:
        entries.setdefault(term.find_next_sibling("dd"), []).append(name(term))
    astray = []
    for definition, names in entries.items():
        # Search shows only the first paragraph, so the link must be there.
        link = definition.p.select_one("a[href*='chapters/'], .dropped-link")
        assert link, names
        if link.name == "a":
            page, _, anchor = link["href"].partition("#")
            section = parsed((site / GLOSSARY).parent / page).find("section", id=anchor)
            said = stems(section.get_text(" ")) if section else set()
            if not any(stems(one) <= said for one in names):
                astray.append((names, link["href"]))
    assert astray == []


def test_every_name_is_under_its_own_letter(terms, site):
    listed = {}
    for section in parsed(site / f"{GLOSSARY}.html").select("section:has(> dl.glossary)"):
        first, last = re.match(r"(\w) to (\w)", section.h2.text).groups()
        # A line that heads an entry or a pointer, as against a further name under an entry.
        heads = section.select("dl.glossary > dt:not(dt + dt)")
        initials = [name(line)[0].upper() for line in heads]
        assert initials == sorted(initials) and first <= initials[0] <= initials[-1] <= last
        for head, initial in zip(heads, initials, strict=True):
            others = takewhile(lambda line: line.name == "dt", head.find_next_siblings())
            listed |= {name(dt): dt for dt in (head, *others) if name(dt)[0].upper() == initial}
    assert [name(term) for term in terms if name(term) not in listed] == []
    by_name = {name(term): term for term in terms}
    pointers = [line for line in listed.values() if not line.get("id")]
    assert "simplex" in map(name, pointers)
    for pointer in pointers:
        target = pointer.find_next_sibling("dd").a["href"].removeprefix("#")
        main = next(term for term in terms if term["id"] == target)
        assert main.find_next_sibling("dd") is by_name[name(pointer)].find_next_sibling("dd")


def test_the_other_senses_name_real_chapters(book):
    text = (book.root / f"{GLOSSARY}.md").read_text(encoding="utf-8")
    rules = re.findall(r"^[\w ]+: (?:only|not) in (.+)", text, re.MULTILINE)
    named = {f"book/chapters/{slug}.ipynb" for rule in rules for slug in rule.split(", ")}
    assert named and named <= set(ORIGINAL_PAGES)


def test_the_sections_that_teach_a_term_come_next_in_a_search(terms, visit, site_url):
    with visit(f"{site_url}search.html") as seen:
        hits = seen.page.evaluate(TOP_HITS, [name(term) for term in terms])
    for term, top in zip(terms, hits, strict=True):
        links = term.find_next_sibling("dd").select("a[href*='chapters/']")
        taught = [
            unquote(link["href"]).replace("../", "book/").replace(".html", "") for link in links
        ]
        assert top[1 : 1 + len(taught)] == taught, name(term)


def test_a_search_puts_the_definition_first(terms, visit, site_url):
    with visit(f"{site_url}search.html?q={quote('profile likelihood')}") as seen:
        excerpt = seen.page.locator("#search-results li").first.locator(".context")
        assert "refitted" in excerpt.inner_text()
        names = [name(term) for term in terms]
        first = dict(zip(names, seen.page.evaluate(FIRST_HITS, names), strict=True))
        assert first == {name(term): f"{GLOSSARY}#{term['id']}" for term in terms}
        hits = zip(STANDARD, seen.page.evaluate(FIRST_HITS, STANDARD), strict=True)
        assert [typed for typed, hit in hits if hit not in first.values()] == []
        assert seen.problems == []

        excerpt.locator("a[href*='chapters/']").click()
        assert "Profile likelihood" in seen.page.locator("section:target > h2").inner_text()
