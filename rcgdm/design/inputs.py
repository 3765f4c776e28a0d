"""Checking what `fit` is given, and bringing it to one form."""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse
from pydantic import Field, PositiveInt, ValidationError, field_validator, model_validator
from sklearn.utils.validation import column_or_1d

from rcgdm.arrays import Array
from rcgdm.design.columns import numbers
from rcgdm.errors import InputError
from rcgdm.options import Options

FEWEST_LABELS = 20
MAX_PAIRS = 50_000
MAX_LIBRARY = 1_000_000
PREDICTED, UNCERTAINTY = "predicted_reward", "uncertainty"
UNLABELLED, LISTED = "unlabelled designs", "designs to choose from"
MAX_DESIGNS = 10_000
MAX_CANDIDATES = 200_000
Checked = TypeVar("Checked", bound=Options)


class Settings(Options):
    minimize: bool = False
    ignore: list[Any] = Field(default_factory=list)
    roles: dict[Any, str] = Field(default_factory=dict)
    fix: dict[Any, Any] = Field(default_factory=dict)
    bounds: dict[Any, Any] = Field(default_factory=dict)
    levels: dict[Any, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    require: list[str] = Field(default_factory=list)
    choose_from: Any = None
    free: list[Any] = Field(default_factory=list)
    d: PositiveInt | None = None
    steps: int | None = Field(None, ge=1, le=1_000_000)
    device: str = Field("cpu", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    random_state: int = Field(0, ge=0)

    @property
    def named(self) -> set[Any]:
        """The columns that the user speaks of, and so has looked at."""
        return {*self.roles, *self.fix, *self.bounds, *self.levels, *self.free}

    @field_validator("require", mode="before")
    @classmethod
    def _one_or_several(cls, formulas: Any) -> Any:
        return [formulas] if isinstance(formulas, str) else formulas

    @field_validator("device")
    @classmethod
    def _present(cls, device: str) -> str:
        if device.startswith("cuda"):
            from rcgdm.networks import has_usable_gpu  # torch is slow to import

            if not has_usable_gpu(device):
                raise ValueError("PyTorch finds no GPU, so use cpu or auto")
        return device


class Request(Options):
    """The arguments of `propose`."""

    n: int = Field(ge=1, le=MAX_DESIGNS)
    target: float | None = None
    candidates: int | None = Field(None, ge=1, le=MAX_CANDIDATES)
    random_state: int = Field(0, ge=0)

    @model_validator(mode="after")
    def _enough(self) -> "Request":
        if self.candidates is not None and self.candidates < self.n:
            raise ValueError(f"{self.n} designs cannot be chosen from {self.candidates} candidates")
        return self

    @property
    def screened(self) -> int:
        return self.candidates or min(max(64 * self.n, 2048), 65_536)

    def draws(self, space: Any) -> bool:
        """Whether the diffusion model is needed: a small space is ranked whole, if anything is screened."""
        return space.listed is None and (self.screened == self.n or not space.is_small)


def checked(kind: type[Checked], **given: Any) -> Checked:
    """The options, where None stands for the default."""
    try:
        return kind(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        subject = f"{first['loc'][0]} cannot be {first['input']!r}: " if first["loc"] else ""
        raise InputError(f"{subject}{reason}.") from None


@dataclass(frozen=True)
class Data:
    """What `fit` was given."""

    table: pd.DataFrame
    named: bool  # whether the columns came with names, by which the user can tell that one is left out
    rewards: Array | None  # NaN where there is none
    reward_name: str
    pairs: Array | None  # in place of rewards: the rows of a winner and of its loser
    unlabeled: pd.DataFrame | None
    listed: pd.DataFrame | None  # the only designs to choose from

    @classmethod
    def checked(cls, X: Any, y: Any, unlabeled: Any, preferences: Any, settings: Settings) -> "Data":
        table = as_frame(X)
        if y is None and preferences is None:
            raise InputError(
                "Give either rewards or preferences: fit requires y to be passed, but the target y is None."
            )
        if y is not None and preferences is not None:
            raise InputError("Give either rewards or preferences, and not both.")
        if preferences is not None and settings.minimize:
            raise InputError("Preferences already say which design is better, so they cannot be minimised.")
        listed = _named_like(table, settings.choose_from, LISTED)
        if listed is not None and len(listed) > MAX_LIBRARY:
            raise InputError(f"There can be at most {MAX_LIBRARY:,} {LISTED}, not {len(listed):,}.")
        return cls(
            table,
            isinstance(X, pd.DataFrame),
            None if y is None else rewards(y, table),
            str(getattr(y, "name", "y")),
            None if preferences is None else pairs(preferences, len(table)),
            _named_like(table, unlabeled, UNLABELLED),
            listed,
        )

    @property
    def standing(self) -> Array:
        """Each row's reward or else its share of wins, and NaN if it has neither."""
        if self.pairs is None:
            return np.asarray(self.rewards)
        wins, losses = (np.bincount(side, minlength=len(self.table)) for side in self.pairs.T)
        return np.where(wins + losses, (wins + 0.5) / (wins + losses + 1), np.nan)

    def designs(self, inputs: list[Any]) -> pd.DataFrame:
        """The table's inputs, with the unlabelled designs below them."""
        if self.unlabeled is None:
            return self.table[inputs]
        both = [self.table[inputs], with_columns(self.unlabeled, inputs, UNLABELLED)]
        return pd.concat(both).rename_axis(index=self.table.index.name)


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


def rewards(y: Any, table: pd.DataFrame) -> Array:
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
        raise InputError(f"Too few rows have {name!r}: {len(known)} sample(s), and {FEWEST_LABELS} must.")
    if np.ptp(known) <= 1e-12 * np.abs(known).max():
        raise InputError(f"{name!r} is constant at {known[0]:g}, so no design is better than another.")
    return values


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


def _named_like(table: pd.DataFrame, designs: Any, what: str) -> pd.DataFrame | None:
    if designs is None:
        return None
    frame = as_frame(designs)
    if not isinstance(designs, pd.DataFrame) and frame.shape[1] == table.shape[1]:
        frame = frame.set_axis(table.columns, axis=1)
    return frame.set_axis(
        pd.Index([f"{label} of the {what}" for label in frame.index], name=frame.index.name)
    )


def with_columns(designs: pd.DataFrame, names: list[Any], what: str) -> pd.DataFrame:
    if missing := [name for name in names if name not in designs.columns]:
        raise InputError(f"The {what} lack the column {missing[0]!r}: add it, or ignore it.")
    return designs[names]
