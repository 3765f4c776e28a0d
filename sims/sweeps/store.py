"""The result store. Each job writes one file, whole or not at all, and `runs.csv` is derived from those."""

import functools
import gzip
import os
import platform
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from pydantic_core import from_json, to_json

from rcgdm.errors import InputError
from rcgdm.files import write_atomically

FORMAT = 1
CELL = ["setting", "a"]
ROW = [*CELL, "replicate"]
RECORD = ["status", "setting", "studies", "source", "written", "device", "versions", "format"]
TABLES = ("runs.csv", "runs.csv.gz")


@functools.cache
def versions() -> str:
    libraries = [f"{name} {version(name)}" for name in ("rcgdm", "numpy", "torch")]
    return " ".join([*libraries, "python", platform.python_version()])


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.jobs, self.studies = self.folder / "jobs", self.folder / "studies"

    def check_writable(self) -> None:
        nearest = next(path for path in (self.folder, *self.folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"out={self.folder} is not a folder that can be written to.")
        if not self.jobs.is_dir() and (table := self._table()):
            raise InputError(
                f"{table} has no jobs/ beside it, and a run would replace it: choose another out."
            )

    def write(
        self, name: str, settings: dict[str, Any], record: dict[str, str], rows: dict[str, list]
    ) -> None:
        """`rows` holds `a`, `replicate`, the measures and `status`, by column."""
        stamp = {"written": time.time(), "versions": versions()}
        content = {"format": FORMAT, "settings": settings, "record": record | stamp, "rows": rows}
        write_atomically(self.jobs / f"{name}.json", to_json(content, inf_nan_mode="constants"))

    def enrol(self, study: str, profile: str, cells: Iterable[tuple[str, float, int]]) -> None:
        """Notes which (setting, target, number of replicates) a study last used, for the `studies` column."""
        content = {"format": FORMAT, "profile": profile, "cells": list(cells)}
        write_atomically(self.studies / f"{study}.json", to_json(content))

    def read(self, settings: Collection[str] | None = None) -> pd.DataFrame:
        """One row for each setting, target and replicate, all of a cell's from its newest code."""
        if not self.jobs.is_dir():
            return self._read_table()
        names = (name for name in sorted(os.listdir(self.jobs)) if name.endswith(".json"))
        chosen = (name for name in names if settings is None or name.partition("-")[0] in settings)
        jobs = [job for name in chosen if (job := _load(f"{self.jobs}/{name}", "settings", "record", "rows"))]
        if not jobs:
            return _no_rows()
        table = _newest(_join(jobs))
        table["studies"] = self._memberships(table)
        return table[[*(column for column in table if column not in RECORD), *RECORD]]

    def publish(self) -> pd.DataFrame:
        """Writes `runs.csv`. The lock keeps a slower sweep from replacing it with an older one."""
        self.jobs.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            table = self.read()
            write_atomically(self.folder / "runs.csv", table.to_csv(index=False))
        return table

    def archive(self, folder: Path) -> None:
        """Writes the studies' rows, with measures to seven digits, as a table that readers accept alone."""
        table = self.read()
        table = table[table["studies"] != ""].copy()
        columns = list(table.columns)
        for name in table[columns[columns.index("replicate") : columns.index("status")]].select_dtypes(float):
            table[name] = table[name].map("{:.7g}".format).astype(float)
        write_atomically(folder / "runs.csv.gz", gzip.compress(table.to_csv(index=False).encode(), mtime=0))

    def _table(self) -> Path | None:
        return next((self.folder / name for name in TABLES if (self.folder / name).exists()), None)

    def _read_table(self) -> pd.DataFrame:
        if (path := self._table()) is None:
            return _no_rows()
        try:
            table = pd.read_csv(path, low_memory=False, float_precision="round_trip")
            _check_format(table["format"].max(), path)
            return table.fillna({"studies": ""}).astype({"studies": str})
        except (KeyError, EOFError, OSError, UnicodeError, pd.errors.ParserError, pd.errors.EmptyDataError):
            raise InputError(f"{path} is not a table of rcgdm's results, or is damaged.") from None

    def _memberships(self, table: pd.DataFrame) -> list[str]:
        members = defaultdict(list)
        for path in sorted(self.studies.glob("*.json")):
            if study := _load(str(path), "profile", "cells"):
                for setting, a, seeds in study["cells"]:
                    members[setting, a].append((f"{path.stem}:{study['profile']}", seeds))
        rows = zip(*(table[column].tolist() for column in ROW), strict=True)
        return [" ".join([n for n, seeds in members.get((s, a), ()) if r < seeds]) for s, a, r in rows]


def study_rows(table: pd.DataFrame, study: str) -> pd.DataFrame:
    return table[(" " + table["studies"]).str.contains(f" {study}:", regex=False)]


def _no_rows() -> pd.DataFrame:
    empty = pd.DataFrame(columns=["a", "replicate", *RECORD], dtype=str)
    return empty.astype({"a": float, "replicate": int})


def _check_format(found: int, path: str | Path) -> None:
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, and this rcgdm reads up to {FORMAT}: upgrade it.")


def _load(path: str, *keys: str) -> dict[str, Any] | None:
    """A stored file, or None if it is damaged, in which case its rows are recomputed."""
    try:
        with open(path, "rb") as file:
            content = from_json(file.read())
        found = int(content["format"])
    except (ValueError, KeyError, TypeError):
        return None
    _check_format(found, path)
    return content if all(key in content for key in keys) else None


def _join(jobs: list[dict[str, Any]]) -> pd.DataFrame:
    counts = [len(job["rows"]["replicate"]) for job in jobs]
    names = dict.fromkeys(name for job in jobs for name in job["rows"])
    measures: dict[str, list] = {name: [] for name in sorted(names, key=_measure_order)}
    for job, count in zip(jobs, counts, strict=True):
        for name, values in measures.items():
            values += job["rows"].get(name) or [np.nan] * count
    settings = pd.DataFrame([job["settings"] for job in jobs])
    settings = settings[sorted(settings, key=lambda name: name if "." in name else "")]
    record = pd.DataFrame([job["record"] for job in jobs]).assign(format=FORMAT)
    repeat = np.repeat(np.arange(len(jobs)), counts)
    settings, record = (part.take(repeat).reset_index(drop=True) for part in (settings, record))
    numeric = {k: v if k == "status" or k.endswith("histogram") else np.array(v) for k, v in measures.items()}
    return pd.concat([settings, pd.DataFrame(numeric), record], axis=1)


def _measure_order(name: str) -> tuple[bool, bool, str]:
    return name not in ("a", "replicate"), name.endswith(("_se", "histogram")), name.lower() + name


def _newest(table: pd.DataFrame) -> pd.DataFrame:
    """Rows from older code give way to newer code's, and failures to successes."""
    table = table.sort_values("written", kind="stable")
    table = table[table["source"] == table.groupby(CELL)["source"].transform("last")]
    table = table.iloc[np.argsort((table["status"] == "ok").to_numpy(), kind="stable")]
    order = ["world", "labels", "reward", "score", "d", "D", "alpha", "n1", "n2", *ROW]
    return table.drop_duplicates(ROW, keep="last").sort_values(order, ignore_index=True)
