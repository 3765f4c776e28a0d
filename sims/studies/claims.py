"""A study's claim: what it states, which of the study's rows it is about, and its records."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from rcgdm.errors import InputError
from rcgdm.formula import holds
from sims.analysis.claim import Claim, as_tuple
from sims.analysis.judge import judge
from sims.analysis.verdict import Record, Verdict
from sims.schema import ROW, is_setting
from sims.tables.layout import Series, plain_cell

ALIKE = 1e-5  # a slope's interval is narrower than this only if every replicate has the same slope
SHOWN = {"claim", "statement", "metric", "bound", "constant", "mark", "caveat", "case", "finding"}
SHOWN |= {"kind", "schedules_own", "headline"}


class StudyClaim(Claim):
    """One entry in a study's `claims`. docs/studies.md explains each field."""

    claim: int | str
    statement: str
    mark: str
    case: str = ""  # tells apart the parts of one claim
    caveat: str = ""
    source: str = ""
    theorem: str | float = ""

    along: dict[str, str] = Field(default_factory=dict)  # a bound's variable on each of the study's paths
    alongside: str | None = None  # the metric as the true score would have it
    by: tuple[str, ...] = ()  # one verdict for each value of these columns
    where: dict[str, Any] | str = Field(default_factory=dict)  # values to keep by column, or a condition

    kind: Literal["identity"] | None = None  # only a violated control can make a claim a test
    schedules_own: bool = False  # the slope follows from the schedule, whatever is learned
    of_case: str | tuple[str, ...] = ()  # in a control: the cases that it is a control for
    finding: str = ""  # why a violation, confirmed by a second route, is expected
    headline: bool = False
    quick: bool = True  # whether the quick profile judges it

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if bool(self.variable) == bool(self.along):
            raise ValueError(f"{self.name} needs either `variable` or, with a bound, `along`")
        if self.bound is None and self.along:
            raise ValueError(f"{self.name} has `along`, which needs a `bound`")
        if self.bound is None and len(as_tuple(self.exponent)) != len(self.variables):
            raise ValueError(f"{self.name} needs one exponent for each variable, or else a bound")
        return self

    @property
    def name(self) -> str:
        return f"claim {self.claim}"

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(self.along.values()) or as_tuple(self.variable)

    @property
    def formulas(self) -> list[str]:
        """Those that may read measures."""
        own = [formula for formula in (self.metric, self.alongside, self.bound, *self.variables) if formula]
        return [*own, *(f"`{name}`" for name in self.outcomes)]

    @property
    def outcomes(self) -> list[str]:
        """The columns in `by` and `where` that are known only after the work, such as measures."""
        names = [*self.by, *(self.where if isinstance(self.where, dict) else ())]
        return [name for name in names if not is_setting(name) and name not in ("path", "setting")]

    def on_paths(self, paths: Collection[str]) -> Self | None:
        """The claim as far as these paths can judge it, or None if they cannot at all."""
        if isinstance(self.where, dict) and not {*paths} & {*np.atleast_1d(self.where.get("path", [*paths]))}:
            return None
        if not self.along:
            return self
        along = {path: variable for path, variable in self.along.items() if path in paths}
        own = {field: tuple(self.own(field, v) for v in along.values()) for field in ("log_power", "limit")}
        return self.model_copy(update={"along": along, **own}) if along else None

    def series(self, rows: pd.DataFrame, methods: tuple[str, ...] = ()) -> list[Series]:
        """The rows as their settings choose and split them. `methods` split them as `by` does."""
        by = [name for name in dict.fromkeys([*self.by, *methods]) if name not in self.outcomes]
        found = []
        for group, own in _groups(self._kept(rows), by):
            for path, variable in self.along.items():
                found.append(Series(own[_column(own, "path") == path], group, (variable,)))
                if found[-1].rows.empty:
                    raise InputError(f"it has no rows on the path {path}.")
            if not self.along:
                # Two paths may cross at a setting, which counts once.
                found.append(Series(own.drop_duplicates(ROW), group, self.variables))
        return found

    def narrowed(self, series: Series) -> list[Series]:
        """The series as its outcomes choose and split it.

        A failed run stays in each part, since the survivors alone could pass a slower rate.
        """
        is_ok = series.rows["status"] == "ok"
        if not self.outcomes or not is_ok.any():
            return [series]
        rows = _matching(series.rows[is_ok], self.where if isinstance(self.where, dict) else {})
        return [
            replace(series, rows=pd.concat([own, series.rows[~is_ok]]), group=series.group | group)
            for group, own in _groups(rows, [name for name in self.by if name in self.outcomes])
        ]

    def verdicts(self, series: Series) -> list[Record]:
        """One record for each of the series' variables."""
        about = self.model_dump(include=SHOWN | ({"equals", "within"} if self.equals else set()))
        about |= {"theorem": str(self.theorem), "of_case": [*as_tuple(self.of_case)], "group": series.group}
        records = [about | _record(verdict) | {"alongside": None} for verdict in judge(self, series)]
        for record in records:
            record["exponent"] = 0.0 if self.bound else self.own("exponent", str(record["variable"]))
        if self.alongside:
            others = judge(self.model_copy(update={"metric": self.alongside}), series)
            for record, other in zip(records, others, strict=True):
                record["alongside"] = {"metric": self.alongside, **_record(other)}
        return records

    def _kept(self, rows: pd.DataFrame) -> pd.DataFrame:
        if isinstance(self.where, str):
            return _matching(rows, self.where)
        return _matching(rows, {name: v for name, v in self.where.items() if name not in self.outcomes})


def is_closed_form(record: Record) -> bool:
    """Whether every replicate gives the same slope, so that an interval would say nothing."""
    return record["low"] is not None and record["high"] - record["low"] < ALIKE


def _record(verdict: Verdict) -> Record:
    record = verdict.record()
    return record | {"closed_form": is_closed_form(record)}


def _column(rows: pd.DataFrame, name: str) -> pd.Series:
    if name not in rows:
        raise InputError(f"it names the column {name}, which its rows do not have.")
    return rows[name]


def _matching(rows: pd.DataFrame, where: dict[str, Any] | str) -> pd.DataFrame:
    if isinstance(where, str):
        rows = rows[np.broadcast_to(holds(where, rows), len(rows))]
    else:
        for name, wanted in where.items():
            rows = rows[_is_among(_column(rows, name), wanted if isinstance(wanted, list) else [wanted])]
    if rows.empty:
        raise InputError(f"it has no rows, as none has {where}.")
    return rows


def _groups(rows: pd.DataFrame, by: list[str]) -> list[tuple[dict[str, Any], pd.DataFrame]]:
    """Each combination of these columns' values, with its rows."""
    if not by:
        return [({}, rows)]
    groups = rows.groupby([_column(rows, name) for name in by], sort=False, dropna=False)
    return [({name: plain_cell(own[name].iloc[0]) for name in by}, own) for _, own in groups]


def _is_among(column: pd.Series, values: list[Any]) -> np.ndarray:
    """Numbers match to twelve digits, since a sweep's 0.1·3 is not quite a claim's 0.3."""
    found = column.isin(values).to_numpy()
    if column.dtype.kind == "f":
        numbers = [value for value in values if isinstance(value, int | float)]
        found = found | np.isclose(column.to_numpy()[:, None], numbers, rtol=1e-12, atol=0).any(axis=1)
    return found
