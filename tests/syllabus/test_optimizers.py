"""The landscapes of "How optimizers search", against answers that need no search."""

import re

import numpy as np
import pytest
from statsmodels.datasets import sunspots

import lessons_pkg as lp
from lessons_pkg import by_hand

HUBBLE = lp.datasets.load("hubble_1929")
DISTANCE, VELOCITY = HUBBLE.distance_mpc.to_numpy(), HUBBLE.velocity_km_s.to_numpy() / 100


def squares(model, x, y):
    return lambda theta: np.sum((y - model(x, *theta)) ** 2) / np.sum((y - y.mean()) ** 2)


@pytest.mark.parametrize("method", [by_hand.gradient_descent, by_hand.nelder_mead])
def test_local_methods_reach_the_bottom_of_the_bowl(method):
    bowl = squares(lambda d, slope, intercept: slope * d + intercept, DISTANCE, VELOCITY)
    settings = {"rate": 6} if method is by_hand.gradient_descent else {}
    best = method(bowl, [2, 4], **settings).best
    assert best == pytest.approx(np.polyfit(DISTANCE, VELOCITY, 1), abs=1e-3)


def test_in_the_canyon_only_the_product_is_determined():
    canyon = squares(lambda d, slope, stretch: slope * stretch * d, DISTANCE, VELOCITY)
    ends = np.array([by_hand.nelder_mead(canyon, start).best for start in [[1, 8], [8, 1]]])
    assert ends.prod(axis=1) == pytest.approx(4.2394, abs=1e-3)
    assert np.ptp(ends[:, 0]) > 1


def test_only_a_global_search_finds_the_sunspot_cycle_from_a_poor_start():
    sun = sunspots.load_pandas().data.query("YEAR >= 1950")
    years, spots = sun.YEAR.to_numpy() - 1980, sun.SUNACTIVITY.to_numpy()

    def wave(t, period, peak):
        return spots.mean() * (1 + np.cos(2 * np.pi * (t - peak) / period))

    periods, peaks = np.meshgrid(np.linspace(6, 16, 201), np.linspace(-5, 5, 101))
    misfit = np.sum((spots - wave(years, periods[..., None], peaks[..., None])) ** 2, axis=-1)
    valleys = squares(wave, years, spots)
    found = by_hand.differential_evolution(valleys, [(6, 16), (-5, 5)], rng=1)
    assert found.best[0] == pytest.approx(periods.flat[misfit.argmin()], abs=0.05)
    assert by_hand.nelder_mead(valleys, [8, 2]).cost > 1 > found.cost


@pytest.fixture(scope="module")
def endings(explorer_of):
    """Read where each method finishes on a landscape, and its cost, from the last frames."""
    explorer = explorer_of("optimizers", "search-explorer")

    def read(landscape):
        found = {}
        for method in explorer.controls["method"].values:
            readout = explorer.at(landscape=landscape, method=method, step=500).readout
            assert readout.startswith("Finished")
            found[method] = [float(number) for number in re.findall(r"-?\d+\.\d+", readout)]
        return found

    return read


def test_in_the_explorer_only_the_global_methods_leave_the_first_valley(endings):
    costs = {method: cost for method, (_, _, cost) in endings("Valleys").items()}
    assert costs == pytest.approx(
        {"Gradient descent": 1.43, "Nelder-Mead": 1.43, "Annealing": 0.2, "Evolution": 0.2},
        abs=0.005,
    )


def test_in_the_explorer_the_canyon_gives_one_cost_at_different_places(endings):
    slopes, _, costs = np.transpose(list(endings("Canyon").values()))
    assert np.ptp(costs) < 0.002
    assert len(set(slopes)) == 4
    assert np.ptp(slopes) > 1
