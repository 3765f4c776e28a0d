"""`rcgdm verify`: plan the studies, run what is missing, and judge their claims."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rcgdm.errors import InputError
from sims.analysis.verdict import Record
from sims.cli import Parser
from sims.lab.measures import COLUMNS
from sims.lab.settings import Setting
from sims.report.terminal import print_studies, print_verdicts
from sims.report.verdicts import is_alarm, save_verdicts
from sims.sweeps.compose import composer, user_paths
from sims.sweeps.launch import Worker, launch, report_failures, supervised
from sims.sweeps.plan import plan, wanted_rows
from sims.sweeps.store import Store
from sims.sweeps.studies import Study, all_studies, select

PROFILES = ("quick", "full")
PLACEMENT = ("out", "device", "threads")  # where work runs, and not what it is


def main(argv: list[str]) -> int:
    parser = Parser(prog="rcgdm verify", description="Run the studies, and judge their claims.")
    parser.add_argument(
        "words",
        nargs="*",
        metavar="STUDY|KEY=VALUE",
        help="studies by name, tag or claim number (default: all that have claims); profile=quick|full; "
        "out=DIR; and Hydra overrides, such as seeds=16 or hydra/launcher=joblib",
    )
    parser.add_argument("--config-dir", "-cd", metavar="DIR", help="a folder of your own configs and modules")
    parser.add_argument("--list", action="store_true", help="name the studies, and run nothing")
    args = parser.parse_intermixed_args(argv)
    paths = user_paths(args.config_dir)
    studies = select(
        [word for word in args.words if "=" not in word] or ["all"] * args.list, all_studies(paths)
    )
    if args.list:
        print_studies(studies)
        return 0

    with composer(paths) as compose:
        plain, axes = compose.parse([word for word in args.words if "=" in word])
        profile = plain.pop("profile", "profile=quick").partition("=")[2]
        if profile not in PROFILES or "profile" in axes:
            raise InputError("profile must be quick or full.")
        plain.setdefault("out", f"out=outputs/{profile}")
        hydra_argv = [plain.pop(key) for key in list(plain) if key.startswith("hydra")]
        if hydra_argv:
            compose.hydra(hydra_argv)
            hydra_argv += [plain["out"], *(f"--config-dir={path}" for path in paths[:1])]
        # A control tests the suite and not the user's method, so it keeps its own broken settings.
        for_controls = {key: line for key, line in plain.items() if key in (*PLACEMENT, "seed")}
        settings = {
            study.name: study.expand(
                compose, profile, *((for_controls, {}) if study.control else (plain, axes))
            )
            for study in studies
        }
    everything = [setting for group in settings.values() for setting in group]
    if any(
        s.guidance or s.denoise or s.correct
        for study in studies
        if study.claims
        for s in settings[study.name]
    ):
        raise InputError(
            "The theorems are about Algorithm 1 itself: guidance, denoise and correct must be off."
        )
    store = Store(everything[0].out)
    jobs = plan(everything, store)
    for study in studies if jobs else ():
        _rehearse(study, settings[study.name])

    with supervised(store, jobs):
        launch(jobs, Worker(str(Path(store.folder).resolve()), paths), hydra_argv)
    for name, group in settings.items():
        store.enrol(name, profile, [(s.id, a, s.seeds) for s in group for a in s.a])
    table = store.publish()

    options = [
        word
        for word in args.words
        if "=" in word and not word.lstrip("+").startswith(("hydra", "profile=", *PLACEMENT))
    ]
    options += ["--config-dir", args.config_dir] if args.config_dir else []
    rows = {name: wanted_rows(group, table) for name, group in settings.items()}
    verdicts = [verdict for study in studies for verdict in _judge(study, rows[study.name], profile, options)]
    verdicts = save_verdicts(store.folder, verdicts, replacing=list(settings))
    print_verdicts(verdicts)
    print(f"Rows, verdicts, plots and report.html are in {store.folder} (profile {profile}).")
    failed = report_failures(pd.concat([part[["status"]] for part in rows.values()]))
    return int(failed or any(map(is_alarm, verdicts)))


def _rehearse(study: Study, settings: Sequence[Setting]) -> None:
    """Judges the claims on rows that are all missing, so that a bad formula shows before any work."""
    cells = [
        {**s.columns, "setting": s.id, "a": a, "replicate": 0, "status": "missing"}
        for s in settings
        for a in s.a
    ]
    _judge(study, pd.DataFrame(cells), "", [])


def _judge(study: Study, rows: pd.DataFrame, profile: str, options: list[str]) -> list[Record]:
    rows = rows.reindex(columns=rows.columns.union(COLUMNS, sort=False))
    about = study.model_dump(include={"title", "control", "controls", "meets", "strains"}, mode="json")
    command = shlex.join(["rcgdm", "verify", study.name, f"profile={profile}", *options])
    about |= {"study": study.name, "profile": profile, "command": command}
    return [verdict | about for claim in study.claims for verdict in claim.verdicts(rows)]
