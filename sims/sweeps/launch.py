"""Handing planned jobs to Hydra, whose launchers decide where they run."""

import os
import pickle
import shutil
import sys
import threading
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from unittest.mock import patch

import hydra
from hydra.core.override_parser.types import Quote, QuotedString
from omegaconf import DictConfig

from rcgdm.errors import InputError
from rcgdm.files import write_atomically
from sims.sweeps.compose import CONFIGS, Composer, make_importable
from sims.sweeps.execute import cores, execute
from sims.sweeps.plan import Job
from sims.sweeps.source import source_of
from sims.sweeps.store import Store

SERIAL = "BasicLauncher"
CHEAP_JOBS_PER_TASK = 16
MAX_TASKS = 256  # Hydra spends a tenth of a second on each, and SLURM limits the size of an array


def hydra_main(task: Callable[[DictConfig], None], argv: Sequence[str]) -> None:
    """Runs a Hydra application as if `argv` were its command line, and lets its errors through."""
    application = hydra.main(config_path=CONFIGS, config_name="config", version_base="1.3")
    with patch.object(sys, "argv", ["rcgdm run", *argv]), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        application(lambda config: task(config))()


@dataclass(frozen=True)
class Launcher:
    """Hydra can neither resume a sweep nor check it first. So it sweeps over planned tasks, not settings."""

    kind: str = SERIAL
    argv: tuple[str, ...] = ()  # for Hydra. With none, it is not started
    paths: tuple[str, ...] = ()

    @classmethod
    def chosen(cls, compose: Composer, overrides: Sequence[str], multirun: bool) -> Self:
        config = compose.hydra(overrides)
        if multirun and not config.sweeper._target_.endswith(".BasicSweeper"):
            raise InputError("Only Hydra's basic sweeper can be used, since a sweep is planned in advance.")
        argv = [f"--config-name={compose.config_name}", *(f"--config-dir={p}" for p in compose.paths[:1])]
        if not multirun:
            return cls(SERIAL, (*argv, *overrides), compose.paths)
        kind = config.launcher._target_.rpartition(".")[2]
        return cls(kind, (*argv, "-m", *overrides, "hydra.sweeper.params=null"), compose.paths)

    @property
    def elsewhere(self) -> bool:
        return self.kind != SERIAL

    def launch(self, jobs: Sequence[Job], store: Store) -> None:
        if not jobs or not self.argv:
            return execute(jobs, store)
        store = Store(store.folder.resolve())
        argv = [*self.argv, f"out={QuotedString(str(store.folder), Quote.single).with_quotes()}"]
        if not self.elsewhere:
            return hydra_main(lambda config: execute(jobs, store), argv)

        # Submitit's local mode starts every task at once.
        most = (
            max(1, cores() // (jobs[0].setting.threads or 1)) if self.kind == "LocalLauncher" else MAX_TASKS
        )
        tasks = share_out(jobs, most)
        folder = store.folder / "hydra" / f"tasks-{uuid.uuid4().hex}"
        for number, task in enumerate(tasks):
            write_atomically(folder / f"{number}.pickle", pickle.dumps(task))
        try:
            hydra_main(Worker(store, folder, self.paths, os.getpid()), [*argv, f"+task=range({len(tasks)})"])
        except KeyboardInterrupt:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        # After one task's failure the folder stays, since the others may still be running or queued.
        shutil.rmtree(folder, ignore_errors=True)


def share_out(jobs: Sequence[Job], most: int) -> list[Sequence[Job]]:
    """Deals the jobs into at most `most` tasks, each with enough work for its threads."""
    work = sum(1 / CHEAP_JOBS_PER_TASK if job.cheap else 1 for job in jobs)
    count = max(1, min(most, round(work / (jobs[0].setting.threads or 1))))
    return [jobs[start::count] for start in range(count)]


@dataclass(frozen=True)
class Worker:
    """Runs one task, perhaps on another machine."""

    store: Store
    tasks: Path
    paths: tuple[str, ...]
    submitter: int

    def __call__(self, config: DictConfig) -> None:
        path = self.tasks / f"{config.task}.pickle"
        if not path.exists():
            raise RuntimeError(
                f"a worker cannot see {self.tasks}: out must be on a file system that it shares"
            )
        make_importable(self.paths)
        jobs: list[Job] = pickle.loads(path.read_bytes())
        if any(source_of(job.setting) != job.source for job in jobs):
            raise RuntimeError("a worker's code is not the code that the sweep was planned with")
        finished = threading.Event()
        if os.getpid() != self.submitter:
            threading.Thread(target=_stop_if_withdrawn, args=(path, finished), daemon=True).start()
        try:
            execute(jobs, self.store, jobs[0].setting.threads or 1)
        finally:
            finished.set()


def _stop_if_withdrawn(task: Path, finished: threading.Event) -> None:
    """Ctrl-C does not reach a cluster's workers, but they can see that it removed their tasks."""
    while task.exists() or finished.is_set():
        if finished.wait(1):
            return
    os._exit(130)
