"""Golden-section search: trap a minimum between two ends, and keep closing the trap."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .record import Recorder, Search, check_positive

GOLDEN = (math.sqrt(5) - 1) / 2
"""With this share of the range kept, the surviving point serves in the next round too."""


def golden_section(
    cost: Callable[[Any], float], low: float, high: float, *, tolerance: float = 1e-8
) -> Search:
    """Find the lowest cost of one parameter, between two values.

    Compare two points inside the range, and discard the part beyond the worse one. If the
    range holds several valleys, this finds the bottom of one of them.

    Parameters
    ----------
    cost : callable
        Takes one number and returns one number.
    low, high : float
        The ends of the range.
    tolerance : float
        Stop when the range has shrunk to this share of its first width.

    Returns
    -------
    Search
        Its `best` is one number, and its `cost` is the cost there.

    Examples
    --------
    >>> search = golden_section(lambda m: (m - 3) ** 2 + 1, 0, 10)
    >>> print(f"{search.best:.3f} {search.cost:.3f}")
    3.000 1.000
    """
    check_positive(tolerance=tolerance)
    if not -math.inf < low < high < math.inf:
        raise ValueError(f"low and high must be finite and in order, not {low!r} and {high!r}.")
    record = Recorder(cost)

    def attempt(start: float, end: float) -> tuple[float, Any]:
        point: Any = np.float64(start + GOLDEN * (end - start))
        return record.cost(point), point

    left, right = attempt(high, low), attempt(low, high)  # Each is a cost and its place.
    for _ in range(max(1, math.ceil(math.log(tolerance, GOLDEN)))):
        if left <= right:
            high, right = right[1], left
            left = attempt(high, low)
        else:
            low, left = left[1], right
            right = attempt(low, high)
        height, point = min(left, right)
        record.note(point, height)
    return record.finish(converged=True)
