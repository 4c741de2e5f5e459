"""The bookkeeping that the optimizers share, so that each can be about its own idea."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import Floats

Cost = Callable[[Floats], float]
Seed = np.random.Generator | int | None


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    """The record of one search. Each array has a row for the start and one for each step.

    Attributes
    ----------
    path, costs : ndarray
        Where the search stood, and the cost there.
    spent : ndarray
        How many times it had evaluated the cost by then.
    crowds : ndarray
        All the points that it held: the corners of a simplex, or a whole population.
    evaluations : int
        How many times it evaluated the cost in all.
    converged : bool
        Whether its rule for stopping was met before it ran out of steps. That is no proof
        that it found the lowest point.
    """

    path: Floats
    costs: Floats
    spent: NDArray[np.int64]
    crowds: Floats
    evaluations: int
    converged: bool

    @property
    def best(self) -> Floats:
        """The lowest point on the path."""
        return self.path[self.costs.argmin()]

    @property
    def cost(self) -> float:
        """The cost at `best`."""
        return float(self.costs.min())

    def __repr__(self) -> str:
        point = ", ".join(f"{value:.4g}" for value in np.atleast_1d(self.best))
        ending = "converged" if self.converged else "stopped without converging"
        return f"Cost {self.cost:.4g} at ({point}); {ending}; {self.evaluations:,} evaluations"


class Recorder:
    """Stand in for a cost function, counting the calls and keeping the path."""

    def __init__(self, cost: Cost) -> None:
        self._cost = cost
        self._calls = 0
        self._rows: list[tuple[Floats, float, int, Floats]] = []

    def cost(self, point: Floats) -> float:
        """Evaluate the cost. NaN becomes infinity, since no comparison with NaN is true."""
        self._calls += 1
        value = self._cost(point.copy())
        if not isinstance(value, float) and (value is None or np.size(value) != 1):
            raise ValueError("cost must return one number. Sum it over the data points.")
        number = value if isinstance(value, float) else np.asarray(value, dtype=float).item()
        return math.inf if math.isnan(number) else number

    def begin(self, start: ArrayLike) -> tuple[Floats, float]:
        """Give the start as an array, and its cost, refusing one that offers no way on."""
        point = np.array(start, dtype=float, ndmin=1)
        if point.ndim != 1 or not point.size or not np.isfinite(point).all():
            raise ValueError(f"start must be a flat list of finite numbers, not {start!r}.")
        height = self.cost(point)
        if not math.isfinite(height):
            raise ValueError(f"The cost is not finite at the start, {point}. Start elsewhere.")
        return point, height

    def note(self, point: Floats, height: float, crowd: Floats | None = None) -> None:
        """Add a step to the path."""
        held = np.array([point] if crowd is None else crowd)
        self._rows.append((point.copy(), height, self._calls, held))

    def finish(self, converged: bool) -> Search:
        """Hand over the record."""
        path, costs, spent, crowds = map(np.array, zip(*self._rows, strict=True))
        if costs.min() == math.inf:
            raise ValueError("The cost was not finite at any point tried. Check the bounds.")
        return Search(path, costs, spent, crowds, self._calls, bool(converged))


def box(bounds: ArrayLike) -> tuple[Floats, Floats]:
    """Split a list of (low, high) pairs into the lows and the highs."""
    pairs = np.array(bounds, dtype=float, ndmin=2)
    if pairs.shape[1:] != (2,) or not np.isfinite(pairs).all() or (np.diff(pairs) <= 0).any():
        raise ValueError(
            "bounds must hold a finite (low, high) pair for each parameter, with low below "
            f"high, not {bounds!r}."
        )
    return pairs[:, 0], pairs[:, 1]


def check_positive(**settings: ArrayLike) -> None:
    """Refuse a size, rate or tolerance with which a search could not work."""
    for name, value in settings.items():
        if not np.all(np.isfinite(value) & np.greater(value, 0)):
            raise ValueError(f"{name} must be positive and finite, not {value!r}.")
