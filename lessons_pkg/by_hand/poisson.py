"""The Poisson distribution's log probability, from which every likelihood for counts starts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..checks import Floats


def poisson_log_probability(y: ArrayLike, mu: ArrayLike) -> Floats:
    r"""Give :math:`y \ln\mu - \mu - \ln y!` for each count `y` and its mean `mu`.

    A mean of 0 makes a count of 0 certain, and any other impossible.

    Examples
    --------
    >>> np.exp(poisson_log_probability([0, 1, 0, 1], [2, 2, 0, 0])).round(4)
    array([0.1353, 0.2707, 1.    , 0.    ])
    """
    y, mu = np.asarray(y, dtype=float), np.asarray(mu, dtype=float)
    log_factorial = np.vectorize(math.lgamma, otypes=[float])(y + 1)
    with np.errstate(divide="ignore"):
        return y * np.log(np.where(y == 0, 1, mu)) - mu - log_factorial
