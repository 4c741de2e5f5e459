"""The figures of "Censoring, outliers and correlated errors", by hand and by the package."""

import re

import numpy as np
import pytest
from scipy import stats


@pytest.fixture(scope="module")
def chapter(run_chapter):
    return run_chapter("awkward-errors", through="results")


def test_the_weibull_scales_are_those_of_r(chapter):
    from_r = [33.639043, 9.4721187, 1.3657578]
    assert np.exp(chapter["found"].x) == pytest.approx(from_r, rel=1e-4)
    fit = chapter["remission"]
    names = ["scale[6-MP]", "scale[control]", "shape"]
    assert [fit.params[name] for name in names] == pytest.approx(from_r, rel=1e-5)
    assert fit.nll == pytest.approx(106.57949, abs=1e-4)


def test_the_kaplan_meier_curve_starts_as_the_text_says(chapter):
    rows = chapter["drug"]
    data = stats.CensoredData.right_censored(chapter["weeks"][rows], ~chapter["relapsed"][rows])
    assert stats.ecdf(data).sf.evaluate([5.9, 6]) == pytest.approx([1, 18 / 21])


def test_only_the_heavier_tails_resist_six_outliers_in_24(chapter):
    slopes = [chapter["squares"][0], chapter["robust"][4][0], chapter["robust"][2][0]]
    assert slopes == pytest.approx([5.04, 3.17, 1.13], abs=0.005)
    assert chapter["heavy"].params["b"] == pytest.approx(1.12953, rel=1e-5)


def test_correlated_errors_widen_the_lakes_interval_to_include_zero(chapter):
    plain, reach = chapter["plain"].slope, chapter["reach"]
    assert (plain - reach, plain + reach) == pytest.approx((-0.032, -0.016), abs=5e-4)
    from_r = (-0.042856449, 0.0051949751)
    assert (chapter["low"], chapter["high"]) == pytest.approx(from_r, abs=5e-5)
    assert chapter["lowest"].fun == pytest.approx(105.22507, abs=1e-3)
    ends = chapter["lasting"].conf_int(small_sample=False)["b"]
    assert ends == pytest.approx(from_r, abs=1e-5)


def test_in_the_explorer_the_shortcuts_drift_as_the_limit_rises(chapter):
    def half_lives(limit):
        readout = chapter["<limit-explorer>"].at(limit=limit).readout
        return [float(number) for number in re.findall(r"\d+\.\d", readout)]

    assert len(set(half_lives(0.05))) == 1
    drop, fill, censor = np.transpose([half_lives(limit) for limit in [0.2, 0.3, 0.5, 1, 2]])
    assert drop.min() > 4.5
    assert fill[:3] == pytest.approx(4, abs=0.35)
    assert censor == pytest.approx(4, abs=0.25)
    assert half_lives(2) == [6.6, 8.1, 4.1]
    assert half_lives(3)[2] == 2.9


def test_the_turns_weibull_nll_is_scipys(chapter):
    scales = np.where(chapter["drug"], 25, 8)
    ours = chapter["my_nll"](chapter["weeks"], chapter["relapsed"], scales, 1.2)
    assert ours == pytest.approx(chapter["weibull_nll"](np.log([25, 8, 1.2])))
