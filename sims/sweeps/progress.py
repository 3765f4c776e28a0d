"""A sweep's progress bar. Workers may be on other machines, so it watches the store and not them."""

import math
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.progress import BarColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

from sims.sweeps.plan import Job
from sims.sweeps.store import Store


@contextmanager
def progress(jobs: Sequence[Job], store: Store) -> Iterator[None]:
    costs, ended = {f"{job.name}.json": job.cost for job in jobs}, threading.Event()
    columns = (BarColumn(), "{task.description} jobs", TimeElapsedColumn(), TimeRemainingColumn(), "left")
    console = Console(stderr=True, force_jupyter=False)
    with Progress(*columns, console=console, disable=not jobs, speed_estimate_period=math.inf) as bar:
        task = bar.add_task(f"0/{len(jobs)}", total=math.fsum(costs.values()))

        def update() -> None:
            with suppress(OSError):
                done = [costs[name] for name in os.listdir(store.jobs) if name in costs]
                bar.update(task, completed=math.fsum(done), description=f"{len(done)}/{len(jobs)}")

        def watch() -> None:
            while not ended.wait(0.5):
                update()

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            ended.set()
            watcher.join()
            update()
