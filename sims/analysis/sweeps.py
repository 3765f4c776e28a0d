"""Finding the sweeps in a table of our own, where the rows of many may lie side by side.

The unit is the cell: one value of every setting. A cell that two sweeps share belongs to both.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sims.analysis.codes import codes, combined, crossing, distinct, one_to_one, parts
from sims.analysis.groups import Group
from sims.analysis.rule import MIN_RANGE
from sims.analysis.schedules import MIN_CELLS, Paths


class SweepFinder:
    """`settings` has a row for each cell, and `x` is (cells, variables). The groups' rows are cells.

    `x_settings` are the settings that the variables are made of. If `measured`, they read a measure too.
    `variable` is how x is written in the name of a schedule.
    """

    def __init__(
        self, settings: pd.DataFrame, x: np.ndarray, x_settings: Sequence[str], measured: bool, variable: str
    ) -> None:
        self.settings, self.x, self.x_settings, self.measured = settings, x, x_settings, measured
        self.variable = variable
        self.codes = {name: codes(settings[name]) for name in settings}
        self.numeric = [name for name in settings if pd.api.types.is_numeric_dtype(settings[name])]
        # If x is a method's name, all that comes with the method moves with it.
        self.by_name = any(name in self.codes and name not in self.numeric for name in x_settings)
        self.axes = [codes(column) for column in x.T]
        self.size = combined(*self.axes)

    def split(self, cells: np.ndarray, path: list[str]) -> list[Group]:
        """First the sweeps that hold all else still, then those with a schedule, then whatever is left."""
        groups = [
            self._group(line, path) for moving in self._moves(cells) for line in self._lines(cells, moving)
        ]
        if self.x.shape[1] == 1 and not self.measured and not self.by_name:
            groups += self._schedules(cells, _left_out(cells, groups), path)
        rest = _left_out(cells, groups)
        return groups + ([self._group(part, path) for part in self._split_rest(rest)] if len(rest) else [])

    def _moves(self, cells: np.ndarray) -> list[list[str]]:
        """The sets of settings that a sweep of x may move."""
        movable = self.numeric if self.measured else [name for name in self.x_settings if name in self.codes]
        if self.by_name:
            return []
        if self.x.shape[1] == 1:
            return [[name] for name in movable] or [[]]
        if self.measured:  # a joint fit takes in the settings that move any of its variables far
            movable = [
                name
                for name in movable
                if name in self.x_settings
                or not all(is_narrow(self.x[line]) for line in self._blocks(cells, [name]))
            ]
        return [movable]

    def _blocks(self, cells: np.ndarray, moving: list[str]) -> list[np.ndarray]:
        """The sets of cells that agree on all settings but these."""
        fixed = [values[cells] for name, values in self.codes.items() if name not in moving]
        return parts(cells, combined(np.zeros(len(cells), dtype=int), *fixed))

    def _lines(self, cells: np.ndarray, moving: list[str]) -> Iterator[np.ndarray]:
        """A joint fit needs at least two of its variables to move."""
        spread = min(2, sum(distinct(axis[cells]) > 1 for axis in self.axes))
        for block in self._blocks(cells, moving):
            is_long = len(block) >= MIN_CELLS and distinct(self.size[block]) >= MIN_CELLS
            if is_long and sum(distinct(axis[block]) > 1 for axis in self.axes) >= spread:
                yield block

    def _schedules(self, cells: np.ndarray, left: np.ndarray, path: list[str]) -> list[Group]:
        """The sweeps along which other settings follow x. Each must have some of the cells that are left."""
        others = [name for name in self._varying(cells) if name not in self.x_settings]
        if not others or len(left) < MIN_CELLS:
            return []
        values = self.settings.iloc[cells][others].apply(pd.to_numeric, errors="coerce").to_numpy(dtype=float)
        paths = Paths(self.x[cells, 0], values, np.column_stack([self.codes[name][cells] for name in others]))
        loose = np.isin(cells, left)
        lines = list(paths.straight(loose))
        # Some cells of a rounded schedule, such as ceil(sqrt(n1)), lie on a power law by chance.
        whole = self._without_rival(cells, loose, paths)
        if whole and len(whole[0]) > sum(map(len, lines)) + 1:
            lines = whole
        for line in lines:
            loose[line] = False
        for line in self._without_rival(cells, loose, paths):
            loose[line] = False
            lines.append(line)
        groups = []
        for k, line in enumerate([*lines, *paths.bent(loose)]):
            group = self._group(np.sort(cells[line]), path)
            group.by_shape = k >= len(lines)
            for j, name in enumerate(others):
                if name in group.tied and (values[line, j] > 0).all():
                    group.schedules[name] = paths.describe(line, j, self.variable)
            groups.append(group)
        return groups

    def _without_rival(self, cells: np.ndarray, loose: np.ndarray, paths: Paths) -> list[np.ndarray]:
        """A schedule that has every loose size is kept whole however it bends, lest a floor be cut off."""
        every_size = max(MIN_CELLS, len(np.unique(self.size[cells[loose]])))
        pieces = self._split_rest(cells[loose]) if loose.any() else ()
        lines = (np.flatnonzero(np.isin(cells, piece)) for piece in pieces if len(piece) >= every_size)
        return [line for line in lines if paths.is_monotone(line)]

    def _split_rest(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """Split until every setting that still varies moves in step with a variable."""
        free = [name for name in self._varying(cells) if not self._is_tied(name, cells)]
        if not free:
            yield cells
            return
        name = max(
            free,
            key=lambda name: (name not in self.numeric, crossing(self.codes[name][cells], self.size[cells])),
        )
        pieces = parts(cells, self.codes[name][cells])
        for part in self._rejoin(pieces) if name in self.numeric else pieces:
            yield from self._split_rest(part)

    def _is_tied(self, name: str, cells: np.ndarray) -> bool:
        if name in self.x_settings or self.by_name:
            return distinct(self.size[cells], self.codes[name][cells]) == distinct(self.size[cells])
        in_step = (one_to_one(self.codes[name][cells], axis[cells]) for axis in (self.size, *self.axes))
        return name in self.numeric and any(in_step)

    def _rejoin(self, pieces: list[np.ndarray]) -> list[np.ndarray]:
        """A stray run breaks a schedule into a piece for each size. Those that have a size alone join up."""
        sizes = {k: self.size[piece[0]] for k, piece in enumerate(pieces) if distinct(self.size[piece]) == 1}
        claims = Counter(sizes.values())
        steps = [k for k, size in sizes.items() if claims[size] == 1]
        if len(steps) < MIN_CELLS:
            return pieces
        others = [piece for k, piece in enumerate(pieces) if k not in steps]
        return [*others, np.concatenate([pieces[k] for k in steps])]

    def _varying(self, cells: np.ndarray) -> list[str]:
        return [name for name, values in self.codes.items() if np.ptp(values[cells])]

    def _group(self, cells: np.ndarray, path: list[str]) -> Group:
        return Group(cells, path, tied=self._varying(cells))


def is_narrow(x: np.ndarray) -> bool:
    """Whether every column is positive and spans too little for a rate."""
    return bool(((x.min(axis=0) > 0) & (x.max(axis=0) < MIN_RANGE * x.min(axis=0))).all())


def _left_out(cells: np.ndarray, groups: list[Group]) -> np.ndarray:
    return np.setdiff1d(cells, np.concatenate([cells[:0], *(group.rows for group in groups)]))
