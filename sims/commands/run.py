"""`rcgdm run`: a Hydra application, whose whole grid is checked before its first job starts."""

from pathlib import Path
from typing import Any

import pandas as pd
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from rcgdm.errors import InputError
from sims.cli import Parser
from sims.lab.settings import Setting
from sims.sweeps.compose import composer, grid, resolved, user_paths
from sims.sweeps.execute import execute
from sims.sweeps.launch import Worker, hydra_main, report_failures, supervised
from sims.sweeps.plan import plan, wanted_rows
from sims.sweeps.store import CELL, Store

SUMMARY = ["subopt", "e0", "e1", "e2", "e3", "off_support", "shift", "angle"]


def main(argv: list[str]) -> int:
    parser = Parser(prog="rcgdm run", parents=[get_args_parser()], add_help=False)
    args = parser.parse_intermixed_args(argv)
    # Hydra wants its overrides in one piece, where users may put an option among them.
    argv = [*args.overrides, *(word for word in argv if word not in args.overrides)]
    paths = user_paths(args.config_dir)
    if args.config_path or args.experimental_rerun:
        raise InputError("Put your own configs in a folder, and pass it with --config-dir.")
    if args.help or args.hydra_help or args.shell_completion or args.cfg or args.info:
        with composer(paths, args.config_name or "config") as compose:
            compose.hydra(list(compose.parse(args.overrides)[0].values()))
        hydra_main(lambda config: None, argv)
        return 0

    settings = _settings(args, paths)
    store = Store(settings[0].out)
    jobs = plan(settings, store)
    worker = Worker(str(Path(store.folder).resolve()), paths)

    def run_job(config: DictConfig) -> None:
        setting = Setting.from_config(resolved(config), HydraConfig.get().runtime.choices)
        execute(plan([setting], worker.store()), worker.store())

    if jobs:
        with supervised(store, jobs):
            hydra_main(run_job, argv)
    rows = wanted_rows(settings, store.publish())
    _summarise(rows, settings)
    new = sum(len(job.replicates) * len(job.targets) for job in jobs)
    print(f"{len(rows)} rows, {new} new, in {store.folder / 'runs.csv'}")
    return int(report_failures(rows))


def _settings(args: Any, paths: tuple[str, ...]) -> list[Setting]:
    with composer(paths, args.config_name or "config") as compose:
        plain, axes = compose.parse(args.overrides)
        hydra = compose.hydra(list(plain.values()))
        if args.multirun or str(hydra.mode) == "RunMode.MULTIRUN":
            declared = [f"{key}={value}" for key, value in (hydra.sweeper.get("params") or {}).items()]
            plain, axes = compose.parse(
                [line for line in declared if line.split("=")[0] not in plain | axes] + args.overrides
            )
        elif axes:
            raise InputError(f"{next(iter(axes))} has several values: add -m to sweep them.")
        if "out" in axes:
            raise InputError("A sweep has one out folder.")
        return [compose.setting(values, list(plain.values())) for values in grid(axes)]


def _summarise(rows: pd.DataFrame, settings: list[Setting]) -> None:
    """The means over replicates, beside the settings that vary."""
    columns = dict.fromkeys(name for setting in settings for name in setting.columns if "." not in name)
    varying = [name for name in columns if rows[name].nunique() > 1]
    rows = rows.reindex(columns=[*varying, *CELL, *SUMMARY])
    cells = rows.groupby(CELL, sort=False)
    means = pd.concat([cells[varying].first(), cells[SUMMARY].mean()], axis=1).reset_index("a")
    print(means[[*varying, "a", *SUMMARY]].to_string(index=False, float_format="{:.6g}".format, max_rows=60))
