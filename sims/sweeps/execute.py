"""Running jobs in this process, side by side on its cores, and storing each as it ends."""

import gc
import os
import threading
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.lab.trial import Trial
from sims.measures import standard
from sims.sweeps import machine, measures
from sims.sweeps.measures import ColumnClash
from sims.sweeps.plan import Job, fitting_at_once, too_large
from sims.sweeps.source import Sources
from sims.sweeps.store import Store
from sims.sweeps.versions import outcome_name, stored_name

LARGE = 2**26  # bytes
FAULTS = (Exception, SystemExit)  # a user's code that calls sys.exit fails its rows, like any other

Rows = dict[str, list[Any]]

_building = threading.Lock()  # parts import modules and build their schemas on first use


class CannotRun(RuntimeError):
    """The place where jobs were sent is unfit for them, so sending them again would not help."""


def execute(jobs: Sequence[Job], store: Store, threads: int | None = None) -> None:
    """Runs `threads` jobs at a time: by default as many as their setting says, or else one for each core."""
    if not jobs:
        return
    asked = [job.setting.model_copy(update={"measures": tuple(job.measures.values())}) for job in jobs]
    sources, room = Sources(asked, jobs[0].renewed), machine.memory()
    for job, setting in zip(jobs, asked, strict=True):
        if sources.of(setting) != job.source or sources.of_measures(setting).keys() != job.measures.keys():
            raise CannotRun("a worker's code is not the code that the sweep was planned with")
        if job.memory / len(job.replicates) > room:
            raise CannotRun(too_large(setting, job.memory / len(job.replicates), room))
    threads = threads or jobs[0].setting.threads or machine.cores()
    fitting = fitting_at_once(jobs, min(machine.SHARED_MEMORY, room))
    pool = ThreadPoolExecutor(max(1, min(threads, fitting)), initializer=machine.keep_torch_in_this_thread)
    owners = dict[str, str]()
    with sources.loaded(), machine.one_thread_each(), machine.quick_collections():
        try:
            for future in as_completed([pool.submit(_run, job, store, sources, owners) for job in jobs]):
                future.result()
        except BaseException as error:
            pool.shutdown(wait=not isinstance(error, KeyboardInterrupt), cancel_futures=True)
            raise
        pool.shutdown()


def _run(job: Job, store: Store, sources: Sources, owners: dict[str, str]) -> None:
    attempt = _Attempt(job.setting.device, owners)
    blocks = attempt.rows(job)
    names = dict.fromkeys(name for rows in blocks for name in rows)
    rows = {
        name: [v for block in blocks for v in block.get(name, [np.nan] * len(block["a"]))] for name in names
    }
    record = {"setting": job.setting.id, "source": job.source, "device": attempt.device}
    sources.note_imports([job.source, *job.measures], store.folder)  # first, so that no row lacks them
    store.write(job.name, job.setting.columns, record, rows)
    if job.memory > LARGE and not job.cheap:
        gc.collect()  # a trial and its laws refer to each other, and Python cannot see how large they are
    if attempt.clashes:  # only now, so that the job's other columns are kept
        raise attempt.clashes[0]


@dataclass
class _Attempt:
    """Makes a job's rows. A failure becomes rows that give its cause."""

    device: str
    owners: dict[str, str]  # the measure that each further column belongs to
    clashes: list[ColumnClash] = field(default_factory=list)

    def rows(self, job: Job) -> list[Rows]:
        """Where a stack fails, each replicate is tried alone, so that its failure is not its neighbours'."""
        alone = (replace(job, replicates=(replicate,)) for replicate in job.replicates)
        try:
            blocks = self._stack(job)
        except FAULTS as error:
            if len(job.replicates) == 1:
                return [_failed(error, a, job.replicates) for a in job.targets]
            return [rows for single in alone for rows in self.rows(single)]
        failed = {
            version: part
            for version, part in job.measures.items()
            if any(outcome != "ok" for rows in blocks for outcome in _outcomes(rows, version))
        }
        if failed and len(job.replicates) > 1 and not self.clashes:
            # The store keeps a row's first success, and takes from later copies only the measures it lacks.
            blocks += [rows for single in alone for rows in self.rows(replace(single, measures=failed))]
        return blocks

    def _stack(self, job: Job) -> list[Rows]:
        with _building:
            parts = Parts(job.setting)  # its own, since a user's learner may keep state
            self.device = parts.device
        with np.errstate(all="ignore"):  # what is not finite is reported in the status
            experiment = Experiment(parts, job.replicates)
            return [self._at_target(experiment, a, job) for a in job.targets]

    def _at_target(self, experiment: Experiment, a: float, job: Job) -> Rows:
        try:
            trial = experiment.trial(a)
            columns = standard.measure(trial)
            rows = _vetted(columns, standard.statuses(trial, columns), a, job.replicates)
        except FAULTS as error:
            if len(job.replicates) > 1:
                raise
            return _failed(error, a, job.replicates)
        ok = [outcome == "ok" for outcome in rows["status"]]
        for version in job.measures if any(ok) else ():
            for name, values in self._further(trial, job, version).items():
                rows[name] = [value if kept else np.nan for value, kept in zip(values, ok, strict=True)]
        return rows

    def _further(self, trial: Trial, job: Job, version: str) -> Rows:
        part, count = job.measures[version], len(job.replicates)
        try:
            with _building:
                measure = measures.built(part)
            trial.sampling.restart()
            columns = measures.as_lists(measure(trial), count)
            measures.claim_columns(columns, part.name, self.owners)
        except FAULTS as error:
            if isinstance(error, ColumnClash):
                self.clashes.append(error)
            return {outcome_name(version): [_cause(error)] * count}
        rows = {stored_name(name, version): values for name, values in columns.items()}
        return rows | {outcome_name(version): ["ok"] * count}


def _outcomes(rows: Rows, version: str) -> list[str]:
    return [outcome for outcome in rows.get(outcome_name(version), ()) if isinstance(outcome, str)]


def _vetted(columns: dict[str, np.ndarray], status: Any, a: float, replicates: tuple[int, ...]) -> Rows:
    """The rows, without the figures of the replicates that failed."""
    if wrong := [name for name, values in columns.items() if values.shape != (len(replicates),)]:
        raise ValueError(f"{wrong[0]} does not have one value for each replicate")
    ok = np.asarray(status) == "ok"
    rows: Rows = {"a": [a] * len(replicates), "replicate": list(replicates), "status": list(map(str, status))}
    for name, values in columns.items():
        withheld = values.dtype.kind == "f" and name != "ess"
        rows[name] = (np.where(ok, values, np.nan) if withheld else values).tolist()
    return rows


def _failed(error: BaseException, a: float, replicates: tuple[int, ...]) -> Rows:
    return {"a": [a], "replicate": list(replicates), "status": [f"failed: {_cause(error)}"]}


def _cause(error: BaseException) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    return f"{message} ({os.path.basename(frame.filename)}, line {frame.lineno})"
