"""Say what a wrong answer looks like, for the slips that any question can meet.

Only the numbers are seen, and never the code. So each finding is an observation about them,
and its cause is put as a question.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

# However wide a check's tolerance, a slip must account for the answer to within this share.
# Otherwise dividing by 100 would explain every miss of a value near zero. It is arbitrary.
LOOSEST = 0.01
# A likelihood interval is not quite a normal's, so widths are compared more loosely.
WIDTH_WITHIN = 0.03
# The width of an interval that was found in some other way, over that of a 95% one.
WIDTHS = {
    1 / 1.96: "Does it reach one standard error to each side, and not 1.96?",
    2**-0.5: "Is its level too low, or the NLL cut at half the right height?",
    1.645 / 1.96: "Is it a 90% interval? A 95% one leaves 2.5% in each tail.",
    2**0.5: "Is the NLL cut at 3.84? That is the cutoff for twice the NLL.",
}


@dataclass(frozen=True)
class Slip:
    """What is `seen` in the numbers, which may give the right ones away, and what to `ask`."""

    seen: str
    ask: str = ""


@dataclass(frozen=True)
class Miss:
    """Wrong numbers, the right ones, and the tolerances of the check that compared them."""

    got: np.ndarray
    right: np.ndarray
    rtol: float
    atol: float

    def error(self, mended: np.ndarray) -> float:
        """Return the worst error of a mended answer, in units of what a slip is allowed."""
        if np.shape(mended) != self.right.shape:
            return np.inf
        size = np.abs(self.right)
        allowed = np.minimum(self.atol + self.rtol * size, LOOSEST * size + 1e-9)
        errors = np.abs(mended - self.right) / np.maximum(allowed, 1e-300)
        return float(np.nan_to_num(errors, nan=np.inf).max(initial=0))


def slip_of(miss: Miss, count: int, interval: bool) -> Slip | None:
    """Return what a wrong answer looks like, or None if it looks like nothing familiar.

    Parameters
    ----------
    miss
        The numbers.
    count
        The number of terms or data behind the answer, or 0 if there is no such number.
    interval
        Whether the answer is the two ends of a 95% interval.
    """
    with np.errstate(all="ignore"):
        if slip := _misarranged(miss):
            return slip
        if miss.got.shape != miss.right.shape:
            return None
        if np.isnan(miss.got).any():
            return Slip(
                "", "NaN comes of 0/0, of inf/inf, or of a negative number's log or root."
            )
        if np.isinf(miss.got).any():
            return Slip("", "An infinity comes of overflow, dividing by 0, or the log of 0.")
        wrong = ~np.isclose(miss.got, miss.right, rtol=miss.rtol, atol=miss.atol)
        part = Miss(miss.got[wrong], miss.right[wrong], miss.rtol, miss.atol)
        slip = _miscalculated(part, count) or _rounded(miss)
        if interval and not slip:
            slip = _other_width(miss)
        slip = slip or _near_or_in_step(part)
    if wrong.all():
        return slip
    places = ", ".join(str(place.tolist()) for place in np.argwhere(wrong)[:4])
    where = f"It is wrong only at {places}{', …' * bool(wrong.sum() > 4)}, counting from 0."
    return Slip(f"{where} {slip.seen}".strip(), slip.ask) if slip else Slip(where)


def _misarranged(miss: Miss) -> Slip | None:
    """Find the right numbers in another order, with one end changed, or not yet combined."""
    got, right = miss.got, miss.right
    forms: list[tuple[np.ndarray, str]] = []
    if got.ndim == 2:
        forms += [(got.T, "Are the rows and the columns the wrong way around?")]
    if got.ndim and right.ndim:
        forms += [(got[::-1], "Is the order reversed?")]
        forms += [(got[1:], "Is there one entry too many, at the start?")]
        forms += [(got[:-1], "Is there one entry too many, at the end?")]
    if got.size > 1 and not right.ndim:
        forms += [(got.sum(), "Should the entries be added up, to give one number?")]
        forms += [(got.prod(), "Should the entries be multiplied, to give one number?")]
        if got.size <= 3:
            forms += [(entry, "Is just one of these numbers wanted?") for entry in got.flat]
    for form, ask in forms:
        if miss.error(form) <= 1:
            return Slip("", ask)
    if got.ndim and right.ndim:
        for kept, ask in [
            (right[1:], "Is the first entry left out?"),
            (right[:-1], "Is the last entry left out?"),
            (
                np.sort(right, axis=None),
                "Are the entries in the order that the question gives?",
            ),
        ]:
            theirs = np.sort(got, axis=None) if kept.size == right.size else got
            if Miss(theirs, kept, miss.rtol, miss.atol).error(theirs) <= 1:
                return Slip("", ask)
    return None


def _miscalculated(miss: Miss, count: int) -> Slip | None:
    """Return the slip whose undoing comes nearest, or the commonest of several that tie."""
    errors = [
        (round(error, 3), place, Slip(f"That looks like {seen}.", ask))
        for place, (undo, seen, ask) in enumerate(_operations(miss.right, count))
        if (error := miss.error(undo(miss.got))) <= 1
    ]
    return min(errors)[2] if errors else None


Operation = tuple[Callable[[np.ndarray], np.ndarray], str, str]


def _operations(right: np.ndarray, count: int) -> Iterator[Operation]:
    """Yield how to undo each slip, what it looks like, and what to ask, commonest first."""
    sign = "Is a sign lost, or a subtraction the wrong way around?"
    yield np.negative, "the negative of the right value", sign
    if np.all((right > 0) & (right < 1)):
        other_side = "Is it the chance of the opposite event, or the other tail?"
        yield lambda x: 1 - x, "1 minus the right value", other_side
    if np.all(right == np.round(right)):
        counting = "Is the count off by one? Positions count from 0."
        yield lambda x: x - 1, "1 more than the right value", counting
        yield lambda x: x + 1, "1 less than the right value", counting
    yield np.reciprocal, "1 over the right value", "Is a ratio upside down?"
    yield np.sqrt, "the square of the right value", "Is a root missing? A variance is a square."
    yield np.square, "the root of the right value", "Is there a root too many, or no square?"
    yield np.exp, "the log of the right value", "Does it need turning back with np.exp?"
    yield np.log, "e to the right value", "Is a log missing, or np.exp used once too often?"
    yield lambda x: np.exp(-x), "minus the log of the right value", "Is it an NLL?"
    yield lambda x: -np.log(x), "e to minus the right value", "Is it a likelihood, not an NLL?"
    for factor, name, ask in _factors(count):
        yield _scaling(1 / factor), f"the right value times {name}", ask
        yield _scaling(factor), f"the right value divided by {name}", ask


def _scaling(factor: float) -> Callable[[np.ndarray], np.ndarray]:
    return lambda x: factor * x


def _factors(n: int) -> Iterator[tuple[float, str, str]]:
    if n:
        yield n, f"n = {n}", "Are a sum and a mean mixed up?"
    yield 2, "2", "Is a factor of 2 missing, or there once too often?"
    yield -2, "-2", "Are both a sign and a factor of 2 astray?"
    yield 100, "100", "Are a percentage and a fraction mixed up?"
    yield 1000, "1,000", "Is it in the units that the question asks for?"
    yield np.log(10), "ln 10", "Is a log to base 10? The natural log is np.log."
    yield np.log(2), "ln 2", "Are base 2 and base e mixed up?"
    if n:
        yield n**0.5, f"the root of n = {n}", "Is a division by n missing, or one too many?"
        divisor = "Is the divisor right: n, or n less the number of fitted parameters?"
        for less in range(1, min(4, n)):
            yield (
                n - less,
                f"n - {less}",
                "Is a sum wanted, or a sum for each degree of freedom?",
            )
            yield n / (n - less), f"{n}/{n - less}", divisor
            yield (n / (n - less)) ** 0.5, f"the root of {n}/{n - less}", divisor


def _rounded(miss: Miss) -> Slip | None:
    for digits in range(5):
        if miss.got.any() and np.array_equal(miss.got, np.round(miss.right, digits)):
            return Slip("That looks like the right value, rounded.", "Leave it unrounded.")
    return None


def _other_width(miss: Miss) -> Slip | None:
    """Describe an interval that lies inside the right one, or that holds it."""
    (low, high), (right_low, right_high) = miss.got, miss.right
    if low > high or (low - right_low) * (high - right_high) >= 0:
        return None
    ratio = (high - low) / (right_high - right_low)
    # A lopsided interval is nearer to the normal's proportions on a log scale.
    of_logs = np.log(high / low) / np.log(right_high / right_low)
    seen = (
        f"That interval is too {'narrow' if ratio < 1 else 'wide'}: {ratio:.0%} of the width."
    )
    for known, ask in WIDTHS.items():
        if np.isclose([ratio, of_logs], known, rtol=WIDTH_WITHIN).any():
            return Slip(seen, ask)
    return Slip(seen)


def _near_or_in_step(miss: Miss) -> Slip | None:
    """Describe entries that are all wrong alike, or all nearly right."""
    got, right = miss.got, miss.right
    if np.unique(right).size > 1:
        if (factor := got.sum() / right.sum()) and miss.error(got / factor) <= 0.1:
            seen = f"Each is {factor:.4g} times the right value."
            return Slip(seen, "Is a factor that they all share missing, or wrong?")
        if miss.error(got - (shift := np.mean(got - right))) <= 0.1:
            seen = f"Each is off by {shift:+.4g}."
            return Slip(seen, "Is a term that they all share missing, or wrong?")
    if miss.error(got) <= 3:
        return Slip("That is close. A rounded step or a coarse search could be the cause.")
    return None
