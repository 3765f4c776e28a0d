"""Arithmetic in a table's columns, such as `-alpha/(2*alpha+d)`. Nothing else is ever run."""

import ast
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from sims.tables import find_column, matching_columns, numbers

Columns: TypeAlias = Mapping[str, Any] | pd.DataFrame

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
FUNCTIONS = {"abs": np.abs, "sqrt": np.sqrt, "log": np.log, "exp": np.exp, "ceil": np.ceil}
EXTREMES = {"min": np.minimum, "max": np.maximum}
MAX_LENGTH = 400  # keeps the syntax tree well inside Python's recursion limit


def evaluate(formula: str | float, columns: Columns) -> Any:
    """A float, or an array if the formula names an array. Undefined values come back as NaN or inf."""
    if not isinstance(formula, str):
        return float(formula)

    def value(node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number) if not isinstance(number, bool):
                return float(str(number))  # through text, so that a huge integer is inf and no error
            case ast.Name() | ast.Attribute():
                return _column(columns, ast.unparse(node))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(operand))
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](value(left), value(right))
            case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
                return FUNCTIONS[name](value(argument))
            case ast.Call(ast.Name(name), [_, _, *_] as arguments, []) if name in EXTREMES:
                return functools.reduce(EXTREMES[name], map(value, arguments))
        raise InputError(
            f"{formula!r} is neither a column nor a formula, which may use only numbers, columns, "
            "+ - * / ^, abs(a), sqrt(a), log(a), exp(a), ceil(a), min(a, b) and max(a, b)."
        )

    with np.errstate(all="ignore"):
        result = value(_parse(formula, columns))
    return float(result) if np.ndim(result) == 0 else result


def columns_in(formula: str, table: pd.DataFrame) -> list[str]:
    """The table's columns that a valid formula reads."""

    def names(node: ast.AST) -> list[str]:
        if isinstance(node, ast.Name | ast.Attribute):
            return [find_column(table, ast.unparse(node))]
        children = node.args if isinstance(node, ast.Call) else ast.iter_child_nodes(node)
        return [name for child in children for name in names(child)]

    return list(dict.fromkeys(names(_parse(formula, table))))


def _parse(formula: str, columns: Columns) -> ast.expr:
    # A column's own name comes first, as it may be anything: "error (m)", "n-1" or "lambda".
    if matching_columns(columns, formula):
        return ast.Name(formula)
    if len(formula) > MAX_LENGTH:
        raise InputError(f"A formula may have at most {MAX_LENGTH} characters.")
    try:
        return ast.parse(formula.strip().replace("^", "**").replace("−", "-"), mode="eval").body
    except (SyntaxError, ValueError):
        known = ", ".join(map(str, columns))
        raise InputError(f"{formula!r} is neither a formula nor one of the columns ({known}).") from None


def _column(columns: Columns, name: str) -> np.ndarray:
    if isinstance(columns, pd.DataFrame):
        return numbers(columns, name)
    if name not in columns:
        raise InputError(f"The formula names {name!r}, which is not one of: {', '.join(columns)}.")
    try:
        return np.asarray(columns[name], dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"The formula names {name!r}, which is not a number.") from None
