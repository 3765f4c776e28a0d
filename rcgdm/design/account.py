"""What a fitted model tells its user: how it read the table, and how far to trust its designs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rcgdm.design.columns import PREDICTED, UNCERTAINTY, Choice, Number, listing
from rcgdm.design.estimator import RCGDM

TRACKS = 0.9  # a rank correlation with the reward that makes an input look like a second outcome


def roles(model: RCGDM) -> dict[str, str]:
    """Each column's role, with the values that designs may take."""
    described, region = dict(model.roles_), model.designer_.region
    for column, span in model.designer_.encoding.spans():
        low, high = region.low[span], region.high[span]
        if column.name in (model.fix or {}):
            values = f"fixed at {(model.fix or {})[column.name]}".removesuffix(".0")
        elif np.all(low == high):
            values = f"always {column.write(low[None])[0]}"
        elif isinstance(column, Choice):
            values = (f"{column.length} letters of " if column.role == "sequence" else "") + listing(
                column.levels
            )
        else:
            values = f"{low[0]:.8g} to {high[0]:.8g}" + (" on a log scale" if column.log else "")
        described[column.name] = f"input: {column.role}, {values}"
    return described


def held_out(model: RCGDM, preferences: bool) -> str:
    check = model.held_out_
    if preferences:
        return f"The reward model ranks {check.error:.0%} of {check.count:,} held-out pairs wrongly."
    return (
        f"Held-out error of the reward model: {check.error:.4g} (root mean square over {check.count:,} rows; "
        f"a constant's is {check.constant_error:.4g})."
    )


def cautions(
    model: RCGDM, X: pd.DataFrame, y: pd.Series | None, designs: pd.DataFrame, target: float | None
) -> Iterator[str]:
    designer = model.designer_
    if not model.held_out_.informative:
        yield "Held out, the reward model is no better than a constant: treat these designs as guesses."
    for column in (c for c in designer.encoding.columns if isinstance(c, Number)):
        if not designs[column.name].between(column.low, column.high).all():
            yield f"Designs leave the table's range of {column.name!r}, {column.low:g} to {column.high:g}."
        if y is not None and len(designer.encoding.columns) > 1 and column.name not in (model.fix or {}):
            ranks = pd.concat([X[column.name][:5000], y[:5000]], axis=1).corr("spearman").iloc[0, 1]
            if abs(ranks) > TRACKS:
                yield (
                    f"{column.name!r} follows the reward closely (rank correlation {ranks:.2f}): "
                    "if it is measured and not chosen, ignore it."
                )
    predicted = designs[PREDICTED].mean()
    if target is not None and abs(predicted - target) > max(
        designs[UNCERTAINTY].mean(), abs(designer.unit) / 10
    ):
        yield f"The target {target:g} is out of reach: the designs are predicted at {predicted:.4g}."
    distance = designer.support.distance(designer.encoding.encode(designer.encoding.read(designs)))
    if far := np.sum(distance > designer.support.reach):
        yield f"{far} of the designs lie far from every row of the table."
