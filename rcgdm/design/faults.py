"""Faults of a table that do not stop a fit, but that its designs would inherit unnoticed."""

from collections.abc import Iterator

import numpy as np

from rcgdm.design.columns import places
from rcgdm.design.designer import Designer
from rcgdm.design.inputs import Study
from rcgdm.design.relations import broken_relations

ROWS = 4096  # searched for a broken equation


def about(designer: Designer, study: Study) -> Iterator[str]:
    encoding, values = designer.encoding, study.values[:ROWS]
    distinct = encoding.first_rows(values)
    for sentence, rows in broken_relations(encoding, values[distinct]):
        yield (
            f"The rows obey {sentence}, except {places(study.index[distinct[rows]])}, "
            "which may be mistyped: the reward model learns from every row, so check them."
        )
    exceptions: dict[tuple[int, int], list[int]] = {}
    for link in designer.region.links:
        if link.low == link.high and (broken := np.flatnonzero(link.broken(values)).tolist()):
            exceptions.setdefault((link.leader, link.follower), []).extend(broken)
    for (leader, follower), broken in exceptions.items():
        yield (
            f"{encoding.slots[leader].name!r} settles {encoding.slots[follower].name!r}, except in "
            f"{places(study.index[sorted(broken)])}, which may be mistyped: designs follow the other rows."
        )
    for outcome in designer.requirements.outcomes:
        if not outcome.model.held_out.informative:
            yield (
                f"On held-out designs the model of {outcome.name!r} is no better than a constant, "
                "so do not rely on a requirement on it."
            )
