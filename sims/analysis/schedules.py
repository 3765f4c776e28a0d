"""Telling schedules apart, among cells whose other settings change along with x.

Rows do not record the formula that gave a setting. On log-log axes, a power of x is a straight line, and
any other schedule is a path that bends only gently.
"""

from collections.abc import Iterator

import numpy as np

from sims.analysis.codes import codes, combined, distinct, parts

MIN_CELLS = 3  # fewer cells in a line may be there by chance
BENDS = (0.3, 0.15, 0.07)  # the curvature that costs a path as much as a cell earns it, tried in turn
ZIGZAG = 0.03  # how far a schedule's slope may turn back
SHARED = 0.02  # what a path earns for a cell that another sweep already has
MAX_CELLS = 400  # the search for bent paths takes a time that is cubic in the cells


class Paths:
    """`x` is (cells,). `values` is (cells, settings), NaN for text, and `labels` codes the same settings."""

    def __init__(self, x: np.ndarray, values: np.ndarray, labels: np.ndarray) -> None:
        self.values, self.labels = values, labels
        with np.errstate(all="ignore"):
            self.log_x, self.log_values = np.log(x), np.log(values)

    def straight(self, loose: np.ndarray) -> Iterator[np.ndarray]:
        """The cells of each power law. Most must be `loose`, which marks those that are in no sweep yet."""
        free = loose.copy()
        for k in np.flatnonzero(loose).tolist():
            slopes = self._slopes_from(k)
            reachable = np.flatnonzero(np.isfinite(slopes).all(axis=1) & slopes.any(axis=1))
            if not free[k] or len(reachable) < MIN_CELLS - 1:
                continue
            # Cells on one power law through cell k all have the same slopes from it.
            kinds = combined(*(codes(column) for column in slopes[reachable].round(6).T + 0.0))
            line = np.append(max(parts(reachable, kinds), key=lambda part: loose[part].sum()), k)
            has_own_sizes = distinct(codes(self.log_x[line])) == len(line)
            if has_own_sizes and loose[line].sum() >= max(MIN_CELLS, len(line) / 2):
                free[line] = False
                yield line

    def bent(self, loose: np.ndarray) -> list[np.ndarray]:
        """The cells of each smooth path through the loose ones. A path that zigzags mixes two schedules."""
        if len(loose) > MAX_CELLS or len(np.unique(self.log_x[loose])) < MIN_CELLS:
            return []
        slopes = np.stack([self._slopes_from(k) for k in range(len(loose))])
        for bend in BENDS:
            paths = list(self._paths(slopes, loose.copy(), bend))
            if not any(_zigzags(slopes[path[:-1], path[1:]]) for path in paths):
                return paths
        return []

    def is_monotone(self, path: np.ndarray) -> bool:
        """Whether each setting moves in one direction only."""
        steps = np.diff(self.labels[path[np.argsort(self.log_x[path])]], axis=0)
        return bool(((steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)).all())

    def describe(self, path: np.ndarray, j: int, variable: str) -> str:
        """Setting j along a path, as a power of x if that is right to within 2%."""
        path = path[np.argsort(self.log_x[path])]
        log_x, log_values = self.log_x[path], self.log_values[path, j]
        power, log_factor = np.polyfit(log_x, log_values, 1)
        if np.allclose(log_values, log_factor + power * log_x, rtol=0, atol=0.02):
            return f"{np.exp(log_factor):.3g}*{variable}^{power:.3g}"
        return f"{self.values[path[0], j]:.3g}...{self.values[path[-1], j]:.3g}"

    def _slopes_from(self, k: int) -> np.ndarray:
        """(cells, settings): the log-log slopes from cell k, which are not finite where text differs."""
        with np.errstate(all="ignore"):
            slopes = (self.log_values - self.log_values[k]) / (self.log_x - self.log_x[k])[:, None]
        return np.where(self.labels == self.labels[k], 0, slopes)

    def _paths(self, slopes: np.ndarray, loose: np.ndarray, bend: float) -> Iterator[np.ndarray]:
        while True:
            path, score = self._best_path(slopes, np.where(loose, 1, SHARED), bend)
            if loose[path].sum() < MIN_CELLS or score < MIN_CELLS - 1 / 2:
                return
            loose[path] = False
            yield path

    def _best_path(self, slopes: np.ndarray, earnings: np.ndarray, bend: float) -> tuple[np.ndarray, float]:
        """The path with the most earnings less bends, by dynamic programming over its last two cells."""
        can_step = (self.log_x[:, None] < self.log_x) & np.isfinite(slopes).all(axis=2)
        score = np.where(can_step, earnings[:, None] + earnings, -np.inf)
        allowed = bend * np.median(np.diff(np.unique(self.log_x)))
        before = np.full(score.shape, -1)
        for j in np.argsort(self.log_x):
            into, out = np.flatnonzero(can_step[:, j]), np.flatnonzero(can_step[j])
            if len(into) and len(out):
                bends = ((slopes[into, j][:, None] - slopes[j, out]) ** 2).sum(axis=2) / allowed**2
                longer = score[into, j][:, None] - bends + earnings[out]
                before[j, out] = np.where(longer.max(axis=0) > score[j, out], into[longer.argmax(axis=0)], -1)
                score[j, out] = np.maximum(score[j, out], longer.max(axis=0))
        path = list(np.unravel_index(score.argmax(), score.shape))
        while (earlier := before[path[0], path[1]]) >= 0:
            path.insert(0, earlier)
        return np.array(path), float(score.max())


def _zigzags(slopes: np.ndarray) -> bool:
    """Whether the slope of some setting both rises and falls along a path. `slopes` is (steps, settings)."""
    changes = np.diff(slopes, axis=0)
    return bool(((changes.max(axis=0) > ZIGZAG) & (changes.min(axis=0) < -ZIGZAG)).any())
