"""What a fitted model tells its user: how it read the table, and how far to trust its designs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design import links, screening
from rcgdm.design.columns import PREDICTED, UNCERTAINTY, Choice, Column, Number, labels, listing
from rcgdm.design.designer import Designer
from rcgdm.design.estimator import RCGDM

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
    for outcome in model.designer_.requirements.outcomes:
        check = outcome.model.held_out
        described[outcome.name] = (
            f"outcome, on {outcome.model.scale.describe()}, with a held-out error of {check.error:.3g} "
            f"(a constant's is {check.constant_error:.3g})"
        )
    return described


def _values(model: RCGDM, column: Column, span: slice) -> str:
    region = model.designer_.region
    low, high = region.low[span], region.high[span]
    if column.name in (model.fix or {}):
        return f"fixed at {(model.fix or {})[column.name]}".removesuffix(".0")
    if np.all(low == high):
        return f"always {column.write(low[None])[0]}"
    if isinstance(column, Choice):
        if column.role == "sequence":
            kept = f", of which {np.sum(low == high)} stay as they are" if np.any(low == high) else ""
            return f"{column.length} letters{kept}, from {''.join(column.levels)}"
        return listing(column.levels[int(code)] for code in region.values_of(span.start))
    scale = " on a log scale" if column.log else ""
    if any(levels.slot == span.start for levels in region.levels):
        allowed = region.values_of(span.start)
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
    designer = model.designer_
    if not model.held_out_.informative:
        yield "Held out, the reward model is no better than a constant: treat these designs as guesses."
    # A number that has levels, or is part of a blend, was surely chosen.
    slots = [*designer.region.relations.parts, *(levels.slot for levels in designer.region.levels)]
    chosen = {designer.encoding.slots[slot].name for slot in slots}
    for column in (c for c in designer.encoding.columns if isinstance(c, Number)):
        if not designs[column.name].dropna().between(column.low, column.high).all():
            yield f"Designs leave the table's range of {column.name!r}, {column.low:g} to {column.high:g}."
        if y is not None and len(designer.encoding.columns) > 1 and column.name not in chosen:
            ranks = pd.concat([X[column.name][:5000], y[:5000]], axis=1).corr("spearman").iloc[0, 1]
            if abs(ranks) > TRACKS:
                yield (
                    f"{column.name!r} follows the reward closely (rank correlation {ranks:.2f}): "
                    "if it is measured and not chosen, ignore it, or give it the role of an outcome."
                )
    predicted = designs[PREDICTED].mean()
    if target is not None:
        step = np.ptp(designer.reward.scale.outcome(designer.reward.scale.score(target) + np.array([0, 0.1])))
        if abs(predicted - target) > max(designs[UNCERTAINTY].mean(), step):
            yield f"The target {target:g} is out of reach: the designs are predicted at {predicted:.4g}."
    values = designer.encoding.read(designs)
    for flagged, fault in (*_compromises(designer, values), *_novelties(designer, X, values)):
        if flagged.any():
            yield f"{flagged.sum()} of the designs {fault}."


def _compromises(designer: Designer, values: Array) -> Iterator[tuple[Array, str]]:
    """What screening avoids where it can, each with the designs for which it could not."""
    encoding, x = designer.encoding, designer.encoding.encode(values)
    for ceiling in designer.ceilings:
        beyond = f"go beyond {ceiling.sentence(encoding)}, which every row obeys"
        yield ceiling.broken(values), f"{beyond}, as far as {ceiling.shown(ceiling.measure(values).max())}"
    broken = tuple(link for link in designer.region.links if link.broken(values).any())
    if broken:  # only a user's own list of designs can do that
        rules = "; ".join(links.sentences(broken, encoding))
        yield np.any([link.broken(values) for link in broken], axis=0), f"do not keep {rules}"
    yield designer.support.distance(x) > designer.support.reach, "lie far from every row of the table"
    yield (
        designer.requirements.at_risk(encoding, values),
        "meet a limit on an outcome only within its uncertainty",
    )
    yield designer.likely_to_fail(x), "lie where runs gave no result"
    yield screening.near_unfinished(designer, values), "repeat a row that has no reward yet, or nearly so"
    crowded = ~np.isin(np.arange(len(values)), screening.spread_out(designer, values, len(values)))
    yield crowded, "differ from a better one by less than 5% of every range, as there is no room for more"


def _novelties(designer: Designer, X: pd.DataFrame, values: Array) -> Iterator[tuple[Array, str]]:
    """What no row has, but may well be the user's aim: a listed level, or more mutations together."""
    for column, span in designer.encoding.spans():
        if not isinstance(column, Choice):
            continue
        rows, codes = column.read(X[column.name]), values[:, span].astype(int)
        if column.role == "category":
            unseen = listing(column.levels[code] for code in np.setdiff1d(codes, rows))
            yield ~np.isin(codes, rows), f"have a {column.name!r} that was never run: {unseen}"
            continue
        parent = np.array([np.bincount(letters).argmax() for letters in rows.T])
        most, changes = np.sum(rows != parent, axis=1).max(), np.sum(codes != parent, axis=1)
        if most <= column.length / 2:  # random sequences have no parent
            fault = f"have up to {changes.max()} mutations in {column.name!r}, and no row has over {most}"
            yield changes > most, fault
