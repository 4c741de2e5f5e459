"""Functions that a notebook must run, but whose formulas would answer a question.

The encoding keeps an answer from being seen by accident. It is plain Base64, and no secret.
"""

import base64
from collections.abc import Callable
from typing import Any


def encode(source: str) -> str:
    """Return the source of one function as text that cannot be read at a glance."""
    return base64.b64encode(source.encode("utf-8")).decode("ascii")


def decode(text: str) -> str:
    """Return the source that `encode` was given."""
    return base64.b64decode(text, validate=True).decode("utf-8")


def encoded_function(variables: dict[str, Any], text: str) -> Callable[..., Any]:
    r"""Return the function that `text` encodes, as if it were defined among `variables`.

    Examples
    --------
    >>> encoded_function({"k": 3}, encode("def times(x):\n    return k * x"))(2)
    6
    """
    defined: dict[str, Callable[..., Any]] = {}
    exec(compile(decode(text), "<encoded>", "exec"), variables, defined)
    [function] = defined.values()
    return function
