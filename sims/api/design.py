"""Designs from tables on disk: what `rcgdm design` does around the estimator `rcgdm.RCGDM`."""

import csv
import itertools
import warnings
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rcgdm.design.columns import labels, refuse
from rcgdm.design.encoding import MAX_DIMENSION
from rcgdm.design.estimator import RCGDM
from rcgdm.design.inputs import PREDICTED, UNCERTAINTY, Request, checked
from rcgdm.design.stated import finite
from rcgdm.errors import InputError
from rcgdm.files import refuse_foreign, would_overwrite, write_ours
from sims.api import design_account as account
from sims.api import design_sheets as sheets
from sims.tables import find_column, matching_columns, numbers, read_table

MOST_COLUMNS = MAX_DIMENSION + 16  # with room for the reward, metadata and earlier predictions


@dataclass(frozen=True)
class Proposal:
    model: RCGDM
    designs: pd.DataFrame
    roles: dict[str, str]  # of every column of the table, in words
    notes: list[str]
    held_out: str
    cautions: list[str]
    trust: pd.DataFrame | None  # with a row for the target, or None if nothing was drawn
    target: float | None
    best_measured: float | None  # None with preferences


def design(task: Namespace) -> Proposal:
    """Fits a model to the table, and writes its designs and the plot. `task` holds the command's options."""
    if bool(task.preferences) != bool(task.id):
        raise InputError("--preferences and --id go together: the pairs name rows by the --id column.")
    _check_outputs(task)
    request = checked(Request, n=task.n, target=task.target, candidates=task.candidates)
    table = read_table(task.table, task.sheet, task.encoding, most_columns=MOST_COLUMNS + len(task.ignore))
    form = table.attrs.pop("format", None)
    label = find_column(table, task.reward or task.id or "")

    X, model = table.drop(columns=label), _model(table, label, task)
    y = _rewards(table, label) if task.reward else None
    pairs = _pairs(_other_table(task.preferences, table, task), table[label]) if task.preferences else None
    unlabeled = _other_table(task.unlabeled, table, task) if task.unlabeled else None
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        model.fit(X, y, unlabeled=unlabeled, preferences=pairs)
    designs = model.propose(task.n, target=task.target, candidates=task.candidates)
    sheet = _rounded(designs if model.choose_from is None else _with_names(designs, model), model)
    write_ours(task.out, sheets.render(sheet, task.out, form and form.encoding))

    cautions = [str(warning.message) for warning in caught]
    if y is not None and unlabeled is not None and label in unlabeled and unlabeled[label].notna().any():
        cautions.append(f"The rewards in {task.unlabeled} are not used: add its rows to {task.table}.")
    cautions += account.cautions(model, X, y, designs, task.target)
    notes = [note for note in (account.unfinished(model), form and form.note(task.table)) if note]

    roles, best = account.roles(model, X) | {label: "names the rows"}, None
    if y is not None:
        roles[label] = f"reward, to {'minimise' if task.minimize else 'maximise'}, on {model.scale_}"
        best = y.min() if task.minimize else y.max()
    trust, target = None, task.target
    if request.draws(model.space_) and target is None:
        trust, target = model.trust_, model.target_
    elif request.draws(model.space_):
        trust = pd.concat([model.trust_, model.assess([target])])
        trust = trust.sort_values("target", ascending=not task.minimize)
    if task.plot:
        from sims.plots import style  # matplotlib is slow to import
        from sims.plots.trust import plot_batch, plot_trust

        reward = "log odds against the average design" if y is None else label
        if trust is None or target is None:
            figure = plot_batch(designs, reward, best)
        else:
            figure = plot_trust(trust, target, model.designer_.support.spacing, reward, best)
        write_ours(task.plot, style.render(figure, style.format_of(task.plot)))
    roles = {name: roles[name] for name in table.columns}
    held_out = account.held_out(model, preferences=y is None)
    return Proposal(model, designs, roles, notes, held_out, cautions, trust, target, best)


def _check_outputs(task: Namespace) -> None:
    """Refuses before the work starts, and not after it."""
    outputs = [path for path in (task.out, task.plot) if path]
    inputs = [path for path in (task.table, task.unlabeled, task.preferences, task.choose_from) if path]
    for output, source in itertools.product(outputs, inputs):
        if would_overwrite(output, source):
            raise InputError(f"{output} is an input, and would be overwritten: name another file.")
    refuse_foreign(outputs)
    sheets.format_of(task.out)
    if task.plot and task.plot.suffix != ".png":
        from sims.plots import style

        style.format_of(task.plot)


