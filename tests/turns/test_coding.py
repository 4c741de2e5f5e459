"""The check of a reader's function: its set-up, its cases and its random draws."""

import json
import linecache
import math
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from lessons_pkg import Picture, Turn, by_hand
from lessons_pkg.turns import KEY_TYPE
from lessons_pkg.turns.cases import agrees, evaluate, expected_from
from lessons_pkg.turns.check import Check, decode
from lessons_pkg.turns.page import attempt
from lessons_pkg.turns.set_up import write_set_up

CELLS = count()
NLL = """\
def my_nll(y, mu):
    return np.sum(mu - y * np.log(mu))  # blank

answer = my_nll(counts, 2.0)
print(f"{answer:.2f}")
"""
SWAPPED = {"mu - y * np.log(mu)": "y - mu * np.log(y)"}
RESAMPLE = """\
def my_resample(y, rng):
    return rng.choice(y, len(y))  # blank

answer = 1.0
"""


@pytest.fixture(autouse=True)
def for_the_site(monkeypatch):
    monkeypatch.setenv("LESSONS_STATIC", "1")


def run_cell(source, names):
    """Run code as a notebook does, which keeps each cell's text for `inspect`."""
    file = f"<cell {next(CELLS)}>"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    exec(compile(source, file, "exec"), names)
    return names


def key(solution, **options):
    names = run_cell(
        solution, {"np": np, "counts": np.array([1, 2, 6]), "__name__": "__main__"}
    )
    [function] = [value for name, value in names.items() if name.startswith("my_")]
    return Turn(names["answer"], function=function, **options)._repr_mimebundle_()[KEY_TYPE]


def tried(turn, code):
    printed = []
    return json.loads(attempt(code, turn["check"], printed.append)) | {
        "printed": "".join(printed)
    }


@pytest.fixture
def nll():
    return key(
        NLL,
        cases=[
            "my_nll(np.array([3]), 1.0)",
            "my_nll(counts, 2.0)",
            "my_nll(counts, counts / 2)",
        ],
        slips={"You swapped them.": SWAPPED, "Add them up.": {"np.sum": ""}},
        picture=Picture("y", "NLL", "A curve.", points={"Yours": "[0, 1], [answer, np.inf]"}),
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("...", "Replace each ... with your code (1 left)."),
        ("np.sum(y - mu * np.log(y))", "You swapped them."),
        ("mu - np.log(mu) * y", "Add them up."),  # although the last line stops at it
        (
            repr(6 - 9 * math.log(2)),
            "`my_nll(np.array([3]), 1.0)` gave -0.238325. It should give 1.",
        ),
        ("np.log(-1.0)", "log of zero"),
        ("print(1)", "end with a return"),
        ("ymu", "and from the set-up `np`, `counts`."),
        ("log(mu)", "write `np.log`"),
        ("mu^2", "x**2"),
        ("'1'", "'1', where numbers were expected"),
        ("np.ones(2)", "2 numbers, but should give one number"),
    ],
)
def test_wrong_code_is_told_why(nll, body, words):
    report = tried(nll, NLL.replace("np.sum(mu - y * np.log(mu))", body))
    assert not report["right"] and words in report["message"]


def test_right_code_passes_though_it_changes_its_inputs_and_the_data(nll):
    code = """\
def my_nll(y, mu):
    total = sum(np.broadcast_to(mu, y.shape)) - np.dot(y, np.log(mu) + 0 * y)
    y *= 0
    return [total]
counts = None
answer = 5"""
    report = tried(nll, code)
    assert (report["right"], report["error"]) == (True, None)
    assert report["picture"]["marks"][0]["y"] == [[5, None]]


def test_a_right_function_with_an_error_below_it_does_not_pass(nll):
    report = tried(nll, NLL + "\nprint(answr)")
    assert not report["right"] and report["printed"] == "-0.24\n"
    assert (report["error"]["line"], report["error"]["source"]) == (7, "print(answr)")


def test_a_key_holds_no_code_of_the_solution_or_the_slips(nll):
    assert "np.log" not in json.dumps(decode(nll["check"]))
    assert dict(nll["slips"]) == {"You swapped them.": pytest.approx(9 - 2 * math.log(12))}


@pytest.mark.parametrize("flood", ["while n < 10**5: print(n := n + 1)", "print('x' * 10**7)"])
def test_a_flood_is_cut_short(nll, flood):
    printed = tried(nll, f"n = 0\n{flood}")["printed"]
    assert len(printed) < 6000 and printed.count("\n") < 110 and printed.count("left out") == 1


