"""A wrong answer is told what it looks like, or else where to look."""

from pathlib import Path

import numpy as np
import pytest

import lessons_pkg.homework as hw
from lessons_pkg.course.homework.handout import checked_question, handout
from lessons_pkg.course.homework.source import find_set

SOLUTIONS = Path(__file__).parents[2] / "solutions"
X, P, ROW = 7.31, 0.137, np.array([1.7, 4.1, 9.3])


@pytest.mark.parametrize(
    ("got", "right", "options", "said"),
    [
        (-X, X, {}, "sign lost"),
        (1 - P, P, {}, "other tail"),
        (100 * P, P, {}, "percentage"),
        (X / 1000, X, {}, "units"),
        (2 * X, X, {}, "times 2"),
        (X / 2, X, {}, "divided by 2"),
        (X**2, X, {}, "root missing"),
        (X**0.5, X, {}, "root too many"),
        (1 / X, X, {}, "upside down"),
        (np.log(X), X, {}, "np.exp"),
        (np.exp(-X), X, {}, "a likelihood, not an NLL"),
        (X / np.log(10), X, {}, "base 10"),
        (X / np.log(2), X, {}, "base 2"),
        (24, 23, {}, "off by one"),
        (7.3, X, {}, "rounded"),
        (X / 12, X, {"count": 12}, "a sum and a mean"),
        (X * 10 / 12, X, {"count": 12}, "divided by 12/10"),
        (X * (12 / 11) ** 0.5, X, {"count": 12}, "the root of 12/11"),
        (np.nan, X, {}, "NaN comes of"),
        (np.inf, X, {}, "overflow"),
        (ROW[::-1], ROW, {}, "reversed"),
        (ROW[[1, 0, 2]], ROW, {}, "in the order"),
        (ROW[1:], ROW, {}, "first entry left out"),
        ([*ROW, 20], ROW, {}, "too many, at the end"),
        (ROW, ROW.sum(), {}, "added up"),
        ((X, P), X, {}, "just one"),
        (np.array([ROW, ROW + 1]).T, [ROW, ROW + 1], {}, "rows and the columns"),
        (ROW * [1, -1, 1], ROW, {}, "only at [1], counting from 0. That looks like the neg"),
        (ROW * 3.3, ROW, {}, "3.3 times"),
        (ROW + 0.9, ROW, {}, "off by +0.9"),
        ((8.355, 11.645), (8.04, 11.96), {"interval": True}, "90% interval"),
        (np.exp([-1, 1]), np.exp([-1.96, 1.96]), {"interval": True}, "one standard error"),
        ((2, 19), (8.04, 11.96), {"interval": True}, "too wide"),
    ],
)
def test_a_slip_that_any_question_can_meet_is_named(got, right, options, said):
    with pytest.raises(hw.Mistake) as raised:
        hw.expect(got, right, **options)
    assert said in str(raised.value)
    # Feedback on a hidden check repeats the advice, which must not give the value away.
    assert "right value" not in raised.value.advice


@pytest.mark.parametrize(
    ("right", "options"),
    [(X, {}), (P, {"atol": 0.05}), (0.001, {"atol": 0.01}), (X, {"count": 9})],
)
def test_an_arbitrary_wrong_number_is_seldom_given_a_cause(right, options):
    guessed = 0
    for got in right * np.exp(np.random.default_rng(1).uniform(-3, 7, 400)):
        try:
            hw.expect(got, right, **options)
        except hw.Mistake as mistake:
            guessed += "looks like" in str(mistake)
    assert guessed <= 12


def test_the_hint_is_given_unless_the_mistake_has_a_name(capsys):
    for got, name in [(3.3, "low"), (3.3, "ends[1]"), (5, "low"), (-7, "low")]:
        with hw.check(hint={"low high": "Look down.", "ends": "Look up."}):
            hw.expect(got, 7, name=name, mistakes={"That is five.": 5})
    with hw.check(hint="Look again."):
        hw.plausible(-3, 0, 9, name="cost")
    assert capsys.readouterr().out.splitlines() == [
        "✗ Got 3.3 for low where 7 was expected. Hint: Look down.",
        "✗ Got 3.3 for ends[1] where 7 was expected. Hint: Look up.",
        "✗ Got 5 for low where 7 was expected. That is five.",
        "✗ Got -7 for low where 7 was expected. That looks like the negative of the right "
        "value. Is a sign lost, or a subtraction the wrong way around? Hint: Look down.",
        "✗ cost is -3, but should lie between 0 and 9. Is a sign lost? Hint: Look again.",
    ]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("share(sprouted, sown)\n", "share(sown, sprouted)\n", "upside down"),
        ("share(sprouted, sown)\n", "np.mean(sprouted / sown)\n", "total by total"),
        ("share(sprouted, sown)\n", "17\n", "Hint: Call your function"),
    ],
)
def test_the_examples_values_are_compared_before_the_range(capsys, old, new, said):
    notebook = handout(find_set("first-hour", SOLUTIONS), "practice", "", filled=True)
    variables = {}
    for cell in notebook["cells"][1:]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "code" and "plt." not in source:
            exec(source.replace(old, new), variables)
        if checked_question(source) == "2":
            break
    assert said in capsys.readouterr().out.splitlines()[-1]
