"""Running a sweep: `sims.run`, and the work behind `rcgdm run`."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from hydra.types import RunMode

from rcgdm.errors import InputError
from sims.lab.settings import Setting
from sims.sweeps.compose import Composer, composer, user_paths
from sims.sweeps.hydra_internals import as_written
from sims.sweeps.keywords import Request, parse
from sims.sweeps.launch import Launcher
from sims.sweeps.overrides import MAX_SETTINGS, grid, key_of
from sims.sweeps.store import column_order
from sims.sweeps.sweep import Sweep


def run(
    *overrides: str, config_dir: str | Path | None = None, config_name: str = "config", **settings: Any
) -> pd.DataFrame:
    """Runs a sweep, and returns a row for each of its settings, targets and replicates.

        rows = sims.run(n2=[256, 1024], seeds=16, out="outputs/labels")

    Each keyword is a setting of `rcgdm run`, and a list sweeps it. Rows that `out` already holds are reused.

    - A part (such as `reward`, `score`, `sampler`, `process` or `steer`) or a measure is a name or an object.
    - `score__width=64` sets the option score.width.
    - `derive={"t0": "n1^(-1/3)"}` makes a setting a formula in the others.
    - `launcher="joblib"` chooses one of Hydra's launchers, and `hydra__launcher__n_jobs=4` sets its options.
    - `overrides` are words as on the command line, such as "+experiment=mine".
    - `config_dir` is a folder of your own configs and modules.

    Bad input raises `rcgdm.errors.InputError`. A row that failed is returned, with the cause in `status`.
    """
    sweeps = planned(overrides, settings, config_dir, config_name, multirun=True)
    carry_out(sweeps)
    for sweep in sweeps:
        sweep.report()
    return rows_of(sweeps)


def planned(
    words: Sequence[str],
    keywords: Mapping[str, Any],
    config_dir: str | Path | None,
    config_name: str,
    multirun: bool,
) -> list[Sweep]:
    """A sweep for each folder and launcher. All are checked before any of them starts."""
    places: dict[tuple[str, str], tuple[Launcher, list[Setting]]] = {}
    with composer(user_paths(config_dir), config_name) as compose:
        shadowing: dict[str, None] = {}
        for settings, launcher, where in _expand(compose, parse(compose, words, keywords), multirun):
            for setting in settings:
                places.setdefault((setting.out, where), (launcher, []))[1].append(setting)
            shadowing |= dict.fromkeys(compose.shadowed(settings[0]))
            if sum(len(group) for _, group in places.values()) > MAX_SETTINGS:
                raise InputError(f"A sweep is limited to {MAX_SETTINGS:,} settings.")
    sweeps = [Sweep(settings, launcher) for launcher, settings in places.values()]
    for name in shadowing:
        print(f"rcgdm: your {name} is used in place of rcgdm's own.", file=sys.stderr)
    return sweeps


def carry_out(sweeps: Sequence[Sweep]) -> None:
    for sweep in sweeps:
        sweep.run()
        sweep.publish()


def rows_of(sweeps: Sequence[Sweep]) -> pd.DataFrame:
    rows = pd.concat([sweep.rows() for sweep in sweeps], ignore_index=True)
    return rows[column_order(rows.columns)]


def _expand(
    compose: Composer, request: Request, multirun: bool, swept: Sequence[str] = ()
) -> Iterator[tuple[list[Setting], Launcher, str]]:
    """For each choice in the groups: its settings, their launcher, and that launcher's config as text.

    The groups are settled first, since a choice such as +experiment=NAME may bring a grid, a folder and a
    launcher of its own. `swept` names the groups that have been settled.
    """
    plain, values, axes = request
    if groups := {key: axis for key, axis in axes.items() if compose.is_group(key)}:
        rest = {key: axis for key, axis in axes.items() if key not in groups}
        for choices in grid(groups):
            yield from _expand(compose, Request(plain, values | choices, rest), multirun, [*swept, *groups])
        return

    overrides = list(plain.values())
    hydra = compose.hydra(overrides, values)
    multirun = multirun or hydra.mode == RunMode.MULTIRUN
    if not multirun and (several := [*swept, *axes]):
        raise InputError(f"{several[0]} has several values: add -m to sweep them.")
    given = {key.lstrip("+").removeprefix("derive.") for keys in request for key in keys}
    declared = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
    declared = [line for line in declared if key_of(line).removeprefix("derive.") not in given]
    if multirun and declared:
        more_plain, more_axes = compose.parse(declared)
        yield from _expand(compose, Request(more_plain | plain, values, more_axes | axes), multirun, swept)
        return

    if folder := compose.folder(overrides, multirun, values):
        values = values | {"out": folder}
    varied = [*swept, *axes]
    settings = [s for point in grid(axes) for s in compose.settings(values | point, overrides, varied)]
    launcher = Launcher.chosen(compose, overrides, multirun, values)
    yield settings, launcher, str(as_written(hydra, "launcher")) if multirun else ""
