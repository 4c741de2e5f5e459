"""Textbook algorithms, each short enough to read. The searches record their paths.

They need only NumPy, so a turn can use them in the page (all but `profile_interval`). They are
for learning. For real fits use `lessons_pkg.fit`, which also checks its answer.
"""

from .anneal import annealing
from .descent import gradient, gradient_descent
from .evolution import differential_evolution
from .golden import golden_section
from .metropolis import Chain, metropolis
from .newton import gauss_newton, jacobian
from .poisson import poisson_log_probability
from .profile import profile, profile_interval
from .record import Search
from .restarts import multistart
from .runge_kutta import rk4
from .simplex import nelder_mead

__all__ = [
    "Chain",
    "Search",
    "annealing",
    "differential_evolution",
    "gauss_newton",
    "golden_section",
    "gradient",
    "gradient_descent",
    "jacobian",
    "metropolis",
    "multistart",
    "nelder_mead",
    "poisson_log_probability",
    "profile",
    "profile_interval",
    "rk4",
]
