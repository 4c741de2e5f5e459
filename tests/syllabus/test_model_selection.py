"""The figures of "Choosing a model", against R's bbmle and closed forms."""

import re

import numpy as np
import pytest
from scipy import optimize, special, stats

import lessons_pkg as lp

pytestmark = pytest.mark.filterwarnings("ignore::lessons_pkg.FitWarning")


def fit_frogs(**options):
    frogs = lp.datasets.load("reed_frog_predation")
    return lp.fit(
        lambda n, a, h: a / (1 + a * h * n),
        frogs.initial,
        frogs.killed,
        family=lp.Binomial(frogs.initial),
        bounds={"a": (0, 1), "h": (0, None)},
        **options,
    )


@pytest.fixture(scope="module")
def constant():
    return fit_frogs(start={"a": 0.5}, fixed={"h": 0})


@pytest.fixture(scope="module")
def holling():
    return fit_frogs(start={"a": 0.5, "h": 0.01})


def test_hagelloch_gives_no_evidence_that_age_matters():
    measles = lp.datasets.load("hagelloch_measles_1861_cfr")

    def fit(model, names):
        return lp.fit(
            model,
            np.arange(3),
            measles.deaths,
            family=lp.Binomial(measles.cases),
            start=dict.fromkeys(names, 0.1),
            bounds=dict.fromkeys(names, (0, 1)),
        )

    test = lp.lrt(fit(lambda x, p: p, "p"), fit(lambda x, a, b, c: np.array([a, b, c]), "abc"))
    assert (test.statistic, test.df, test.p_value) == pytest.approx(
        (2.49129, 2, 0.287756), rel=1e-5
    )


def test_age_matters_a_little_even_among_the_young():
    young = lp.datasets.load("covid_china_2020_cfr").set_index("age_group_years")
    young = young.loc["10-19":"40-49"]
    table = [young.deaths, young.cases - young.deaths]
    test = stats.chi2_contingency(table, lambda_="log-likelihood")
    assert (test.statistic, test.dof, test.pvalue) == pytest.approx((7.95, 3, 0.047), rel=0.005)


def test_a_null_on_its_bound_halves_the_tail(constant, holling):
    test = lp.lrt(constant, holling)
    assert (test.statistic, test.df, test.p_value) == pytest.approx(
        (10.9962, 1, 0.000456496), rel=1e-4
    )


def test_the_tanks_vary_more_than_the_binomial_allows(holling):
    assert np.sum(holling.residuals("pearson") ** 2) / 14 == pytest.approx(2.4, abs=0.05)
    assert "poor_fit" in [finding.kind for finding in holling.findings]


def test_a_beta_binomial_weakens_the_evidence_for_safety_in_numbers():
    frogs = lp.datasets.load("reed_frog_predation")
    n, killed = frogs.initial.to_numpy(), frogs.killed.to_numpy()

    def nll(logs):
        a, size, *h = np.exp(logs)
        risk = a / (1 + a * sum(h) * n)
        return -stats.betabinom.logpmf(killed, n, size * risk, size * (1 - risk)).sum()

    level, falling = (
        optimize.minimize(nll, np.log(start), method="Nelder-Mead").fun
        for start in ([0.4, 20], [0.5, 20, 0.02])
    )
    f = 14 * np.expm1(2 * (level - falling) / 16)  # allowing for the estimated scatter
    assert stats.f.sf(f, 1, 14) / 2 == pytest.approx(0.023, abs=5e-4)


def test_akaike_weights(constant, holling):
    table = lp.compare({"constant": constant, "holling": holling}).loc[["holling", "constant"]]
    assert table.aic.tolist() == pytest.approx([97.4427, 106.439], abs=1e-3)
    assert table.weight.iloc[1] == pytest.approx(1 / (1 + np.exp(8.9962 / 2)), rel=1e-3)


def test_a_fit_to_logs_is_not_comparable_with_a_lognormal_fit():
    mammals = lp.datasets.load("mammals")
    body, brain, start = mammals.body_mass_kg, mammals.brain_mass_g, {"a": 10, "b": 0.7}
    grams = lp.fit(lambda x, a, b: a * x**b, body, brain, start=start, family=lp.LogNormal())
    logs = lp.fit(lambda x, a, b: a + b * np.log(x), body, np.log(brain), start=start)
    assert grams.aic == pytest.approx(524.057, abs=1e-3)
    assert grams.nll - logs.nll == pytest.approx(np.log(brain).sum())
    with pytest.raises(ValueError, match="data"):
        lp.compare({"grams": grams, "logs": logs})


