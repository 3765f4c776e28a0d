"""`rcgdm run`: a Hydra application, whose whole grid is checked before its first job starts."""

from collections.abc import Sequence

import pandas as pd
from hydra._internal.utils import get_args_parser
from hydra.types import RunMode

from rcgdm.errors import InputError
from sims.cli import Parser
from sims.lab.settings import Setting
from sims.sweeps.compose import Composer, complaints, composer, grid, user_paths
from sims.sweeps.launch import Launcher, hydra_main
from sims.sweeps.plan import plan, wanted_rows
from sims.sweeps.store import CELL, Store
from sims.sweeps.sweep import report_failures, sweep

SUMMARY = ["subopt", "e0", "e1", "e2", "e3", "off_support", "shift", "angle"]


def main(argv: list[str]) -> int:
    parser = Parser(prog="rcgdm run", parents=[get_args_parser()], add_help=False)
    args = parser.parse_intermixed_args(argv)
    if args.config_path or args.experimental_rerun:
        raise InputError("Put your own configs in a folder, and pass it with --config-dir.")
    paths = user_paths(args.config_dir)
    if args.help or args.hydra_help or args.shell_completion or args.cfg or args.info:
        # Hydra wants its overrides in one piece, where users may put an option among them.
        argv = [*args.overrides, *(word for word in argv if word not in args.overrides)]
        with complaints():
            hydra_main(lambda config: None, argv)
        return 0

    with composer(paths, args.config_name or "config") as compose:
        settings, launcher = _expand(compose, args.overrides, args.multirun)
    store = Store(settings[0].out)
    jobs = plan(settings, store, elsewhere=launcher.elsewhere)
    sweep(jobs, store, launcher)
    rows = wanted_rows(settings, store.publish())
    _summarise(rows, settings)
    reused = len(rows) - sum(len(job.replicates) * len(job.targets) for job in jobs)
    print(f"{len(rows)} rows, {reused} of them reused, in {store.folder / 'runs.csv'}")
    return int(report_failures(rows["status"]))


def _expand(compose: Composer, overrides: Sequence[str], multirun: bool) -> tuple[list[Setting], Launcher]:
    plain, axes = compose.parse(overrides)
    # An option such as score.width exists only once a swept group has made a choice.
    hydra = compose.hydra([*compose.choices(next(grid(axes))).values(), *plain.values()])
    multirun = multirun or hydra.mode == RunMode.MULTIRUN
    if multirun:
        declared = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
        plain, axes = compose.parse([*declared, *overrides])
    elif axes:
        raise InputError(f"{next(iter(axes))} has several values: add -m to sweep them.")
    settings = [compose.setting(values, list(plain.values())) for values in grid(axes)]
    first = [*compose.choices(next(grid(axes))).values(), *plain.values()]
    return settings, Launcher.chosen(compose, first, multirun)


def _summarise(rows: pd.DataFrame, settings: list[Setting]) -> None:
    """The means over replicates, beside the settings that vary."""
    columns = dict.fromkeys(name for setting in settings for name in setting.columns)
    varying = [name for name in columns if rows[name].nunique() > 1]
    rows = rows.reindex(columns=[*varying, *CELL, *SUMMARY])
    cells = rows.groupby(CELL, sort=False)
    # A mean over the survivors alone would flatter a setting whose replicates failed.
    means = cells[SUMMARY].mean().where(cells[SUMMARY].count().eq(cells.size(), axis=0))
    means = pd.concat([cells[varying].first(), means], axis=1).reset_index("a")
    print(means[[*varying, "a", *SUMMARY]].to_string(index=False, float_format="{:.6g}".format, max_rows=60))
