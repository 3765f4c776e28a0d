"""`sims.verify`: plan the studies, run what is missing, judge their claims, and write the report."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rcgdm.errors import InputError
from sims.analysis.verdict import Record
from sims.report.publish import publish, refuse_overwriting
from sims.studies import labels
from sims.studies.cells import METHODS
from sims.studies.kinds import with_kinds
from sims.studies.packs import all_studies, select
from sims.studies.records import in_order
from sims.studies.runs import StudyRun
from sims.studies.study import Study
from sims.sweeps.compose import Composer, composer, user_paths
from sims.sweeps.hydra_internals import as_written
from sims.sweeps.keywords import Request, parse
from sims.sweeps.launch import SERIAL, Launcher
from sims.sweeps.overrides import PLACEMENT, is_for_hydra, key_of, text_of, value_of
from sims.sweeps.sweep import Sweep

PROFILES = ("quick", "full")
FIRST_COLUMNS = ["pack", "claim", "study", "case", "group", "metric", "variable", "kind", "verdict"]
FIRST_COLUMNS += ["predicted", "slope", "low", "high", "reason"]


@dataclass(frozen=True)
class Outcome:
    verdicts: list[Record]
    profile: str
    sweep: Sweep
    notices: list[str]  # what was left out

    def report(self) -> bool:
        """Prints what was left out and what failed, and returns whether any run did."""
        for notice in self.notices:
            print(f"rcgdm: {notice}", file=sys.stderr)
        return self.sweep.report()


def verify(*words: str, config_dir: str | Path | None = None, **settings: Any) -> pd.DataFrame:
    """Runs studies as `rcgdm verify` does, and returns a row for each verdict, with its record's fields.

    `words` choose studies by name, pack, tag or claim, and may be overrides such as "seeds=16". Keywords are
    those of `sims.run`, and `profile`. A part may be a live object, and a list of parts compares them:

        sims.verify("labels", reward=["ridge", MyLearner()], out="outputs/mine")
    """
    outcome = run_studies([str(word) for word in words], config_dir, settings)
    outcome.report()
    frame = pd.DataFrame(outcome.verdicts)
    return frame.reindex(columns=[*FIRST_COLUMNS, *frame.columns.difference(FIRST_COLUMNS, sort=False)])


def run_studies(words: Sequence[str], config_dir: str | Path | None, keywords: Mapping[str, Any]) -> Outcome:
    paths = user_paths(config_dir)
    names, known = [word for word in words if not is_override(word)], all_studies(paths)
    with composer(paths) as compose:
        request = parse(compose, [word for word in words if is_override(word)], keywords)
        profile, request = _with_folder(compose, request)
        studies, notices = _chosen(names, known, profile, request)
        folder = None if config_dir is None else str(config_dir)
        runs = [StudyRun(s, compose, profile, _request_for(s, studies, request), folder) for s in studies]
        runs = [run.among(runs) for run in runs]
        runs = [run for run in runs if _suits(run, notices)]

        # Everything that can be refused is refused here, before any work.
        rehearsed = with_kinds([record for run in runs for record in run.rehearsal()])
        settings = [setting for run in runs for setting in (*run.settings, *run.check_settings)]
        sweep = Sweep(settings, _launcher(compose, runs, request))
        replacing = [run.key for run in runs]
        refuse_overwriting(sweep.store.folder, rehearsed, replacing)
        members = {run.label: run.settings for run in runs}
        members |= {run.label + labels.CHECKS: run.check_settings for run in runs if run.check_settings}
        for label in members:
            sweep.store.check_enrolment(label)

        sweep.run()
        for label, own in members.items():
            sweep.store.enrol(label, profile, [(s.id, a, s.seeds) for s in own for a in s.a])
        sweep.publish()
        judged = (run.verdicts(sweep.rows([*run.settings, *run.check_settings])) for run in runs)
        verdicts = in_order(with_kinds([verdict for own in judged for verdict in own]))
    publish(sweep.store.folder, verdicts, replacing)
    return Outcome(verdicts, profile, sweep, notices)


def is_override(word: str) -> bool:
    return "=" in word or word.startswith("~")


def _chosen(
    names: Sequence[str], known: dict[str, Study], profile: str, request: Request
) -> tuple[list[Study], list[str]]:
    """The studies to run, as the profile has them, and a sentence on each kind that is left out."""
    replaced = {key.lstrip("+") for given in request for key in given}
    studies = select(names, known, lambda s: (s.quick or profile == "full") and not replaced & {*s.keeps})
    running = {study.address for study in studies}
    absent = [s for s in select(names, known) if s.address not in running and not s.control]
    kept = [study.address for study in absent if replaced & {*study.keeps}]
    slow = [study.address for study in absent if study.address not in kept]
    if profile == "quick":
        slow += [
            f"{s.address} ({', '.join(s.only_in_full)})" for s in studies if s.only_in_full and not s.fault
        ]
    reasons = {"Left to profile=full": slow, "Left out, as they are about the part that you replace": kept}
    notices = [f"{reason}: {', '.join(own)}." for reason, own in reasons.items() if own]
    if not studies:
        raise InputError(" ".join([*notices, "Name a study itself to run it anyway."]))
    return [study.in_profile(profile) for study in studies], notices


def _with_folder(compose: Composer, request: Request) -> tuple[str, Request]:
    """The profile, and the request with the folder of results in its place."""
    plain = dict(request.plain)
    profile = value_of(plain.pop("profile", "profile=quick"))
    if profile not in PROFILES or "profile" in request.axes:
        raise InputError("profile must be quick or full.")
    routing = [line for key, line in plain.items() if labels.is_placement(line) or compose.is_group(key)]
    # Only a study may yet bring the launcher that has these options.
    routing = [line for line in routing if not key_of(line).startswith("hydra.launcher.")]
    plain["out"] = f"out={text_of(compose.folder(routing) or f'outputs/{profile}')}"
    return profile, request._replace(plain=plain)


def _request_for(study: Study, studies: Sequence[Study], request: Request) -> Request:
    """A fault is put into whatever the user runs. Other controls keep their settings, unless run alone."""
    plain = {key: line for key, line in request.plain.items() if not is_for_hydra(key)}
    request = request._replace(plain=plain)
    if not study.control or all(other.control for other in studies):
        return request
    if study.fault and (request.values or request.axes or any(map(labels.is_named_override, plain.values()))):
        own = {key_of(key) for key in study.fault.changes}
        swept = {key for design in study.designs("full").values() for key in design.sweep}
        axes = {k: v for k, v in request.axes.items() if k in swept or key_of(k).split(".")[0] in METHODS}

        def kept(given: dict[str, Any]) -> dict[str, Any]:
            return {k: value for k, value in given.items() if key_of(k).removeprefix("derive.") not in own}

        return Request(kept(plain), kept(request.values), kept(axes))
    return Request({key: line for key, line in plain.items() if key in (*PLACEMENT, "seed")}, {}, {})


def _suits(run: StudyRun, notices: list[str]) -> bool:
    """A fault that cannot be put into the user's settings is left out, and its claims stay untested."""
    if not run.inherited:  # it runs as it is written, so a mistake in it is refused with the others
        return not run.study.fault or bool(run.study.claims)
    try:
        return bool(run.rehearsal())
    except InputError as error:
        notices.append(f"The control {run.study.address} is left out: {error}")
        return False


def _launcher(compose: Composer, runs: Sequence[StudyRun], request: Request) -> Launcher:
    """The one that the overrides name, or else the one that a config of any of the studies does."""
    cells = [cell for run in runs for cell in run.cells]
    named = {str(as_written(compose.hydra(c.overrides, c.values), "launcher")): c for c in cells}
    cells = [cell for config, cell in named.items() if SERIAL not in config] or cells[:1]
    if len(cells) > 1 and "hydra/launcher" not in request.plain:
        raise InputError("These studies' configs name different launchers: choose one with hydra/launcher=.")
    cell = cells[0]
    overrides = [*cell.overrides, *(line for key, line in request.plain.items() if is_for_hydra(key))]
    return Launcher.chosen(compose, overrides, multirun=True, values=cell.values)
