"""Seeing a planned sweep through: its progress, its table, and what went wrong."""

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from sims.sweeps.launch import Launcher
from sims.sweeps.plan import Job
from sims.sweeps.store import Store


def sweep(jobs: Sequence[Job], store: Store, launcher: Launcher) -> None:
    """Runs the jobs. If a worker dies, the rows that it owed are simply absent from the store."""
    try:
        with _progress(jobs, store):
            launcher.launch(jobs, store)
    except KeyboardInterrupt:
        with suppress(OSError):
            store.publish()
        raise
    except OSError:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        print(f"rcgdm: the sweep stopped early: {cause}", file=sys.stderr)


@contextmanager
def _progress(jobs: Sequence[Job], store: Store) -> Iterator[None]:
    """Workers may be on other machines, so this watches the store and not them."""
    names, done = {f"{job.name}.json" for job in jobs}, threading.Event()
    columns = (BarColumn(), MofNCompleteColumn(), "jobs", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), disable=not jobs) as progress:
        bar = progress.add_task("", total=len(jobs))

        def update() -> None:
            with suppress(OSError):
                progress.update(bar, completed=len(names.intersection(os.listdir(store.jobs))))

        def watch() -> None:
            while not done.wait(0.5):
                update()

        threading.Thread(target=watch, daemon=True).start()
        try:
            yield
        finally:
            done.set()
            update()


def report_failures(statuses: pd.Series) -> bool:
    """Prints each cause of failure once, and returns whether there was any."""
    causes = statuses[statuses != "ok"].value_counts()
    for cause, count in causes.head(10).items():
        print(f"rcgdm: {count} of {len(statuses)} rows: {cause}", file=sys.stderr)
    if len(causes):
        print("rcgdm: run the same command again to retry them.", file=sys.stderr)
    return bool(len(causes))
