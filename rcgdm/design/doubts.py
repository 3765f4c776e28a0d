"""Faults of a table that do not stop a fit, but that its designs would inherit unnoticed."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design.columns import listing
from rcgdm.design.designer import Designer
from rcgdm.design.relations import broken_relations

ROWS = 4096  # searched for a broken equation


def about(designer: Designer, index: pd.Index, values: Array, rewards: Array | None) -> Iterator[str]:
    encoding, region = designer.encoding, designer.region
    distinct = np.sort(np.unique(encoding.keys(values[:ROWS]), return_index=True)[1])
    for sentence, rows in broken_relations(encoding, values[distinct]):
        place = ("line" if index.name == "line" else "row") + "s" * (len(rows) > 1)
        yield (
            f"The rows obey {sentence}, except {place} {listing(index[distinct[rows]].tolist())}, "
            "which may be mistyped: the reward model learns from every row, so check them."
        )
    steps = region.low * region.steps_per_unit
    between = (region.low == region.high) & (np.abs(steps - np.rint(steps)) > 1e-6)
    for slot in np.flatnonzero(between & region.relations.slopes(len(steps)).any(axis=0)):
        yield (
            f"{encoding.slots[slot].name!r} is held at {region.low[slot]:g}, which is finer than the table's "
            f"step of {1 / region.steps_per_unit[slot]:g}, so its equations may hold only to within a step."
        )
    if rewards is not None:
        known = rewards[~np.isnan(rewards)]
        median, best = np.median(known), known.max() if designer.unit > 0 else known.min()
        if 0 < abs(best - median) < min(designer.held_out.error, designer.held_out.constant_error):
            yield (
                f"The better half of the rewards, {median:.4g} to {best:.4g}, spans less than the model's "
                "error, so it cannot rank good designs: correct any wild reward, or use their logarithm."
            )
