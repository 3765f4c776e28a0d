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
from sims.lab.settings import Part, Setting
from sims.schema import PARTS
from sims.sweeps import machine, measures
from sims.sweeps.machine import GIB
from sims.sweeps.source import Sources
from sims.sweeps.store import Store
from sims.sweeps.versions import VERSIONED_ROW, outcome_name

MAX_ROWS = 5_000_000
WIDEST = 256  # replicates in a stack
STACK_BYTES = 2**29
UNSEEN_GPU = 12 * GIB  # what is planned for, when the card is on another machine
STANDARD = "status"  # the column that says whether a row's standard measures were taken

# The targets, and the versions of measures, that a replicate lacks.
Need = tuple[tuple[float, ...], tuple[str, ...]]


@dataclass(frozen=True)
class Job:
    """A stack of replicates of one setting. It is the unit of work, of storage, and of loss in a crash."""

    name: str
    setting: Setting
    source: str
    renewed: dict[str, str]  # as in `Sources`
    replicates: tuple[int, ...]
    targets: tuple[float, ...]
    measures: dict[str, Part]  # the further ones, by version
    memory: int
    gpu_memory: int
    cost: float  # roughly, in seconds
    device: str  # where it was planned to run
    cheap: bool  # takes milliseconds, so is not worth a launch of its own

    @property
    def live_parts(self) -> list[Part]:
        parts = [getattr(self.setting, group) for group in PARTS]
        return [part for part in (*parts, *self.setting.measures, *self.measures.values()) if part.is_live]


def plan(
    settings: Sequence[Setting],
    store: Store,
    *,
    elsewhere: bool = False,
    sources: Sources | None = None,
    stored: pd.DataFrame | None = None,
) -> list[Job]:
    """Checks every setting that has work left, and touches nothing on disk.

    If the jobs will run `elsewhere`, this machine need not have the GPU or the memory that they ask for.
    """
    if sum(setting.seeds * len(setting.a) for setting in settings) > MAX_ROWS:
        raise InputError(f"A sweep is limited to {MAX_ROWS:,} rows.")
    sources = sources or Sources(settings)
    finished = _finished(store.stored() if stored is None else stored)
    # Settings that differ only in their targets or measures share each replicate's trained model.
    alike = defaultdict(list)
    for setting in settings:
        alike[setting.id].append(setting)
    jobs: list[Job] = []
    with sources.loaded():
        measures.check_together({v: part for s in settings for v, part in sources.of_measures(s).items()})
        room = math.inf if elsewhere else machine.memory()
        for group in alike.values():
            needs = _needs(group, sources, finished)
            if any(targets for targets, _ in needs):
                jobs += _jobs(group, sources, needs, elsewhere, room)
    # A long job that starts last leaves the other cores idle.
    return sorted(jobs, key=lambda job: (job.cheap, -job.cost))


def _finished(stored: pd.DataFrame) -> dict[str, set[tuple]]:
    """The rows that succeeded, for the standard measures and for each version of a further one."""
    finished: dict[str, set[tuple]] = defaultdict(set)
    for outcome in (name for name in stored.columns if name == STANDARD or name.startswith("@")):
        rows = stored.loc[stored[outcome] == "ok", VERSIONED_ROW]
        finished[outcome] = set(zip(*(rows[column].tolist() for column in VERSIONED_ROW), strict=True))
    return finished


def _needs(group: Sequence[Setting], sources: Sources, finished: dict[str, set[tuple]]) -> list[Need]:
    """What each replicate of one setting lacks."""
    name, source = group[0].id, sources.of(group[0])
    if any(sources.of(setting) != source for setting in group):
        raise InputError("Two parts have the same name and options, but different code: rename one of them.")
    seeds: dict[tuple[float, str], int] = defaultdict(int)
    for setting in group:
        for outcome in (STANDARD, *map(outcome_name, sources.of_measures(setting))):
            for a in setting.a:
                seeds[a, outcome] = max(seeds[a, outcome], setting.seeds)
    needs: list[Need] = []
    for r in range(max(seeds.values())):
        lacking = [
            (a, what)
            for (a, what), n in seeds.items()
            if r < n and (name, a, r, source) not in finished[what]
        ]
        versions = (what.removeprefix("@") for _, what in lacking if what != STANDARD)
        needs.append((tuple(dict.fromkeys(a for a, _ in lacking)), tuple(dict.fromkeys(versions))))
    return needs


def _jobs(
    group: Sequence[Setting], sources: Sources, needs: list[Need], elsewhere: bool, room: float
) -> Iterator[Job]:
    setting = group[-1]
    further = {version: part for s in group for version, part in sources.of_measures(s).items()}
    parts = Parts(setting.model_copy(update={"device": "auto"}) if elsewhere else setting)
    memory = parts.memory + measures.memory_of(further.values(), parts)
    if memory > room:
        raise InputError(too_large(setting, memory, room))
    cheap = parts.cheap and not further
    if parts.device.startswith("cuda"):
        size = min(_fitting_on_gpu(parts, elsewhere), min(room, machine.SHARED_MEMORY) // memory)
    else:
        # Small stacks stay in the cache, and leave jobs for every core. Closed forms want as many as fit.
        widest = WIDEST if parts.cheap else 8 if len(needs) >= 32 else 4
        size = min(widest, min(room, STACK_BYTES) // memory)
    size = 1 if parts.alone else size
    # Cut the stacks first and then drop what is finished, so that resuming does not change the rounding.
    for stack in np.array_split(np.arange(len(needs)), math.ceil(len(needs) / max(size, 1))):
        for targets, versions in dict.fromkeys(needs[r] for r in stack if needs[r][0]):
            replicates = tuple(r for r in stack.tolist() if needs[r] == (targets, versions))
            yield Job(
                name=f"{setting.id}-{uuid.uuid4().hex[:16]}",
                setting=setting,
                source=sources.of(setting),
                renewed=sources.renewed,
                replicates=replicates,
                targets=targets,
                measures={version: further[version] for version in versions},
                memory=len(replicates) * memory,
                gpu_memory=len(replicates) * parts.gpu_memory,
                cost=len(replicates) * parts.cost,
                device=parts.device,
                cheap=cheap,
            )


def _fitting_on_gpu(parts: Parts, elsewhere: bool) -> int:
    card = None if elsewhere else machine.gpu_memory(parts.device)
    if card is not None and parts.gpu_memory > card:
        raise InputError(
            f"One replicate needs about {parts.gpu_memory / GIB:.1f} GiB on the GPU, which can spare "
            f"{card / GIB:.1f} GiB: lower the network's size, its batch or n1, or use device=cpu."
        )
    return min(WIDEST, (card or UNSEEN_GPU) // max(parts.gpu_memory, 1))


def fitting_at_once(jobs: Sequence[Job], room: int) -> int:
    """How many of the largest jobs fit together, in this much memory and on their GPUs."""
    counts = [room // job.memory for job in jobs]
    for job in jobs:
        if job.gpu_memory and (card := machine.gpu_memory(job.device)):
            counts.append(card // job.gpu_memory)
    return min(counts)


def too_large(setting: Setting, memory: float, room: float) -> str:
    return (
        f"At n1={setting.n1}, n2={setting.n2} and D={setting.D} a replicate needs about "
        f"{memory / GIB:.1f} GiB of memory, and this machine can spare {room / GIB:.1f} GiB: "
        "lower these sizes, pool or samples."
    )
