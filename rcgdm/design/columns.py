"""What each column of a table is: a number, an integer, a category, a sequence, or no input at all."""

import difflib
import math
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.errors import InputError

ROLES = ("number", "integer", "category", "sequence")
PREDICTED, UNCERTAINTY = "predicted_reward", "uncertainty"
LARGEST = 1e100  # squares of anything larger overflow
NUMBER = r"[+-]?[\d.,]*\d\.?(?:[eE][+-]?\d+)?"
COUNTER = re.compile(
    r"(?i)(.*[ _-])?id|(?-i:.*[a-z]I[Dd])|index|no\.?|#|column 1|unnamed: 0"
    r"|(row|run|sample|trial|specimen|experiment|exp)[ _]?(id|no\.?|number|#)?"
)
DATE = r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T]\d\d?:.*)?"


@dataclass(frozen=True)
class Number:
    name: Any
    role: str
    low: float
    high: float
    decimals: int  # how finely designs are rounded
    log: bool

    def read(self, cells: pd.Series) -> Array:
        return numbers(cells)[:, None]

    def write(self, values: Array) -> Array:
        whole = self.role == "integer" and not np.any(values % 1)
        return values[:, 0].astype(np.int64 if whole else float)


@dataclass(frozen=True)
class Choice:
    """A category, or a sequence of `length` letters. Each position is held as its level's index."""

    name: Any
    role: str
    levels: tuple[Any, ...]
    length: int = 1

    def read(self, cells: pd.Series) -> Array:
        items = labels(cells)
        if self.role == "sequence":
            text = items.astype(str)
            refuse(cells, text.str.len() != self.length, f"must hold sequences of {self.length} letters")
            items = pd.Series(text.to_numpy(dtype=f"U{self.length}").view("U1"), dtype=object)
        codes = pd.Index(self.levels, dtype=object).get_indexer(items).reshape(-1, self.length)
        refuse(cells, (codes < 0).any(axis=1), f"can hold only {listing(self.levels)}")
        return codes

    def write(self, values: Array) -> list[Any]:
        items = np.array(self.levels, dtype=object)[values.astype(int)].tolist()
        return ["".join(row) if self.role == "sequence" else row[0] for row in items]


Column = Number | Choice


