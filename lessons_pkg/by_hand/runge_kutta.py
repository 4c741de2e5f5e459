"""The classic Runge-Kutta method: Euler's steps, with four looks at the slope in each."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Floats, whole_number


def rk4(
    rates: Callable[..., ArrayLike],
    times: ArrayLike,
    start: ArrayLike,
    *,
    args: tuple[Any, ...] = (),
    steps: int = 10,
) -> Floats:
    """Solve differential equations in equal steps. Halving the step cuts the error 16-fold.

    It does not check its own error. If doubling `steps` changes the result, take more.

    Parameters
    ----------
    rates : callable
        Called as ``rates(t, state, *args)``. Returns the rate of change of each state.
    times : array_like
        When to report the states, in increasing order.
    start : array_like
        The states at the first of those times.
    args : tuple
        Further arguments for `rates`, such as the parameters.
    steps : int
        How many steps to take between one time and the next.

    Returns
    -------
    ndarray
        A row for each state, and a column for each time.

    Examples
    --------
    >>> rk4(lambda t, state, k: -k * state, [0, 1, 2], [100], args=(0.5,)).round(2)
    array([[100.  ,  60.65,  36.79]])
    """
    steps = whole_number(steps, "steps")
    times = np.asarray(times, dtype=float)
    if times.ndim != 1 or not np.isfinite(times).all() or (np.diff(times) < 0).any():
        raise ValueError("times must be a flat list of finite numbers, in increasing order.")
    state = np.array(start, dtype=float, ndmin=1)

    def slope(t: float, at: Floats) -> Floats:
        found = np.array(rates(t, at, *args), dtype=float, ndmin=1)
        if found.shape != at.shape:
            raise ValueError(f"There are {at.size} states, but rates returned {found.size}.")
        return found

    path = [state]
    for begin, end in pairwise(times):
        h = (end - begin) / steps
        for t in begin + h * np.arange(steps):
            k1 = slope(t, state)
            k2 = slope(t + h / 2, state + h / 2 * k1)
            k3 = slope(t + h / 2, state + h / 2 * k2)
            k4 = slope(t + h, state + h * k3)
            state = state + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6
        path.append(state)
    return np.stack(path, axis=-1)
