"""Call a reader's function on a turn's cases, and compare what it gives with what is expected.

What is expected is kept as numbers, so a key holds no code of the solution or of a slip.
"""

import contextlib
import copy
import io
import warnings
from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

import numpy as np

from ..checks import Floats

STANDARD_ERRORS = 5  # A right answer strays this far about once in a million comparisons.
# Random results are compared by the share that falls below each of these quantiles. A share has
# a known standard error whatever the distribution, which a mean or a variance has not.
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
STRAY_DRAWS = 3  # An event too rare for the reference to have met may still happen to a reader.


class Case(TypedDict):
    """One call of the reader's code, as an expression, and what to call it in a message."""

    code: str
    words: str
    draws: int  # 0 unless it is random, and to be judged by its distribution


class Expected(TypedDict):
    """The range that a case's values must lie in, or else their shares below some cuts."""

    shape: list[int]
    cuts: list[Any] | None
    low: list[Any]
    high: list[Any]
    shown: str


class NotNumbers(Exception):
    """A case gave something that cannot be compared. The message says what."""


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Drop what is printed and warned, while code runs that the reader did not start."""
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        yield


def evaluate(case: Case, names: Mapping[str, Any], *, seed: int = 0, times: int = 1) -> Floats:
    """Give a case's results, with a row for each draw."""
    code = compile(case["code"], "<check>", "eval")
    scope = {**names, "rng": np.random.default_rng(seed)}
    # A right answer may change its arguments in place, so each call gets copies.
    arrays = {n: scope[n] for n in code.co_names if isinstance(scope.get(n), np.ndarray | list)}
    rows = []
    with silence():
        for _ in range(case["draws"] * times or 1):
            scope.update({name: copy.copy(array) for name, array in arrays.items()})
            rows.append(_numbers(eval(code, scope)))
    if len({row.shape for row in rows}) > 1:
        raise NotNumbers("results of different lengths from one draw to the next")
    return np.array(rows)


def _numbers(result: Any) -> Floats:
    if result is None:
        raise NotNumbers("None. Does your function end with a return")
    with contextlib.suppress(TypeError, ValueError):
        if (array := np.asarray(result)).dtype.kind in "biuf":
            return array.astype(float).squeeze()
    raise NotNumbers(f"{' '.join(repr(result).split())[:80]}, where numbers were expected")


def expected_from(results: Floats, case: Case, rtol: float) -> Expected:
    """Say what a reader's results should look like, if their code does what gave these."""
    size = np.abs(np.where(np.isfinite(results), results, 0))
    # The later terms allow for rounding where the true value is 0.
    slack = rtol * size.mean(axis=0) + 1e-9 * size.max(initial=0) + 1e-12
    center, margin, cuts = results[0], slack, None
    if case["draws"]:
        quantiles = np.quantile(results, QUANTILES, axis=0, method="lower")
        # A cut on each side of a quantile, since many draws of a count land exactly on it.
        cuts = np.concatenate([quantiles - slack, quantiles + slack])
        center, draws = _shares_below(results, cuts), case["draws"]
        variance = center * (1 - center) * (1 / draws + 1 / len(results))
        margin = STANDARD_ERRORS * np.sqrt(variance) + STRAY_DRAWS / draws
    return Expected(
        shape=list(results.shape[1:]),
        cuts=None if cuts is None else cuts.tolist(),
        low=(center - margin).tolist(),
        high=(center + margin).tolist(),
        shown=describe(results),
    )


def expected_between(low: float, high: float) -> Expected:
    """Ask for one number in a range, as a turn that tunes something does."""
    shown = f"between {low:g} and {high:g}"
    return Expected(shape=[], cuts=None, low=[low], high=[high], shown=shown)


def agrees(results: Floats, expected: Expected) -> bool:
    """Say whether a case's results are as expected."""
    if list(results.shape[1:]) != expected["shape"]:
        return False
    cuts, low, high = expected["cuts"], np.array(expected["low"]), np.array(expected["high"])
    seen = results[0] if cuts is None else _shares_below(results, np.array(cuts))
    return bool(np.all((low <= seen) & (seen <= high) | np.isnan(seen) & np.isnan(low)))


def _shares_below(results: Floats, cuts: Floats) -> Floats:
    return np.mean(results[:, None] < cuts, axis=0)


def describe(results: Floats) -> str:
    """Put a case's results into words."""
    if len(results) == 1:
        return _show(results[0], 6)
    with np.errstate(all="ignore"):
        mean, spread = results.mean(axis=0), results.std(axis=0)
    spread = np.where(spread < 1e-9 * np.abs(mean), 0, spread)
    if not spread.any():
        return f"{_show(mean, 6)} every time"
    # Digits that are only the luck of the draws would have a true mean of 0 read as 0.145.
    error = np.maximum(2 * spread / len(results) ** 0.5, 1e-9)
    unit = 10 ** np.ceil(np.log10(error))
    mean = np.round(mean / unit) * unit + 0
    return f"about {_show(mean, 4)} on average, with a standard deviation of {_show(spread, 2)}"


def _show(values: Floats, digits: int) -> str:
    formatter: Any = {"float": lambda value: f"{float(f'{value:.{digits}g}'):.10g}"}
    text = np.array2string(
        np.asarray(values), separator=", ", threshold=6, edgeitems=2, formatter=formatter
    )
    return " ".join(text.split())
