"""Keep the code of a solution out of the students' notebooks, and find any that gets in."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator

from lessons_pkg.course.homework.source import SOLUTION, HomeworkSet
from lessons_pkg.homework.encoding import decode, encode

ENCODED = re.compile(
    r"^\w+ = hw\.encoded_function\(globals\(\), '([A-Za-z0-9+/=]*)'\)$", re.MULTILINE
)
OPERATIONS = (ast.BinOp, ast.Compare, ast.Call)
MODULES = ("np", "stats", "special", "optimize", "integrate", "pd", "lp")
# A formula of fewer operations, such as np.log(x), is too common to be anybody's solution.
FEWEST_IN_AN_ANSWER, FEWEST_IN_A_STEP = 2, 3


def with_functions_encoded(source: str) -> str:
    """Return a cell that does the same, but in which no function can be read."""
    lines = source.splitlines()
    for node in reversed(ast.parse(_without_magics(source)).body):
        if isinstance(node, ast.FunctionDef):
            first = min([node.lineno, *(part.lineno for part in node.decorator_list)])
            span = slice(first - 1, node.end_lineno)
            text = encode("\n".join(lines[span]))
            lines[span] = [f'{node.name} = hw.encoded_function(globals(), "{text}")']
    return "\n".join(lines)


def with_functions_decoded(tree: ast.Module) -> ast.Module:
    """Undo `with_functions_encoded`, however the cell has been laid out since."""
    return ast.parse(ENCODED.sub(lambda line: decode(line[1]), ast.unparse(tree)))


def leaks(homework: HomeworkSet, cells: Iterable[str]) -> Iterator[str]:
    """Yield each formula of a coded question's solution that stands in one of these cells.

    A formula is a value that the solution assigns or returns. It is known by its operations
    and constants, whatever its variables are called. Other algebra for it is not found.
    """
    shown = {
        _shape(node): ast.unparse(node)
        for cell in cells
        for node in ast.walk(ast.parse(_without_magics(cell)))
        if isinstance(node, OPERATIONS)
    }
    for question in homework.coded:
        [source] = [
            c.source
            for c in homework.cells
            if (c.kind, c.question) == ("answer", question.number)
        ]
        for formula in _formulas(source):
            if found := shown.get(_shape(formula)):
                yield f"Students can read {found}, from question {question.number}'s solution."


def _formulas(source: str) -> Iterator[ast.expr]:
    for block in SOLUTION.finditer(source):
        asked = set(re.findall(r"\w+", block[2] or ""))
        for node in ast.walk(ast.parse(_without_magics(textwrap.dedent(block[3])))):
            if isinstance(node, ast.Assign | ast.AugAssign | ast.Return) and node.value:
                names = re.findall(r"\w+", ast.unparse(node).partition("=")[0])
                is_answer = isinstance(node, ast.Return) or asked.intersection(names)
                values = node.value.elts if isinstance(node.value, ast.Tuple) else [node.value]
                for value in values:
                    operations = sum(isinstance(part, OPERATIONS) for part in ast.walk(value))
                    if operations >= (FEWEST_IN_AN_ANSWER if is_answer else FEWEST_IN_A_STEP):
                        yield value


def _shape(node: object) -> str:
    """Write code out with every variable, or piece of one, as the same blank."""
    if isinstance(node, ast.Name | ast.Subscript):
        return node.id if isinstance(node, ast.Name) and node.id in MODULES else "_"
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        return f"{node.func.id}({_shape([*node.args, *node.keywords])})"
    if isinstance(node, ast.AST):
        return f"{type(node).__name__}({_shape([value for _, value in ast.iter_fields(node)])})"
    return ",".join(map(_shape, node)) if isinstance(node, list) else repr(node)


def _without_magics(source: str) -> str:
    return re.sub(r"(?m)^[%!].*", "", source)
