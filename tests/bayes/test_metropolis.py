import numpy as np
import pytest
from scipy import stats

from lessons_pkg.by_hand.metropolis import metropolis


def coin(p):
    return 2 * np.log(p) + np.log(1 - p) if 0 < p < 1 else -np.inf


def test_it_draws_from_the_coins_exact_posterior():
    chain = metropolis(coin, 0.05, step=0.5, n=30_000, rng=0)
    assert stats.kstest(chain.path[100:], stats.beta(3, 2).cdf).statistic < 0.02


def test_the_record_is_consistent_and_repeatable():
    chain, again = (
        metropolis(lambda x: -x @ x, [0, 1], step=[1, 2], n=200, rng=1) for _ in range(2)
    )
    expected = np.where(chain.accepted[:, None], chain.proposals, chain.path[:-1])
    assert np.array_equal(chain.path[1:], expected)
    assert np.array_equal(chain.path, again.path)


def test_acceptance_rate_matches_the_closed_form_for_a_normal():
    chain = metropolis(lambda x: -x * x / 2, 0, step=2, n=20_000, rng=2)
    assert chain.acceptance_rate == pytest.approx(2 / np.pi * np.arctan(2 / 2), abs=0.015)


@pytest.mark.parametrize(
    ("start", "options", "words"),
    [
        (2, {"step": 1}, "at the start"),
        (0.5, {"step": 0}, "step"),
        (0.5, {"step": [1, 1]}, "step"),
        (0.5, {"step": 1, "n": 0}, "whole number"),
        (0.5, {}, "either step or cov"),
        (0.5, {"step": 1, "cov": [[1]]}, "either step or cov"),
        (0.5, {"cov": 1}, "a row and a column"),
    ],
)
def test_a_walk_that_cannot_move_is_refused(start, options, words):
    with pytest.raises(ValueError, match=words):
        metropolis(coin, start, **options)


def test_steps_have_the_covariance_that_was_asked_for():
    cov = np.array([[4, -1.8], [-1.8, 1]])
    chain = metropolis(lambda x: -x @ x, [0, 0], cov=cov, n=10_000, rng=3)
    assert np.cov((chain.proposals - chain.path[:-1]).T) == pytest.approx(cov, rel=0.06)


@pytest.mark.parametrize(
    ("cov", "words"),
    [
        (np.eye(3), "a row and a column"),
        ([[1, 0.5], [0, 1]], "symmetric"),
        ([[1, 0], [0, np.inf]], "finite"),
        (np.zeros((2, 2)), "every direction"),
    ],
)
def test_a_matrix_that_is_no_covariance_is_refused(cov, words):
    with pytest.raises(ValueError, match=words):
        metropolis(lambda x: -x @ x, [0, 0], cov=cov)
