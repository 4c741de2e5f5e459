"""What a homework notebook imports: personal data, and checks of an answer.

Notebooks that have been handed out call these names, so they keep their meaning in every
release. No answer is kept here.
"""

from lessons_pkg.homework.checks import (
    Confirmed,
    Mistake,
    Unanswered,
    answered,
    check,
    entries,
    expect,
    marks,
    one_of,
    plausible,
)
from lessons_pkg.homework.encoding import encoded_function
from lessons_pkg.homework.personal import is_example, personal_rng

__all__ = [
    "Confirmed",
    "Mistake",
    "Unanswered",
    "answered",
    "check",
    "encoded_function",
    "entries",
    "expect",
    "is_example",
    "marks",
    "one_of",
    "personal_rng",
    "plausible",
]
