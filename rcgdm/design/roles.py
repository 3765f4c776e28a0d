"""What each column of a table is: a number, an integer, a category, a sequence, or no input at all."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design import metadata
from rcgdm.design.columns import Alias, Choice, Column, Number, check_names, labels, numbers, refuse
from rcgdm.design.encoding import Encoding, refuse_too_large
from rcgdm.design.inputs import PREDICTED, UNCERTAINTY, Data, Settings
from rcgdm.design.links import determines, means_nothing
from rcgdm.design.space import OUTCOME
from rcgdm.errors import InputError

ROLES = ("number", "integer", "category", "sequence", OUTCOME)
NUMBER = r"[+-]?[\d.,]*\d\.?(?:[eE][+-]?\d+)?"
SAMPLE = 20_000  # rows, from which the dependence between columns is judged


def read_roles(data: Data, settings: Settings) -> tuple[dict[Any, str], dict[Any, str]]:
    """The role of each column that is used, and why each other is not."""
    table, given = data.table, settings.roles
    check_names([*settings.ignore, *given], table.columns)
    outputs = {PREDICTED, UNCERTAINTY, *(f"predicted_{name}" for name in table.columns)}
    for name, role in given.items():
        if role not in ROLES:
            raise InputError(f"The role of {name!r} must be one of {', '.join(ROLES)}, not {role!r}.")
        if name in outputs:
            raise InputError(f"The designs get a column {name!r} of their own: rename the table's.")
    spread = re.compile(rf"{re.escape(data.reward_name)}\W*_?{metadata.SPREAD}", re.IGNORECASE)
    spreads = [name for name in table if name not in given and spread.fullmatch(str(name))]
    ignored = dict.fromkeys(spreads, "the reward's spread")
    ignored |= dict.fromkeys(table.columns[table.isna().all()], "empty")
    ignored |= {name: "an earlier run's output" for name in table if name in outputs}
    ignored |= dict.fromkeys(settings.ignore, "as asked")
    table = table.drop(columns=list(ignored)).infer_objects()
    refuse_too_large(len(table), table.shape[1], data.table.columns[-1])

    # A column that the user speaks of is an input. So is each of an array's, which has no names.
    doubtful = [name for name in table if name not in settings.named and data.named and table.shape[1] > 1]
    suspects = metadata.suspects(table[doubtful][:SAMPLE])
    texts = [name for name in table if table[name].dtype.kind == "O" and name not in suspects]
    labelling = [name for name in texts if table[name].dropna().is_unique]
    choices = [name for name in table if name not in {*suspects, *labelling} and given.get(name) != OUTCOME]
    designs = table[choices][:SAMPLE].drop_duplicates()
    roles = {}
    for name in table.columns.difference(list(suspects), sort=False).tolist():
        if found := given.get(name) or _role(table[name], designs.get(name, table[name])):
            roles[name] = found
        else:
            suspects[name] = "names or notes: they seldom repeat"

    inputs = [name for name, role in roles.items() if role != OUTCOME]
    doubtful = [name for name in doubtful if roles.get(name) in ("number", "integer")]
    ignored |= metadata.computed(table[inputs][:2048], roles, doubtful)
    roles = {name: role for name, role in roles.items() if name not in ignored}
    if suspects:
        inputs = [name for name in inputs if name in roles]
        encoding = build_encoding(table[inputs], roles, settings) if inputs else None
        metadata.refuse_influential(table, suspects, encoding, data.standing)
    if data.named and data.rewards is not None:
        metadata.refuse_copies(table[list(roles)], data.rewards)
    return roles, ignored | suspects


def _role(cells: pd.Series, of_designs: pd.Series) -> str | None:
    """`of_designs` has one cell for each different design, since measuring one again repeats everything."""
    if cells.dtype.kind == "b" or isinstance(cells.dtype, pd.CategoricalDtype):
        return "category"
    if cells.dtype.kind in "iufc":
        if not metadata.is_whole(cells) or np.abs(numbers(cells.dropna())).max() > 1e15:
            return "number"
        return "category" if metadata.CODE.fullmatch(str(cells.name).strip()) else "integer"
    text, of_designs = cells.dropna().astype(str), of_designs.dropna()
    distinct = pd.Series(text.unique(), dtype=object)
    numeric = distinct[distinct.str.fullmatch(NUMBER)]
    padded = numeric.str.fullmatch(r"0\d+|\d{16,}")  # 007 is a name, and so is a number too long for a float
    if len(numeric) < len(distinct) and np.sum(~padded) > 1 and text.isin(numeric).mean() > 0.5:
        odd = cells.notna() & ~cells.astype(str).isin(numeric)
        refuse(cells, odd, "holds mostly numbers", ": correct it, or give the column the role of a category")
    repeats = np.mean(of_designs.astype(str).value_counts() > 1)  # the share of the texts that come back
    if len(distinct) <= max(10, len(of_designs) / 2) and len(distinct) < len(text):
        return "category"
    if repeats <= 0.25 and _are_sequences(distinct):
        return "sequence"
    if len(numeric) == len(distinct) and not padded.any():
        return "number"
    words = distinct.str.fullmatch("[A-Z]{3,}|[a-z]{3,}").all() and distinct.str.len().nunique() == 1
    if words and len(distinct) > 10 and repeats <= 0.15:
        raise metadata.ambiguous(f"Column {cells.name!r} may hold names or sequences", cells.to_frame())
    marked = distinct.str.fullmatch(rf"[$€£] ?{NUMBER}|{NUMBER}( [^\d\s]{{1,8}}|[%°$€£]\D?)")
    # 5mg could be a name like 12B, unless the other cells end in the same way.
    units = distinct.str.extract(rf"^{NUMBER} ?([^\W\d_]\S{{0,7}})$")[0].value_counts()
    if marked.mean() > 0.5 or units.max() > max(len(distinct) / 2, 2):
        refuse(cells, cells.notna(), "must hold bare numbers", ": move the unit to the column's name")
    return "category" if repeats > 0.15 and cells.notna().all() else None  # a few remarks are notes


def _are_sequences(distinct: pd.Series) -> bool:
    """Words of nucleotides, amino acids or bits. Any of the wrong length are reported later."""
    letters, lengths = set("".join(distinct)), distinct.str.len()
    known = set("".join(letters).upper()) <= set("ACGTUN-") or letters <= set("ACDEFGHIKLMNPQRSTVWYX*-")
    bits = len(letters) <= 3 and lengths.nunique() == 1
    return len(distinct) > 10 and lengths.median() >= 3 and (known or bits)


def build_encoding(
    table: pd.DataFrame, roles: Mapping[Any, str], settings: Settings, listed: pd.DataFrame | None = None
) -> Encoding:
    """Of a table of inputs, and not yet standardised. `listed` designs may bring levels of their own."""
    names, given, free = table.columns.tolist(), settings.roles, settings.free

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
    designs = table[:SAMPLE].drop_duplicates()
    categories = {n: c.read(designs[n])[:, 0] for n, c in choices.items() if c.role == "category"}
    originals = _originals(designs.drop(columns=[name for name in names if name in free]), roles, categories)
    columns: list[Column] = []
    aliases = []
    for position, name in enumerate(names):
        if name in originals:
            pairs, original = with_listed(originals[name], name)[::-1], choices[originals[name]]
            cells = dict(zip(original.read(pairs[original.name])[:, 0], labels(pairs[name]), strict=True))
            in_order = tuple(cells.get(code, "") for code in range(len(original.levels)))
            aliases.append(Alias(name, original.name, in_order, position))
        elif name in choices:
            columns.append(choices[name])
        else:
            role = roles[name]
            if role == "integer" and name not in given and np.any(numbers(table[name], empty=True) % 1 > 0):
                role = "number"  # the unlabelled designs brought decimals
            if designs[name].hasnans and designs[name].dtype.kind == "f" and _are_left_out(name, designs):
                columns.append(replace(Number.fit(table[name].fillna(0), role, blanks=False), blank=0.0))
            else:
                columns.append(Number.fit(table[name], role, _are_controls(name, designs, categories)))
    encoding = Encoding(tuple(columns), np.empty(0), np.empty(0), tuple(aliases))
    widest = max(encoding.spans(), key=lambda pair: encoding.widths[pair[1]].sum())[0]
    refuse_too_large(len(table), int(encoding.widths.sum()), widest.name)
    return encoding


def _originals(designs: pd.DataFrame, roles: Mapping[Any, str], categories: dict[Any, Array]) -> dict:
    """For each column that only renames the levels of a category, that category."""
    serial = {
        name: pd.factorize(cells, use_na_sentinel=False)[0]
        for name, cells in designs.items()
        if roles[name] == "integer" and (metadata.is_enumeration(cells) or cells.hasnans)
    }
    originals: dict[Any, Any] = {}
    seen: dict[bytes, Any] = {}
    # Columns that split the rows in the same way have the same codes, when numbered by first appearance.
    named = {name: pd.factorize(codes)[0] for name, codes in categories.items() if name in designs}
    for name, codes in sorted(
        (named | serial).items(), key=lambda pair: designs[pair[0]].dtype.kind in "iuf"
    ):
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
    amounts = designs.select_dtypes("number").fillna(0).astype(float)
    return metadata.is_linear_in(amounts.pop(name).to_numpy(), amounts.to_numpy())
