"""Every guess about a table, in one place. The result is a `Space`, which is checked against the rows."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from rcgdm.arrays import Array
from rcgdm.design.ceilings import ceiling, find_ceilings
from rcgdm.design.columns import Column, Number, decimals_of, places
from rcgdm.design.encoding import Encoding
from rcgdm.design.equations import find_equations
from rcgdm.design.inputs import LISTED, Data, Settings, with_columns
from rcgdm.design.links import find_links
from rcgdm.design.roles import build_encoding, read_roles
from rcgdm.design.space import OUTCOME, Constraint, Space
from rcgdm.design.stated import requirements, stated_values
from rcgdm.errors import InputError

MAX_OUTCOMES = 6
FEW_LEVELS = 24
MOST_STOPS = 101  # of a dial
SAMPLE = 32_768  # designs, from which constraints are found


def infer(data: Data, settings: Settings) -> tuple[Space, Array, list[str]]:
    """The space, the values of the table's rows and the unlabelled ones, and notes on mistyped rows."""
    roles, ignored = read_roles(data, settings)
    outcomes = [name for name, role in roles.items() if role == OUTCOME]
    if len(outcomes) > MAX_OUTCOMES:
        raise InputError(f"At most {MAX_OUTCOMES} columns can be outcomes, not {len(outcomes)}: ignore some.")
    if not (inputs := [name for name in roles if name not in outcomes]):
        reasons = "; ".join(f"{name!r}: {reason}" for name, reason in ignored.items())
        raise InputError(f"Every column is ignored ({reasons}), so there is nothing to design.")

    table, listed = data.designs(inputs), data.listed
    if listed is not None:  # it need not have a column that is fixed, or that never varies
        constant = {name: table[name].iloc[0] for name in inputs if table[name].nunique(dropna=False) == 1}
        missing = {name: cell for name, cell in (constant | settings.fix).items() if name not in listed}
        listed = pd.concat([listed, pd.DataFrame(missing, listed.index)], axis=1)
    encoding = build_encoding(table, roles, settings, listed)
    values = encoding.read(table)
    roles |= {column.name: column.role for column in encoding.columns}
    roles |= {alias.name: f"another name for {alias.of}" for alias in encoding.aliases}
    roles |= {name: f"ignored ({reason})" for name, reason in ignored.items()}
    described = tuple((name, roles[name]) for name in data.table.columns.tolist())

    if listed is None:
        best = int(np.nanargmax(-data.standing if settings.minimize else data.standing))
        space = _with_constraints(_own_values(encoding, described, values, settings), values, best, settings)
        space, notes = _checked(space, values, table.index, best, settings)
    else:  # the user knows that the listed designs can be run
        choices = encoding.read(with_columns(listed, [column.name for column in encoding.columns], LISTED))
        space = _own_values(encoding, described, np.concatenate([values, choices]), settings)
        space, notes = replace(space, listed=choices), []
    space = _narrowed(space, settings, list(requirements(encoding, values, settings.require, outcomes)))
    return _with_grids(space, values), values, notes


