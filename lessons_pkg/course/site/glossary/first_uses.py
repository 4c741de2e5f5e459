"""Link the first use of each term in a chapter to its entry, for `definitions.js` to show."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from docutils import nodes
from sphinx.application import Sphinx

from .entries import Entry, Glossary, chapter_slug, glossary_of

NOT_PROSE = (nodes.figure, nodes.table, nodes.footnote, nodes.citation)
WORD = re.compile(r"\w+(?:['\u2019]s\b)?")
JOINT = re.compile(r"['\u2019]?[\s\-\u2013]+|\(")  # between the words of one name
HYPHENS = ("-", "\N{EN DASH}")


@dataclass(frozen=True)
class Use:
    """Some characters of a text that name an entry."""

    text: nodes.Text
    start: int
    end: int
    entry: Entry
    name: str


def words(text: str) -> list[str]:
    """Split a name into words, so that "chi-squared" and "chi squared" are the same."""
    return [_spelling(word) for word in WORD.findall(text)]


def _spelling(word: str) -> str:
    """Ignore the case of a first letter only: "Prior" is "prior", but "map" is not "MAP"."""
    word = word.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return word if word[1:] != word[1:].lower() else word.lower()


def plurals(word: str) -> list[str]:
    """Give the forms that a noun's plural may take. Those that are not words match nothing."""
    endings = {"y": "ies", "is": "es", "ix": "ices", "um": "a", "on": "a", "s": "ses"}
    irregular = [word.removesuffix(a) + b for a, b in endings.items() if word.endswith(a)]
    return [f"{word}s", *irregular]


class Vocabulary:
    """The names that may be marked in one chapter, and the phrases that hide them."""

    def __init__(self, glossary: Glossary, slug: str) -> None:
        meanings: list[tuple[str, Entry | None]] = [
            (name, entry) for entry in glossary.entries for name in entry.names
        ]
        meanings += [
            (one.phrase, None) for one in glossary.other_senses if one.applies_to(slug)
        ]
        self.forms: dict[tuple[str, ...], tuple[str, Entry | None]] = {}
        for name, entry in meanings:  # An exception comes later, and so takes a name's place.
            if name_words := words(name):
                *first, last = name_words
                self.forms |= {(*first, form): (name, entry) for form in (last, *plurals(last))}
        self.longest = max(map(len, self.forms), default=0)

    def uses(self, text: nodes.Text) -> Iterator[Use]:
        """Read from left to right, taking the longest name that starts at each word."""
        found, taken = list(WORD.finditer(text)), 0
        for place, first in enumerate(found):
            if first.start() < taken:
                continue
            match, end = None, first.start()
            phrase: list[str] = []
            for word in found[place : place + self.longest]:
                if phrase and not JOINT.fullmatch(text[end : word.start()]):
                    break
                phrase.append(_spelling(word[0]))
                end = word.end()
                if meaning := self.forms.get(tuple(phrase)):
                    match, taken = meaning, end
            if match is None or match[1] is None:
                continue
            name, entry = match[0], match[1]
            start = first.start()
            # Part of a compound, such as "cost-free", is another word, and a quotation
            # opens with a title or with a word that is not meant literally.
            opens_quotation = text[:start].endswith("\N{LEFT DOUBLE QUOTATION MARK}")
            in_compound = text[:start].endswith(HYPHENS) or text[taken:].startswith(HYPHENS)
            if not (opens_quotation or in_compound):
                taken += name.endswith(")") and text[taken:].startswith(")")
                yield Use(text, start, taken, entry, name)


def ancestors(node: nodes.Node) -> Iterator[nodes.Element]:
    """Walk up from a node to its page."""
    while node.parent is not None:
        node = node.parent
        yield node


def is_prose(text: nodes.Text) -> bool:
    """Say whether a text lies in a paragraph, plain or bold. Italics are often a title."""
    block, *above = (node for node in ancestors(text) if not isinstance(node, nodes.strong))
    return isinstance(block, nodes.paragraph) and not any(
        isinstance(node, NOT_PROSE) or node.tagname == "dropdown_title" for node in above
    )


def is_folded(text: nodes.Text) -> bool:
    """Say whether a text is hidden until the reader opens a fold."""
    return any(
        node.tagname == "dropdown_main" or "dropdown" in node["classes"]
        for node in ancestors(text)
    )


def join_lines(tree: nodes.document) -> None:
    """Join the texts that a line break in the source parted, since a name may span it."""
    for parent in [*tree.findall(nodes.paragraph), *tree.findall(nodes.strong)]:
        joined: list[nodes.Node] = []
        for is_text, run in groupby(parent.children, lambda node: isinstance(node, nodes.Text)):
            parts = list(run)
            joined += [nodes.Text("".join(map(str, parts)))] if is_text else parts
        parent[:] = joined


def first_uses(tree: nodes.document, vocabulary: Vocabulary) -> list[Use]:
    """Pick one use of each entry. One in a fold serves only if there is none in the open."""
    first: dict[int, Use] = {}
    for text in sorted(filter(is_prose, tree.findall(nodes.Text)), key=is_folded):
        for use in vocabulary.uses(text):
            first.setdefault(id(use.entry), use)
    # A chapter sets a term in bold where it defines it, and there the reader needs no help.
    return [use for use in first.values() if not isinstance(use.text.parent, nodes.strong)]


def mark_first_uses(app: Sphinx, tree: nodes.document, page: str) -> None:
    """Make each first use a link."""
    if app.builder.format != "html" or not (slug := chapter_slug(page)):
        return
    join_lines(tree)
    by_text: dict[int, list[Use]] = {}  # Texts are strings, so two can be equal.
    for use in first_uses(tree, Vocabulary(glossary_of(app.env), slug)):
        by_text.setdefault(id(use.text), []).append(use)
    for uses in by_text.values():
        text, done = uses[0].text, 0
        pieces: list[nodes.Node] = []
        for use in uses:
            address = app.builder.get_relative_uri(page, use.entry.page)
            link = nodes.reference("", text[use.start : use.end], internal=True)
            link["refuri"] = f"{address}#{use.entry.names[use.name]}"
            link["classes"].append("term-use")
            pieces += [nodes.Text(text[done : use.start]), link]
            done = use.end
        place = next(n for n, child in enumerate(text.parent.children) if child is text)
        text.parent[place : place + 1] = [*pieces, nodes.Text(text[done:])]


def setup(app: Sphinx) -> None:
    """Connect to Sphinx's events."""
    app.connect("doctree-resolved", mark_first_uses)
