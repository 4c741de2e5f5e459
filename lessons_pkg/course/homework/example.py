"""The public edition's verdicts: a set's hidden checks, worked out for the id `example`.

The checks are run on stand-ins for the student's variables, which write down what each is
compared with. Only those numbers are published, so no other id's answer follows from them.
"""

import contextlib
import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

from lessons_pkg.course.homework.key import Key, key_text
from lessons_pkg.course.homework.leaks import with_functions_encoded
from lessons_pkg.course.homework.source import HomeworkSet
from lessons_pkg.homework.personal import EXAMPLE_ID, PUBLIC_TERM

RIGHT_VALUE = re.compile(r'right\["([^"]+)"\]')


def verdicts(homework: HomeworkSet) -> dict[str, list[str]]:
    """Return the lines of code that judge the example's answers, for each coded question."""
    key = Key(key_text(homework))  # Not the shared one, since its `hw` is about to be changed.
    right = key.variant(EXAMPLE_ID, PUBLIC_TERM)["right"]
    found = {}
    for question in homework.coded:
        lines = _traced(key, question.number)
        for cell in homework.cells:
            if (cell.kind, cell.question) == ("example", question.number):
                code = RIGHT_VALUE.sub(lambda name: _literal(right[name[1]]), cell.source)
                lines += with_functions_encoded(code).splitlines()[1:]
        found[question.number] = lines
    return found


class _Untraceable(Exception):
    """A check has called or computed with an answer, and not just compared it."""


class _StandIn:
    """An answer, or a piece of one, known only by the code that names it."""

    def __init__(self, code: str, name: str, length: int = 0) -> None:
        self.code, self.name, self.length = code, name, length

    def __getitem__(self, index: Any) -> "_StandIn":
        text = repr(index)
        if isinstance(index, slice):
            ends = (index.start, index.stop, index.step)
            text = ":".join("" if end is None else str(end) for end in ends).removesuffix(":")
        return _StandIn(f"{self.code}[{text}]", f"{self.name}[{text}]")

    def __iter__(self) -> Iterator["_StandIn"]:
        if not self.length:
            raise _Untraceable
        return (self[position] for position in range(self.length))

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise _Untraceable

    __array__ = __bool__ = __call__ = __eq__ = _refuse


class _Notebook(dict[str, _StandIn]):
    """A notebook that has every variable."""

    def __contains__(self, name: object) -> bool:
        return True

    def __missing__(self, name: str) -> _StandIn:
        return _StandIn(name, name)


def _traced(key: Key, question: str) -> list[str]:
    """Write down each check's comparisons, up to the first thing that is no comparison."""
    lines = []

    def writer(function: str) -> Callable[..., None]:
        def write(got: Any, *values: Any, **options: Any) -> None:
            pieces = got if isinstance(got, tuple | list) else [got]
            if not all(isinstance(piece, _StandIn) for piece in pieces):
                raise _Untraceable
            code = ", ".join(piece.code for piece in pieces)
            options = {"name": ", ".join(piece.name for piece in pieces)} | options
            arguments = [f"[{code}]" if pieces is got else code, *map(_literal, values)]
            arguments += [f"{k}={_literal(v)}" for k, v in options.items() if v is not None]
            lines.append(f"hw.{function}({', '.join(arguments)})")

        return write

    def entries(got: _StandIn, shape: Any, **_: Any) -> _StandIn:
        length = shape if isinstance(shape, int) else shape[0]
        return _StandIn(f"hw.entries({got.code}, {shape}, name={got.name!r})", got.name, length)

    hw = key.names["hw"]
    hw.entries = entries
    for function in ("expect", "plausible", "one_of"):
        setattr(hw, function, writer(function))
    for check in key.checks[question]:
        with contextlib.suppress(AssertionError):  # which is what `run` makes of any error
            key.run(check, _Notebook(), EXAMPLE_ID, PUBLIC_TERM)
    return lines


def _literal(value: Any) -> str:
    """Write a value as code, to six digits so that every machine writes the same."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{k!r}: {_literal(item)}" for k, item in value.items()) + "}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join(map(_literal, value)) + "]"
    if isinstance(value, float):
        return repr(float(f"{value:.6g}")) if math.isfinite(value) else f"float('{value}')"
    if isinstance(value, _StandIn):
        raise _Untraceable
    return repr(value)
