"""What each column of a table is: a number, an integer, a category, a sequence, or no input at all."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design import bookkeeping
from rcgdm.design.columns import (
    PREDICTED,
    UNCERTAINTY,
    Alias,
    Choice,
    Column,
    Number,
    check_names,
    labels,
    means_nothing,
    numbers,
    refuse,
)
from rcgdm.design.links import determines
from rcgdm.errors import InputError

OUTCOME = "outcome"
NUMERIC = ("number", "integer")
ROLES = (*NUMERIC, "category", "sequence", OUTCOME)
NUMBER = r"[+-]?[\d.,]*\d\.?(?:[eE][+-]?\d+)?"
PEPTIDE = "[ACDEFGHIKLMNPQRSTVWY]{4,}"
SAMPLE = 20_000  # rows, from which the dependence between columns is judged


def infer_roles(
    table: pd.DataFrame,
    ignore: Iterable[Any] = (),
    given: Mapping[Any, str] | None = None,
    kept: Collection[Any] = (),
    rewards: Array | None = None,
) -> tuple[dict[Any, str], dict[Any, str]]:
    """The role of each column that is used, and why each other is not. Those in `kept` are no bookkeeping."""
    given = given or {}
    check_names([*ignore, *given], table.columns)
    roles, ignored = {}, dict.fromkeys(ignore, "as asked")
    predictions = {PREDICTED, UNCERTAINTY, *(f"predicted_{name}" for name in table.columns)}
    for name in table.columns.difference(list(ignored), sort=False).tolist():
        cells, role = table[name].infer_objects(), given.get(name)
        if role is not None and role not in ROLES:
            raise InputError(f"The role of {name!r} must be one of {', '.join(ROLES)}, not {role!r}.")
        if name in predictions:
            if role:
                raise InputError(f"The designs get a column {name!r} of their own: rename the table's.")
            ignored[name] = "an earlier run's output"
        elif cells.isna().all():
            ignored[name] = "empty"
        elif not role and name not in kept and (reason := bookkeeping.by_name(cells)):
            ignored[name] = reason
        elif role := role or _role(cells):
            roles[name] = role
        else:
            ignored[name] = "names or notes: they seldom repeat"
    inputs = table[[name for name, role in roles.items() if role != OUTCOME]]
    doubtful = [name for name in inputs if name not in given and name not in kept]
    unread = [name for name, reason in ignored.items() if reason.startswith("names")]
    if len(inputs.columns):
        _refuse_rare_categories(table[:SAMPLE], unread, list(inputs))
    if len(inputs.columns) > 1:
        ignored |= _labels_of_rows(
            inputs[:SAMPLE], roles, doubtful, None if rewards is None else rewards[:SAMPLE]
        )
        some = inputs[:2048].drop_duplicates()
        numeric = [name for name in doubtful if roles[name] in NUMERIC and name not in ignored]
        for name, sequence in itertools.product(numeric, (n for n in inputs if roles[n] == "sequence")):
            if bookkeeping.describes_sequences(some[name], some[sequence]):
                ignored[name] = f"it follows from {sequence}"
        numeric = [name for name in numeric if name not in ignored]
        bookkeeping.refuse_derived(some[numeric].drop_duplicates().dropna().astype(float))
    return {name: role for name, role in roles.items() if name not in ignored}, ignored


def _role(cells: pd.Series) -> str | None:
    if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if cells.dtype.kind in "iufc":
        values = numbers(cells.dropna())
        if np.any(values % 1) or np.abs(values).max() > 1e15:
            return "number"
        codes = bookkeeping.CODE.fullmatch(str(cells.name).strip()) and cells.nunique() <= len(cells) / 2
        return "category" if codes else "integer"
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
    if len(distinct) > 12 and distinct.str.fullmatch(PEPTIDE).all():
        return "sequence"  # of different lengths, which is reported later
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


def _refuse_rare_categories(table: pd.DataFrame, unread: list[Any], inputs: list[Any]) -> None:
    """Text that fills its column, and comes back with other settings, may well be a choice among many."""
    for name in unread:
        cells = table[[name, *inputs]].drop_duplicates()[name]
        if cells.notna().all() and cells.duplicated().mean() > 0.15:
            reason = f"has {cells.nunique()} values in {len(cells)} designs, so it may hold names or choices"
            raise bookkeeping.ambiguous(name, reason, "category")


def _labels_of_rows(
    inputs: pd.DataFrame, roles: dict[Any, str], doubtful: list[Any], rewards: Array | None
) -> dict[Any, str]:
    """The doubtful columns that only count or name the designs, which the other columns describe."""
    first = ~inputs.duplicated().to_numpy()  # repeats of a design may share its number
    designs = inputs[first].reset_index(drop=True)
    numeric = [name for name in doubtful if roles[name] != "category" and designs[name].dtype.kind in "iuf"]
    y = None if rewards is None else pd.Series(rewards[first])
    found = dict.fromkeys(bookkeeping.counters(designs, numeric, y), bookkeeping.NUMBERS_THE_ROWS)
    designs = designs.drop(columns=list(found)).drop_duplicates()
    for name in doubtful:
        if roles[name] == "category" and designs.shape[1] > 2 and designs[name].is_unique:
            found[name] = "it names the designs"

    categories = [
        _codes(designs[name]) for name in designs if roles[name] == "category" and name not in found
    ]
    for name in numeric:
        if name in found or not bookkeeping.is_enumeration(designs[name]) or designs[name].nunique() < 8:
            continue
        codes = _codes(designs[name])
        settled = [other for other in categories if determines(codes, other)]
        if settled and all(other.max() < codes.max() for other in settled):
            raise bookkeeping.ambiguous(name, "settles other columns, as a place on a plate does", "category")
    return found


def _codes(cells: pd.Series) -> Array:
    return pd.factorize(cells, use_na_sentinel=False)[0]


def build_columns(
    table: pd.DataFrame,
    roles: Mapping[Any, str],
    given: Collection[Any] = (),
    free: Collection[Any] = (),
    listed: pd.DataFrame | None = None,
) -> tuple[tuple[Column, ...], tuple[Alias, ...]]:
    """The input columns, and the aliases among them. `listed` designs may bring levels of their own."""
    names = [name for name, role in roles.items() if role != OUTCOME]

    def with_listed(*names: Any) -> pd.DataFrame:
        own = table[list(names)].astype(object)
        if listed is None or not all(name in listed for name in names):
            return own
        return pd.concat([own, listed[list(names)].astype(object)])

    choices = {
        name: Choice.fit(with_listed(name)[name], roles[name], exact=name in given)
        for name in names
        if roles[name] in ("category", "sequence")
    }
    designs = table[names][:SAMPLE].drop_duplicates()
    categories = {n: c.read(designs[n])[:, 0] for n, c in choices.items() if c.role == "category"}
    originals = _originals(designs.drop(columns=[name for name in names if name in free]), roles, categories)
    columns: list[Column] = []
    aliases = []
    for position, name in enumerate(names):
        if name in originals:
            pairs, original = with_listed(originals[name], name), choices[originals[name]]
            cells = dict(
                zip(original.read(pairs[original.name])[::-1, 0], labels(pairs[name])[::-1], strict=True)
            )
            in_order = tuple(cells.get(code, "") for code in range(len(original.levels)))
            aliases.append(Alias(name, original.name, in_order, position))
        elif name in choices:
            columns.append(choices[name])
        else:
            role = roles[name]
            if role == "integer" and name not in given and np.any(numbers(table[name], empty=True) % 1 > 0):
                role = "number"  # the unlabelled designs brought decimals
            if _are_left_out(name, designs):
                columns.append(replace(Number.fit(table[name].fillna(0), role, blanks=False), blank=0.0))
            else:
                columns.append(Number.fit(table[name], role, _are_controls(name, designs, categories)))
    return tuple(columns), tuple(aliases)


def _originals(
    designs: pd.DataFrame, roles: Mapping[Any, str], categories: dict[Any, Array]
) -> dict[Any, Any]:
    """For each column that only renames the levels of a category, that category."""
    serial = {
        name: _codes(cells)
        for name, cells in designs.items()
        if roles[name] == "integer" and (bookkeeping.is_enumeration(cells) or cells.hasnans)
    }
    originals: dict[Any, Any] = {}
    seen: dict[bytes, Any] = {}
    # Columns that split the rows in the same way have the same codes, when numbered by first appearance.
    by_text_first = sorted(
        (name for name in categories if name in designs), key=lambda name: designs[name].dtype.kind in "iuf"
    )
    for name, codes in ({name: pd.factorize(categories[name])[0] for name in by_text_first} | serial).items():
        if codes.tobytes() in seen and determines(codes, codes):
            originals[name] = seen[codes.tobytes()]
        elif name in categories:
            seen[codes.tobytes()] = name
    return originals


def _are_controls(name: Any, designs: pd.DataFrame, categories: dict[Any, Array]) -> bool:
    """Whether a number is empty in just the rows of some levels, as the amount of no additive is."""
    empty = designs[name].isna().to_numpy()
    for category, codes in categories.items():
        if empty.any() and not np.isin(codes[~empty], codes[empty]).any():
            repeated = len(np.unique(codes[empty])) <= empty.sum() / 2
            if repeated or all(map(means_nothing, labels(designs[category][empty]))):
                return True
    return False


def _are_left_out(name: Any, designs: pd.DataFrame) -> bool:
    """Whether a number's empty cells are zeros, since a blend's parts then add up."""
    numeric = designs.select_dtypes("number")
    if name not in numeric or not numeric[name].hasnans:
        return False
    amounts = numeric.fillna(0).astype(float)
    return bookkeeping.is_linear_in(amounts.pop(name).to_numpy(), amounts.to_numpy())
