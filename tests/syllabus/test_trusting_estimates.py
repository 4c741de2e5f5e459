"""The claims of "When to trust an estimate", against closed forms."""

import re

import numpy as np
import pytest
from scipy import optimize, stats

import lessons_pkg as lp

DURATIONS = np.random.default_rng(1).exponential(2, size=20)


def exponential_nll(rate):
    return -stats.expon.logpdf(DURATIONS, scale=1 / rate).sum()


def test_the_rate_its_information_and_its_interval():
    fit = lp.mle(exponential_nll, start={"rate": 1}, bounds={"rate": (0, None)})
    rate = 1 / DURATIONS.mean()
    assert fit.params["rate"] == pytest.approx(rate)
    assert fit.stderr["rate"] == pytest.approx(rate / np.sqrt(20), rel=1e-4)
    r = np.array(fit.conf_int()["rate"]) / rate
    assert 20 * (r - 1 - np.log(r)) == pytest.approx([1.920729] * 2, abs=1e-4)
    duration = fit.derive(lambda rate: 1 / rate)
    assert [duration.high, duration.low] == pytest.approx(1 / (r * rate), rel=1e-4)


def test_a_penalty_acts_like_imaginary_patients():
    fit = lp.mle(
        lambda rate: exponential_nll(rate) + 4 * (rate / 0.35 - np.log(rate)),
        start={"rate": 1},
        bounds={"rate": (0, None)},
    )
    assert fit.params["rate"] == pytest.approx(1 / np.mean([*DURATIONS, *[1 / 0.35] * 4]))


def test_a_parameter_for_every_pair_halves_the_variance():
    pairs = np.random.default_rng(2).normal(size=(3, 2))
    fit = lp.fit(
        lambda x, a, b, c: np.repeat([a, b, c], 2),
        np.arange(6),
        pairs.ravel(),
        start=dict.fromkeys("abc", 1),
    )
    assert fit.params["sigma"] ** 2 == pytest.approx(pairs.var(axis=1, ddof=1).mean() / 2)


def test_fit_uses_the_expected_information_with_an_allowance_and_mle_the_observed():
    flu = lp.datasets.load("boarding_school_flu_1978")
    day, bounds = flu.day.to_numpy(), {"b": (0, None), "p_r": (0, 1), "i0": (0, 1)}

    def curve(day, b, p_r, i0):
        return 763 * lp.models.discrete_sir(10 * day, b / 10, p_r / 10, i0).infected

    def nll(b, p_r, i0, dispersion):
        chance = dispersion / (dispersion + curve(day, b, p_r, i0))
        return -stats.nbinom.logpmf(flu.in_bed, dispersion, chance).sum()

    start = {"b": 1.9, "p_r": 0.5, "i0": 0.001}
    family = lp.NegativeBinomial()
    fit = lp.fit(curve, day, flu.in_bed, family=family, start=start, bounds=bounds)
    theta = np.array([fit.params[name] for name in start])
    jacobian = optimize.approx_fprime(theta, lambda theta: curve(day, *theta), 1e-7 * theta)
    variance = fit.fitted + fit.fitted**2 / fit.params["dispersion"]
    expected = np.linalg.inv(jacobian.T / variance @ jacobian)
    assert fit.stderr["b"] == pytest.approx(np.sqrt(expected[0, 0] * 14 / 11), rel=1e-3)
    assert fit.stderr["b"] == pytest.approx(0.126, abs=5e-4)
    general = lp.mle(nll, start=fit.params, bounds=bounds | {"dispersion": (0, None)})
    assert general.stderr["b"] == pytest.approx(0.100, abs=5e-4)


@pytest.mark.parametrize("n", [5, 20, 80])
def test_the_rule_that_is_biased_low_has_the_least_squared_error(n):
    total = stats.gamma(n, scale=2)
    errors = [
        total.expect(lambda t, top=top: (top / t - 0.5) ** 2) for top in [n, n - 1, n - 2]
    ]
    assert errors[0] > errors[1] > errors[2]
    assert errors[0] / errors[2] == pytest.approx((n + 2) / (n - 2), rel=1e-4)


def test_in_the_explorer_the_bias_shrinks_faster_than_the_spread(explorer_of):
    explorer = explorer_of("trusting-estimates", "sampling-explorer")
    shown = {
        n: np.array(re.findall(r"\d\.\d+", explorer.at(n=n).readout), float)
        for n in [5, 20, 80, 320]
    }
    for n, (bias, spread) in shown.items():
        exact = stats.invgamma(n, scale=n / 2)
        assert bias == pytest.approx(exact.mean() - 0.5, abs=0.04 * exact.std() + 5e-4)
        assert spread == pytest.approx(exact.std(), rel=0.06)
    assert shown[80] / shown[20] == pytest.approx([0.25, 0.5], abs=0.05)
