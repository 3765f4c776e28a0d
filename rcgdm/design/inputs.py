"""Checking what `fit` is given, and bringing it to one form."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from sklearn.utils.validation import column_or_1d

from rcgdm.arrays import Array
from rcgdm.design.columns import listing, numbers
from rcgdm.design.encoding import Encoding
from rcgdm.design.roles import OUTCOME, build_columns, infer_roles
from rcgdm.design.settings import Settings
from rcgdm.errors import InputError

FEWEST_LABELS = 20
MAX_PAIRS = 50_000
MAX_OUTCOMES = 6
MAX_LIBRARY = 1_000_000


@dataclass(frozen=True)
class Study:
    """The user's data, read as designs: the table's own rows, and then the unlabelled designs."""

    encoding: Encoding
    values: Array
    index: pd.Index
    own_rows: int
    roles: dict[Any, str]  # of every column, or why it is ignored
    rewards: Array | None  # NaN where there is none
    pairs: Array | None  # in place of rewards: the rows of a winner and of its loser
    outcomes: dict[Any, Array]  # other measured columns, for the table's own rows
    library: Array | None

    @property
    def labelled(self) -> Array:
        return np.asarray(self.pairs) if self.rewards is None else np.flatnonzero(~np.isnan(self.rewards))

    @property
    def failed(self) -> Array:
        """Up to the last row with a reward, which rows lack one. The rows after it count as pending."""
        return np.zeros(0, bool) if self.rewards is None else np.isnan(self.rewards[: self.labelled[-1] + 1])


def read_study(X: Any, y: Any, unlabeled: Any, preferences: Any, settings: Settings) -> Study:
    table = own = as_frame(X)
    if y is None and preferences is None:
        raise InputError(
            "Give either rewards or preferences: fit requires y to be passed, but the target y is None."
        )
    if y is not None and preferences is not None:
        raise InputError("Give either rewards or preferences, and not both.")
    if preferences is not None and settings.minimize:
        raise InputError("Preferences already say which design is better, so they cannot be minimised.")
    y = None if y is None else rewards(y, table)
    # An array of designs has no names to show that a column is gone.
    named = isinstance(X, pd.DataFrame)
    kept = [*settings.fix, *settings.bounds, *settings.levels, *settings.free] if named else table.columns
    roles, ignored = infer_roles(table, settings.ignore, settings.roles, kept, y)
    if named and y is not None:
        refuse_copies(table[list(roles)], y)
    outcomes = {name: rewards(table[name], table, "value") for name in roles if roles[name] == OUTCOME}
    if len(outcomes) > MAX_OUTCOMES:
        raise InputError(f"At most {MAX_OUTCOMES} columns can be outcomes, not {len(outcomes)}: ignore some.")
    inputs = [name for name in roles if name not in outcomes]
    if not inputs:
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in ignored.items())
        raise InputError(f"Every column is ignored ({reasons}), so there is nothing to design.")

    if unlabeled is not None:
        table = joined(table, unlabeled, inputs)
        y = None if y is None else np.pad(y, (0, len(table) - len(y)), constant_values=np.nan)
    listed = None if settings.choose_from is None else _library(own, settings, inputs)
    columns, aliases = build_columns(table, roles, settings.roles, settings.free, listed)
    encoding, values = Encoding.fit(columns, aliases, table)
    library = None
    if listed is not None:
        _require_columns(listed, [column.name for column in columns], "designs to choose from")
        library = encoding.read(listed)
    roles |= {column.name: column.role for column in columns}
    roles |= {alias.name: f"another name for {alias.of}" for alias in aliases}
    roles = {name: roles.get(name) or f"ignored ({ignored[name]})" for name in own.columns.tolist()}
    compared = None if preferences is None else pairs(preferences, len(own))
    return Study(encoding, values, table.index, len(own), roles, y, compared, outcomes, library)


def as_frame(X: Any) -> pd.DataFrame:
    """A data frame as it is. An array's columns are named 0, 1, …, and a flat list of text is one column."""
    if scipy.sparse.issparse(X):
        raise InputError("The designs cannot be a sparse matrix: convert it with toarray().")
    try:
        # An array would turn a list's numbers into text, if it had any text beside them.
        plain = X if isinstance(X, pd.DataFrame | pd.Series) or not hasattr(X, "__array__") else np.asarray(X)
        frame = plain if isinstance(plain, pd.DataFrame) else pd.DataFrame(plain, copy=False)
    except (TypeError, ValueError):
        raise InputError("The designs must be a data frame, or an array with one row a design.") from None
    if isinstance(plain, np.ndarray) and plain.ndim == 1 and plain.dtype.kind in "biuf":
        raise InputError("The designs are a flat array of numbers. Reshape your data to one row a design.")
    if not len(frame):
        raise InputError("The table of designs has no rows.")
    if frame.empty:
        raise InputError(
            f"The designs have 0 feature(s) (shape={frame.shape}) while a minimum of 1 is required."
        )
    if frame.columns.has_duplicates:
        raise InputError(
            f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}: rename one."
        )
    if not all(isinstance(name, str | int) for name in frame.columns.tolist()):
        raise InputError("The columns must be named by strings or integers.")
    return frame


