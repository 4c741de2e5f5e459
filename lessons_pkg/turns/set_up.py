"""Write, as code that needs only NumPy, all that a turn takes from its chapter."""

import builtins
import inspect
import symtable
import sys
import textwrap
from collections.abc import Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

MOST_NUMBERS = 2000
WIDTH, LONG_ARRAY = 72, 8  # in characters, and in lines
PACKAGES = ("numpy", "lessons_pkg.by_hand", *sys.stdlib_module_names)


def names_in(source: str) -> tuple[list[str], list[str]]:
    """Give the global names that some code reads without binding, and those that it binds."""
    tables = [symtable.symtable(source, "<turn>", "exec")]
    for table in tables:
        tables += table.get_children()
    symbols = [s for table in tables for s in table.get_symbols() if s.is_global()]
    binds = [s.get_name() for s in symbols if s.is_assigned() or s.is_imported()]
    reads = [s.get_name() for s in symbols if s.is_referenced() and s.get_name() not in binds]
    return list(dict.fromkeys(reads)), binds


def write_set_up(
    wanted: Iterable[str], chapter: Mapping[str, Any], known: Iterable[str] = ()
) -> str:
    """Define the wanted names, and all that their functions read, unless they are known."""
    imports, data, functions = [], [], []
    waiting, done = list(wanted), set(known)
    for name in waiting:
        if name in done or (name not in chapter and hasattr(builtins, name)):
            continue
        done.add(name)
        if name not in chapter:
            raise ValueError(f"The turn uses {name}, which nothing above it defines.")
        value = chapter[name]
        if isinstance(value, FunctionType) and value.__globals__ is chapter:
            if value.__name__ != name:
                raise ValueError(f"The turn uses {name}, so write it with `def {name}(...)`.")
            functions.append(textwrap.dedent(inspect.getsource(value)).strip())
            waiting += names_in(functions[-1])[0]
        elif isinstance(value, ModuleType) or callable(value):
            imports.append(_import(name, value))
        else:
            data.append(_assignment(name, value))
    if any("np." in line for line in data):
        imports.append("import numpy as np")
    imports = sorted(set(imports), key=lambda line: (line.startswith("from"), line))
    # A function was found before those that it calls, and reads better after them. A long array
    # would push the functions out of sight, but a default argument may need it first.
    defaults = any("=" in function.partition("):")[0] for function in functions)
    late = [line for line in data if line.count("\n") > LONG_ARRAY and not defaults]
    early = [line for line in data if line not in late]
    opening = "\n\n".join(filter(None, ["\n".join(imports), "\n".join(early)]))
    return "\n\n\n".join(filter(None, [opening, *functions[::-1], "\n".join(late)]))


def _import(name: str, value: Any) -> str:
    is_module = isinstance(value, ModuleType)
    original = getattr(value, "__name__", name)
    home = original if is_module else getattr(value, "__module__", None) or "SciPy or the like"
    package = next((p for p in PACKAGES if f"{home}.".startswith(f"{p}.")), None)
    if package is None:
        raise ValueError(
            f"The turn uses {name}, from {home}, but the page has only NumPy, the standard "
            "library and lessons_pkg.by_hand. Write what it needs in the turn's set-up cell."
        )
    if is_module:
        parent, _, original = home.rpartition(".")
    else:
        parent = package if hasattr(sys.modules[package], original) else home
    line = f"from {parent} import {original}" if parent else f"import {original}"
    return line if name == original else f"{line} as {name}"


def _assignment(name: str, value: Any) -> str:
    text = _literal(name, value)
    if len(name) + len(text) < WIDTH or isinstance(value, str):
        return f"{name} = {text}"
    opening = "np.array([" if isinstance(value, np.ndarray) else text[0]
    closing = "])" if isinstance(value, np.ndarray) else text[-1]
    # Lines break only between items, and never inside a piece of text.
    items = text[len(opening) : -len(closing)]
    if "'" not in items and '"' not in items:
        rows = items.replace("], [", "],\n[").split("\n")
        items = "\n".join(textwrap.fill(row, WIDTH - 4, break_on_hyphens=False) for row in rows)
    return f"{name} = {opening}\n{textwrap.indent(items, '    ')}\n{closing}"


def _literal(name: str, value: Any) -> str:
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        if value.size > MOST_NUMBERS:
            raise ValueError(
                f"The turn uses {name}, whose {value.size:,} values are too many to show. "
                "Make them in a function of the turn's set-up cell, or take fewer."
            )
        return f"np.array({_literal(name, value.tolist())})"
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in (list, tuple):
        items = ", ".join(_literal(name, item) for item in value)
        return f"[{items}]" if type(value) is list else f"({items}{',' * (len(value) == 1)})"
    if type(value) is dict:
        pairs = (f"{_literal(name, k)}: {_literal(name, v)}" for k, v in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, float) and not np.isfinite(value):
        return repr(value).replace("inf", "np.inf").replace("nan", "np.nan")
    if value is None or isinstance(value, int | float | str):
        return repr(value)
    raise ValueError(
        f"The turn uses {name}, a {type(value).__name__}, but only numbers, arrays and "
        "functions can go into the page. Take those out of it in the turn's set-up cell."
    )