def listing(items: Iterable[Any], most: int = 8) -> str:
    shown = [repr(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def require(names: Iterable[Any], columns: Iterable[Any]) -> None:
    known = list(columns)
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), map(str, known), n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the inputs are {listing(known)}."
            raise InputError(f"There is no input column {name!r}: {hint}")


def refuse(cells: pd.Series, bad: Any, rule: str, fix: str = "") -> None:
    """Complain of the first bad cell, by its line in the file where the index holds that."""
    for label, cell in cells[np.asarray(bad)].head(1).items():
        found = "is empty or NA" if pd.isna(cell) or cell == "" else f"has {cell!r}"
        place = f"{'line' if cells.index.name == 'line' else 'row'} {label}"
        raise InputError(f"Column {cells.name!r} {rule}, but {place} {found}{fix}.")


def numbers(cells: pd.Series, empty: bool = False) -> Array:
    if cells.dtype.kind in "cmM":
        raise InputError(f"Column {cells.name!r} holds {cells.dtype} values: convert them to real numbers.")
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    refuse(cells, np.isnan(values) & cells.notna(), "must hold numbers")
    refuse(cells, np.abs(values) > LARGEST, f"must hold finite numbers below {LARGEST:g}")
    if not empty:
        fix = ": fill it in, delete the row, or ignore the column"
        refuse(cells, np.isnan(values), "needs a number in every row", fix)
    return values


def labels(cells: pd.Series) -> pd.Series:
    """Cells as plain values that JSON can hold. An empty cell is a level of its own."""
    codes, distinct = pd.factorize(cells)
    plain = [item.item() if isinstance(item, np.generic) else item for item in distinct.tolist()]
    plain = [item if isinstance(item, int | float) else str(item) for item in plain]
    return pd.Series(np.array([*plain, ""], dtype=object)[codes], index=cells.index, dtype=object)


def describe(
    table: pd.DataFrame, ignore: Iterable[Any], roles: Mapping[Any, str], kept: Collection[Any] = ()
) -> tuple[tuple[Column, ...], dict[Any, str]]:
    """The input columns, and why the others are left out. Those in `kept` are no row numbers or dates."""
    require([*ignore, *roles], table.columns)
    columns, ignored = [], dict.fromkeys(ignore, "as asked")
    for name in table.columns.difference(list(ignored), sort=False).tolist():
        cells, role = table[name], roles.get(name)
        if role is not None and role not in ROLES:
            raise InputError(f"The role of {name!r} must be one of {', '.join(ROLES)}, not {role!r}.")
        if name in (PREDICTED, UNCERTAINTY):
            if role:
                raise InputError(f"The designs get a column {name!r} of their own: rename the table's.")
            ignored[name] = "an earlier run's output"
        elif cells.isna().all():
            ignored[name] = "empty"
        elif not role and name not in kept and table.shape[1] - len(ignored) > 1 and _counts_rows(cells):
            ignored[name] = "it numbers the rows"
        elif not role and name not in kept and _are_dates(cells):
            ignored[name] = "dates"
        elif not (role := role or _role(cells)):
            ignored[name] = "names or notes: they seldom repeat"
        else:
            columns.append(_number(cells, role) if role in ("number", "integer") else _choice(cells, role))
    return tuple(columns), ignored


def _counts_rows(cells: pd.Series) -> bool:
    """Whether the cells are 1, 2, 3, … or 0, 1, 2, …, or distinct integers under a name such as `ID`."""
    if cells.dtype.kind not in "iuf":
        return False
    values = cells.dropna().to_numpy(dtype=float)
    if COUNTER.fullmatch(str(cells.name).strip()):
        return len(np.unique(values)) == len(values) and not np.any(values % 1)
    return values[0] in (0, 1) and bool(np.all(np.diff(values) == 1))


def _are_dates(cells: pd.Series) -> bool:
    if cells.dtype.kind not in "OM":
        return False
    return all(re.fullmatch(DATE, str(cell)) for cell in cells.dropna().unique())


def _role(cells: pd.Series) -> str | None:
    if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    cells = cells.infer_objects()
    if cells.dtype.kind in "iufc":
        values = numbers(cells)
        return "number" if np.any(values % 1) or np.abs(values).max() > 1e15 else "integer"
    text = cells.dropna().astype(str)
    distinct = pd.Series(text.unique(), dtype=object)
    if _are_sequences(distinct):
        return "sequence"
    numeric = distinct[distinct.str.fullmatch(NUMBER)]
    padded = numeric.str.fullmatch(r"0\d+|\d{16,}")  # 007 is a name, and so is a number too long for a float
    if len(numeric) < len(distinct) and np.sum(~padded) > 1 and text.isin(numeric).mean() > 0.5:
        odd = cells.notna() & ~cells.astype(str).isin(numeric)
        refuse(cells, odd, "holds mostly numbers", ": correct it, or give the column the role of a category")
    if len(distinct) <= max(10, len(text) / 2) and len(distinct) < len(text):  # a few lone remarks are notes
        return "category"
    if len(numeric) == len(distinct):
        return None if padded.any() else "number"
    marked = distinct.str.fullmatch(rf"[$€£] ?{NUMBER}|{NUMBER}( [^\d\s]{{1,8}}|[%°$€£]\D?)")
    # 5mg could be a name like 12B, unless the other cells end in the same way.
    units = distinct.str.extract(rf"^{NUMBER} ?([^\W\d_]\S{{0,7}})$")[0].value_counts()
    if marked.mean() > 0.5 or units.max() > max(len(distinct) / 2, 2):
        refuse(cells, cells.notna(), "must hold bare numbers", ": move the unit to the column's name")
    return None


def _are_sequences(distinct: pd.Series) -> bool:
    """Words over one small alphabet. A few of the wrong length are typing errors, reported later."""
    lengths = distinct.str.len()
    length = lengths.mode()[0]
    if length < 3 or len(distinct) <= 4:
        return False
    if set("".join(distinct).upper()) <= set("ACGTUN-"):
        return True
    letters = set("".join(distinct[lengths == length]))
    alphabetic = all(letter.isupper() or letter in "-*" for letter in letters) or len(letters) <= 3
    # A few short codes, such as ALA and GLY, are categories.
    return alphabetic and len(distinct) > (12 if length > 4 else 64) and np.mean(lengths == length) > 0.9


def _choice(cells: pd.Series, role: str) -> Choice:
    items = labels(cells)
    if role == "category":
        return Choice(cells.name, role, tuple(sorted(items.unique(), key=str)))
    text = items.astype(str)
    length = int(text[text != ""].str.len().mode()[0])
    return Choice(cells.name, role, tuple(sorted(set("".join(text)))), length)


def _number(cells: pd.Series, role: str) -> Number:
    values = numbers(cells)
    low, high = float(values.min()), float(values.max())
    # Settings such as a learning rate span decades, and crowd at the low end of a linear scale.
    log = bool(low > 0 and high >= 100 * low and np.median(values) - low < 0.15 * (high - low))
    if role == "integer":
        refuse(cells, (values % 1 != 0) | (np.abs(values) > 1e15), "must hold whole numbers below 1e15")
        return Number(cells.name, role, low, high, 0, log)
    # The table's own precision, but with at least 100 steps to choose from and at most 10 million.
    coarsest = 2 - math.floor(math.log10(max(10 * low if log else high - low or abs(high) or 1, 1 / LARGEST)))
    some = values[:: 1 + len(values) // 2048]
    exact = (k for k in range(coarsest, coarsest + 4) if np.allclose(some.round(k), some, rtol=2e-7, atol=0))
    return Number(cells.name, role, low, high, next(exact, coarsest + 4), log)
