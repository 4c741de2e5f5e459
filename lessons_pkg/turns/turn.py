"""What a chapter says of a turn: the right answer, the usual slips, and how to check it."""

import inspect
import math
import os
import textwrap
import traceback
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from types import FunctionType
from typing import Any

import numpy as np

from . import picture as pictures
from .check import Check, count_blanks, decode, encode
from .coding import Cases, Edit, make_coding
from .picture import Picture
from .typed import DEFAULT_TOLERANCE, Number, Verdict

KEY_TYPE = "application/vnd.lessons.turn+json"


class Turn:
    """The key to a "Your turn". With `function` and `cases`, the turn runs in the page.

    Parameters
    ----------
    answer : float
        The right number, computed by the chapter's own code.
    within : float, optional
        How far off a typed number may be. By default, 1% of `answer`, or 0 for an integer. It
        is also right if it is properly rounded, to two digits or as many as the slips call for.
    unit : str, optional
        Shown after the reader's number.
    slips : dict, optional
        What to tell the reader, and the mistake that calls for it. That is a wrong number, or
        an edit of the solution: a dictionary from a piece of its text to what replaces it.
    function : callable, optional
        The function that the reader writes, as the solution's cell defines it.
    cases : list or dict, optional
        Calls of that function, as text, which must give what the solution's do. A dictionary
        names each in words. One that uses ``rng`` is judged by its distribution.
    also : list of dict, optional
        Edits of the solution that are right too, and must pass.
    picture : Picture, optional
        What to draw from the reader's result.
    between : (float, float), optional
        For a turn that tunes something: the range in which each case's one number must lie.
    draws : int
        How often a random case is run.
    rtol : float
        The share by which a case's values may differ from the solution's.
    """

    def __init__(
        self,
        answer: float,
        *,
        within: float | None = None,
        unit: str = "",
        slips: Mapping[str, float | Edit] | None = None,
        function: Callable[..., Any] | None = None,
        cases: Cases = (),
        also: Sequence[Edit] = (),
        picture: Picture | None = None,
        between: tuple[float, float] | None = None,
        draws: int = 2000,
        rtol: float = 1e-4,
    ) -> None:
        relative = within is None and not isinstance(answer, Integral)
        if within is None:
            within = DEFAULT_TOLERANCE * abs(answer) * relative
        self.answer, self.within, self.unit = float(answer), float(within), unit
        given = (slips or {}).items()
        edits = {advice: slip for advice, slip in given if isinstance(slip, Mapping)}
        self.slips = {a: float(slip) for a, slip in given if not isinstance(slip, Mapping)}
        self._refuse_a_misleading_key()

        self._coding = None
        if function is not None:
            self._coding = make_coding(
                function, cases, edits, also, picture, between, draws, rtol
            )
            self.slips |= self._telling(self._coding.answers)
        elif edits or cases or also or picture or between:
            raise ValueError("Name the function that the reader writes, as function=my_cost.")
        self._number = Number(self.answer, self.within, relative, unit, self.slips)

    def _telling(self, answers: Mapping[str, Any]) -> dict[str, float]:
        """Keep the numbers from slips in the code that nothing else could have led to."""
        found = {a: float(value) for a, value in answers.items() if isinstance(value, Real)}
        every = np.array([*found.values(), *self.slips.values()])
        return {
            advice: value
            for advice, value in found.items()
            if self._is_apart(value)
            and np.isclose(every, value, DEFAULT_TOLERANCE, self.within / 2).sum() == 1
        }

    def _is_apart(self, value: float) -> bool:
        return 2 * self.within < abs(value - self.answer) < math.inf

    def _refuse_a_misleading_key(self) -> None:
        if not all(map(math.isfinite, [self.answer, self.within, *self.slips.values()])):
            raise ValueError("A turn's answer, tolerance and slips must be finite numbers.")
        if self.within < 0:
            raise ValueError(f"within is a distance, so it cannot be {self.within:g}.")
        for advice, value in self.slips.items():
            if not self._is_apart(value):
                raise ValueError(
                    f"The slip {advice!r} gives {value:g}, too near the answer "
                    f"{self.answer:g} to be told from it. Lower `within`, or drop the slip."
                )

    def __repr__(self) -> str:
        if coding := self._coding:
            # A slip may send an optimizer anywhere, so its number may vary between machines.
            counts = {"cases": coding.check.cases, "slips": coding.slips, "also": coding.also}
            listed = "; ".join(
                f"{name}: {len(each) or 'none'}" for name, each in counts.items()
            )
            return f"Turn({self._number}; {listed})"
        slips = ", ".join(f"{value:.3g}" for value in self.slips.values())
        return f"Turn({self._number}; slips: {slips or 'none'})"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        """Hand the key to the site's build, which writes it into the page and the downloads."""
        if not os.environ.get("LESSONS_STATIC"):
            return {}
        key = {"key": encode(self._number.verdicts()), "unit": self.unit}
        parts: dict[str, Any] = {"digits": self._number.digits}
        # Only the tests read these and the code below, which reach no reader.
        parts |= {"answer": self.answer, "slips": list(self.slips.items())}
        if coding := self._coding:
            parts |= {"check": coding.check.encoded(), "set_up": coding.check.set_up}
            parts |= {"wrong_code": coding.slips, "right_code": coding.also}
        return {KEY_TYPE: key | parts}

    @staticmethod
    def check(work: Callable[[], Any], key: str) -> None:
        """Run a reader's work in a notebook, unless it has blanks, and print the verdict.

        Parameters
        ----------
        work : function
            Takes nothing, and returns the number, or for a coding turn its ``locals()``. A
            ``...`` in it is a blank.
        key : str
            As the build writes it into a downloaded chapter.
        """
        if blanks := count_blanks(textwrap.dedent(inspect.getsource(work))):
            print(f"Still blank: replace each ... in the cell above ({blanks} left).")
            print("Then run that cell, and this one again.")
        elif isinstance(content := decode(key), dict):
            _check_code(work, Check(**content))
        else:
            _check_number(work(), [Verdict(*each) for each in content])


def _check_code(work: Callable[[], Any], check: Check) -> None:
    # Later cells of the chapter may have given the set-up's names other values by now.
    names = work.__globals__ | check.start()
    try:
        made = FunctionType(work.__code__, names, closure=work.__closure__)()
    except Exception as error:
        frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
        if not (advice := check.fault_in(frames[1].f_locals)):
            raise
        print(f"✗ {advice}\nYour code then stopped with {type(error).__name__}: {error}")
        return
    if not isinstance(made, dict):
        print("✗ The check needs the cell's last line to stay `return locals()`.")
        return
    right, message = check.judge(made)
    print(f"{'✓' if right else '✗'} {message}")
    if drawing := check.drawing(made):
        pictures.show(drawing)


def _check_number(answer: Any, verdicts: list[Verdict]) -> None:
    value = np.asarray(answer)
    if value.size != 1 or value.dtype.kind not in "iuf":
        got = f"{value.size} values" if value.size != 1 else repr(answer)
        print(f"✗ The answer should be one number, but it is {got}.")
    elif not math.isfinite(number := value.item()):
        print(f"✗ The answer is {number}. Look for a division by zero, or a log of zero.")
    else:
        verdict = next(each for each in verdicts if each.low <= number <= each.high)
        print(f"{'✓' if verdict.right else '✗'} {number:.6g}: {verdict.message}")
