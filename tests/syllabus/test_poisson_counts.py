import re
from itertools import product

import numpy as np
import pytest

import lessons_pkg as lp

FLU = lp.datasets.load("boarding_school_flu_1978")


def model_with(steps):
    def in_bed(day, b, p_r, i0):
        return 763 * lp.models.discrete_sir(steps * day, b / steps, p_r / steps, i0).infected

    return in_bed


def fit_flu(steps, family):
    return lp.fit(
        model_with(steps),
        FLU.day,
        FLU.in_bed,
        family=family,
        start={"b": 1.7, "p_r": 0.5, "i0": 0.001},
        bounds={"b": (0, None), "p_r": (0, 1), "i0": (0, 1)},
    )


@pytest.fixture(scope="module")
def poisson_fits():
    with pytest.warns(lp.FitWarning):
        return {steps: fit_flu(steps, lp.Poisson()) for steps in (1, 10)}


def test_horse_kicks_have_a_mean_of_0_61():
    deaths, corps_years = lp.datasets.load("horse_kicks").to_numpy().T
    fit = lp.fit(
        lambda x, mu: mu,
        deaths,
        deaths,
        freq_weights=corps_years,
        family=lp.Poisson(),
        start={"mu": 1},
    )
    assert fit.params["mu"] == pytest.approx(0.61)
    assert not fit.findings


@pytest.mark.parametrize(("steps", "nll"), [(1, 86.4415), (10, 65.6924)])
def test_the_flu_scatters_more_than_the_poisson_allows(poisson_fits, steps, nll):
    assert [finding.kind for finding in poisson_fits[steps].findings] == ["poor_fit"]
    assert poisson_fits[steps].nll == pytest.approx(nll, abs=1e-4)


def test_the_negative_binomial_keeps_the_estimate_and_doubles_its_error(poisson_fits):
    poisson, negbin = poisson_fits[10], fit_flu(10, lp.NegativeBinomial())
    assert not negbin.findings
    assert negbin.params["b"] == pytest.approx(poisson.params["b"], abs=0.03)
    assert negbin.stderr["b"] / poisson.stderr["b"] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(("steps", "ratio"), [(1, 1.5), (10, 1.7)])
def test_least_squares_has_the_larger_mean_squared_error(poisson_fits, steps, ratio):
    """Compare the two estimators' large-sample variances when the counts are Poisson."""
    flu, in_bed = poisson_fits[steps], model_with(steps)
    theta, mean = np.array(list(flu.params.values())), flu.fitted
    slopes = np.array([in_bed(FLU.day, *(theta + h)) - mean for h in 1e-7 * np.eye(3)]) / 1e-7
    solver = np.linalg.pinv(slopes.T)
    by_squares = np.diag(solver * mean @ solver.T)
    by_poisson = np.array(list(flu.stderr.values())) ** 2
    assert np.mean(by_squares / by_poisson) == pytest.approx(ratio, abs=0.05)


def test_in_the_explorer_a_larger_mean_spreads_more_but_by_a_smaller_share(explorer_of):
    explorer = explorer_of("poisson-counts", "poisson-explorer")
    assert "is 1.0, which is 100%" in explorer.at(mean=1).readout
    assert "is 5.0, which is 20%" in explorer.at(mean=25).readout


def test_no_frame_of_the_flu_explorer_holds_every_day_in_its_band(explorer_of):
    explorer = explorer_of("poisson-counts", "flu-explorer")
    frames = []
    for b, p_r in product(*(control.values for control in explorer.controls.values())):
        nll, inside, _ = re.findall(r"\d[\d.]*", explorer.at(b=b, p_r=p_r).readout)
        frames.append((float(nll), int(inside)))
    assert min(frames) == (65.7, 9)
    assert max(inside for _, inside in frames) < 14


def test_the_reader_fits_the_same_model_as_the_package(run_chapter, poisson_fits):
    chapter = run_chapter(
        "poisson-counts", through="flu-turn", skip=["poisson-explorer", "flu-explorer"]
    )
    ours, theirs = poisson_fits[10], chapter["my_fit"]
    assert theirs.best == pytest.approx(list(ours.params.values()), rel=1e-3)
    assert theirs.cost == pytest.approx(ours.nll)
