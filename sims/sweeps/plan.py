"""Planning: which rows are wanted, which of them are stored, and the jobs that would make the rest."""

import math
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from sims.lab.parts import Parts
from sims.lab.settings import Setting
from sims.sweeps.source import source_of
from sims.sweeps.store import ROW, Store

MAX_ROWS = 5_000_000
STACK_BYTES = 2**29


@dataclass(frozen=True)
class Job:
    """A stack of replicates of one setting. It is the unit of work, of storage, and of loss in a crash."""

    name: str
    setting: Setting
    source: str
    replicates: tuple[int, ...]
    targets: tuple[float, ...]
    memory: int
    cheap: bool  # takes milliseconds, so is not worth a launch of its own


def plan(settings: Sequence[Setting], store: Store, *, elsewhere: bool = False) -> list[Job]:
    """Checks every setting that has work left, and touches nothing on disk.

    If the jobs will run `elsewhere`, this machine need not have the GPU that they ask for.
    """
    if sum(setting.seeds * len(setting.a) for setting in settings) > MAX_ROWS:
        raise InputError(f"A sweep is limited to {MAX_ROWS:,} rows.")
    store.check_writable()
    table = store.read()
    finished = table[table["status"] == "ok"]
    stored = set(zip(*(finished[column].tolist() for column in [*ROW, "source"]), strict=True))

    # Settings that differ only in their targets share each replicate's trained model.
    seeds: dict[str, dict[float, int]] = defaultdict(dict)
    for s in settings:
        seeds[s.id] |= {a: max(s.seeds, seeds[s.id].get(a, 0)) for a in s.a}
    jobs: list[Job] = []
    for name, setting in {setting.id: setting for setting in settings}.items():
        source, wanted = source_of(setting), seeds[name]
        lacking = [
            tuple(a for a, count in wanted.items() if r < count and (name, a, r, source) not in stored)
            for r in range(max(wanted.values()))
        ]
        if any(lacking):
            jobs += _jobs(setting, source, lacking, elsewhere)
    # A long job that starts last leaves the other cores idle.
    return sorted(jobs, key=lambda job: (job.cheap, -job.memory))


def _jobs(setting: Setting, source: str, lacking: list[tuple[float, ...]], elsewhere: bool) -> Iterator[Job]:
    """`lacking` holds the targets that each replicate still needs."""
    parts = Parts(setting.model_copy(update={"device": "auto"}) if elsewhere else setting)
    cheap, gpu = not parts.rows, parts.device == "cuda"
    # Small stacks stay in a CPU's cache, and leave jobs for every core.
    # A GPU, and closed forms, want as many replicates as fit.
    widest = 256 if cheap or gpu else 8 if len(lacking) >= 32 else 4
    size = max(1, min(widest, STACK_BYTES * (8 if gpu else 1) // parts.memory))
    # Cut the stacks first and then drop what is finished, so that resuming does not change the rounding.
    for stack in np.array_split(np.arange(len(lacking)), math.ceil(len(lacking) / size)):
        for targets in dict.fromkeys(lacking[r] for r in stack if lacking[r]):
            replicates = tuple(r for r in stack.tolist() if lacking[r] == targets)
            name = f"{setting.id}-{uuid.uuid4().hex[:16]}"
            yield Job(name, setting, source, replicates, targets, len(replicates) * parts.memory, cheap)


def wanted_rows(settings: Sequence[Setting], table: pd.DataFrame | None = None) -> pd.DataFrame:
    """The settings' rows. One that is absent, or was made by other code, has the status `missing`."""
    cells = [
        {**s.columns, "setting": s.id, "a": a, "source": source_of(s), "n": s.seeds}
        for s in settings
        for a in s.a
    ]
    wanted = pd.DataFrame(cells)
    wanted = wanted.loc[wanted.index.repeat(wanted.pop("n"))]
    wanted = wanted.assign(replicate=wanted.groupby(level=0).cumcount())
    wanted = wanted.drop_duplicates(ROW, ignore_index=True)
    if table is None:
        return wanted.assign(status="missing")
    keys = [*ROW, "source"]
    stored = table.loc[
        table["setting"].isin({s.id for s in settings}), [*keys, *table.columns.difference(wanted.columns)]
    ]
    return wanted.merge(stored, on=keys, how="left").fillna({"status": "missing"})
