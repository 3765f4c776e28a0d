"""Handing work to Hydra, whose launchers decide where it runs."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import hydra
import pandas as pd
from omegaconf import DictConfig
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from sims.sweeps.execute import execute
from sims.sweeps.plan import Job
from sims.sweeps.store import Store

CHEAP_JOBS_PER_TASK = 64


def hydra_main(task: Callable[[DictConfig], None], argv: Sequence[str]) -> None:
    """Runs a Hydra application as if `argv` were its command line, and lets its errors through."""
    with patch.object(sys, "argv", ["rcgdm run", *argv]), patch.dict(os.environ, HYDRA_FULL_ERROR="1"):
        hydra.main(config_path="pkg://sims.conf", config_name="config", version_base="1.3")(task)()


@dataclass(frozen=True)
class Worker:
    """What a worker, perhaps on another machine, needs in order to run jobs."""

    folder: str
    paths: tuple[str, ...]

    def store(self) -> Store:
        sys.path += [path for path in self.paths if path not in sys.path]
        return Store(self.folder)


def launch(jobs: Sequence[Job], worker: Worker, hydra_argv: Sequence[str]) -> None:
    """Runs planned jobs as one multirun, or in this process if Hydra was given no options."""
    if not jobs or not hydra_argv:
        return execute(jobs, worker.store())
    cheap = [job for job in jobs if job.cheap]
    tasks = [[job] for job in jobs if not job.cheap]
    tasks += [cheap[i : i + CHEAP_JOBS_PER_TASK] for i in range(0, len(cheap), CHEAP_JOBS_PER_TASK)]

    def run_task(config: DictConfig) -> None:
        execute(tasks[config.task], worker.store())

    hydra_main(run_task, [*hydra_argv, "-m", f"+task=range({len(tasks)})"])


@contextmanager
def supervised(store: Store, jobs: Sequence[Job]) -> Iterator[None]:
    """Shows the progress of a sweep, and ends it cleanly if it is cut short."""
    settings = {job.setting.id for job in jobs}

    def stored() -> int:
        return sum(path.name.partition("-")[0] in settings for path in store.jobs.glob("*.json"))

    before, done = stored(), threading.Event()
    columns = (BarColumn(), MofNCompleteColumn(), "jobs", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), disable=not jobs) as progress:
        bar = progress.add_task("", total=len(jobs))

        def watch() -> None:  # workers may be on other machines, so watch the store and not them
            while not done.wait(0.5):
                progress.update(bar, completed=stored() - before)

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        except KeyboardInterrupt:
            store.publish()
            raise
        except OSError as error:
            raise OSError(f"{error}. Finished jobs are kept: run the same command again to resume.") from None
        except Exception as error:  # a worker died; the rows that it owed show as missing
            print(f"rcgdm: the launcher stopped: {' '.join(repr(error).split())[:300]}", file=sys.stderr)
        finally:
            done.set()
            progress.update(bar, completed=stored() - before)


def report_failures(rows: pd.DataFrame) -> bool:
    """Prints each cause of failure once, and returns whether there was any."""
    causes = rows.loc[rows["status"] != "ok", "status"].value_counts()
    for cause, count in causes.head(10).items():
        print(f"rcgdm: {count} of {len(rows)} rows: {cause}", file=sys.stderr)
    if len(causes):
        print("rcgdm: run the same command again to retry them.", file=sys.stderr)
    return bool(len(causes))
