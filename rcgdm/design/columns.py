"""The kinds of column that a design has, and how their cells are read and written."""

import difflib
import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.errors import InputError

LARGEST = 1e100  # squares of anything larger overflow
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # text that a spreadsheet would run
SMILES_LETTERS = set("bcfhilnoprs")


@dataclass(frozen=True)
class Number:
    name: Any
    role: str
    low: float
    high: float
    decimals: int  # how finely designs are rounded
    log: bool
    offset: float = 0.0  # added before a logarithm, so that zero has one
    blank: float | None = None  # the value that stands for an empty cell, where controls have those

    @classmethod
    def fit(cls, cells: pd.Series, role: str, blanks: bool) -> "Number":
        values = numbers(cells, empty=blanks)
        if role == "integer":
            refuse(cells, (values % 1 > 0) | (np.abs(values) > 1e15), "must hold whole numbers below 1e15")
        filled = values[~np.isnan(values)]
        low, high = float(filled.min()), float(filled.max())
        least = float(filled[filled > 0].min(initial=LARGEST))
        # Settings such as a learning rate span decades, and crowd at the low end of their range.
        log = bool(low >= 0 and high >= 100 * least and np.median(filled[filled > 0]) < 0.15 * high)
        decimals = (
            0 if role == "integer" else _decimals(filled, 10 * least if log else high - low or abs(high))
        )
        blank = None
        if len(filled) < len(values):
            low = blank = 0.0 if low > 0 else float(math.floor(low - (high - low) / 10) - (low == high))
        offset = least / 2 if low == 0 and high > 0 else 0.0
        return cls(cells.name, role, low, high, decimals, log, offset, blank)

    def read(self, cells: pd.Series) -> Array:
        if self.blank is None:
            return numbers(cells)[:, None]
        return np.nan_to_num(numbers(cells, empty=True), nan=self.blank)[:, None]

    def write(self, values: Array) -> Array:
        column = values[:, 0] if self.blank is None else np.where(values == self.blank, np.nan, values)[:, 0]
        return column.astype(np.int64 if self.role == "integer" and np.all(column % 1 == 0) else float)

    def warp(self, values: Array) -> Array:
        if not self.log:
            return values
        return np.log(np.maximum(values + self.offset, (self.low + self.offset) / 100))

    def unwarp(self, warped: Array) -> Array:
        return np.exp(warped.clip(max=300)) - self.offset if self.log else warped


@dataclass(frozen=True)
class Choice:
    """A category, or a sequence of `length` letters. Each position is held as its level's index."""

    name: Any
    role: str
    levels: tuple[Any, ...]
    length: int = 1

    @classmethod
    def fit(cls, cells: pd.Series, role: str, exact: bool) -> "Choice":
        """Unless `exact`, spellings of one word are one level, under the commonest of them."""
        items = labels(cells)
        if role == "sequence":
            text = items.astype(str)
            length = int(text[text != ""].str.len().mode()[0])
            return cls(cells.name, role, tuple(sorted(set("".join(text)))), length)
        levels: dict[Any, Any] = {}
        for item in items.value_counts().index.tolist():
            levels.setdefault(item if exact else spelling(item), item)
        return cls(cells.name, role, tuple(sorted(levels.values(), key=str)))

    def codes(self, items: Iterable[Any]) -> Array:
        """The index of each item's level, or −1. A spelling that is not a level's own may still mean it."""
        exact = {level: code for code, level in enumerate(self.levels)}
        loose = {spelling(level): code for level, code in exact.items()}
        return np.array([exact.get(item, loose.get(spelling(item), -1)) for item in items], dtype=int)

    def read(self, cells: pd.Series) -> Array:
        items = labels(cells)
        if self.role == "sequence":
            text = items.astype(str)
            fix = ": correct it, or pad all of them to one length with -"
            refuse(cells, text.str.len() != self.length, f"must hold sequences of {self.length} letters", fix)
            items = pd.Series(text.to_numpy(dtype=f"U{self.length}").view("U1"), dtype=object)
        index, distinct = pd.factorize(items)
        codes = self.codes(distinct)[index].reshape(-1, self.length)
        refuse(cells, (codes < 0).any(axis=1), f"can hold only {listing(self.levels)}")
        return codes

    def write(self, values: Array) -> list[Any]:
        items = np.array(self.levels, dtype=object)[values.astype(int)].tolist()
        if self.role == "sequence":
            return list(map("".join, items))
        return [None if level == "" else level for (level,) in items]


