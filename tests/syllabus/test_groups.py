"""The figures of "Groups and random effects", against R's, statsmodels and quadrature."""

import re

import numpy as np
import pytest
from scipy import integrate, stats
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM

import lessons_pkg as lp


@pytest.fixture(scope="module")
def chapter(run_chapter):
    return run_chapter("groups", through="ladder", skip=["fig-groups-pooled"])


def test_the_enzyme_needs_a_separate_vmax_and_not_a_separate_k(chapter):
    assert chapter["F"] == pytest.approx(44.9, abs=0.05)
    squares = chapter["squares"]
    p = stats.f.sf(19 * (squares["vmax"] / squares["both"] - 1), 1, 19)
    assert p == pytest.approx(0.21, abs=0.005)
    assert lp.lrt(chapter["speed"], chapter["both"]).p_value == pytest.approx(p, rel=1e-3)
    from_r = {"vmax[treated]": 208.63007, "vmax[untreated]": 166.6041, "k": 0.057971833}
    assert chapter["speed"].params == pytest.approx(from_r | {"sigma": 9.8706667}, rel=1e-5)


def test_the_logistic_regression_is_that_of_statsmodels(chapter):
    outcomes = np.c_[chapter["deaths"], chapter["cases"] - chapter["deaths"]]
    design = np.c_[np.ones(9), (chapter["age"] - 50) / 10]
    peer = GLM(outcomes, design, family=families.Binomial()).fit()
    assert chapter["by_age"].x == pytest.approx(peer.params, abs=1e-3)
    assert list(chapter["logistic"].params.values()) == pytest.approx(peer.params, rel=1e-5)
    assert chapter["statistic"] == pytest.approx(peer.deviance, abs=1e-3)


def test_the_grid_integrates_out_the_random_effect(chapter):
    log_ke, mean, log_cl, tau, sigma = chapter["mixed"].x

    def integrand(u, rows):
        misses = rows["level"] - chapter["oral"](rows, log_ke, u, log_cl)
        z = np.append(misses / sigma, (u - mean) / tau)
        return np.exp(-z @ z / 2) / (tau * sigma**11 * (2 * np.pi) ** 6)

    nll = 0
    for rows in chapter["people"].values():
        columns = {name: column.to_numpy() for name, column in rows.items()}
        nll -= np.log(integrate.quad(integrand, -2, 6, args=(columns,), epsabs=0)[0])
    assert chapter["mixed"].fun == pytest.approx(nll, abs=1e-3)
    assert chapter["absorption"].nll == pytest.approx(nll, abs=0.02)


def test_fit_each_gives_the_separate_fits_made_by_hand(chapter):
    with pytest.warns(lp.FitWarning):
        fits = lp.fit_each(chapter["oral"], chapter["x"], chapter["y"], **chapter["setup"])
    for subject, by_hand in chapter["apart"].iterrows():
        found = [fits[subject].params[name] for name in by_hand.index]
        assert found == pytest.approx(by_hand.tolist(), abs=1e-3)


def test_two_random_effects_give_the_figures_of_r(chapter):
    from_r = {"log_ke": -2.4590506, "log_ka": 0.48087021, "log_cl": -3.2267401}
    from_r |= {"sd_log_ka": 0.65920795, "sd_log_cl": 0.1674776, "sigma": 0.70821978}
    assert chapter["population"].params == pytest.approx(from_r, abs=2e-3)
    assert chapter["population"].nll == pytest.approx(177.7399, abs=0.02)


def test_the_explorer_runs_from_complete_pooling_to_none(chapter):
    frames = {}
    for spread in chapter["spreads"]:
        readout = chapter["<spread-explorer>"].at(spread=spread).readout
        frames[spread] = [float(number) for number in re.findall(r"-?\d+\.\d", readout)]
    alone = chapter["alone"]
    assert frames[0.02][0] == frames[0.02][1]
    assert frames[10][:2] == pytest.approx([alone.min(), alone.max()], abs=0.07)
    assert min(frames, key=lambda spread: frames[spread][2]) == 0.6
    assert (frames[10][1], frames[0.6][1]) == (2.7, 1.8)
    moved = np.abs(alone - chapter["absorption"].by_group.log_ka)
    assert moved.idxmax() == 9
    assert moved.drop(9).max() < 0.15


def test_the_turns_coarse_grid_is_as_good_as_the_fine_one(chapter):
    fine = chapter["likelihoods"](chapter["people"][9], -2.4, -3.2, 1.1)
    expected = np.average(fine, weights=stats.norm.pdf(chapter["grid"], 0.4, 0.6))
    ours = chapter["my_marginal"](chapter["log_kas"], chapter["subject_9"], 0.4, 0.6)
    assert ours / expected == pytest.approx(1, abs=0.002)
