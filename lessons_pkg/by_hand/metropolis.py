"""The Metropolis algorithm: a random walk that lingers where the density is high."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..checks import whole_number


@dataclass(frozen=True, eq=False)
class Chain:
    """The record of a Metropolis run.

    Attributes
    ----------
    path : ndarray
        The start, then the position after each proposal. A refusal repeats a position.
    proposals : ndarray
        Each point that was proposed.
    accepted : ndarray of bool
        Whether the chain moved there.
    """

    path: NDArray[np.float64]
    proposals: NDArray[np.float64]
    accepted: NDArray[np.bool_]

    @property
    def acceptance_rate(self) -> float:
        """The share of proposals that were accepted."""
        return float(self.accepted.mean())


def metropolis(
    log_density: Callable[[Any], float],
    start: ArrayLike,
    *,
    step: ArrayLike | None = None,
    cov: ArrayLike | None = None,
    n: int = 1000,
    rng: int | np.random.Generator | None = None,
) -> Chain:
    """Sample a density known only up to a constant factor.

    Each round proposes a normal step and accepts it with probability
    ``min(1, density(proposal) / density(here))``.

    Parameters
    ----------
    log_density : callable
        The log of the density at one point; ``-inf`` where the density is zero.
    start : float or array_like
        Where the walk begins.
    step : float or array_like, optional
        The standard deviation of a step, or one for each parameter.
    cov : array_like, optional
        In place of `step`, the covariance matrix of a step. With it, steps can follow a ridge.
    n : int
        How many proposals to make.
    rng : int or Generator, optional
        The seed or source of random numbers.

    References
    ----------
    Metropolis, Rosenbluth, Rosenbluth, Teller and Teller (1953). Equation of state
    calculations by fast computing machines. Journal of Chemical Physics 21, 1087-1092.

    Examples
    --------
    >>> chain = metropolis(lambda x: -((x - 3) ** 2) / 2, 0.0, step=2.4, n=20_000, rng=1)
    >>> round(chain.path[100:].mean()), round(chain.path[100:].std())
    (3, 1)
    """
    here = np.asarray(start, dtype=float)[()]
    height = log_density(here)
    _check_start(here, height)
    scale = _scale_of_steps(here, step, cov)
    rng = np.random.default_rng(rng)
    path, proposals, accepted = [here], [], []
    for _ in range(whole_number(n, "n")):
        noise = rng.standard_normal(np.shape(here))
        proposal = here + (scale * noise if cov is None else scale @ noise)
        new_height = log_density(proposal)
        accept = np.log(rng.random()) < new_height - height
        if accept:
            here, height = proposal, new_height
        path.append(here)
        proposals.append(proposal)
        accepted.append(accept)
    return Chain(np.array(path), np.array(proposals), np.array(accepted))


def _check_start(start: Any, height: float) -> None:
    """Refuse a start from which the walk could never move."""
    if np.ndim(height) != 0:
        raise ValueError("log_density must return one number. Sum it over the data points.")
    if not np.isfinite(height):
        raise ValueError(
            f"log_density is {height} at the start, {start}. Start where it is finite."
        )


def _scale_of_steps(start: Any, step: Any, cov: Any) -> NDArray[np.float64]:
    """Give what turns standard normal noise into a step: its sizes, or a root of `cov`."""
    if (step is None) == (cov is None):
        raise ValueError("Give the size of the steps as either step or cov, but not both.")
    if cov is not None:
        return _cholesky_factor(np.asarray(cov, dtype=float), np.shape(start))
    sizes = np.asarray(step, dtype=float)
    if sizes.shape not in ((), np.shape(start)) or not np.all((sizes > 0) & (sizes < np.inf)):
        raise ValueError(
            f"step must be a positive number, or one for each parameter, not {step!r}."
        )
    return sizes


def _cholesky_factor(cov: NDArray[np.float64], shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Give the triangular L for which L @ L.T is `cov`."""
    if len(shape) != 1 or cov.shape != shape * 2:
        raise ValueError(
            "cov needs a row and a column for each parameter in the array start. "
            f"Its shape is {cov.shape}, and that of start is {shape}."
        )
    if not (np.isfinite(cov).all() and np.allclose(cov, cov.T)):
        raise ValueError("cov must be finite and symmetric, as a covariance matrix is.")
    try:
        return np.asarray(np.linalg.cholesky(cov), dtype=float)
    except np.linalg.LinAlgError:
        raise ValueError(
            "cov must allow steps in every direction (be positive definite). If it comes from "
            "a chain that hardly moved, run that chain again with smaller steps."
        ) from None
