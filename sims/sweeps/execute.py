"""Running jobs in this process, side by side on its cores, and storing each as it ends."""

import os
import sys
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from sims.lab.experiment import Experiment
from sims.lab.parts import Parts
from sims.sweeps.plan import Job
from sims.sweeps.store import Store

MEMORY = 2**33  # for all the jobs under way
MIN_ESS = 100
FINITE = ("subopt", "off_support", "shift", "e0", "e1", "e2", "e3", "e2_stop", "e2_solver", "e2_learn")

Rows = dict[str, list[Any]]


def cores() -> int:
    """What the launcher or the user allows this process, or else every core that it may run on."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdigit() and int(allowed):
        return int(allowed)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def execute(jobs: Sequence[Job], store: Store) -> None:
    """Each job has one thread of its own. That is faster than sharing them, and fixes the order of sums."""
    if not jobs:
        return
    parts = {job.setting.id: Parts(job.setting) for job in {job.setting.id: job for job in jobs}.values()}
    if "torch" in sys.modules or any(p.needs_pool_score for p in parts.values()):
        import torch

        torch.set_num_threads(1)

    def run(job: Job) -> None:
        built = parts[job.setting.id]
        record = {"setting": job.setting.id, "source": job.source, "device": built.device}
        store.write(job.name, job.setting.columns, record, _table(_rows(built, job.replicates, job.targets)))

    threads = min(jobs[0].setting.threads or cores(), len(jobs), MEMORY // max(job.memory for job in jobs))
    with threadpool_limits(1), ThreadPool(max(1, threads)) as pool:
        for _ in pool.imap_unordered(run, jobs):
            pass


def _rows(parts: Parts, replicates: tuple[int, ...], targets: tuple[float, ...]) -> list[Rows]:
    try:
        with np.errstate(all="ignore"):  # what is not finite is reported in the status
            experiment = Experiment(parts, replicates)
            measured = {a: experiment.measure(a) for a in targets}
    except Exception as error:
        if len(replicates) > 1:  # so that one replicate's failure is not its neighbours'
            return [rows for replicate in replicates for rows in _rows(parts, (replicate,), targets)]
        status = " ".join(f"failed: {type(error).__name__}: {error}".split())[:300]
        return [{"a": [a], "replicate": list(replicates), "status": [status]} for a in targets]
    return [
        {"a": [a] * len(replicates), "replicate": list(replicates), **_vetted(columns)}
        for a, columns in measured.items()
    ]


def _vetted(columns: dict[str, np.ndarray]) -> Rows:
    """Adds a status, and withholds the figures of the replicates that failed."""
    status = np.full(len(columns["e1"]), "ok", dtype=object)
    if "ess" in columns:
        status[columns["ess"] < MIN_ESS] = (
            f"failed: fewer than {MIN_ESS} of the pool's points are near the target: raise pool, or lower a"
        )
    status[~np.isfinite([columns[name] for name in FINITE]).all(axis=0)] = "failed: the run diverged"
    for name, values in columns.items():
        if values.dtype.kind == "f" and name != "ess":
            columns[name] = np.where(status == "ok", values, np.nan)
    return {name: values.tolist() for name, values in columns.items()} | {"status": status.tolist()}


def _table(parts: list[Rows]) -> Rows:
    names = dict.fromkeys(name for rows in parts for name in rows)
    return {name: [v for rows in parts for v in rows.get(name, [np.nan] * len(rows["a"]))] for name in names}