def _model(table: pd.DataFrame, label: str, task: Namespace) -> RCGDM:
    def column(name: str) -> str:
        if (found := find_column(table, name)) == label:
            raise InputError(f"Column {label!r} is the {'reward' if task.reward else 'id'}, not an input.")
        return found

    def assignments(items: Sequence[str], form: str) -> dict[str, str]:
        found: dict[str, str] = {}
        for item in items:
            # Names and values may hold = themselves, so split where the left part names a column.
            splits = [(item[:k], item[k + 1 :]) for k, sign in enumerate(item) if sign == "="]
            if not splits:
                raise InputError(f"{item!r} should have the form {form}.")
            name, value = next((s for s in splits if matching_columns(table.columns, s[0])), splits[0])
            if column(name) in found:
                raise InputError(f"Column {column(name)!r} is given twice as {form}.")
            found[column(name)] = value.strip()
        return found

    def cell(text: str, name: str) -> Any:
        return finite(text, name) if table[name].dtype.kind in "if" else text

    bounds, levels = {}, {}
    for name, span in assignments(task.bound, "COL=LOW:HIGH").items():
        if span.count(":") != 1:
            raise InputError(f"The bound {span!r} of {name!r} should have the form LOW:HIGH.")
        low, high = (finite(end, name) if end.strip() else None for end in span.split(":"))
        bounds[name] = low, high
    for name, text in assignments(task.levels, "COL=V1,V2").items():
        # Quotes keep a comma inside a name, as in "1,4-dioxane".
        items = next(csv.reader([text], skipinitialspace=True), [])
        levels[name] = [cell(item.strip(), name) for item in items]
    return RCGDM(
        minimize=task.minimize,
        ignore=[column(name) for name in task.ignore],
        roles=assignments(task.role, "COL=ROLE"),
        fix={name: cell(text, name) for name, text in assignments(task.fix, "COL=VALUE").items()},
        bounds=bounds,
        levels=levels,
        require=task.require,
        choose_from=_other_table(task.choose_from, table, task) if task.choose_from else None,
        free=[column(name) for name in task.free],
        d=task.d,
        device=task.device,
        random_state=task.seed,
    )


def _rewards(table: pd.DataFrame, label: str) -> pd.Series:
    try:
        return pd.Series(numbers(table, label), table.index, name=label)
    except InputError as error:
        raise InputError(f"{error} Leave the cell empty if a run gave no result.") from None


def _other_table(path: Path, table: pd.DataFrame, task: Namespace) -> pd.DataFrame:
    """Another table, with the first one's spelling of the names that they share."""
    other = read_table(path, encoding=task.encoding)
    found = {name: matching_columns(table.columns, name) for name in other.columns}
    return other.rename(columns={name: same[0] for name, same in found.items() if len(same) == 1})


def _pairs(pairs: pd.DataFrame, names: pd.Series) -> np.ndarray:
    """The positions of each winner and loser among the rows."""
    refuse(names, names.isna() | names.duplicated(), "must give every row a name of its own")
    positions = []
    for side in (pairs[find_column(pairs, name)] for name in ("winner", "loser")):
        # One table may read 7 as a number, and the other as text.
        positions.append(pd.Index(labels(names).map(str)).get_indexer(labels(side).map(str)))
        refuse(side, positions[-1] < 0, f"must hold names from the column {names.name!r}")
    return np.column_stack(positions)


def _with_names(designs: pd.DataFrame, model: RCGDM) -> pd.DataFrame:
    """Chosen designs, after the list's cells in the ignored columns: those say which item to order."""
    listed, encoding = model.choose_from, model.designer_.encoding
    ignored = [name for name, role in model.roles_.items() if role.startswith("ignored")]
    names = [name for name in ignored if name in listed and name not in designs]
    fixed = {name: designs[name].iloc[0] for name in designs if name not in listed}
    chosen, every = (pd.DataFrame(encoding.read(table)) for table in (designs, listed.assign(**fixed)))
    rows = chosen.merge(every.drop_duplicates().reset_index(), how="left")["index"]
    return listed[names].iloc[rows].reset_index(drop=True).join(designs)


def _rounded(designs: pd.DataFrame, model: RCGDM) -> pd.DataFrame:
    """Predictions to a thousandth of their uncertainty: further digits are noise."""
    decimals = 3 - int(np.floor(np.log10(max(designs[UNCERTAINTY].min(), 1e-100))))
    designs = designs.round({PREDICTED: decimals, UNCERTAINTY: decimals})
    for name in (f"predicted_{name}" for name, role in model.roles_.items() if role == "outcome"):
        designs[name] = [float(f"{value:.5g}") for value in designs[name]]
    return designs
