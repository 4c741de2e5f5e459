"""What to say of each number that a reader might type."""

import math
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

DEFAULT_TOLERANCE = 0.01  # As a share of the answer.
NEAR = 5  # In default tolerances.
ROUNDING = 1e-9  # So that 0.1 + 0.2 counts as 0.3.
FEWEST_DIGITS, MOST_DIGITS = 2, 12
# One digit will do where it loses no more than this share, as 0.9 does of 0.89.
ONE_DIGIT_TOLERANCE = 0.02
RIGHT = "Right."
HALF_PRAISE = re.compile(r"(Close|Nearly|Almost|That is right)\b")


class Verdict(NamedTuple):
    """What to say of any number from `low` to `high`."""

    low: float
    high: float
    right: bool
    message: str


def refusal(advice: str) -> str:
    """Say that an answer is wrong, unless the advice opens with a verdict of its own."""
    return advice if HALF_PRAISE.match(advice) else f"Not yet. {advice}"


def roundings(value: float, digits: int) -> set[float]:
    """Round to some significant digits: both ways, if the value lies halfway."""
    return {float(f"{value * (1 + side * ROUNDING):.{digits}g}") for side in (-1, 1)}


@dataclass(frozen=True)
class Number:
    """The right number, how far off an answer may be, and the numbers that slips lead to."""

    answer: float
    within: float
    relative: bool  # whether `within` is the default share of the answer
    unit: str
    slips: Mapping[str, float]

    @cached_property
    def digits(self) -> int:
        """The fewest digits, from two up, that tell the answer from every slip; 0 if exact."""
        choices = range(FEWEST_DIGITS, MOST_DIGITS) if self.within else ()
        return next(filter(self._tells_apart, choices), 0)

    def _tells_apart(self, digits: int) -> bool:
        ours = roundings(self.answer, digits)
        theirs = set().union(*(roundings(slip, digits) for slip in self.slips.values()))
        return ours.isdisjoint(theirs) and all(
            abs(slip - self.answer) > self.within for slip in theirs
        )

    def _rounded(self, value: float) -> set[float]:
        """Round a value in each way that the question allows."""
        choices = range(self.digits, MOST_DIGITS) if self.digits else ()
        return set().union(*(roundings(value, digits) for digits in choices))

    def _like_the_answer(self, scale: float, message: str) -> Iterator[Verdict]:
        """Cover the tolerance and each proper rounding, of the answer times `scale`."""
        rounded = self._rounded(self.answer)
        if self.digits and self._tells_apart(1):
            limit = ONE_DIGIT_TOLERANCE * abs(self.answer)
            rounded |= {v for v in roundings(self.answer, 1) if abs(v - self.answer) <= limit}
        yield _around(scale * self.answer, abs(scale) * self.within, message)
        for value in sorted(rounded):
            if abs(value - self.answer) > self.within:
                yield _around(scale * value, 0, message)

    def _like_the_slips(self) -> Iterator[Verdict]:
        def margin(value: float) -> float:
            return DEFAULT_TOLERANCE * abs(value) if self.relative else self.within

        # Two slips may lie close together, so each gets its exact value before its margin.
        for share in (0.1, 1):
            for advice, value in self.slips.items():
                yield _around(value, share * margin(value), refusal(advice))
        for advice, value in self.slips.items():
            for rounded in sorted(self._rounded(value)):
                if abs(rounded - value) > margin(value):
                    yield _around(rounded, 0, refusal(advice))

    def verdicts(self) -> list[Verdict]:
        """List the verdicts in the order in which they are tried. The last covers all."""
        found = [*self._like_the_answer(1, RIGHT), *self._like_the_slips()]
        near = self.within * (NEAR if self.relative else 2)
        advice = (
            f"Close. Give {self.digits} significant digits, and round only at the last step."
        )
        found.append(_around(self.answer, near, advice))
        found += self._like_the_answer(-1, refusal("Check the sign."))
        if self.unit == "%":
            found += self._like_the_answer(0.01, refusal("Give it in percent."))
        elif not self.unit and abs(self.answer) < 1:
            advice = "If that is in percent, divide it by 100."
            found += self._like_the_answer(100, refusal(advice))
        largest = sys.float_info.max
        return [*found, Verdict(-largest, largest, False, refusal("Try the hint."))]

    def __str__(self) -> str:
        digits = 4
        if self.answer and self.within:
            digits = max(2, 2 + math.ceil(math.log10(abs(self.answer) / self.within) - 1e-9))
        return f"{self.answer:.{digits if self.within else 12}g} ± {self.within:.2g}"


def _around(value: float, distance: float, message: str) -> Verdict:
    distance += ROUNDING * (abs(value) or ROUNDING)
    return Verdict(value - distance, value + distance, message == RIGHT, message)
