"""What this machine offers, and keeping libraries to one thread each while jobs share it."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

GIB = 2**30
SHARED_MEMORY = 8 * GIB  # for all the jobs under way in one process
USABLE = 0.85  # the rest is left to the system, the libraries, and the error of an estimate


def cores() -> int:
    """What the user allows this process, or else every core that it may run on."""
    allowed = os.environ.get("OMP_NUM_THREADS", "")
    if allowed.isdigit() and int(allowed):
        return int(allowed)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> int:
    """The bytes that jobs may use: most of the machine's, or of a container's or a SLURM job's limit."""
    limits = [sys.maxsize, *_control_group_limits()]
    if sys.platform != "win32":
        import resource

        limits += [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
        limits += [resource.getrlimit(resource.RLIMIT_AS)[0]]
    return int(USABLE * min(limit for limit in limits if limit > 0))


def gpu_memory(device: str) -> int | None:
    """The bytes that jobs may use on that card, or None if this machine lacks it."""
    from rcgdm import networks  # only a setting with a network asks, and so has imported torch

    return int(USABLE * networks.gpu_memory(device)) if networks.has_usable_gpu(device) else None


def _control_group_limits() -> Iterator[int]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            group = Path(name.lstrip("/"))
            file = "memory.limit_in_bytes" if controllers else "memory.max"  # versions 1 and 2
            for level in (group, *group.parents):
                with suppress(OSError, ValueError):
                    yield int(Path("/sys/fs/cgroup", controllers, level, file).read_text())


@contextmanager
def environment_restored() -> Iterator[None]:
    """Also undoes what libraries set as they are imported."""
    before = dict(os.environ)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def quick_collections() -> Iterator[None]:
    """Hides the existing objects from the garbage collector, which takes 0.1 s to visit torch's alone."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def keep_torch_in_this_thread() -> None:
    """MKL's limit holds only in the thread that sets it. On a busy machine, its team is ten times slower."""
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


@contextmanager
def one_thread_each() -> Iterator[None]:
    """That is faster than sharing threads, and fixes the order of sums on any number of cores."""
    torch = sys.modules.get("torch")
    torch_threads = torch.get_num_threads() if torch else None
    pools = ThreadpoolController().lib_controllers
    threads = {pool.filepath: pool.num_threads for pool in pools}
    keep_torch_in_this_thread()
    for pool in pools:
        pool.set_num_threads(1)
    # Once it has freed one large block, glibc keeps freed memory, so a step's tensors fault in no new pages.
    np.empty(31 * 2**20, np.uint8)
    try:
        with environment_restored():
            # The variables reach the libraries that a job is the first to import.
            os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")})
            yield
    finally:
        # Such a library gets the threads that it would have started with.
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(torch_threads or cores())
        for pool in ThreadpoolController().lib_controllers:
            pool.set_num_threads(threads.get(pool.filepath) or cores())