def test_printing_nothing_sends_nothing(nll):
    sent = []
    attempt("for _ in range(1000): print('', end='')", nll["check"], sent.append)
    assert sent == []


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("y[rng.integers(0, len(y), size=len(y))]", True),
        ("[y[int(rng.random() * len(y))] for _ in y]", True),
        ("y[rng.integers(0, len(y) - 1, size=len(y))]", False),
        ("rng.permutation(y)", False),
        ("np.random.default_rng(1).choice(y, len(y))", False),
        ("rng.normal(y.mean(), y.std(), len(y))", False),
        ("np.unique(rng.choice(y, len(y)))", False),
    ],
)
def test_any_right_way_of_drawing_passes_and_no_wrong_one(body, right):
    cases = {
        "A resample": "my_resample(counts, rng)",
        "Its sum": "sum(my_resample(counts, rng))",
    }
    turn = key(RESAMPLE, cases=cases, draws=500)
    assert tried(turn, RESAMPLE.replace("rng.choice(y, len(y))", body))["right"] == right


@pytest.mark.parametrize(
    "code",
    ["rng.standard_cauchy()", "rng.negative_binomial(0.1, 0.01)", "rng.random() < 0.002"],
)
def test_heavy_tails_and_rare_events_raise_no_false_alarm(code):
    case = {"code": code, "words": "", "draws": 300}
    for seed in range(0, 60, 2):
        expected = expected_from(evaluate(case, {}, seed=seed, times=4), case, 1e-4)
        assert agrees(evaluate(case, {}, seed=seed + 1), expected)


def test_tuning_is_judged_by_what_it_achieves():
    solution = "def my_size():\n    return 2.0  # blank\n\nanswer = my_size()"
    slips = {"Too small.": {"2.0": "0.1"}, "Too large.": {"2.0": "9"}}
    turn = key(solution, cases=["1 / my_size()"], between=(0.4, 0.6), slips=slips)
    told = [tried(turn, solution.replace("2.0", size))["message"] for size in ("2.4", "1", "3")]
    assert told == ["Right.", "Not yet. Too small.", "Not yet. Too large."]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"slips": {"Unseen.": SWAPPED}}, "'Unseen.' is told 'Right.'"),
        ({"also": [{"np.sum": "2 * np.sum"}]}, "right answer is refused"),
        ({"slips": {"Astray.": {"np.mean": ""}}}, "once in the solution"),
        ({"cases": ["counts"]}, "No case uses"),
        ({"cases": ["my_nll(cuonts, 1)"]}, "cuonts, which nothing above it defines"),
    ],
)
def test_a_key_that_cannot_tell_right_from_wrong_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        key(NLL, **{"cases": ["my_nll(counts, counts)"]} | options)


def test_a_notebook_judges_with_the_turn_s_own_data(nll, capsys):
    # The chapter has gone on, and has given `counts` another value.
    source = "def work():\n    " + NLL.replace("\n", "\n    ") + "return locals()"
    names = run_cell(source, {"np": np, "counts": None})
    check = replace(Check(**decode(nll["check"])), picture=None)
    Turn.check(names["work"], check.encoded())
    assert capsys.readouterr().out.endswith("-0.24\n✓ Right.\n") and names["counts"] is None


def test_a_set_up_gives_back_the_same_values_and_only_what_is_used():
    data = {
        "table": np.random.default_rng(1).normal(size=(30, 2)) * 1e-7,
        "flags": np.array([True, False] * 20),
        "odd": (np.float64(np.inf), [None, -1], {"a b " * 30: (2,)}),
    }
    names = {"np": np, "unused": stats, "search": by_hand.golden_section, "lgamma": math.lgamma}
    cell = "def inner(): return table, flags, odd, search, lgamma\ndef outer(): return inner()"
    made = {}
    exec(write_set_up(["outer"], run_cell(cell, names | data)), made)
    np.testing.assert_equal(
        made["outer"](), (*data.values(), by_hand.golden_section, math.lgamma)
    )
    assert made["flags"].dtype == bool and "unused" not in made


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (stats, "from scipy.stats"),
        (stats.norm.logpdf, "only NumPy"),
        (pd.Series([1]), "a Series"),
        (np.random.default_rng(1), "a Generator"),
        (np.zeros(10_000), "10,000 values"),
    ],
)
def test_what_cannot_go_into_the_page_is_named(value, message):
    with pytest.raises(ValueError, match=f"uses thing.*{message}"):
        write_set_up(["thing"], {"thing": value})
