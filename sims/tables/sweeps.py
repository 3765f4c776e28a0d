"""The curves in our own rows, where many sweeps may lie side by side.

The unit is the cell: one value of every setting. A cell that two sweeps share belongs to both.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from sims.tables.codes import codes, combined, distinct, parts
from sims.tables.settings import Part

MIN_CELLS = 3  # fewer cells in a line may be there by chance
MIN_RANGE = 2  # the largest size over the smallest. Over less, any smooth curve is a power law.


class Cells:
    """`settings` has a row for each cell, and `x` is (cells, variables).

    `formulas` has a JSON list for each cell, with the formulas of each sweep that asked for it.
    `read` are the columns that the variables read. If `measured`, one of them is a measure.
    """

    def __init__(
        self, settings: pd.DataFrame, formulas: pd.Series, x: np.ndarray, read: list[str], measured: bool
    ) -> None:
        self.settings, self.codes = settings, {name: codes(settings[name]) for name in settings}
        self.numeric = [name for name in settings if pd.api.types.is_numeric_dtype(settings[name])]
        self.x, self.size, self.measured = x, combined(*map(codes, x.T)), measured
        self.read = [name for name in read if name in settings]
        self.by_name = not set(self.read) <= set(self.numeric)  # then a method's options move with it
        self.asked: dict[str, list[int]] = {}  # the cells of each set of formulas
        for cell, text in enumerate(formulas):
            for own in json.loads(text) if isinstance(text, str) and text else [{}]:
                self.asked.setdefault(json.dumps(own), []).append(cell)

    def curves(self) -> list[Part]:
        """First the lines that move one axis and whatever follows it by formula, then what is left."""
        found = {line.rows.tobytes(): line for axes in self._moves() for line in self._lines(axes)}
        rest = np.setdiff1d(np.arange(len(self.x)), np.concatenate([[], *(c.rows for c in found.values())]))
        curves = [*found.values(), *(Part(cells, []) for cells in self._unrecorded(rest) if len(cells))]
        for curve in curves:
            curve.tied = self._varying(curve.rows)
        return curves

    def _moves(self) -> list[list[str]]:
        """The sets of settings that a sweep of x may move."""
        if self.by_name or self.x.shape[1] == 1:
            return [[name] for name in self.numeric if not self.by_name]
        # A joint fit takes in the settings that move any of its variables far.
        others = [name for name in self.numeric if name not in self.read]
        far = [name for name in others if any(not is_narrow(self.x[c.rows]) for c in self._lines([name], 1))]
        return [self.read + far]

    def _lines(self, axes: list[str], moving: int = 2) -> Iterator[Part]:
        """The cells that share all other settings, or their formulas. In a joint fit, two variables move."""
        schedules: dict[str, set[int]] = {}
        for text, cells in self.asked.items():
            formulas = json.loads(text)
            following = _following(axes, formulas)
            if (self.measured or {*axes, *following} & {*self.read}) and not set(axes) <= set(formulas):
                own = {name: formulas[name] for name in following if name in self.codes}
                schedules.setdefault(json.dumps(own, sort_keys=True), set()).update(cells)
        moving = min(moving, int(np.count_nonzero(np.ptp(self.x, axis=0))))
        for text, members in schedules.items():
            formulas = json.loads(text)
            for line in self._alike(np.array(sorted(members)), but=[*axes, *formulas]):
                is_long = len(line) >= MIN_CELLS and distinct(self.size[line]) >= MIN_CELLS
                if is_long and np.count_nonzero(np.ptp(self.x[line], axis=0)) >= moving:
                    yield Part(line, [], formulas=formulas)

    def _unrecorded(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """Without a record, cells make a curve only as one schedule: all that varies follows the size."""
        free = [name for name in self._varying(cells) if not self._follows(name, cells)]
        if not free:
            yield self._with_crossings(cells)
            return
        size, values = self.size[cells], {name: self.codes[name][cells] for name in free}
        name = max(
            free, key=lambda n: (n not in self.numeric, distinct(values[n], size) / distinct(values[n]))
        )
        pieces, is_alone = parts(cells, values[name]), np.bincount(size)[size] == 1
        is_stray = len(np.unique(size[~is_alone])) == 1 and np.sum(is_alone) >= MIN_CELLS
        if is_stray and self._follows(name, cells[is_alone]):  # other runs at one size do not break it up
            pieces = [cells[is_alone], cells[~is_alone]]
        for piece in pieces:
            yield from self._unrecorded(piece)

    def _follows(self, name: str, cells: np.ndarray) -> bool:
        values, size = self.codes[name][cells], self.size[cells]
        if distinct(size, values) > distinct(size):
            return False
        steps = np.diff(values[np.argsort(size)])
        is_monotone = self.x.shape[1] > 1 or steps.min() * steps.max() >= 0
        is_schedule = name in self.numeric and is_monotone and distinct(values) >= min(3, distinct(size))
        return self.by_name or name in self.read or is_schedule

    def _with_crossings(self, cells: np.ndarray) -> np.ndarray:
        """A schedule that is a power of the size also has the cells of other sweeps that lie on it."""
        moving = self._varying(cells)
        if len(cells) < MIN_CELLS or self.by_name or self.measured or self.x.shape[1] > 1:
            return cells
        alike = next(block for block in self._alike(np.arange(len(self.x)), but=moving) if cells[0] in block)
        values = self.settings[[name for name in moving if name not in self.read]].to_numpy(dtype=float)
        with np.errstate(all="ignore"):
            across, up = np.log(self.x / self.x[cells[0]]), np.log(values / values[cells[0]])
            is_on = (abs(up - across * up[cells[-1]] / across[cells[-1]]) < 1e-9).all(axis=1)
        return alike[is_on[alike]] if values.size and is_on[cells].all() else cells

    def _alike(self, cells: np.ndarray, but: Sequence[str]) -> list[np.ndarray]:
        fixed = [values[cells] for name, values in self.codes.items() if name not in but]
        return parts(cells, combined(np.zeros_like(cells), *fixed))

    def _varying(self, cells: np.ndarray) -> list[str]:
        return [name for name, values in self.codes.items() if len(cells) and np.ptp(values[cells])]


def _following(axes: Sequence[str], formulas: Mapping[str, str]) -> set[str]:
    """The settings whose formulas read these axes, directly or through each other."""
    moved = set(axes)
    for _ in formulas:
        moved |= {name for name, formula in formulas.items() if moved & set(re.findall(r"[\w.]+", formula))}
    return moved - set(axes)


def is_narrow(x: np.ndarray) -> bool:
    """Whether every column is positive and spans too little for a rate."""
    return bool(((x.min(axis=0) > 0) & (x.max(axis=0) < MIN_RANGE * x.min(axis=0))).all())