@pytest.mark.parametrize(("lead", "level"), [(0, 0.157), (2, 0.046)])
def test_the_level_of_an_aic_lead_with_one_extra_parameter(lead, level):
    # With sigma 1, a free mean lowers the NLL of two points by their mean squared.
    y = np.sqrt((lead + 2) / 2) + np.array([-0.5, 0.5])
    family = lp.Normal(sigma=1)
    options = {"family": family, "fixed": {"m": 0}}
    null = lp.fit(lambda x, m, b: m + b * x, [-1, 1], y, start={"b": 1}, **options)
    free = lp.fit(lambda x, m, b: m + b * x, [-1, 1], y, start={"m": 1, "b": 1}, family=family)
    assert null.aic - free.aic == pytest.approx(lead, abs=1e-6)
    assert lp.lrt(null, free).p_value == pytest.approx(level, abs=5e-4)


CASES = np.array([69, 44, 75])


def test_the_risk_ratio_allows_both_no_effect_and_a_large_one():
    fit = lp.fit(
        lambda young, risk, ratio: np.where(young, ratio * risk, risk),
        [1, 0, 0],
        [7, 2, 3],
        family=lp.Binomial(CASES),
        start={"risk": 0.05, "ratio": 1},
        bounds={"risk": (0, 1), "ratio": (0, None)},
    )
    assert fit.params["ratio"] == pytest.approx((7 / 69) / (5 / 119), rel=1e-5)
    assert fit.conf_int()["ratio"] == pytest.approx((0.8, 7.9), abs=0.05)

    def nll(risk, ratio):
        return -stats.binom.logpmf([7, 2, 3], CASES, [ratio * risk, risk, risk]).sum()

    for end in fit.conf_int()["ratio"]:
        refit = optimize.minimize_scalar(nll, args=(end,), bounds=(0.001, 0.12))
        assert refit.fun - fit.nll == pytest.approx(1.9207, abs=1e-3)


def test_hagelloch_would_reveal_a_doubled_risk_less_than_one_time_in_four():
    deaths = np.indices((26, 16, 21)).reshape(3, -1).T  # every village that is at all likely
    chance = stats.binom.pmf(deaths, CASES, [0.1, 0.05, 0.05]).prod(axis=1)
    expected = CASES * deaths.sum(axis=1, keepdims=True) / CASES.sum()
    d = 2 * np.sum(
        special.rel_entr(deaths, expected) + special.rel_entr(CASES - deaths, CASES - expected),
        axis=1,
    )
    assert chance.sum() == pytest.approx(1)
    assert 0.2 < chance[stats.chi2.sf(d, 2) < 0.05].sum() < 0.25


def test_the_f_test_of_the_hill_exponent_agrees_with_its_interval():
    enzyme = lp.datasets.load("puromycin").query("state == 'treated'")

    def hill(c, vmax, k, h):
        return vmax * c**h / (k**h + c**h)

    data = hill, enzyme.concentration_ppm, enzyme.rate
    null = lp.fit(*data, start={"vmax": 200, "k": 0.1}, fixed={"h": 1})
    free = lp.fit(*data, start={"vmax": 200, "k": 0.1, "h": 1})
    d = 2 * (null.nll - free.nll)
    p = stats.f.sf(9 * np.expm1(d / 12), 1, 9)
    assert (stats.chi2.sf(d, 1), p) == pytest.approx((0.031, 0.068), abs=5e-4)
    assert lp.lrt(null, free).p_value == pytest.approx(p)
    assert free.conf_int(level=1 - p)["h"][1] == pytest.approx(1, abs=1e-3)


def test_in_the_explorer_aic_is_never_too_stiff_and_is_too_flexible_half_the_time(explorer_of):
    explorer = explorer_of("model-selection", "aic-explorer")
    pattern = r"lowest at degree (\d+), and degree (\d+)"
    readouts = [explorer.at(sample=sample).readout for sample in range(1, 7)]
    chosen, best = np.array([re.search(pattern, text).groups() for text in readouts], int).T
    assert (chosen.min(), chosen.max(), best.max()) == (3, 9, 6)
    assert np.sum(chosen >= 7) == 3
