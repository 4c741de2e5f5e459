"""The claims of "The bootstrap", against closed forms, SciPy and statsmodels."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import optimize, stats

import lessons_pkg as lp

ENZYME = lp.datasets.load("puromycin").query("state == 'treated'")
CONC, RATE = ENZYME.concentration_ppm.to_numpy(), ENZYME.rate.to_numpy()


def by_need(c, vmax, needed):
    """Michaelis-Menten, with the concentration that gives a rate of 180 in place of K."""
    return vmax * c / (needed * (vmax - 180) / 180 + c)


def test_the_profile_interval_for_the_concentration_needed():
    fit = lp.fit(
        lambda c, vmax, k: vmax * c / (k + c), CONC, RATE, start={"vmax": 200, "k": 0.1}
    )
    needed = fit.derive(lambda vmax, k: 180 * k / (vmax - 180))
    assert (needed.low, needed.estimate, needed.high) == pytest.approx(
        (0.27, 0.35, 0.54), abs=5e-3
    )
    for end in (needed.low, needed.high):
        refit = optimize.minimize_scalar(
            lambda vmax, end=end: np.sum((RATE - by_need(CONC, vmax, end)) ** 2),
            bounds=(185, 260),
        )
        f = 10 * (refit.fun / np.sum((RATE - fit.fitted) ** 2) - 1)
        assert stats.f.sf(f, 1, 10) == pytest.approx(0.05, abs=1e-4)


def test_the_percentile_interval_falls_short_because_the_noise_is_estimated():
    ks = np.geomspace(0.02, 0.2, 300)
    shapes = CONC / (ks[:, None] + CONC)
    sizes = np.linalg.norm(shapes, axis=1)
    rng = np.random.default_rng(0)

    def refit(curve, noise, times):
        y = rng.normal(curve, noise, size=(times, 12))
        overlap = y @ (shapes.T / sizes)
        best = overlap.argmax(axis=1)
        vmax = overlap.max(axis=1) / sizes[best]
        curves = vmax[:, None] * shapes[best]
        noises = np.sqrt(np.sum((y - curves) ** 2, axis=1) / 10)
        return 180 * ks[best] / np.maximum(vmax - 180, 1e-3), curves, noises

    hits = []
    _, curves, noises = refit(by_need(CONC, 212.7, 0.353), 10.9, 2000)
    for curve, estimated in zip(curves, noises, strict=True):
        below = [np.mean(refit(curve, s, 300)[0] < 0.353) for s in (estimated, 10.9)]
        hits.append([0.025 < share < 0.975 for share in below])
    assert np.mean(hits, axis=0) == pytest.approx([0.92, 0.95], abs=0.014)


def test_the_delta_method_misses_almost_only_by_being_too_low():
    rng, low, high = np.random.default_rng(0), 0, 0
    for y in rng.normal(by_need(CONC, 212.7, 0.353), 10.9, size=(1000, 12)):
        theta, pcov = optimize.curve_fit(by_need, CONC, y, p0=[212.7, 0.353])
        ends = theta[1] + 2.228 * np.sqrt(pcov[1, 1]) * np.array([-1, 1])
        low, high = low + (ends[1] < 0.353), high + (ends[0] > 0.353)
    assert 30 < low < 70
    assert high < 10


def test_the_turns_quick_fitter_gives_the_standard_errors_of_curve_fit(run_chapter):
    chapter = run_chapter("bootstrap", through="parametric")
    quick, full = [], []
    for rows in np.random.default_rng(0).integers(12, size=(200, 12)):
        data = CONC[rows], RATE[rows]
        quick.append(chapter["fit_enzyme"](*data))
        full.append(optimize.curve_fit(chapter["michaelis_menten"], *data, p0=[200, 0.1])[0])
    assert np.std(quick, axis=0) == pytest.approx(np.std(full, axis=0), rel=0.02)


def test_in_the_explorer_the_interval_grows_and_then_settles(explorer_of):
    explorer = explorer_of("bootstrap", "band-explorer")
    widths = {}
    for refits in [2, 3, 5, 500, 1000, 2000]:
        low, high = map(float, re.findall(r"\d\.\d+", explorer.at(refits=refits).readout))
        widths[refits] = high - low
    assert max(widths[2], widths[3], widths[5]) < 0.7 * widths[2000]
    assert [widths[500], widths[1000]] == pytest.approx([widths[2000]] * 2, abs=0.021)


def test_the_bootstrap_of_a_poisson_mean_reaches_the_cramer_rao_bound():
    counts = np.repeat(np.arange(5), [109, 65, 22, 3, 1])
    fit = lp.fit(lambda x, mu: mu, counts, counts, family=lp.Poisson(), start={"mu": 1})
    draws = fit.bootstrap(1000, rng=1)["mu"]
    assert draws.mean() == pytest.approx(0.61, abs=0.007)
    assert draws.std() == pytest.approx(np.sqrt(0.61 / 200), rel=0.08)


@pytest.mark.parametrize(("band", "column"), [("mean", "mean_ci"), ("observation", "obs_ci")])
def test_the_bands_of_a_line_are_those_of_statsmodels(band, column):
    x = np.arange(10.0)
    y = 1 + 2 * x + np.random.default_rng(3).normal(size=10)
    fit = lp.fit(lambda x, a, b: a + b * x, x, y, start={"a": 1, "b": 1})
    theirs = sm.OLS(y, sm.add_constant(x)).fit().get_prediction().summary_frame()
    ends = fit.predict(x, band=band)[["low", "high"]].to_numpy()
    expected = theirs[[f"{column}_lower", f"{column}_upper"]].to_numpy()
    assert ends == pytest.approx(expected, abs=1e-3)
