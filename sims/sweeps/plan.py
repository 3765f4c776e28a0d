"""Planning: which rows are wanted, which of them are stored, and the jobs that would make the rest."""

import math
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from sims.lab.parts import Parts
from sims.lab.settings import Setting
from sims.sweeps.source import source_hash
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


def plan(settings: Sequence[Setting], store: Store) -> list[Job]:
    """Checks every setting that has work left, and touches nothing on disk."""
    if sum(setting.seeds * len(setting.a) for setting in settings) > MAX_ROWS:
        raise InputError(f"A sweep is limited to {MAX_ROWS:,} rows.")
    store.check_writable()
    table = store.read({setting.id for setting in settings})
    finished = table[table["status"] == "ok"]
    covered = set(zip(*(finished[column].tolist() for column in [*ROW, "source"]), strict=True))
    jobs = []
    for setting in settings:
        source, replicates_lacking = _source(setting), defaultdict(list)
        for replicate in range(setting.seeds):
            lacking = tuple(
                a for a in dict.fromkeys(setting.a) if (setting.id, a, replicate, source) not in covered
            )
            if lacking:
                replicates_lacking[lacking].append(replicate)
                covered.update((setting.id, a, replicate, source) for a in lacking)
        for targets, replicates in replicates_lacking.items():
            jobs += _jobs(Parts(setting), source, replicates, targets)
    return jobs


def _source(setting: Setting) -> str:
    try:
        return source_hash(setting.classes)
    except SyntaxError as error:
        raise InputError(f"A module of yours has a syntax error: {error}.") from None


def _jobs(parts: Parts, source: str, replicates: list[int], targets: tuple[float, ...]) -> list[Job]:
    cheap = not parts.rows
    # Small stacks stay in a CPU's cache. A GPU, and closed forms, want as many replicates as fit.
    widest = 256 if cheap or parts.device == "cuda" else 4
    size = max(1, min(widest, STACK_BYTES * (8 if parts.device == "cuda" else 1) // parts.memory))
    return [
        Job(
            f"{parts.setting.id}-{uuid.uuid4().hex[:16]}",
            parts.setting,
            source,
            tuple(stack.tolist()),
            targets,
            len(stack) * parts.memory,
            cheap,
        )
        for stack in np.array_split(replicates, math.ceil(len(replicates) / size))
    ]


def wanted_rows(settings: Sequence[Setting], table: pd.DataFrame) -> pd.DataFrame:
    """The settings' rows. One that is absent, or was made by other code, has the status `missing`."""
    cells = [
        {**s.columns, "setting": s.id, "a": a, "source": _source(s), "n": s.seeds}
        for s in settings
        for a in s.a
    ]
    wanted = pd.DataFrame(cells)
    wanted = wanted.loc[wanted.index.repeat(wanted.pop("n"))]
    wanted = wanted.assign(replicate=wanted.groupby(level=0).cumcount()).drop_duplicates(ROW)
    keys = [*ROW, "source"]
    stored = table.loc[
        table["setting"].isin({s.id for s in settings}), [*keys, *table.columns.difference(wanted.columns)]
    ]
    return wanted.merge(stored, on=keys, how="left").fillna({"status": "missing"})
