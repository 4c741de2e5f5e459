"""The figures in "Fitting a differential equation", against algebra and reference fits."""

import itertools

import numpy as np
import pytest
from scipy.optimize import least_squares

import lessons_pkg as lp
from lessons_pkg.models import discrete_sir, sir


@pytest.fixture(scope="module")
def chapter(run_chapter):
    skip = ["package", "fig-own-ode-tolerance"]
    return run_chapter("own-ode", through="two-series", skip=skip)


def exact_load(t, v0, c, delta):
    """The closed form of the three equations, for unequal rates."""
    ratio, fast, slow = c / (c - delta), np.exp(-c * t), np.exp(-delta * t)
    return v0 * (fast + ratio * (ratio * (slow - fast) - delta * t * fast))


def exact_rise(chapter, name, value):
    other = "delta" if name == "c" else "c"

    def residuals(logs):
        rates = {name: value, other: np.exp(logs[1])}
        return np.log(chapter["load"] / exact_load(chapter["days"], np.exp(logs[0]), **rates))

    held = least_squares(residuals, [0.5, 0.3], bounds=(-5, 12))
    return 8 * np.log(held.cost / chapter["free"].cost)


@pytest.mark.parametrize("params", [(1.5, 3, 0.5), (1.5, 4.2, 0.3)])
def test_the_turns_fixed_steps_are_short_enough(chapter, params):
    exact = exact_load(chapter["days"], *params)
    assert chapter["solved_load"](*params) == pytest.approx(exact, rel=1e-3)


@pytest.mark.parametrize("params", [(1.6, 1.1, 0.65), (2, 3, 0.5), (1, 0.6, 20)])
def test_the_viral_load_is_the_closed_form(chapter, params):
    solved = chapter["viral_load"](chapter["days"], *params)
    # Five digits, as the chapter prints. Values between the solver's steps are interpolated.
    assert solved == pytest.approx(exact_load(chapter["days"], *params), rel=1e-5)


def test_hiv_turns_over_at_the_reference_rates(chapter):
    assert np.exp(chapter["free"].x) == pytest.approx(
        [1.6305514, 1.1022237, 0.654137], rel=1e-3
    )


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("c", 0.55, False),
        ("c", 0.62, True),
        ("delta", 0.38, False),
        ("delta", 0.42, True),
        ("delta", 1e4, True),
    ],
)
def test_the_data_rule_out_slow_rates_and_no_fast_delta(chapter, name, value, allowed):
    assert (exact_rise(chapter, name, value) < 1.92) == allowed


def test_the_drawn_profiles_are_those_of_the_closed_form(chapter):
    for name, grid in chapter["grids"].items():
        drawn = [chapter["rise"](name, value) for value in grid]
        assert drawn == pytest.approx([exact_rise(chapter, name, v) for v in grid], abs=0.1)


def test_the_readers_point_of_the_profile_is_that_of_the_closed_form(chapter):
    rise = chapter["my_rise"](chapter["my_fit"].cost, chapter["best_squares"], 16)
    assert rise == pytest.approx(exact_rise(chapter, "delta", 0.3), abs=0.05)


def test_a_second_optimum_makes_the_virus_the_slower(chapter):
    def residuals(logs):
        return np.log(chapter["load"] / exact_load(chapter["days"], *np.exp(logs)))

    other = least_squares(residuals, np.log([1.6, 0.75, 1.4]), ftol=1e-12)
    assert np.exp(other.x[1:]) == pytest.approx([0.773, 1.31], rel=0.01)
    assert 0 < 8 * np.log(other.cost / chapter["free"].cost) < 0.01


def test_a_slow_drug_explains_the_first_day_as_well(chapter):
    assert chapter["rival"].cost < chapter["free"].cost < chapter["pinned"].cost / 2


def test_the_pelts_give_the_reference_fit(chapter):
    reference = [0.54001373, 0.027156102, 0.79659901, 0.023702048, 34.599153, 5.8437374]
    assert np.exp(chapter["best"].x) == pytest.approx(reference, rel=1e-4)
    assert chapter["sigmas"] == pytest.approx([0.21837932, 0.22008445], rel=1e-4)


def test_the_package_agrees_with_scipy_on_both_series(chapter):
    by_scipy = [*np.exp(chapter["best"].x), *chapter["sigmas"]]
    assert list(chapter["both"].params.values()) == pytest.approx(by_scipy, rel=1e-4)


def test_the_low_counts_of_hares_miss_by_the_most(chapter):
    misses = chapter["by_series"][0]
    low = np.log(chapter["hare"]) - misses < np.median(np.log(chapter["hare"]) - misses)
    assert np.abs(misses[low]).mean() > 1.5 * np.abs(misses[~low]).mean()


def test_the_poor_start_keeps_a_short_cycle(chapter):
    alpha, _, gamma, *_ = np.exp(chapter["poor"].x)
    assert chapter["poor"].success
    assert 2 * np.pi / np.sqrt(alpha * gamma) < 6.5


def test_only_the_default_tolerance_makes_the_cost_jagged(chapter):
    def bends(accuracy):
        shifts = np.linspace(-0.028, 0.028, 41)[:, None] * np.eye(6)[0]
        misses = [
            chapter["pelt_residuals"](chapter["good"].x + s, accuracy=accuracy) for s in shifts
        ]
        return np.diff(np.sum(np.square(misses), axis=1), 2)

    assert bends(chapter["ACCURATE"]).min() > 0 > bends({}).min()


def test_the_explorer_is_best_with_a_cycle_of_ten_years(chapter):
    def frame(alpha, gamma):
        words = chapter["<cycle-explorer>"].at(alpha=alpha, gamma=gamma).readout.split()
        return words[3], float(words[-1].rstrip("."))

    frames = {pair: frame(*pair) for pair in itertools.product(chapter["rates"], repeat=2)}
    best_three = sorted(frames, key=lambda pair: frames[pair][1])[:3]
    assert best_three[0] == (0.6, 0.8)
    assert [float(frames[pair][0]) for pair in best_three] == pytest.approx([10] * 3, abs=0.6)
    assert float(frames[0.6, 0.6][0]) == pytest.approx(2 * float(frames[1.2, 1.2][0]), abs=0.2)


def daily(day, beta, gamma, i0):
    return 763 * discrete_sir(day, beta, gamma, i0 / 763).infected


def smooth(day, beta, gamma, i0):
    return sir(day, beta, gamma, i0, n=763).infected


@pytest.mark.filterwarnings("ignore::lessons_pkg.FitWarning")
@pytest.mark.parametrize(
    ("model", "family", "interval"),
    [
        (daily, lp.Poisson(), (3.1402, 3.5806)),
        (smooth, lp.Poisson(), (3.67711, 4.23088)),
        (smooth, lp.NegativeBinomial(), (2.97361, 4.3651)),
    ],
)
def test_steps_and_equations_give_the_intervals_that_r_gives(model, family, interval):
    flu = lp.datasets.load("boarding_school_flu_1978")
    fit = lp.fit(
        model,
        flu.day,
        flu.in_bed,
        family=family,
        start={"beta": 2, "gamma": 0.5, "i0": 1},
        bounds={"beta": (0, None), "gamma": (0, 1), "i0": (0, 763)},
    )
    r0 = fit.derive(lambda beta, gamma: beta / gamma, small_sample=False)
    assert (r0.low, r0.high) == pytest.approx(interval, abs=4e-4)
