"""The result store. Each job writes one file, whole or not at all, and `runs.csv` is derived from those."""

import functools
import gzip
import os
import platform
import time
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock
from pydantic_core import to_json

from rcgdm.errors import InputError
from rcgdm.files import write_atomically
from sims.sweeps.jobfiles import FORMAT, JOB_RECORD, JobFiles, check_format, load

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
        nearest = next(path for path in (self.jobs, *self.jobs.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"out={self.folder} is not a folder that can be written to.")
        # In this order, since a sweep that shares the folder makes jobs/ before it makes the table.
        if (table := self._table()) and not self.jobs.is_dir():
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
        table = self._join(JobFiles.read(self.jobs)) if self.jobs.is_dir() else self._read_table()
        return table if settings is None else table[table["setting"].isin(settings)].reset_index(drop=True)

    def publish(self) -> pd.DataFrame:
        """Writes `runs.csv`. The lock keeps a slower sweep from replacing it with an older one."""
        self.jobs.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock"):
            files = JobFiles.read(self.jobs)
            table = self._join(files)
            write_atomically(self.folder / "runs.csv", table.to_csv(index=False))
            if files.stamps:
                files.write_index(self.jobs)
        return table

    def archive(self, folder: Path) -> None:
        """Writes the studies' rows, with measures to seven digits, as a table that readers accept alone."""
        table = self.read()
        table = table[table["studies"] != ""].copy()
        columns = list(table.columns)
        for name in table[columns[columns.index("replicate") : columns.index("status")]].select_dtypes(float):
            table[name] = table[name].map("{:.7g}".format).astype(float)
        write_atomically(folder / "runs.csv.gz", gzip.compress(table.to_csv(index=False).encode(), mtime=0))

    def _join(self, files: JobFiles) -> pd.DataFrame:
        if not files.stamps:
            return _no_rows()
        jobs = files.jobs.take(np.repeat(np.arange(len(files.jobs)), files.jobs["rows"]))
        table = _newest(pd.concat([jobs.reset_index(drop=True), files.rows], axis=1))
        table = table.assign(studies=self._memberships(table), format=FORMAT)
        settings = sorted(jobs.columns.drop([*JOB_RECORD, "rows"]), key=lambda n: n if "." in n else "")
        measures = sorted(files.rows.columns.drop("status"), key=_measure_order)
        return table[[*settings, *measures, *RECORD]]

    def _table(self) -> Path | None:
        return next((self.folder / name for name in TABLES if (self.folder / name).exists()), None)

    def _read_table(self) -> pd.DataFrame:
        if (path := self._table()) is None:
            return _no_rows()
        try:
            table = pd.read_csv(path, low_memory=False)
            check_format(table["format"].max(), path)
            return table.fillna({"studies": ""}).astype({"studies": str})
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, EOFError, OSError, zlib.error):
            raise InputError(f"{path} is not a table of rcgdm's results, or is damaged.") from None

    def _memberships(self, table: pd.DataFrame) -> list[str]:
        members = defaultdict(list)
        for path in sorted(self.studies.glob("*.json")):
            if study := load(path, "profile", "cells"):
                for setting, a, seeds in study["cells"]:
                    members[setting, a].append((f"{path.stem}:{study['profile']}", seeds))
        rows = zip(*(table[column].tolist() for column in ROW), strict=True)
        return [" ".join([n for n, seeds in members.get((s, a), ()) if r < seeds]) for s, a, r in rows]


def study_rows(table: pd.DataFrame, study: str) -> pd.DataFrame:
    return table[(" " + table["studies"]).str.contains(f" {study}:", regex=False)]


def _no_rows() -> pd.DataFrame:
    empty = pd.DataFrame(columns=["a", "replicate", *RECORD], dtype=str)
    return empty.astype({"a": float, "replicate": int})


def _measure_order(name: str) -> tuple[bool, bool, str]:
    return name not in ("a", "replicate"), name.endswith(("_se", "histogram")), name.lower() + name


def _newest(table: pd.DataFrame) -> pd.DataFrame:
    """Rows from older code give way to newer code's, and failures to successes."""
    table = table.sort_values("written", kind="stable")
    table = table[table["source"] == table.groupby(CELL)["source"].transform("last")]
    table = table.iloc[np.argsort((table["status"] == "ok").to_numpy(), kind="stable")]
    order = ["world", "labels", "reward", "score", "d", "D", "alpha", "n1", "n2", *ROW]
    return table.drop_duplicates(ROW, keep="last").sort_values(order, ignore_index=True)