def rewards(y: Any, table: pd.DataFrame, noun: str = "reward") -> Array:
    """The rewards as floats, with NaN for a row that has none."""
    name, cells = getattr(y, "name", None) or "y", np.asarray(y)
    if cells.shape not in [(len(table),), (len(table), 1)]:
        raise InputError(
            f"y must hold one reward for each of the {len(table)} rows, but has shape {cells.shape}."
        )
    if cells.ndim == 2:
        cells = column_or_1d(cells, warn=not isinstance(y, pd.DataFrame))
    values = numbers(pd.Series(cells, index=table.index, name=name), empty=True)
    known = values[~np.isnan(values)]
    if len(known) < FEWEST_LABELS:
        what = "a reward" if noun == "reward" else f"a {noun} of {name!r}"
        raise InputError(
            f"Too few rows have {what}: {len(known)} sample(s), and at least {FEWEST_LABELS} must."
        )
    if np.ptp(known) <= 1e-12 * np.abs(known).max():
        raise InputError(
            f"The {noun} {name!r} is constant at {known[0]:g}, so no design is better than another."
        )
    return values


def refuse_copies(inputs: pd.DataFrame, rewards: Array) -> None:
    """Stops if the reward is one of the inputs, or the mean of some that are its repeated measurements."""
    known = np.flatnonzero(~np.isnan(rewards))[:2048]
    columns = inputs.iloc[known].select_dtypes("number").astype(float).reset_index(drop=True)
    y = rewards[known]
    with np.errstate(all="ignore"):  # a constant column has no correlation
        correlations = columns.corrwith(pd.Series(y))
    alike = correlations[correlations > 0.8].sort_values(ascending=False).index.tolist()
    for count in range(1, len(alike) + 1):
        # A mean was probably rounded.
        if np.allclose(columns[alike[:count]].mean(axis=1), y, rtol=0, atol=0.05 * y.std() * (count > 1)):
            what = repr(alike[0]) if count == 1 else f"the mean of {listing(alike[:count])}"
            raise InputError(f"The reward is also among the inputs, as {what}: ignore what is measured.")


def pairs(preferences: Any, rows: int) -> Array:
    """(pairs, 2) positions of a winner and its loser."""
    if isinstance(preferences, pd.DataFrame) and {"winner", "loser"} <= set(preferences.columns):
        preferences = preferences[["winner", "loser"]]
    index = np.asarray(preferences)
    if index.ndim != 2 or index.shape[1] != 2 or index.dtype.kind not in "iu":
        raise InputError("preferences must be pairs of integers: the rows of a winner and of its loser.")
    if not FEWEST_LABELS <= len(index) <= MAX_PAIRS:
        raise InputError(f"There must be {FEWEST_LABELS} to {MAX_PAIRS:,} preferences, not {len(index):,}.")
    outside = index[(index < 0) | (index >= rows)]
    if len(outside):
        raise InputError(f"A preference names row {outside[0]}, but the rows are numbered 0 to {rows - 1}.")
    alone = np.flatnonzero(index[:, 0] == index[:, 1])
    if len(alone):
        raise InputError(f"Preference {alone[0] + 1} of {len(index)} compares a row with itself.")
    return index


def joined(table: pd.DataFrame, unlabeled: Any, inputs: list[Any]) -> pd.DataFrame:
    """The table's inputs, with more designs below them."""
    extra = _named_like(table, unlabeled, "unlabelled designs")
    _require_columns(extra, inputs, "unlabelled designs")
    return pd.concat([table[inputs], extra[inputs]]).rename_axis(index=table.index.name)


def _library(table: pd.DataFrame, settings: Settings, inputs: list[Any]) -> pd.DataFrame:
    """The designs to choose from. They need not list a column that is fixed, or that never varies."""
    listed = _named_like(table, settings.choose_from, "designs to choose from")
    if len(listed) > MAX_LIBRARY:
        raise InputError(f"There can be at most {MAX_LIBRARY:,} designs to choose from, not {len(listed):,}.")
    for name in inputs:
        if name not in listed and (name in settings.fix or table[name].nunique(dropna=False) == 1):
            listed[name] = settings.fix.get(name, table[name].iloc[0])
    return listed


def _named_like(table: pd.DataFrame, designs: Any, what: str) -> pd.DataFrame:
    frame = as_frame(designs)
    if not isinstance(designs, pd.DataFrame) and frame.shape[1] == table.shape[1]:
        frame = frame.set_axis(table.columns, axis=1)
    labels = pd.Index([f"{label} of the {what}" for label in frame.index], name=frame.index.name)
    return frame.set_axis(labels).copy()


def _require_columns(designs: pd.DataFrame, names: list[Any], what: str) -> None:
    missing = [name for name in names if name not in designs.columns]
    if missing:
        raise InputError(f"The {what} lack the column {missing[0]!r}: add it, or ignore it.")
