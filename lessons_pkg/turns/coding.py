"""Make a coding turn's check from its solution, and prove that it tells right from wrong."""

import contextlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from .cases import Case, Expected, evaluate, expected_between, expected_from, silence
from .check import Check
from .picture import Picture
from .set_up import names_in, write_set_up
from .typed import refusal

Edit = Mapping[str, str]  # Pieces of the solution, and what is written in their place.
Cases = Sequence[str] | Mapping[str, str]

REFERENCE_TIMES = 4  # The solution makes this many times as many draws as a reader's code.
MOST_VALUES = 200  # from one case, to keep the key small


@dataclass(frozen=True)
class Coding:
    """A turn's check, and the programs that it was tried on, which no reader gets."""

    check: Check
    slips: dict[str, str]
    also: list[str]
    answers: dict[str, Any]  # what each slip leaves in `answer`


def make_coding(
    function: Callable[..., Any],
    cases: Cases,
    slips: Mapping[str, Edit],
    also: Sequence[Edit],
    picture: Picture | None,
    between: tuple[float, float] | None,
    draws: int,
    rtol: float,
) -> Coding:
    """Run the cell that defines `function`, and each edit of it. `Turn` has the arguments."""
    solution = "".join(inspect.findsource(function)[0])
    blank = _blank_check(
        solution, function.__globals__, cases, picture, 0 if between else draws
    )
    work = _run(solution, blank, strictly=True)
    if picture:
        picture.drawn_from({**blank.scope(work), **work})

    def expectations(work: Mapping[str, Any], times: int) -> list[Expected]:
        scope, found = blank.scope(work), []
        for case in blank.cases:
            results = evaluate(case, scope, seed=times, times=times)
            if times > 1 and (results[0].size > MOST_VALUES or np.isnan(results).any()):
                raise ValueError(
                    f"{case['words']} must give 1 to {MOST_VALUES} numbers, no NaN."
                )
            found.append(
                _side(results, *between) if between else expected_from(results, case, rtol)
            )
        return found

    programs = {advice: _edited(solution, edit) for advice, edit in slips.items()}
    slipped = {advice: _run(program, blank) for advice, program in programs.items()}
    check = replace(blank, right=expectations(work, REFERENCE_TIMES))
    if between:
        check = replace(check, right=[expected_between(*between)] * len(check.cases))
    for advice, names in slipped.items():
        try:
            check.slips[advice] = expectations(names, 1)
        except Exception as error:
            raise ValueError(f"The slip {advice!r} gives no numbers: {error!r}") from error

    others = [_edited(solution, edit) for edit in also]
    for program in [solution, *others]:
        if not (outcome := check.judge(_run(program, check, strictly=True))).right:
            raise ValueError(f"This right answer is refused. {outcome.message}\n\n{program}")
    for advice, names in slipped.items():
        if (said := check.judge(names).message) != refusal(advice):
            raise ValueError(
                f"The slip {advice!r} is told {said!r}. Add a case that sets it apart."
            )
    return Coding(check, programs, others, {a: n.get("answer") for a, n in slipped.items()})


def _blank_check(
    solution: str, chapter: dict[str, Any], cases: Cases, picture: Picture | None, draws: int
) -> Check:
    """Gather a check's set-up and its cases, with nothing expected of them yet."""
    if isinstance(cases, str) or not cases:
        raise ValueError("cases must list the calls to try, such as ['my_cost(300)'].")
    named = cases if isinstance(cases, Mapping) else {f"`{code}`": code for code in cases}
    reads, binds = names_in(solution)
    set_up = write_set_up(reads, chapter)
    used = [name for code in named.values() for name in names_in(code)[0]]
    if not (needs := sorted(set(used) & set(binds) - {"rng"})):
        raise ValueError("No case uses anything that the turn's solution defines.")
    for *_, code in picture.expressions() if picture else ():
        used += names_in(code)[0]
    return Check(
        set_up=set_up,
        helpers=write_set_up(used, chapter, known=["rng", *binds, *names_in(set_up)[1]]),
        needs=needs,
        cases=[
            Case(code=code, words=words, draws=draws * ("rng" in names_in(code)[0]))
            for words, code in named.items()
        ],
        right=[],
        slips={},
        picture=asdict(picture) if picture else None,
    )


def _side(results: Any, low: float, high: float) -> Expected:
    """Expect any result on the same side of a tuning's range as these."""
    if results.item() < low:
        return expected_between(-math.inf, low)
    return expected_between(high, math.inf)


def _edited(solution: str, edit: Edit) -> str:
    for old, new in edit.items():
        if (count := solution.count(old)) != 1:
            raise ValueError(f"{old!r} must stand once in the solution, not {count} times.")
        solution = solution.replace(old, new)
    return solution


def _run(program: str, check: Check, *, strictly: bool = False) -> dict[str, Any]:
    """Give a program's variables. A slip may stop the lines that use its function."""
    names, code = check.start(), compile(program, "<turn>", "exec")
    with contextlib.suppress(*(() if strictly else (Exception,))), silence():
        exec(code, names)
    return names
