"""Finding a table's column from the name that a user typed."""

import difflib
import unicodedata
from collections.abc import Iterable
from typing import Any

from rcgdm.errors import InputError


def matching_columns(columns: Iterable[Any], name: str) -> list[str]:
    """The columns that a name may mean. An exact match wins, as d and D can both be there."""
    for fold in (str, _tidy, lambda text: _tidy(text).casefold().lstrip("# ")):
        if found := [column for column in columns if fold(str(column)) == fold(name)]:
            return found
    return []


def find_column(columns: Iterable[Any], name: str) -> str:
    """The table's own spelling of a column's name, forgiving letter case and stray spaces."""
    found = matching_columns(columns, name)
    if len(found) > 1:
        raise InputError(f"{name!r} could be column {found[0]!r} or {found[1]!r}: spell it exactly.")
    if not found:
        names = [str(column) for column in columns]
        close = difflib.get_close_matches(name, names, n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"the columns are {', '.join(names)}."
        raise InputError(f"There is no column {name!r}: {hint}")
    return found[0]


def _tidy(text: str) -> str:
    """Single spaces, and one spelling for letters that look alike, such as the two forms of µ."""
    return " ".join(unicodedata.normalize("NFKC", text).split())
