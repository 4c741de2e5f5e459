"""Checks accept any right answer, and personal data never change."""

import numpy as np
import pandas as pd
import pytest

import lessons_pkg.homework as hw


def test_entries_can_be_indexed_whatever_holds_them():
    for form in [(3, np.array([4])), pd.Series([3, 4], [1, 0]), np.array([[3], [4]])]:
        assert hw.entries(form, 2)[0] == 3
    with pytest.raises(hw.Mistake, match="2 numbers, in a list, tuple or array"):
        hw.entries({"a": 3, "b": 4}, 2)
    with pytest.raises(hw.Unanswered):
        hw.entries(None, 2)


@pytest.mark.parametrize(
    ("right", "forms"),
    [
        (
            2.0,
            [2, 2.001, np.float32(2), np.int64(2), np.array([[2.0]]), pd.Series([2.0], ["a"])],
        ),
        ((1, 2), [[1, 2], np.array([[1], [2]]), pd.Series([1, 2]), (np.array([1]), 2.0)]),
        ((1, 2), [pd.DataFrame({"a": [1.0, 2.0]}), pd.Series([1, 2], dtype="Int64")]),
        (True, [True, np.True_, np.array([True]), pd.Series([True])]),
        ("neither", [" Neither", np.str_("neither"), pd.Series(["neither"])]),
        ({"a": 1, "b": 2}, [{"b": 2.0, "a": 1}, pd.Series({"b": 2, "a": 1})]),
        (np.inf, [float("inf")]),
    ],
)
def test_a_right_answer_passes_in_any_type(right, forms):
    for got in forms:
        hw.expect(got, right)


@pytest.mark.parametrize(
    ("right", "forms"),
    [
        (2.0, [2.01, -2, np.nan, pd.NA, "2", [2, 2], [], {}, None, ..., 2 + 1j, print]),
        ((2, 2), [2, (2, 2, 2), (2, ...), [[2], [2, 2]]]),
        (True, [False, "True", 2, np.array([True, True])]),
        ("neither", ["either", ["neither", "viscous"], 0]),
        ({"a": 1}, [{"a": 1, "b": 2}, {"a": 2}, 1]),
    ],
)
def test_a_wrong_answer_is_a_mistake_in_any_type(right, forms):
    for got in forms:
        with pytest.raises(hw.Mistake):
            hw.expect(got, right)


def test_a_verdict_is_one_line_that_names_the_mistake(capsys):
    with hw.check():
        hw.expect(np.ones((2, 2)), np.eye(2), mistakes={"All ones.": np.ones((2, 2))})
    with hw.check():
        hw.plausible(50, 0, 1, name="share")
    with hw.check():
        hw.one_of(..., "a", "b", name="law")
    assert capsys.readouterr().out.splitlines() == [
        "✗ Got [[1, 1], [1, 1]] where [[1, 0], [0, 1]] was expected. All ones.",
        "✗ share is 50, but should lie between 0 and 1. Is it a percentage?",
        "… Not answered yet. (A function needs a return statement.)",
    ]


@pytest.mark.parametrize(
    ("body", "verdict"),
    [
        ("...", "still blank"),
        ("return blank(x) + 1", "still blank"),
        ("return unset + 1", "still blank"),
        ("return x.sort()[0]", "TypeError: 'NoneType' object is not subscriptable"),
        ("return x.reverse().pop()", "AttributeError"),
    ],
)
def test_a_none_is_called_blank_only_if_it_comes_from_a_blank(capsys, body, verdict):
    cells = f"unset = ...\ndef blank(x):\n    ...\ndef least(x):\n    {body}\n"
    notebook = {"hw": hw}
    exec(cells, notebook)
    exec("with hw.check():\n    hw.expect(2 * least([2, 1]), 2)", notebook)
    assert verdict in capsys.readouterr().out


def draw(*words):
    return hw.personal_rng(*words).randint(10**9)


def test_case_and_spaces_do_not_matter_but_each_word_does():
    same = ["zoë12", " ZOË 12\t", "zoe\u030812", "zoë\u00a012\u200b", "zoë１２"]
    assert len({draw("set", word, "Spring ") for word in same}) == 1
    assert draw("set", 12, "t") == draw("set", "12", "T")
    others = [
        ("a", "b", "c"),
        ("x", "b", "c"),
        ("a", "x", "c"),
        ("a", "b", "x"),
        ("a", "bc", ""),
    ]
    assert len({draw(*words) for words in others}) == 5
