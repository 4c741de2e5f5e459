"""List each further name of a term in its own alphabetical place, pointing to the entry."""

import re
import unicodedata
from bisect import bisect
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform

from .entries import terms_of


def sort_key(name: str) -> str:
    """Order word by word, without regard to case, accents, hyphens or possessives."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    letters = re.sub(r"[\u0300-\u036f]|['\u2019]s?", "", letters)
    return " ".join(re.findall(r"\w+", letters))


def _key(item: nodes.Node) -> str:
    return sort_key(terms_of(item)[0].astext())


class PointFromSynonyms(SphinxPostTransform):
    """Add a line such as "simplex: see Nelder-Mead" wherever a reader would look for it."""

    default_priority = 20

    def run(self, **kwargs: Any) -> None:
        """Treat all the glossaries of one page as one alphabet."""
        blocks = self.document.findall(addnodes.glossary)
        entries = [item for block in blocks for item in block.next_node(nodes.definition_list)]
        items = sorted(entries, key=_key)
        for entry in entries:
            main, *others = terms_of(entry)
            for name in (other.astext() for other in others):
                key = sort_key(name)
                place = bisect(items, key, key=_key)
                # The neighbor with the same initial, since a heading may come between the two.
                near = items[max(place - 1, 0) : place + 1]
                alike = [item for item in near if _key(item)[:1] == key[:1]]
                if entry in alike:
                    continue
                neighbor = (alike or near)[0]
                pointer = _pointer(name, main)
                after = _key(neighbor) <= key
                neighbor.parent.insert(neighbor.parent.index(neighbor) + after, pointer)
                items.insert(place, pointer)


def _pointer(name: str, main: nodes.term) -> nodes.definition_list_item:
    link = nodes.reference("", main.astext(), internal=True, refid=main["ids"][0])
    sentence = nodes.paragraph("", "", nodes.Text("see "), link, nodes.Text("."))
    term = nodes.term("", name, classes=["synonym"])
    return nodes.definition_list_item("", term, nodes.definition("", sentence))


def setup(app: Sphinx) -> None:
    """Register the transform."""
    app.add_post_transform(PointFromSynonyms)
