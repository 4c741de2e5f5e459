"""Gauss-Newton: pretend that the model is a straight line in its parameters, and repeat."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Floats, whole_number
from .record import Recorder, Search, check_positive

Residuals = Callable[[Floats], ArrayLike]
MOST_HALVINGS = 40


def jacobian(function: Residuals, point: ArrayLike, nudge: float = 1e-7) -> Floats:
    """Measure how each output changes with each parameter: a row for each output.

    Each parameter is nudged by that share of its own size, so its units do not matter.

    Examples
    --------
    >>> jacobian(lambda p: [p[0] * p[1], 5 * p[1]], [2, 3]).round(4)
    array([[3., 2.],
           [0., 5.]])
    """
    here = np.array(point, dtype=float, ndmin=1)
    outputs = np.asarray(function(here), dtype=float)
    nudges = nudge * np.where(here == 0, 1, np.abs(here))
    changes = [np.asarray(function(here + h)) - outputs for h in np.diag(nudges)]
    return np.column_stack(changes) / nudges


def gauss_newton(
    residuals: Residuals, start: ArrayLike, *, steps: int = 200, tolerance: float = 1e-10
) -> Search:
    r"""Minimize a sum of squares, in steps that solve :math:`J^\top J\,\Delta = -J^\top r`.

    Here :math:`r` holds the residuals, and :math:`J` their derivatives. A step that would
    raise the sum is halved until it does not.

    Parameters
    ----------
    residuals : callable
        Takes an array of parameters and returns the array of residuals, not yet squared.
    start : array_like
        Where to begin.
    steps : int
        The most steps to take.
    tolerance : float
        Stop when a step lowers the sum by less than this share of it.

    Returns
    -------
    Search
        Its `cost` is the sum of squares.

    Examples
    --------
    >>> x, y = np.array([1, 2, 3]), np.array([2, 8, 18])
    >>> gauss_newton(lambda p: y - p[0] * x ** p[1], [1, 1]).best.round(3)
    array([2., 2.])
    """
    check_positive(tolerance=tolerance)
    steps = whole_number(steps, "steps")
    record = Recorder(lambda point: float(np.sum(np.square(residuals(point)))))
    here, height = record.begin(start)
    if np.ndim(residuals(here)) != 1:
        raise ValueError("residuals must return an array, with one for each data point.")
    record.note(here, height)
    for _ in range(steps):
        slopes = jacobian(residuals, here)
        if not np.isfinite(slopes).all():  # We stand at the edge of where the model is defined.
            break
        # Columns of one length keep a parameter with small units from being taken for idle.
        lengths = np.maximum(np.linalg.norm(slopes, axis=0), np.finfo(float).tiny)
        step = np.linalg.lstsq(slopes / lengths, -np.asarray(residuals(here)))[0] / lengths
        for _ in range(MOST_HALVINGS):
            if (new_height := record.cost(here + step)) <= height:
                break
            step /= 2
        else:
            return record.finish(converged=True)
        here, height, gain = here + step, new_height, height - new_height
        record.note(here, height)
        if gain <= tolerance * height:
            return record.finish(converged=True)
    return record.finish(converged=False)
