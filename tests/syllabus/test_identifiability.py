"""The examples in "What the data cannot tell you", against algebra and fits made in R."""

import numpy as np
import pytest

import lessons_pkg as lp
from lessons_pkg.models import sir


def test_only_the_product_of_reporting_and_population_is_determined():
    def reported(day, beta, population, reporting):
        return reporting * population * sir(day, beta, 0.2, 0.001, n=1).infected

    days, start = np.arange(1, 51), {"beta": 0.6, "population": 5000, "reporting": 0.5}
    counts = reported(days, 0.5, 8000, 0.25).round()
    with pytest.warns(lp.FitWarning, match="product"):
        fit = lp.fit(reported, days, counts, family=lp.Poisson(), start=start)
    assert [(f.kind, f.params) for f in fit.findings] == [
        ("unidentifiable", ("population", "reporting"))
    ]
    assert fit.params["population"] * fit.params["reporting"] == pytest.approx(2000, rel=2e-3)


@pytest.mark.filterwarnings("ignore::lessons_pkg.FitWarning")
@pytest.mark.parametrize(("last", "closed"), [(12, False), (30, True)])
def test_the_interval_for_r0_is_open_before_the_peak(last, closed):
    def early(day, r0, growth, i0):
        return sir(day, growth * r0 / (r0 - 1), growth / (r0 - 1), i0, n=2000).infected

    days = np.arange(1, last + 1)
    low, high = lp.fit(
        early,
        days,
        early(days, 2.5, 0.3, 2).round(),
        family=lp.Poisson(),
        start={"r0": 2, "growth": 0.2, "i0": 4},
        bounds={"r0": (1.01, 20), "growth": (0, None), "i0": (0, 2000)},
    ).conf_int()["r0"]
    assert low < 2.5 < high
    assert high < 2.7 if closed else high == 20


def test_theophylline_has_twin_optima_with_volumes_33_fold_apart():
    def oral(t, ka, ke, volume):
        return 4.02 * ka / (volume * (ka - ke)) * (np.exp(-ke * t) - np.exp(-ka * t))

    drug = lp.datasets.load("theophylline").query("subject == 1")
    start = {"ka": 1, "ke": 0.1, "volume": 0.5}
    with pytest.warns(lp.FitWarning, match="multiple_optima"):
        fit = lp.fit(oral, drug.time_h, drug.concentration_mg_per_l, start=start)
    twins = fit.optima.head(2)
    assert list(twins.volume) == pytest.approx([0.369264, 0.0112093], rel=1e-4)
    assert list(twins.nll) == pytest.approx([10.4244, 10.4244], abs=1e-4)


@pytest.fixture(scope="module")
def chapter(run_chapter):
    return run_chapter("identifiability", through="four", skip=["fig-identifiability-region"])


def test_the_lines_information_matrix_is_the_one_worked_by_hand(chapter):
    slopes = chapter["sensitivities"](lambda x, a, b: a * b * x, chapter["x"], {"a": 1, "b": 2})
    assert (slopes.T @ slopes).to_numpy() == pytest.approx(np.array([[120, 60], [60, 30]]))
    flat, steep = chapter["directions"](slopes, np.ones(4)).itertuples()
    assert (flat.eigenvalue, steep.eigenvalue) == pytest.approx((0, 150), abs=1e-6)
    assert flat.b / flat.a == pytest.approx(-2)


def test_both_analysts_fit_the_first_twelve_days(chapter):
    def nll(beta, gamma):
        return chapter["nll"](beta / gamma, beta - gamma, last=12)

    assert max(nll(0.81, 0.5), nll(0.35, 0.05)) < chapter["so_far"].nll + 0.5
    peaks = [
        chapter["ill"](chapter["days"], *rates).max() for rates in [(0.81, 0.5), (0.35, 0.05)]
    ]
    assert peaks[0] < 0.1 * 2000 < 0.5 * 2000 < peaks[1]


def test_the_explorers_profile_closes_between_days_18_and_21(chapter):
    explorer = chapter["<profile-explorer>"]
    still_open = [
        last for last in chapter["views"] if "no upper limit" in explorer.at(last=last).readout
    ]
    assert still_open == [12, 15, 18]
    assert chapter["ill"](chapter["days"], **chapter["truth"]).argmax() + 1 == 24


def test_one_count_can_close_the_interval_before_another_reopens_it(chapter):
    profile = [chapter["refit"](r0, 16).fun for r0 in (2, 20)]
    assert profile[1] - profile[0] > 1.92


def test_the_structural_eigenvalue_is_zero_before_rounding(chapter):
    table = chapter["log_directions"](chapter["reported"], chapter["days"], chapter["guess"])
    assert abs(table.eigenvalue.min()) < 1e-12 * table.eigenvalue.max()


@pytest.mark.parametrize("r0", [2.25, 4])
def test_the_turns_numpy_profile_is_the_explorers(chapter, r0):
    ours = [chapter["my_profile"](chapter["nll_21_days"], value) for value in (r0, 2.5)]
    scipys = [chapter["refit"](value, 21).fun for value in (r0, 2.5)]
    assert np.diff(ours) == pytest.approx(np.diff(scipys), abs=0.02)
