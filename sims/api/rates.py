"""`sims.rates`: the verdicts of `rcgdm rates`, as a data frame. Its options make a claim, as a study's do."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError

from rcgdm.errors import InputError
from rcgdm.formula import columns_in, evaluate
from sims.analysis.claim import Claim
from sims.analysis.joint import OWN_RANGE, own_ranges
from sims.analysis.judge import judge
from sims.analysis.verdict import Record
from sims.api.rates_account import ROUNDING, against_baselines, described
from sims.api.tables import (
    Conditions,
    Names,
    Table,
    changed_code_notes,
    check_picture,
    check_texts,
    conditions,
    listed,
    load,
    save_picture,
    show_notes,
    uses_paper_names,
)
from sims.tables import numbers
from sims.tables.infer import Choices, find_columns, infer
from sims.tables.layout import Series
from sims.tables.ours import is_ours
from sims.tables.select import Condition, select

MAX_PLOTTED = 24
ANGLE_ROUNDING = 1e-22  # the angle is a square, so its rounding error is one too
Numbers = float | str | Iterable[float | str] | None


def rates(
    table: Table,
    x: Names = None,
    y: Names = None,
    exponent: Numbers = None,
    *,
    bound: str | None = None,
    floor: bool = False,
    limit: Numbers = None,
    log_power: Numbers = None,
    rounding: float | None = None,
    baseline: str | None = None,
    by: Names = None,
    where: Conditions = None,
    ignore: Names = None,
    replicate: str | None = None,
    std: str | None = None,
    count: str | int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    plot: str | Path | None = None,
    xlabel: str | None = None,
    ylabel: str | None = None,
    title: str | None = None,
    labels: Mapping[object, str] | None = None,
) -> pd.DataFrame:
    """Judge how y falls with x in a data frame, a file or a folder of results. docs/rates.md has the options.

    There is a row for each metric, curve and variable, with the fields of the JSON record.

    >>> sims.rates(rows, x="n2", y="e1", exponent=-1 / 2)
    >>> sims.rates(rows, x=["n2", "d"], y="e1")
    """
    variables, metrics = listed(x), listed(y)
    if not metrics or not (variables or bound):
        raise InputError("Name the error with --y, and the size with --x.")
    limits = tuple(listed(limit))
    asked = _claim(
        metric=metrics[0],
        variable=tuple(variables),
        exponent=tuple(map(str, listed(exponent))),
        bound=bound,
        floor=floor,
        limit=limits[0] if len(limits) == 1 else limits or None,  # a single one is for all
        log_power=tuple(listed(log_power)) or 0.0,
        rounding=rounding or 0.0,
    )
    if baseline and (bound or len(variables) > 1):
        raise InputError("--baseline compares curves in one --x, so it goes with no joint fit or bound.")
    renamed = {str(name): text for name, text in (labels or {}).items()}
    if plot:
        check_texts([xlabel, ylabel, title, *renamed.values()])
        check_picture(Path(plot), table)
    elif xlabel or ylabel or title or renamed:
        raise InputError("Labels and a title go with a picture: name its file with --plot.")

    rows, notes = load(table, sheet, encoding), list[str]()
    choices = Choices(replicate, listed(by), conditions(where), listed(ignore), std, count)
    if bound and not variables:
        variables = _variables_of_bound(rows, bound, choices, notes)
    # A curve has one prediction, and is either the baseline or not.
    fixed = [*map(str, listed(exponent)), *([re.split("[!<>=]", baseline)[0]] if baseline else [])]
    curves, inferred = infer(rows, variables, metrics, replace(choices, fixed=fixed))
    records = []
    for metric, own in curves.items():
        usual = (ANGLE_ROUNDING if "angle" in columns_in(metric, rows) else ROUNDING) if is_ours(rows) else 0
        level = usual if rounding is None else asked.rounding
        claim = asked.model_copy(update={"metric": metric, "variable": tuple(variables), "rounding": level})
        own = _with_logarithms(own, claim, notes)
        found = [described(claim, series, verdict) for series in own for verdict in judge(claim, series)]
        records += against_baselines(found, own, metric, baseline, choices) if baseline else found
        read = columns_in(bound, own[0].rows) if bound else []
        if unjudged := [
            name for name in own[0].layout.settings if name in read and name not in (*choices.by, *variables)
        ]:
            notes.append(f"The bound is not judged along {', '.join(unjudged)}: add each with --x.")
    if plot:
        from sims.plots import rate

        if len(records) > MAX_PLOTTED:
            raise InputError(
                f"{len(records)} curves are too many for one plot: keep {MAX_PLOTTED} with --where."
            )
        words: dict[str, Any] = {"labels": renamed, "xlabel": xlabel, "ylabel": ylabel, "heading": title}
        save_picture(rate.plot(records, symbols=uses_paper_names(rows), **words), Path(plot))
    show_notes(dict.fromkeys([*inferred, *notes, *changed_code_notes(table, curves)]))
    return pd.DataFrame(records)


def as_records(verdicts: pd.DataFrame) -> list[Record]:
    """The rows of such a data frame as JSON holds them, with None where a value is undefined."""
    return verdicts.astype(object).where(verdicts.notna(), None).to_dict("records")


def _claim(**fields: Any) -> Claim:
    try:
        return Claim(**fields)
    except ValidationError as error:
        fault = max(error.errors(), key=lambda fault: len(fault["loc"]))  # the entry, and not its list
        if fault["loc"]:
            option = str(fault["loc"][0]).replace("_", "-")
            raise InputError(f"--{option} cannot be {fault['input']!r}: {fault['msg']}.") from None
        raise InputError(f"These options do not go together: {fault['ctx']['error']}.") from None


def _variables_of_bound(table: pd.DataFrame, bound: str, choices: Choices, notes: list[str]) -> list[str]:
    """The bound's columns that vary on their own. Of two that move together, the larger one is the size."""
    table = table[select(table, [Condition.parse(text, table) for text in choices.where])]
    names = [name for name in columns_in(bound, table) if name not in find_columns(table, choices.by)]
    columns = pd.DataFrame({name: numbers(table, name) for name in names})
    sizes = columns.where((columns > 0) & (columns < np.inf)).dropna(axis=1, how="all").dropna()
    chosen: list[str] = []
    for name in sizes.max().sort_values(ascending=False, kind="stable").index if len(sizes) else []:
        if own_ranges(sizes[[*chosen, name]].to_numpy())[-1] >= OWN_RANGE:
            chosen.append(name)
        elif sizes[name].nunique() > 1:
            notes.append(f"{name} hardly moves on its own, so the bound is not judged along it.")
    if not chosen:
        raise InputError(f"No column of the bound {bound} varies here: name the size with --x.")
    ratio = (evaluate(bound, table, numbers) / columns[chosen[0]])[sizes.index]
    if len(names) == 1 and np.allclose(ratio, ratio.iloc[0], rtol=1e-9, atol=0):
        # The column may hold the bound's own values, along which any falling error would pass.
        raise InputError(f"The bound is the column {chosen[0]} itself: name the size with --x.")
    return [name for name in names if name in chosen]


def _with_logarithms(curves: list[Series], claim: Claim, notes: list[str]) -> list[Series]:
    """A study would refuse a size that has no logarithm. A table often has one, such as step 0."""
    for name in claim.variables:
        low, high, need = 0.0, np.inf, "above 0"
        if claim.own("log_power", name):
            low, high, need = (
                (0, 1, "between 0 and 1") if claim.own("limit", name) == "0" else (1, np.inf, "above 1")
            )
        unfit = [(x <= low) | (x >= high) for x in (series.sizes(name).to_numpy() for series in curves)]
        if count := sum(map(np.sum, unfit)):
            notes.append(f"{count} rows are left out, as {name} must be {need}.")
            curves = [
                replace(s, rows=s.rows[~out]) for s, out in zip(curves, unfit, strict=True) if not out.all()
            ]
        if not curves:
            raise InputError(f"{name} is never {need}, so no rate can be fitted against it.")
    return curves
