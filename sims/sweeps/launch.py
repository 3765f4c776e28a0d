"""Handing planned jobs to Hydra, whose launchers decide where they run."""

import os
import shutil
import sys
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from hydra.types import RunMode
from omegaconf import DictConfig

from rcgdm.errors import InputError
from rcgdm.files import write_atomically
from sims.sweeps import machine
from sims.sweeps.compose import Composer
from sims.sweeps.execute import CannotRun, execute
from sims.sweeps.hydra_internals import application, as_written
from sims.sweeps.logs import shown_logs
from sims.sweeps.modules import importable
from sims.sweeps.overrides import text_of
from sims.sweeps.packing import packed, unpacked
from sims.sweeps.plan import Job, fitting_at_once
from sims.sweeps.store import Store

SERIAL = "BasicLauncher"
ON_THIS_MACHINE = (SERIAL, "JoblibLauncher", "LocalLauncher")
CHEAP_JOBS_PER_TASK = 16
MAX_TASKS = 256  # Hydra spends a tenth of a second on each, and SLURM limits the size of an array


@dataclass(frozen=True)
class Launcher:
    """Hydra can neither resume a sweep nor check it first. So it sweeps over planned tasks, not settings."""

    kind: str = SERIAL
    overrides: tuple[str, ...] | None = None  # for Hydra. With None, it is not started
    multirun: bool = True
    paths: tuple[str, ...] = ()
    config_name: str = "config"
    started: datetime = field(default_factory=datetime.now)

    @classmethod
    def chosen(
        cls,
        compose: Composer,
        overrides: Sequence[str],
        multirun: bool = True,
        values: Mapping[str, Any] | None = None,
    ) -> Self:
        """The launcher that the overrides name, or that a config does."""
        config = compose.hydra(overrides, values)
        if multirun and not config.sweeper._target_.endswith(".BasicSweeper"):
            raise InputError("Only Hydra's basic sweeper can be used, since a sweep is planned in advance.")
        kind = config.launcher._target_.rpartition(".")[2] if multirun else SERIAL
        if kind == SERIAL and not _hydra_has_work(config):
            return cls()
        composed = tuple(compose.for_hydra(values or {}, overrides))
        return cls(kind, composed, multirun, compose.paths, compose.config_name, compose.started)

    @property
    def elsewhere(self) -> bool:
        """Whether jobs may run on other machines."""
        return self.kind not in ON_THIS_MACHINE

    def launch(self, jobs: Sequence[Job], store: Store) -> None:
        if not jobs or self.overrides is None:
            return execute(jobs, store)
        store = Store(store.folder.resolve())
        if self.kind == SERIAL:
            return self._start(lambda config: execute(jobs, store), store)

        tasks = share_out(jobs, self._most_tasks(jobs))
        folder = store.folder / "hydra" / f"tasks-{uuid.uuid4().hex}"
        for number, content in enumerate(packed(tasks)):
            write_atomically(folder / f"{number}.pickle", content)
        _submitted[folder] = tasks
        try:
            worker = Worker(store, folder, tuple(map(os.path.abspath, [*sys.path, *self.paths])))
            self._start(worker, store, f"+task=range({len(tasks)})")
        except KeyboardInterrupt:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        finally:
            del _submitted[folder]
        # After one task's failure the folder stays, since the others may still be running or queued.
        shutil.rmtree(folder, ignore_errors=True)

    def _most_tasks(self, jobs: Sequence[Job]) -> int:
        if self.elsewhere:
            return MAX_TASKS
        threads = jobs[0].setting.threads or 1
        fitting = max(1, fitting_at_once(jobs, machine.memory()) // threads)
        # Submitit's local mode starts every task at once, and joblib up to one for each core.
        at_once = max(1, machine.cores() // threads)
        return min(at_once, fitting) if self.kind == "LocalLauncher" or fitting < at_once else MAX_TASKS

    def _start(self, task: Callable[[DictConfig], None], store: Store, *sweep: str) -> None:
        overrides = [*(self.overrides or ()), f"out={text_of(str(store.folder))}"]
        config_dir = self.paths[0] if self.paths else None
        with importable(self.paths), application(config_dir, self.started) as app:
            if self.multirun:
                overrides += [f"hydra.mode={RunMode.MULTIRUN.name}", "hydra.sweeper.params=null", *sweep]
                app.multirun(self.config_name, task, overrides)
            else:
                app.run(self.config_name, task, overrides)


def _hydra_has_work(hydra: DictConfig) -> bool:
    """Without a launcher, Hydra need only be started for what it does around a job."""
    logs = as_written(hydra.job_logging, "root") or as_written(hydra.hydra_logging, "root") or hydra.verbose
    return bool(logs or hydra.callbacks or hydra.job.chdir or hydra.job.env_set or hydra.output_subdir)


def share_out(jobs: Sequence[Job], most: int) -> list[Sequence[Job]]:
    """Deals the jobs into at most `most` tasks, each with enough work for its threads."""
    work = sum(1 / CHEAP_JOBS_PER_TASK if job.cheap else 1 for job in jobs)
    count = max(1, min(most, round(work / (jobs[0].setting.threads or 1))))
    return [jobs[start::count] for start in range(count)]


# This process's own tasks. Unpickling a class where it was defined would replace its methods with copies.
_submitted: dict[Path, list[Sequence[Job]]] = {}


@dataclass(frozen=True)
class Worker:
    """Runs one task, perhaps on another machine."""

    store: Store
    tasks: Path
    paths: tuple[str, ...]

    def __call__(self, config: DictConfig) -> None:
        if self.tasks in _submitted:
            return self._execute(_submitted[self.tasks][config.task])
        path, finished = self.tasks / f"{config.task}.pickle", threading.Event()
        if not path.exists():
            raise CannotRun(f"a worker cannot see {self.tasks}: out must be on a file system that it shares")
        threading.Thread(target=_stop_if_withdrawn, args=(path, finished), daemon=True).start()
        try:
            with importable(self.paths), shown_logs():
                self._execute(unpacked(path.read_bytes()))
        finally:
            finished.set()

    def _execute(self, jobs: Sequence[Job]) -> None:
        left = [job for job in jobs if not self.store.has(job.name)]  # SLURM may have requeued this task
        execute(left, self.store, jobs[0].setting.threads or 1)


def _stop_if_withdrawn(task: Path, finished: threading.Event) -> None:
    """Ctrl-C does not reach a cluster's workers, but they can see that it removed their tasks."""
    while task.exists() or finished.is_set():
        if finished.wait(1):
            return
    os._exit(130)
