"""The pieces that turns build on, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

from lessons_pkg import datasets
from lessons_pkg.by_hand import gauss_newton, golden_section, poisson_log_probability, rk4


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_golden_section_finds_a_binomial_estimate_in_any_units(unit):
    def nll(p):
        return -3 * np.log(p / unit) - 7 * np.log(1 - p / unit)

    search = golden_section(nll, 0, unit)
    assert search.best == pytest.approx(0.3 * unit, rel=1e-6)
    assert search.cost == nll(search.best) and "converged" in repr(search)


def test_golden_section_stops_at_an_end_that_is_lowest():
    assert golden_section(lambda m: m, 2, 5).best == pytest.approx(2)


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_gauss_newton_matches_scipy_in_any_units(unit):
    enzyme = datasets.load("puromycin")
    x, y = enzyme.concentration_ppm.to_numpy(), enzyme.rate.to_numpy()
    theirs = optimize.least_squares(lambda p: y - p[0] * x / (p[1] + x), [200, 0.1], ftol=1e-14)
    ours = gauss_newton(lambda p: y - p[0] * x / (p[1] / unit + x), [50, unit])
    assert ours.best == pytest.approx(theirs.x * [1, unit], rel=1e-5)
    assert ours.converged and ours.cost == pytest.approx(2 * theirs.cost)


def test_rk4_has_an_error_of_the_fourth_order_and_follows_time():
    def error(steps):
        [[_, end]] = rk4(lambda t, y: np.cos(t) * y, [1, 3], 1, steps=steps)
        return end - np.exp(np.sin(3) - np.sin(1))

    assert error(40) / error(80) == pytest.approx(16, rel=0.1)


def test_rk4_matches_scipy_at_uneven_times():
    def rates(t, state, a):
        return [a * state[0] - state[0] * state[1], state[0] * state[1] - state[1]]

    times = [0, 0.3, 2, 2.1, 5]
    theirs = integrate.solve_ivp(rates, (0, 5), [2, 1], t_eval=times, args=(0.7,), rtol=1e-10)
    assert rk4(rates, times, [2, 1], args=(0.7,), steps=60) == pytest.approx(theirs.y, rel=1e-4)


def test_the_poisson_log_probability_is_scipy_s():
    y, mu = np.array([[0], [1], [7], [5000]]), np.array([0, 1e-9, 2.5, 4000])
    assert poisson_log_probability(y, mu) == pytest.approx(stats.poisson.logpmf(y, mu))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: golden_section(abs, 3, 1), "in order"),
        (lambda: golden_section(lambda m: np.ones(2), 0, 1), "one number"),
        (lambda: gauss_newton(lambda p: p[0] ** 2, [1]), "one for each"),
        (lambda: rk4(lambda t, y: y, [1, 0], [1]), "increasing"),
        (lambda: rk4(lambda t, y: 1, [0, 1], [1, 2]), "2 states"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()
