"""What a fitted model tells its user: how it read the table, and how far to trust its designs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rcgdm.design import screening
from rcgdm.design.columns import Choice, Column, Number, labels, listing
from rcgdm.design.estimator import RCGDM
from rcgdm.design.inputs import PREDICTED, UNCERTAINTY

TRACKS = 0.9  # a rank correlation with the reward that makes an input look like a second outcome


def roles(model: RCGDM, X: pd.DataFrame) -> dict[str, str]:
    """Each column's role, with the values that designs may take."""
    described = dict(model.roles_)
    for column, span in model.designer_.encoding.spans():
        described[column.name] = f"input: {column.role}, {_values(model, column, span)}"
        if isinstance(column, Choice) and column.role == "category":
            respelt = [label for label in labels(X[column.name]).unique() if label not in column.levels]
            if respelt:
                described[column.name] += f" (also spelt {listing(respelt)})"
    for name, outcome in zip(model.space_.outcomes, model.designer_.outcomes, strict=True):
        described[name] = (
            f"outcome, on {outcome.describe()}, with a held-out error of {outcome.held_out.error:.3g} "
            f"(a constant's is {outcome.held_out.constant_error:.3g})"
        )
    return described


def _values(model: RCGDM, column: Column, span: slice) -> str:
    low, high = model.space_.low[span], model.space_.high[span]
    allowed = np.array(model.space_.levels[span.start])
    if column.name in (model.fix or {}):
        return f"fixed at {(model.fix or {})[column.name]}".removesuffix(".0")
    if np.all(low == high):
        return f"always {column.write(low[None])[0]}"
    if isinstance(column, Choice):
        if column.role == "sequence":
            kept = f", of which {np.sum(low == high)} stay as they are" if np.any(low == high) else ""
            return f"{column.length} letters{kept}, from {''.join(column.levels)}"
        return listing(column.levels[int(code)] for code in allowed)
    scale = " on a log scale" if column.log else ""
    if len(allowed):
        if len(allowed) > 8 and np.allclose(np.diff(allowed), step := allowed[1] - allowed[0], atol=0):
            return f"one of the values from {low[0]:.8g} to {high[0]:.8g} in steps of {step:.8g}{scale}"
        cells = column.write(allowed[:, None]).tolist()
        return f"one of {listing(cells, most=24).replace('nan', 'empty')}{scale}"
    return f"{low[0]:.8g} to {high[0]:.8g}{scale}" + ("" if column.blank is None else ", or empty")


def held_out(model: RCGDM, preferences: bool) -> str:
    check = model.held_out_
    if preferences:
        return f"The reward model ranks {check.error:.0%} of {check.count:,} held-out pairs wrongly."
    return (
        f"Held-out error of the reward model: {check.error:.4g} (root mean square over {check.count:,} rows; "
        f"a constant's is {check.constant_error:.4g})."
    )


def unfinished(model: RCGDM) -> str | None:
    designer = model.designer_
    if not len(designer.unfinished):
        return None
    region = "" if designer.failures is None else ", and from the region in which runs gave no result"
    return f"Designs keep away from the rows without a reward ({len(designer.unfinished):,}){region}."


def cautions(
    model: RCGDM, X: pd.DataFrame, y: pd.Series | None, designs: pd.DataFrame, target: float | None
) -> Iterator[str]:
    designer, space = model.designer_, model.space_
    for slot, column in enumerate(space.encoding.slots):
        # A number that has levels, or is part of a blend, was surely chosen.
        chosen = space.levels[slot] or slot in space.parts or len(space.levels) == 1
        if y is not None and isinstance(column, Number) and not chosen:
            ranks = pd.concat([X[column.name][:5000], y[:5000]], axis=1).corr("spearman").iloc[0, 1]
            if abs(ranks) > TRACKS:
                yield (
                    f"{column.name!r} follows the reward closely (rank correlation {ranks:.2f}): "
                    "if it is measured and not chosen, ignore it, or give it the role of an outcome."
                )
    predicted = designs[PREDICTED].mean()
    if target is not None:
        step = np.ptp(
            designer.reward.scale.unbounded(designer.reward.scale.score(target) + np.array([0, 0.1]))
        )
        if abs(predicted - target) > max(designs[UNCERTAINTY].mean(), step):
            yield f"The target {target:g} is out of reach: the designs are predicted at {predicted:.4g}."
    values = designer.encoding.read(designs)
    crowded = ~np.isin(np.arange(len(values)), screening.spread_out(designer, values, len(values)))
    far = designer.support.distance(space.encoding.encode(values)) > designer.support.reach
    drawbacks = dict(screening.drawbacks(designer, values)) | {
        "lie far from every row of the table": far,
        "differ from a better one by less than 5% of every range, as there is no room for more": crowded,
    }
    yield from (f"{found.sum()} of the designs {text}." for text, found in drawbacks.items() if found.any())