@dataclass(frozen=True)
class Alias:
    """A second name for each level of a category, such as its catalogue number, and so no choice."""

    name: Any
    of: Any  # the category's name
    cells: tuple[Any, ...]  # one for each of its levels
    position: int  # among the designs' columns

    def as_choice(self) -> Choice:
        """The category under these names, which has the same codes."""
        return Choice(self.name, "category", self.cells)


Column = Number | Choice


def listing(items: Iterable[Any], most: int = 8, show: Callable[[Any], str] = repr) -> str:
    shown = [show(item) for item in items]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most} more" if len(shown) > most else "")


def check_names(names: Iterable[Any], columns: Iterable[Any]) -> None:
    known = list(columns)
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(str(name), map(str, known), n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the inputs are {listing(known)}."
            raise InputError(f"There is no input column {name!r}: {hint}")


def refuse(cells: pd.Series, bad: Any, rule: str, fix: str = "") -> None:
    """Complain of the first bad cell, by its line in the file where the index holds that."""
    if np.any(bad):
        first = cells[np.asarray(bad)].head(1)
        cell = first.tolist()[0]
        found = "is empty (NaN)" if pd.isna(cell) or cell == "" else f"has {cell!r}"
        raise InputError(f"Column {cells.name!r} {rule}, but {places(first.index)} {found}{fix}.")


def places(index: pd.Index) -> str:
    """Such as "lines 3, 8" where the index holds the lines of a file, and else "rows 3, 8"."""
    noun = "line" if index.name == "line" else "row"
    return f"{noun if len(index) == 1 else noun + 's'} {listing(index.tolist(), show=str)}"


def numbers(cells: pd.Series, empty: bool = False) -> Array:
    if cells.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in column {cells.name!r}.")
    if cells.dtype.kind in "mM":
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
    plain = np.array([*map(_plain, distinct.tolist()), ""], dtype=object)
    return pd.Series(plain[codes], index=cells.index, dtype=object)


def _plain(item: Any) -> Any:
    item = item.item() if isinstance(item, np.generic) else item
    if isinstance(item, int | float):
        # One empty cell makes floats of a whole column of codes.
        return int(item) if isinstance(item, float) and item.is_integer() and abs(item) < 1e15 else item
    text = str(item)
    # A CSV file of designs guards such text with an apostrophe, which comes back when it is appended.
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def spelling(item: Any) -> str:
    """What the spellings of one word have in common. Letter case counts in Co and CO, and in a SMILES."""
    text = " ".join(unicodedata.normalize("NFKC", str(_plain(item))).split())
    words = re.findall(r"[^\W\d_]{3,}", re.sub(r"\[.*?\]", " ", text))
    is_word = text.casefold() == "no" or any(set(word.casefold()) - SMILES_LETTERS for word in words)
    return text.casefold().removesuffix(".") if is_word else text


def _decimals(values: Array, span: float) -> int:
    """The table's own precision, but with at least 100 steps across the span, and at most 10 million."""
    coarsest = 2 - math.floor(math.log10(max(span or 1, 1 / LARGEST)))
    return decimals_of(values[:: 1 + len(values) // 2048], coarsest, coarsest + 4)


def decimals_of(values: Array, fewest: int, most: int) -> int:
    """The fewest decimals that write these values."""
    exact = (k for k in range(fewest, most) if np.allclose(values.round(k), values, rtol=2e-7, atol=0))
    return next(exact, most)
