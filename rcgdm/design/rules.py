"""All that designs have to obey: what every row of the table does, and what the user asks for."""

from dataclasses import dataclass, replace

import numpy as np

from rcgdm import formula
from rcgdm.arrays import Array
from rcgdm.design import links
from rcgdm.design.ceilings import Ceiling, find_ceilings
from rcgdm.design.columns import Number, decimals_of
from rcgdm.design.encoding import Encoding
from rcgdm.design.inputs import Study
from rcgdm.design.region import Region
from rcgdm.design.relations import Relations, broken_relations, find_relations
from rcgdm.design.requirements import Requirements
from rcgdm.design.settings import Settings
from rcgdm.design.wishes import Wishes
from rcgdm.errors import InputError


@dataclass(frozen=True)
class Rules:
    encoding: Encoding  # with grids fine enough for the user's own values
    rows: Array  # the distinct designs from which the rules were read
    region: Region
    requirements: Requirements
    ceilings: tuple[Ceiling, ...]
    library: Array | None

    def contradiction(self) -> InputError:
        """For a region that turns out to be empty."""
        region, encoding = self.region, self.encoding
        rules = [*region.relations.sentences(encoding), *links.sentences(region.links, encoding)]
        fixes = "loosen one, widen another's bounds, or free a column from these rules (--free)"
        parts = region.relations.parts
        if any(encoding.slots[slot].role == "integer" and region.low[slot] % 1 for slot in parts):
            fixes = "whole numbers cannot make up for a fraction, so give another part the role of a number"
        return InputError(
            "No design meets the fixed values, levels and bounds together with what designs keep "
            f"({'; '.join(rules[:3])}): {fixes}."
        )


def find_rules(study: Study, rows: Array, settings: Settings, rng: np.random.Generator) -> Rules:
    """`rows` holds distinct designs."""
    encoding, wishes = study.encoding, Wishes.of(study.encoding, settings)
    requirements = Requirements.checked(settings.require, encoding, rows, study.outcomes)

    # A mistyped row must not cost the designs an equation that all the other rows obey.
    rows = np.delete(rows, [row for _, broken in broken_relations(encoding, rows) for row in broken], axis=0)
    found = find_relations(encoding, rows, settings.free)
    relations = requirements.with_equations(found, encoding, rows)
    # On a log scale, a blend's parts would no longer lie on a plane.
    encoding = encoding.with_numbers(
        [slot for slot in relations.parts if rows[:, slot].min() == 0], log=False
    )
    encoding = _with_finer_grids(encoding, relations, wishes).standardised(study.values)
    region = Region.fit(encoding, rows, relations, wishes, settings)

    required = [set(formula.columns_in(text, encoding.write(rows[:1]))) for text in requirements.on_inputs]

    def is_lifted(ceiling: Ceiling) -> bool:
        names = set(ceiling.names(encoding))
        restated = any(names <= columns for columns in required)
        widened = any(
            region.high[slot] > study.values[:, slot].max() or region.low[slot] < study.values[:, slot].min()
            for slot in ceiling.slots
        )
        return restated or (widened and ceiling.kind != "count") or bool(names & set(settings.free))

    chosen = np.setdiff1d(np.flatnonzero(encoding.numeric), list(region.settled())).tolist()
    ceilings = find_ceilings(rows, chosen, found.parts, rng)
    ceilings = [replace(ceiling, lifted=is_lifted(ceiling)) for ceiling in ceilings]
    library = None if study.library is None else study.library[wishes.allow(study.library)]
    if library is not None and not len(library):
        raise InputError("None of the designs to choose from meets the fixed values, levels and bounds.")
    return Rules(encoding, rows, region, requirements, tuple(ceilings), library)


def _with_finer_grids(encoding: Encoding, relations: Relations, wishes: Wishes) -> Encoding:
    """Gives a number the decimals of the user's levels, and so too the numbers that have to make up a sum."""
    in_equation = relations.slopes(len(encoding.slots)) != 0
    for slot, levels in wishes.levels.items():
        column = encoding.slots[slot]
        if not isinstance(column, Number):
            continue
        decimals = decimals_of(levels, column.decimals, column.decimals + 6)
        partners = np.flatnonzero(in_equation[in_equation[:, slot]].any(axis=0)).tolist()
        finer = [other for other in partners if encoding.slots[other].role == "number"]
        finer += [slot] if len(levels) > 1 else []
        if decimals > column.decimals:
            coarse = [other for other in finer if encoding.steps_per_unit[other] < 10.0**decimals]
            encoding = encoding.with_numbers(coarse, decimals=decimals)
    return encoding
