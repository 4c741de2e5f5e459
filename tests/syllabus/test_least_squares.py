import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from statsmodels.regression.linear_model import OLS

import lessons_pkg as lp


def test_hubbles_slope_by_formula_statsmodels_and_fit():
    x, y = lp.datasets.load("hubble_1929").to_numpy().T
    fit, ols = lp.fit(lambda x, m: m * x, x, y, start={"m": 250}), OLS(y, x).fit()
    for slope in (x @ y / (x @ x), ols.params[0], fit.params["m"]):
        assert slope == pytest.approx(423.94, abs=0.005)
    assert fit.stderr["m"] == pytest.approx(ols.bse[0])


def test_the_exponent_agrees_with_brent_and_has_a_standard_error_near_six_thousandths():
    x = np.arange(101.0)
    y = x**2.2 + np.random.default_rng(0).normal(0, 3000, x.size)
    fit = lp.fit(lambda x, k: x**k, x, y, start={"k": 2})
    brent = minimize_scalar(lambda k: np.sum((y - x**k) ** 2), bounds=(1.6, 2.5))
    assert fit.params["k"] == pytest.approx(brent.x, abs=1e-4)
    slope = x[1:] ** 2.2 * np.log(x[1:])
    assert 3000 / np.linalg.norm(slope) == pytest.approx(0.006, abs=0.0005)
    assert fit.stderr["k"] == pytest.approx(0.006, abs=0.001)


def test_the_explorers_cost_is_lowest_near_420_and_far_from_zero(explorer_of):
    explorer = explorer_of("least-squares", "cost-explorer")
    costs = {
        m: explorer.at(m=m).panels[1].marks[-1].y[0] for m in explorer.controls["m"].values
    }
    assert min(costs, key=costs.get) == 420
    assert 1.2 < costs[420] < costs[400] < 1.02 * costs[420]


def test_in_the_explorer_only_the_least_squares_line_follows_the_outlier(explorer_of):
    explorer = explorer_of("least-squares", "outlier-explorer")
    frames = [explorer.at(velocity=v).panels[0] for v in explorer.controls["velocity"].values]
    squares, absolute = np.transpose([[m.y[-1] / m.x[-1] for m in f.marks[:2]] for f in frames])
    assert np.all(np.diff(squares) > 0)
    assert np.ptp(absolute) == 0
    others = frames[-1].marks[2]
    assert np.mean(others.y < squares[-1] * others.x) > 0.5