def _own_values(encoding: Encoding, roles: tuple, values: Array, settings: Settings) -> Space:
    """The values to which each column's rows keep, unless the user has freed it."""
    sample, levels = encoding.distinct(values[:: 1 + len(values) // SAMPLE]), []
    for slot, column in enumerate(encoding.slots):
        if isinstance(column, Number):
            released = column.name in settings.free or column.name in settings.roles
            levels.append(() if released else _own_levels(column, sample[:, slot], values[:, slot]))
        else:  # in a sequence, a scaffold stays as it is, and a site keeps to the letters tried there
            own = range(len(column.levels)) if column.name in settings.free else np.unique(values[:, slot])
            levels.append(tuple(map(float, own)))
    low = np.where(encoding.numeric, values.min(axis=0), 0)
    high = np.where(encoding.numeric, values.max(axis=0), encoding.widths - 1)
    return Space(encoding, roles, low, high, tuple(levels), sample.std(axis=0))


def _with_constraints(space: Space, values: Array, best: int, settings: Settings) -> Space:
    """Adds the links, equations and ceilings that the rows show among the columns that are not freed."""
    encoding, rng = space.encoding, np.random.default_rng(0)
    rows = encoding.distinct(values[np.r_[best, rng.permutation(len(values))[:SAMPLE]]])
    varying = np.flatnonzero(np.ptp(rows, axis=0)).tolist()
    bound = [slot for slot in varying if encoding.slots[slot].name not in settings.free]
    levelled = [slot for slot in bound if not encoding.numeric[slot] or _has_levels(rows[:, slot])]
    links = find_links(encoding, rows, bound, levelled)
    # A column that a link settles is no choice, and needs no rule of its own.
    counts = replace(space, constraints=tuple(links)).counts
    numbers = [slot for slot in bound if encoding.numeric[slot] and counts[slot] > 1]
    among = [slot for slot in bound if encoding.numeric[slot] or counts[slot] > 1]
    equations = [found for found in find_equations(encoding, rows, among) if set(found.slots) & set(numbers)]
    ceilings = find_ceilings(encoding, rows, numbers, replace(space, constraints=tuple(equations)).parts, rng)
    # In a large table, a row beyond the sample may show that a ceiling is none.
    ceilings = [ceiling for ceiling in ceilings if ceiling.holds(encoding, values).all()]
    return replace(space, constraints=(*equations, *links, *ceilings))


def _own_levels(column: Number, sample: Array, cells: Array) -> tuple[float, ...]:
    """The values to which a number's cells keep, as they stand in the table. There may be no such limit."""
    seen, counts = np.unique(sample, return_counts=True)
    if len(seen) > MOST_STOPS and not _has_levels(sample):
        return ()
    # Many different values that are all multiples of 5, say, or of 0.25, were set on a dial.
    seen = np.unique(cells)
    unit = 10.0 ** decimals_of(seen, 0, max(column.decimals, 0))
    whole = np.rint(seen * unit).clip(-1e15, 1e15).astype(np.int64)
    step = max(np.gcd.reduce(whole), 1)
    stops = np.ptp(whole) // step + 1
    on_a_dial = len(seen) >= 8 and stops <= MOST_STOPS
    gaps_are_chance = on_a_dial and len(seen) >= 0.6 * stops and counts.min() <= 2
    if _has_levels(sample) and not gaps_are_chance:
        return tuple(seen.tolist())
    if not on_a_dial or step == 1:
        return ()
    return tuple(np.union1d(seen, np.setdiff1d(whole[0] + step * np.arange(stops), whole) / unit).tolist())


def _has_levels(cells: Array) -> bool:
    """Whether a number has only a few values, most of which repeat."""
    counts = np.unique(cells, return_counts=True)[1]
    few = 2 <= len(counts) <= min(max(FEW_LEVELS, math.sqrt(len(cells))), len(cells) / 3)
    return few and (np.sum(counts == 1) <= len(counts) / 3 or len(counts) == 2)


def _checked(
    space: Space, values: Array, index: pd.Index, best: int, settings: Settings
) -> tuple[Space, list]:
    """Every row lies in the space, but for those that the notes name. The best row always does."""
    rules, notes, high = list(space.constraints), [], space.high.copy()
    for slot, column in enumerate(space.encoding.slots):
        # One number far above all others, as 780 is where 78 was meant, must not set the range.
        cells = values[values[:, slot] > 0, slot]
        if (
            isinstance(column, Number)
            and column.name not in settings.named
            and len(np.unique(cells[:2048])) > 8
        ):
            second, top = np.partition(cells, -2)[-2:]
            if top / second > max(3, second / np.quantile(cells, 0.25)):
                high[slot] = second
                rules.append(ceiling(space.encoding, "sum", [slot], [1], second))
    space = replace(space, high=high)
    outside = np.flatnonzero(~space.allows(values))
    for constraint in rules if len(outside) else ():
        broken = outside[~constraint.holds(space.encoding, values[outside])]
        rule = f"The rows keep {constraint.text}, except {places(index[broken])}, which may be mistyped."
        if best in broken:
            name = space.encoding.slots[constraint.slots[0]].name
            fix = f"correct it, or free a column from that rule (--free {name})"
            raise InputError(f"{rule} The best result is in {places(index[[best]])}: {fix}.")
        notes += [rule] if len(broken) else []
    return space, notes


def _narrowed(space: Space, settings: Settings, required: list[Constraint]) -> Space:
    """The space as the user states it. What the user says of a column overrules what the rows suggest."""
    encoding, (bounds, stated) = space.encoding, stated_values(space.encoding, settings)
    low, high = np.where(np.isfinite(bounds.T), bounds.T, [space.low, space.high])
    # Bounds that go past the table's values show that others can be run.
    wider, levels = (low < space.low) | (space.high < high), []
    for slot, column in enumerate(encoding.slots):
        own = [value for value in space.levels[slot] if low[slot] <= value <= high[slot] and not wider[slot]]
        levels.append(tuple(map(float, stated.get(slot, own))))
        if levels[slot]:
            wider[slot] = levels[slot][0] < space.low[slot] or space.high[slot] < levels[slot][-1]
            low[slot], high[slot] = levels[slot][0], levels[slot][-1]
        elif np.isfinite(bounds[slot]).any() and space.listed is None:
            low[slot], high[slot] = _inside(column, low[slot], high[slot])
    if np.all(low == high):
        raise InputError("Every input is constant or fixed, so there is nothing left to design.")

    def overruled(found: Constraint) -> bool:
        slots = list(found.slots)
        if found.leader is not None:
            return all(len(stated.get(slot, ())) == 1 for slot in (found.leader, *slots))
        restated = any(set(slots) <= set(requirement.slots) for requirement in required)
        widened = found.form != "count" and wider[slots].any()
        return not found.is_equation and bool(restated or widened or np.all(low[slots] == high[slots]))

    kept = [constraint for constraint in space.constraints if not overruled(constraint)]
    space = replace(space, low=low, high=high, levels=tuple(levels), constraints=(*kept, *required))
    if space.listed is None:
        return space
    if not len(listed := space.listed[space.allows(space.listed)]):
        raise InputError(f"None of the {LISTED} meets the fixed values, levels, bounds and requirements.")
    return replace(space, listed=listed)


def _inside(column: Column, low: float, high: float) -> tuple[float, float]:
    """The user's bounds, moved inwards onto the column's decimals."""
    assert isinstance(column, Number)
    steps = 10.0**column.decimals
    inner = math.ceil(round(low * steps, 6)) / steps, math.floor(round(high * steps, 6)) / steps
    if inner[0] <= inner[1]:
        return max(low, inner[0]), min(high, inner[1])
    if low > high or column.role == "integer":
        raise InputError(
            f"No {column.role} lies between {low:g} and {high:g}, the bounds of {column.name!r} "
            f"(the table's own are {column.low:g} and {column.high:g})."
        )
    return low, high


def _with_grids(space: Space, values: Array) -> Space:
    """Decimals that tell a slot's levels apart, and let the other parts of a sum make up for them."""
    encoding = space.encoding
    for slot, column in enumerate(encoding.slots):
        if isinstance(column, Number) and space.levels[slot]:
            decimals = decimals_of(np.array(space.levels[slot]), column.decimals, column.decimals + 6)
            sums = [equation.slots for equation in space.equations if slot in equation.slots]
            finer = {slot, *(k for slots in sums for k in slots if encoding.slots[k].role == "number")}
            if decimals > column.decimals:
                coarse = [other for other in finer if encoding.steps_per_unit[other] < 10.0**decimals]
                encoding = encoding.with_numbers(coarse, decimals=decimals)
    # On a log scale, a blend's parts would no longer lie on a plane.
    encoding = encoding.with_numbers([slot for slot in space.parts if values[:, slot].min() == 0], log=False)
    return replace(space, encoding=encoding.standardised(values))
