"""A typed number is right within the tolerance, or if it is properly rounded."""

from decimal import ROUND_HALF_UP, Context

import numpy as np
import pytest

from lessons_pkg import Turn
from lessons_pkg.turns import KEY_TYPE
from lessons_pkg.turns.check import decode


@pytest.fixture(autouse=True)
def for_the_site(monkeypatch):
    monkeypatch.setenv("LESSONS_STATIC", "1")


def key(turn):
    return turn._repr_mimebundle_()[KEY_TYPE]


def told(turn, value):
    return next(
        words for low, high, _, words in decode(key(turn)["key"]) if low <= value <= high
    )


@pytest.mark.parametrize(
    ("turn", "digits", "right", "wrong"),
    [
        (Turn(3.034, within=0.03, slips={"A": 5.85}), 2, [3.0, 3.03], [3.1, 2.9]),
        (Turn(0.8861, within=0.01, slips={"A": 0.7}), 2, [0.9, 0.89], [0.91, 1]),
        (Turn(106.87, within=0.05, slips={"A": 112}), 3, [107, 106.9], [110, 100, 106]),
        (Turn(3.9215, within=0.02, slips={"A": 3.84}), 2, [3.9], [4, 3.8]),
        (Turn(0.1417, within=0.001), 2, [0.14], [0.1, 0.15]),
        (Turn(-1250.0), 2, [-1200, -1300], [1200, -1000]),
        (Turn(1234), 0, [1234], [1200, 1230, 1235]),
    ],
)
def test_roundings(turn, digits, right, wrong):
    assert key(turn)["digits"] == digits
    assert [value for value in right + wrong if told(turn, value) == "Right."] == right


def test_the_stated_rounding_is_right_and_that_of_a_slip_never_is():
    rng = np.random.default_rng(1)
    for _ in range(300):
        answer = rng.normal() * 10.0 ** rng.integers(-8, 9)
        slip = answer * (1 + rng.choice([-1, 1]) * 10 ** rng.uniform(-1.65, 0))
        turn = Turn(answer, slips={"A slip.": slip})
        for digits in range(key(turn)["digits"], 7):
            rounding = Context(digits, ROUND_HALF_UP).create_decimal
            assert told(turn, float(rounding(answer))) == "Right."
            assert told(turn, float(rounding(slip))) == "Not yet. A slip."


def test_percent_is_recognized_both_ways_and_praise_is_not_contradicted():
    assert "percent" in told(Turn(0.4375), 44) and "percent" in told(
        Turn(43.75, unit="%"), 0.44
    )
    advice = "That is right, but give it in millions."
    assert told(Turn(1.6, slips={advice: 1.6e6}), 1.6e6) == advice
