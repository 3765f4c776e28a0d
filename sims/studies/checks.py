"""The reruns that show whether a claim's error depends on the data, and its verdict after them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.declarations import Traits
from sims.analysis.verdict import Record
from sims.lab.building import build
from sims.lab.settings import Part, Setting
from sims.schema import CELL
from sims.studies.cells import Cell
from sims.studies.claims import StudyClaim
from sims.studies.learners import SIZES, names_in, size_in
from sims.studies.training import CHECKS, after_checks, judge_check, no_figure, weakest
from sims.sweeps.compose import Composer
from sims.sweeps.modules import OURS
from sims.sweeps.source import Sources
from sims.tables.layout import Series

FEWEST = 4  # points for each latent dimension. With fewer, any learner fails, which shows nothing.


@dataclass(frozen=True)
class Rerun:
    """One check at one end of a curve."""

    check: str
    usual: pd.DataFrame  # the settings there, with a row for each setting and target
    changed: dict[tuple[str, float], Setting]  # by the usual setting's id and its target
    obstacle: str | None = None


def plan_checks(
    series: Series,
    variable: str,
    learners: list[str],
    cells: dict[tuple[str, float], Cell],
    compose: Composer,
) -> list[Rerun]:
    """A rate in n1 or n2 is checked at its largest size, and any other curve at both of its ends."""
    rows, size = series.rows, size_in(variable, series.rows)
    # The settings that each check multiplies by its factor, with their values where a config names none.
    scaled: dict[str, dict[str, Any]] = {"starved": {f"starve_{SIZES[group]}": 1 for group in learners}}
    if size:
        ends = [rows[rows[size] == rows[size].max()]]
        # The GPU that the jobs ask for may be on another machine.
        setting = cells[tuple(ends[0][CELL].iloc[0])].changed(compose, {"device": "cpu"})
        scaled["converged"] = {f"{g}.longer": longer for g in learners if (longer := _longer(setting, g))}
    else:
        # A variable that is itself measured is taken to follow the order of the sweep.
        is_known = all(name in rows for name in names_in(variable))
        order = series.values(variable).argsort(kind="stable") if is_known else range(len(rows))
        ends = [rows.iloc[[list(order)[end]]] for end in (0, -1)]

    def rerun(check: str, end: pd.DataFrame) -> Rerun:
        factor, changed = CHECKS[check].factor, {}
        for name, a in end[CELL].itertuples(index=False):
            usual = scaled[check] | cells[name, a].setting.columns
            changes = {f"+{key}": factor * usual[key] for key in scaled[check]}
            changed[name, a] = cells[name, a].changed(compose, changes).model_copy(update={"a": (a,)})
        for own in changed.values() if check == "starved" else ():
            for key in scaled[check]:
                left = own.columns[name := key.removeprefix("starve_")] / own.columns[key]
                if left < FEWEST * own.d:
                    few = f"A sixteenth of the data is fewer than {FEWEST}·d points, and fails any learner"
                    return Rerun(check, end, {}, f"{few}: raise {name}.")
        return Rerun(check, end, changed)

    return [rerun(check, end) for check, keys in scaled.items() if keys for end in ends]


def checked(
    verdict: Record, claim: StudyClaim, series: Series, reruns: list[Rerun], table: pd.DataFrame
) -> Record:
    """The verdict after its checks. `table` has the rows of the changed settings."""
    if verdict["slope"] is None:
        return verdict
    size = size_in(verdict["variable"], series.rows)
    slope = min(_slope_in_size(verdict, claim, series, size), 0) if size else 0
    found: dict[str, list[Record]] = {}
    for rerun in reruns:
        if slope or rerun.check == "starved":  # where nothing falls, the training is credited with nothing
            names = (
                [size] if size else [name for name in rerun.usual if name in names_in(verdict["variable"])]
            )
            at = {name: rerun.usual[name].iloc[0].item() for name in names}
            found.setdefault(rerun.check, []).append(
                {"at": at, **_judged(rerun, claim, series, table, slope)}
            )
    return after_checks(verdict, {name: weakest(ends) for name, ends in found.items()})


def _judged(rerun: Rerun, claim: StudyClaim, series: Series, table: pd.DataFrame, slope: float) -> Record:
    if rerun.obstacle:
        return no_figure(rerun.obstacle)
    usual = series.rows.merge(rerun.usual[CELL].drop_duplicates())
    # One row for each usual one, in its order, and blank where the rerun is missing.
    ids = [rerun.changed[cell].id for cell in usual[CELL].itertuples(index=False)]
    keys = usual[["a", "replicate"]].assign(setting=ids)
    runs = pd.DataFrame({"x": usual.groupby(CELL).ngroup() + 1, "replicate": usual["replicate"]})
    after, before = (
        runs.assign(y=Series(own, {}, ()).measured(claim.metric))
        for own in (keys.merge(table, how="left"), usual)
    )
    return judge_check(rerun.check, after, before, slope)


def _slope_in_size(verdict: Record, claim: StudyClaim, series: Series, size: str) -> float:
    """The metric's slope in n, where the verdict's may be in a power of n, or that of metric over bound."""

    def slope_of(formula: str) -> float:
        points = pd.DataFrame({"n": series.values(size), "y": series.values(formula)})
        logs = np.log(points[points["y"] > 0]).groupby("n")["y"].mean()
        return float(np.polyfit(logs.index, logs, 1)[0])

    return verdict["slope"] * slope_of(verdict["variable"]) + (slope_of(claim.bound) if claim.bound else 0)


def _longer(setting: Setting, group: str) -> float | None:
    """The option that multiplies a learner's steps, or None if it is not trained."""
    part = getattr(setting, group)
    if _is_ours(part) and "longer" in part.config:
        return part.config["longer"]  # building it would import torch, which a finished run does not need
    with Sources([setting]).loaded():
        return Traits.of(build(group, part)).longer


def _is_ours(part: Part) -> bool:
    return str(part.config.get("_target_")).partition(".")[0] in OURS
