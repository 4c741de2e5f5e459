"""No cell of a student's notebook can be opened to read a solution."""

import json
import re
from pathlib import Path

import pytest

from lessons_pkg.course.homework.handout import handout
from lessons_pkg.course.homework.leaks import leaks
from lessons_pkg.course.homework.source import find_set, list_sets

ROOT = Path(__file__).parents[2]
SOLUTIONS = ROOT / "solutions"


def code(notebook):
    return ["".join(c["source"]) for c in notebook["cells"] if c["cell_type"] == "code"]


@pytest.fixture(params=list_sets(SOLUTIONS))
def homework(request):
    return find_set(request.param, SOLUTIONS)


def test_no_edition_shows_a_solution_or_how_the_data_are_made(homework):
    stored = json.loads((ROOT / "exercises" / f"{homework.slug}.ipynb").read_bytes())
    for notebook in (stored, handout(homework, "practice", ""), handout(homework, "fall", "")):
        assert list(leaks(homework, code(notebook))) == []
        assert not re.search(r"def draw_data|def key_", "".join(code(notebook)))


def test_the_answers_of_every_set_are_found_if_they_are_handed_out(homework):
    assert list(leaks(homework, code(handout(homework, "fall", "", filled=True))))


@pytest.mark.parametrize(
    ("slug", "planted", "question"),
    [
        ("mcmc", "with hw.check():\n    hw.expect(chance_over, np.mean(each > 100))", 8),
        ("capstone", "p = 1 / (1 + (middle[strain] / amount) ** steepness)", 4),
        (
            "poisson-counts",
            "def f(n, m, d):\n    return np.sum((n-m)**2 / m) / (len(n) - d)",
            7,
        ),
    ],
)
def test_a_planted_formula_is_found_under_other_names(slug, planted, question):
    homework = find_set(slug, SOLUTIONS)
    [found] = leaks(homework, [*code(handout(homework, "practice", "")), planted])
    assert f"question {question}'s solution" in found
