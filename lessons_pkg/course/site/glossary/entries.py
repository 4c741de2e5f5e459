"""Read the entries of every `{glossary}`, and the exceptions in `{other-senses}`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment
from sphinx.util.docutils import SphinxDirective

CHAPTERS = "book/chapters/"
OTHER_SENSE = re.compile(r"([^:]+)(?::\s*(only|not) in (.+))?")


@dataclass(frozen=True)
class Section:
    """A section of a page, or with no anchor the whole page."""

    page: str
    anchor: str
    title: str


@dataclass(frozen=True)
class Entry:
    """One definition: its page, each of its names with its anchor, and where it is taught."""

    page: str
    names: dict[str, str]
    taught: tuple[Section, ...]


@dataclass(frozen=True)
class OtherSense:
    """A word or phrase that is no term in the chapters named, or else in all but those."""

    phrase: str
    slugs: tuple[str, ...]
    in_those: bool

    def applies_to(self, slug: str) -> bool:
        """Say whether the phrase is to be left unmarked in a chapter."""
        return (slug in self.slugs) == self.in_those


@dataclass(frozen=True)
class Glossary:
    """All of a book's entries, and the phrases that only look like their names."""

    entries: tuple[Entry, ...] = ()
    other_senses: tuple[OtherSense, ...] = ()


class OtherSenses(SphinxDirective):
    """The `{other-senses}` directive, which shows nothing and keeps words from being marked.

    Each line is a word or a phrase, which is never marked, and nor is any term inside it.
    `trace: only in mcmc, bayes` and `bias: not in mcmc` decide chapter by chapter.
    """

    has_content = True

    def run(self) -> list[nodes.Node]:
        """Leave the lines in the page's tree, where `read_glossary` finds them."""
        senses = []
        for line in filter(str.strip, self.content):
            if not (parts := OTHER_SENSE.fullmatch(line.strip())):
                raise self.error(
                    f"Cannot read '{line}'. Write a word or a phrase alone, or follow it with "
                    "': only in SLUG, SLUG' or ': not in SLUG, SLUG'."
                )
            phrase, rule, slugs = parts.groups("")
            senses.append(
                OtherSense(phrase, (*slugs.replace(",", " ").split(),), rule == "not")
            )
        return [nodes.comment(other_senses=senses)]


def glossary_of(env: BuildEnvironment) -> Glossary:
    """Give the glossary as `read_glossary` last found it."""
    glossary: Glossary = vars(env).get("lessons_glossary", Glossary())
    return glossary


def read_glossary(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Gather the glossary, and if it has changed, name the chapters, to be written again."""
    objects = env.get_domain("std").get_objects()
    entries, senses = [], []
    for page in sorted({page for _, _, kind, page, _, _ in objects if kind == "term"}):
        tree = env.get_doctree(page)
        for block in tree.findall(addnodes.glossary):
            for item in block.next_node(nodes.definition_list).children:
                names = {term.astext(): term["ids"][0] for term in terms_of(item)}
                entries.append(Entry(page, names, tuple(_taught(item, env))))
        for comment in tree.findall(nodes.comment):
            senses += comment.get("other_senses", [])
    before, now = glossary_of(env), Glossary(tuple(entries), tuple(senses))
    vars(env)["lessons_glossary"] = now
    return [] if now == before else sorted(filter(chapter_slug, env.found_docs))


def terms_of(item: nodes.Node) -> list[nodes.term]:
    """List the names of one entry, with the main one first."""
    return [child for child in item.children if isinstance(child, nodes.term)]


def chapter_slug(page: str) -> str | None:
    """Give a chapter's short name, or None for any other page."""
    return PurePosixPath(page).name if page.startswith(CHAPTERS) else None


def _taught(item: nodes.Node, env: BuildEnvironment) -> Iterator[Section]:
    """Follow an entry's links to the chapters that the book still has."""
    for link in item.findall(addnodes.pending_xref):
        page = link["reftarget"]
        if link.get("refdomain") == "doc" and chapter_slug(page) and page in env.found_docs:
            sections = env.metadata[page].get("myst_slugs", {})
            _, anchor, title = sections.get(link["reftargetid"], (0, "", ""))
            yield Section(page, anchor, title)


def setup(app: Sphinx) -> None:
    """Register the directive, and connect to Sphinx's events."""
    app.add_directive("other-senses", OtherSenses)
    app.connect("env-updated", read_glossary)
