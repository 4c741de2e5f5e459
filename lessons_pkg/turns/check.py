"""The check of a coding turn, which is the same in the page and in a notebook."""

import ast
import base64
import contextlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats
from .cases import Case, Expected, NotNumbers, agrees, describe, evaluate
from .picture import Picture
from .typed import RIGHT, refusal


class Outcome(NamedTuple):
    """Whether a reader's code is right, and what to tell them."""

    right: bool
    message: str


@dataclass(frozen=True)
class Check:
    """All that it takes to run a coding turn and judge it, with none of its solution.

    Attributes
    ----------
    set_up : str
        The code that the reader's builds on, and which they can read.
    helpers : str
        Further code that only the cases and the picture use.
    needs : list of str
        The names that the cases take from the reader's code.
    cases, right : list
        Each call, and what it should give.
    slips : dict
        For each piece of advice, what the cases give after that slip.
    picture : dict or None
        The fields of a `Picture`.
    """

    set_up: str
    helpers: str
    needs: list[str]
    cases: list[Case]
    right: list[Expected]
    slips: dict[str, list[Expected]]
    picture: dict[str, Any] | None

    def encoded(self) -> str:
        """Give the key that a page or a notebook carries."""
        return encode(asdict(self))

    def start(self) -> dict[str, Any]:
        """Run the set-up afresh, and give its variables."""
        names: dict[str, Any] = {"__name__": "__main__"}
        exec(compile(self.set_up, "<set-up>", "exec"), names)
        return names

    def scope(self, work: Mapping[str, Any]) -> dict[str, Any]:
        """Give the cases their variables: our own inputs, whatever the reader did to theirs."""
        names = self.start()
        exec(compile(self.helpers, "<check>", "exec"), names)
        return names | {name: work[name] for name in self.needs}

    def judge(self, work: Mapping[str, Any]) -> Outcome:
        """Try every case on the variables that a reader's code made. Their errors surface."""
        if missing := [name for name in self.needs if name not in work]:
            return _wrong(f"The check looks for `{missing[0]}`, so keep that name.")
        scope, results = self.scope(work), []
        for case in self.cases:
            try:
                results.append(evaluate(case, scope))
            except NotNumbers as found:
                ending = "?" if str(found).startswith("None") else "."
                return _wrong(f"{case['words']} gave {found}{ending}")
            except Exception as error:
                error.add_note(f"The check was trying {_within_a_sentence(case['words'])}.")
                raise
        if all(map(agrees, results, self.right)):
            return Outcome(True, RIGHT)
        for advice, expected in self.slips.items():
            if all(map(agrees, results, expected)):
                return _wrong(advice)
        tried = zip(self.cases, results, self.right, strict=True)
        return _wrong(next(_difference(*each) for each in tried if not agrees(*each[1:])))

    def fault_in(self, work: Mapping[str, Any]) -> str:
        """Say what is wrong with the function, if code that stopped early got to define it.

        A slip in the function often shows first as an error in the lines that use it.
        """
        with contextlib.suppress(Exception, SystemExit):
            if work.keys() >= set(self.needs) and not (outcome := self.judge(work)).right:
                return outcome.message
        return ""

    def drawing(self, work: Mapping[str, Any]) -> dict[str, Any] | None:
        """Draw the reader's result, right or wrong, unless it is in no state to be drawn."""
        if self.picture:
            with contextlib.suppress(Exception):
                return Picture(**self.picture).drawn_from({**self.scope(work), **work})
        return None


def _wrong(advice: str) -> Outcome:
    return Outcome(False, refusal(advice))


def _within_a_sentence(words: str) -> str:
    return words[0].lower() + words[1:]


def _difference(case: Case, results: Floats, expected: Expected) -> str:
    if (shape := list(results.shape[1:])) != expected["shape"]:
        wanted = _count(expected["shape"])
        return f"{case['words']} gave {_count(shape)}, but should give {wanted}."
    if case["draws"] and describe(results) == expected["shown"]:
        return f"{case['words']} has about the right average, but not the right distribution."
    advice = " Look for a log of zero or of a negative number, or a division by zero."
    return (
        f"{case['words']} gave {describe(results)}. It should give {expected['shown']}."
        + advice * (not np.isfinite(results).all())
    )


def _count(shape: list[int]) -> str:
    return " by ".join(map(str, shape)) + " numbers" if shape else "one number"


def count_blanks(source: str) -> int:
    """Count each ``...`` in some code, other than NumPy's in ``a[..., 0]``."""
    nodes = list(ast.walk(ast.parse(source, "<your code>")))
    indices = {
        part
        for node in nodes
        if isinstance(node, ast.Subscript)
        for part in ast.walk(node.slice)
    }
    return sum(
        isinstance(node, ast.Constant) and node.value is ... and node not in indices
        for node in nodes
    )


def encode(content: Any) -> str:
    """Write a key, which is encoded only so that nobody reads an answer by accident."""
    return base64.b64encode(json.dumps(content, separators=(",", ":")).encode()).decode()


def decode(key: str) -> Any:
    """Read what `encode` wrote."""
    return json.loads(base64.b64decode(key))
