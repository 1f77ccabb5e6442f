"""Costs written as arithmetic on columns, such as ``0.1 * amount + 2``.

The text is parsed into a tree and never run. Each engine walks the tree with its own columns.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_LONGEST = 300
# A number is matched first, so that the e of 1e3 is not taken for a name.
_WORDS = re.compile(r"(?P<number>(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)|`[^`]+`|[^\W\d]\w*(\.\w+)*")
_STRAY = re.compile(r"[^ x0-9.eE+\-*/(),]|\*\*|//")
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
}
_ALLOWED = "use numbers, columns, + - * /, brackets, min(a, b) and max(a, b)"


@dataclass(frozen=True)
class Operation:
    """One of ``+ - * / min max``, on two numbers, column names or other operations."""

    name: str
    left: Formula
    right: Formula


Formula = float | str | Operation


class FormulaError(ValueError):
    """Its message names the character at fault, and marks it in the text."""

    def __init__(self, text: str, place: int, problem: str) -> None:
        marked = f"{text[:place]}>>>{text[place:]}"
        super().__init__(f"at character {place + 1}, {problem}: {marked!r}")


@lru_cache(maxsize=256)
def parse(text: str) -> Formula:
    """The tree of a formula. A column whose name is not one word goes between backticks.

    >>> parse("`unit cost` + 15")
    Operation(name='+', left='unit cost', right=15.0)
    """
    if len(text) > _LONGEST:
        raise FormulaError(text[: _LONGEST + 1], _LONGEST, "it is too long")
    # Python sees every name as x's, so that a column may be called `class` or `größe`.
    masked = _WORDS.sub(lambda word: word["number"] or "x" * len(word[0]), text)
    masked = re.sub(r"\s", " ", masked)
    if stray := _STRAY.search(masked):
        raise FormulaError(text, stray.start(), f"{stray[0]} is not allowed; {_ALLOWED}")
    indent = len(masked) - len(masked.lstrip())
    try:
        return _tree(ast.parse(masked[indent:], mode="eval").body, text, indent)
    except SyntaxError as error:
        place = indent + error.offset - 1 if error.offset else len(text)
        unpaired = masked.count("(") != masked.count(")")
        problem = "a bracket has no partner" if unpaired else "an operator or a value is missing"
        raise FormulaError(text, place, problem) from None


def names_in(formula: Formula) -> list[str]:
    if isinstance(formula, Operation):
        return names_in(formula.left) + names_in(formula.right)
    return [formula] if isinstance(formula, str) else []


def columns_in(text: str) -> list[str]:
    """The columns that the text needs if it is arithmetic, and none if it cannot be."""
    try:
        return names_in(parse(text))
    except FormulaError:
        return []


def evaluate(
    formula: Formula,
    column: Callable[[str], Any],
    number: Callable[[float], Any],
    operations: Mapping[str, Callable[[Any, Any], Any]],
) -> Any:
    """Work a formula out. The engine gives ``/``, ``min`` and ``max`` in ``operations``."""
    if isinstance(formula, Operation):
        sides = (evaluate(s, column, number, operations) for s in (formula.left, formula.right))
        return {**_ARITHMETIC, **operations}[formula.name](*sides)
    return column(formula) if isinstance(formula, str) else number(formula)


def _tree(node: ast.expr, text: str, indent: int) -> Formula:
    def branch(child: ast.expr) -> Formula:
        return _tree(child, text, indent)

    def written(name: ast.expr) -> str:
        return text[indent:][name.col_offset : name.end_col_offset]

    match node:
        case ast.Constant(value=int() | float()) if _WORDS.fullmatch(written(node)):
            return float(written(node))
        case ast.Name() if _WORDS.fullmatch(written(node)):
            return written(node).strip("`")
        case ast.UnaryOp(op=ast.USub() | ast.UAdd()):
            return Operation(
                "-" if isinstance(node.op, ast.USub) else "+", 0.0, branch(node.operand)
            )
        case ast.BinOp():
            return Operation(_SIGNS[type(node.op)], branch(node.left), branch(node.right))
        case ast.Call(args=[left, right], keywords=[]) if written(node.func) in ("min", "max"):
            return Operation(written(node.func), branch(left), branch(right))
    raise FormulaError(text, indent + node.col_offset, _ALLOWED)
