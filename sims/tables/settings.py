"""Which columns of a user's table are settings. The table's structure decides, and never the metric."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from sims.tables.codes import codes, combined, distinct, parts
from sims.tables.layout import Series
from sims.tables.spread import words

METHOD_NAMES = re.compile(
    r"(method|model|algo|algorithm|estimator|solver|scheme|optimi[sz]er)([ _]name)?", re.IGNORECASE
)
ORIGIN_NAMES = re.compile(r"(dataset|source|version|commit)([ _]name)?", re.IGNORECASE)
ID_WORDS = {"id", "uuid", "name", "run", "job", "path", "dir", "file", "date", "time", "timestamp", "seed"}
MAX_UNCLEAR = 5  # more columns than this, none of them balanced, are what a logger wrote


@dataclass
class Part:
    """The rows of one curve, or of one joint fit. `Series` explains `tied`, `pooled` and `doubt`."""

    rows: np.ndarray  # positions in the table
    split_by: list[str]
    tied: list[str] = field(default_factory=list)
    pooled: list[str] = field(default_factory=list)
    doubt: str = ""
    formulas: dict[str, str] = field(default_factory=dict)  # of the settings that follow the size


class Splitter:
    """`ran` is false for a failed run. `is_cloud` says that the rows are many, and only to be drawn."""

    def __init__(self, whole: Series, columns: pd.DataFrame, ran: np.ndarray, is_cloud: bool) -> None:
        self.columns, self.codes = columns, {name: codes(columns[name]) for name in columns}
        self.x, self.replicate = np.nan_to_num(whole.x), codes(whole.labels())
        self.size, self.ran, self.is_cloud = combined(*map(codes, self.x.T)), ran, is_cloud

    def split(self, rows: np.ndarray, path: list[str], doubt: str = "") -> Iterator[Part]:
        size, x = self.size[rows], self.x[rows]
        varying = {name: values[rows] for name, values in self.codes.items() if np.ptp(values[rows])}
        found = {name: self._is_setting(name, rows) for name in varying}
        unclear = [name for name in varying if found[name] is None]
        settings = [name for name in varying if found[name]] or unclear * (len(unclear) <= MAX_UNCLEAR)
        if not settings:
            tied = [name for name, values in varying.items() if distinct(size, values) == distinct(size)]
            few = [name for name, values in varying.items() if 2 * distinct(values) <= len(rows)]
            pooled = [name for name in few if name not in tied and not self._renames(name, rows)]
            # Two methods, each on a range of its own, must neither hide a floor nor pass as one.
            methods = [name for name in varying if METHOD_NAMES.fullmatch(name)]
            methods = [name for name in methods if not any(_names_each(varying[name], axis) for axis in x.T)]
            yield Part(rows, path, tied, pooled, [*methods, *unclear, doubt][0])
            return

        def crossing(name: str) -> tuple[bool, float, bool]:
            """What is most fully crossed with the sizes is least likely to be an outcome."""
            is_text = not pd.api.types.is_numeric_dtype(self.columns[name])
            return _is_named(name), distinct(varying[name], size) / distinct(varying[name]), is_text

        name = max(settings, key=crossing)
        for part in parts(rows, varying[name]):
            # An unclear column may not take a failed run, or an end of the range, out of a curve that passes.
            is_cut = (np.ptp(self.x[part], axis=0) < np.ptp(x, axis=0)).any() or not self.ran[rows].all()
            yield from self.split(part, [*path, name], name if is_cut and not found[name] else doubt)

    def _is_setting(self, name: str, rows: np.ndarray) -> bool | None:
        """None if the structure leaves it unclear."""
        values, size, replicate = self.codes[name][rows], self.size[rows], self.replicate[rows]
        if not _is_named(name) and 2 * distinct(values) > len(rows):
            return False
        runs, spans = distinct(size, replicate), _spans(values, self.x[rows])
        if any(_are_ranges(*span) for span in spans):
            return False  # it would cut one curve in pieces, which can hide a floor
        if _is_named(name):
            return True
        if runs < len(rows):  # rows have the same size and replicate, so something must tell them apart
            return distinct(size, replicate, values) > runs
        if distinct(values[self.ran[rows]]) < 2:
            return False  # it may only mark failures, which must stay in the curve
        tells_apart = distinct(size, values) > distinct(size)
        if runs > distinct(replicate):  # replicates go on from size to size
            if distinct(replicate, values) == distinct(replicate):
                return not self._renames(name, rows)
            return not tells_apart and self._is_designed(values, rows)
        if self._is_designed(values, rows):
            return True
        # Words seldom are outcomes, so they may be families with sizes of their own, or a random search.
        is_family = not self.is_cloud and self.columns[name].dtype.kind not in "iufb"
        is_crossed = tells_apart and distinct(size) <= 0.9 * len(rows)
        return None if (is_family or is_crossed) and all(_overlap(*span) for span in spans) else False

    def _is_designed(self, values: np.ndarray, rows: np.ndarray) -> bool:
        """Whether each value has equally many rows at each of its sizes, which have no gap or even steps."""
        size = codes(self.size[rows])
        for own in parts(np.arange(len(rows)), values):
            places, first, counts = np.unique(size[own], return_index=True, return_counts=True)
            if len(places) < 3 or np.ptp(counts):
                return False
            if np.ptp(places) >= len(places) and not _is_even(self.x[rows[own[first]], 0]):
                return False
        return True

    def _renames(self, name: str, rows: np.ndarray) -> bool:
        """Whether a column is only another name for the replicates, as `job_id` or `run-7` is."""
        values, replicate = self.codes[name][rows], self.replicate[rows]
        if not distinct(values) == distinct(replicate) == distinct(values, replicate) > 2:
            return False
        labels = self.columns[name].iloc[rows].unique()
        are_serial = all(isinstance(label, str) and re.search(r"\d", label) for label in labels)
        return are_serial or bool(ID_WORDS & set(words(name)))


def _is_named(name: str) -> bool:
    return bool(METHOD_NAMES.fullmatch(name) or ORIGIN_NAMES.fullmatch(name))


def _names_each(values: np.ndarray, axis: np.ndarray) -> bool:
    return distinct(values) == distinct(codes(axis)) == distinct(values, codes(axis)) > 2


def _spans(values: np.ndarray, x: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each variable that moves, the places among its sizes at which each value starts and ends."""
    ends = (pd.Series(codes(axis)).groupby(values).agg(["min", "max"]) for axis in x.T if np.ptp(axis))
    return [tuple(end.sort_values(["min", "max"]).to_numpy().T) for end in ends]


def _are_ranges(start: np.ndarray, end: np.ndarray) -> bool:
    """Whether each value takes over where the last left off."""
    return bool((start[1:] >= end[:-1]).all() and (end - start < end.max()).all())


def _overlap(start: np.ndarray, end: np.ndarray) -> bool:
    """Whether all values lie mostly within the longest one's sizes, unlike the bins of a falling error."""
    longest = np.argmax(end - start)
    shared = np.minimum(end, end[longest]) - np.maximum(start, start[longest])
    return bool((3 * shared >= 2 * (end - start)).all())


def _is_even(sizes: np.ndarray) -> bool:
    steps = [np.diff(sizes), *([np.diff(np.log(sizes))] if sizes[0] > 0 else [])]
    return any(step.max() < 1.9 * step.min() for step in steps)
