"""Running jobs in this process, side by side on its cores, and storing each as it ends."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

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

_building = threading.Lock()  # parts import modules and build their schemas on first use


def cores() -> int:
    """What the user allows this process, or else every core that it may run on."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdigit() and int(allowed):
        return int(allowed)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def execute(jobs: Sequence[Job], store: Store, threads: int | None = None) -> None:
    """Runs `threads` jobs at a time: by default as many as their setting says, or else one for each core."""
    if not jobs:
        return
    threads = threads or jobs[0].setting.threads or cores()
    pool = ThreadPoolExecutor(max(1, min(threads, MEMORY // max(job.memory for job in jobs))))
    with one_thread_each():
        try:
            for future in as_completed([pool.submit(_run, job, store) for job in jobs]):
                future.result()
        except BaseException as error:
            pool.shutdown(wait=not isinstance(error, KeyboardInterrupt), cancel_futures=True)
            raise
        pool.shutdown()


@contextmanager
def one_thread_each() -> Iterator[None]:
    """That is faster than sharing threads, and fixes the order of sums on any number of cores."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    # Once it has freed one large block, glibc keeps freed memory, so a step's tensors fault in no new pages.
    np.empty(31 * 2**20, np.uint8)
    # The variables reach the libraries that a job is the first to import.
    limits = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}
    with patch.dict(os.environ, limits), threadpool_limits(1):
        yield


def _run(job: Job, store: Store) -> None:
    device, parts = _attempt(job)
    names = dict.fromkeys(name for rows in parts for name in rows)
    rows = {name: [v for part in parts for v in part.get(name, [np.nan] * len(part["a"]))] for name in names}
    record = {"setting": job.setting.id, "source": job.source, "device": device}
    store.write(job.name, job.setting.columns, record, rows)


def _attempt(job: Job) -> tuple[str, list[Rows]]:
    """Where the job ran, and its rows. A failure becomes rows that give its cause."""
    device: str = job.setting.device
    try:
        with _building:
            parts = Parts(job.setting)  # its own, since a user's learner may keep state
            device = _device(parts)
        with np.errstate(all="ignore"):  # what is not finite is reported in the status
            experiment = Experiment(parts, job.replicates)
            return device, [_measured(experiment, a, job.replicates) for a in job.targets]
    except Exception as error:
        if len(job.replicates) == 1:
            return device, [_failed(error, a, job.replicates) for a in job.targets]
    # Try each alone, so that one replicate's failure is not its neighbours'.
    alone = (replace(job, replicates=(replicate,)) for replicate in job.replicates)
    return device, [rows for piece in alone for rows in _attempt(piece)[1]]


def _measured(experiment: Experiment, a: float, replicates: tuple[int, ...]) -> Rows:
    try:
        return _vetted(experiment.measure(a), a, replicates)
    except Exception as error:
        if len(replicates) > 1:
            raise
        return _failed(error, a, replicates)


def _failed(error: Exception, a: float, replicates: tuple[int, ...]) -> Rows:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    status = f"failed: {cause} ({os.path.basename(frame.filename)}, line {frame.lineno})"
    return {"a": [a], "replicate": list(replicates), "status": [status]}


def _device(parts: Parts) -> str:
    if parts.device == "cpu" and parts.needs_pool_score:  # the true score is computed by torch too
        from rcgdm.networks import resolve_device

        return resolve_device(parts.setting.device)
    return parts.device


def _vetted(columns: dict[str, np.ndarray], a: float, replicates: tuple[int, ...]) -> Rows:
    """Adds a status, and withholds the figures of the replicates that failed."""
    if wrong := [name for name, values in columns.items() if values.shape != (len(replicates),)]:
        raise ValueError(f"{wrong[0]} does not have one value for each replicate")
    status = np.full(len(replicates), "ok", dtype=object)
    if "ess" in columns:
        status[columns["ess"] < MIN_ESS] = (
            f"failed: fewer than {MIN_ESS} of the pool's points are near the target: raise pool, or lower a"
        )
    status[~np.isfinite([columns[name] for name in FINITE]).all(axis=0)] = "failed: the run diverged"
    rows: Rows = {"a": [a] * len(replicates), "replicate": list(replicates), "status": status.tolist()}
    for name, values in columns.items():
        withheld = values.dtype.kind == "f" and name != "ess"
        rows[name] = (np.where(status == "ok", values, np.nan) if withheld else values).tolist()
    return rows
