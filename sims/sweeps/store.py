"""The result store. Each job writes one file, whole or not at all, and `runs.csv` is derived from those."""

import functools
import gzip
import json
import os
import platform
import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic_core import to_json

from rcgdm.errors import InputError
from rcgdm.files import (
    allow_moving,
    is_ours,
    is_replaceable,
    locked,
    refuse_foreign,
    write_atomically,
    write_ours,
)
from sims.schema import RECORDS, ROW, SETTINGS, roles
from sims.sweeps import migrations
from sims.sweeps.jobfiles import FORMAT, Job, JobFiles, check_format, load, load_job, stamp
from sims.sweeps.record import SweepRecord, edited_files, formulas_column, read_records
from sims.sweeps.rescue import has_other_rows, lost_jobs, parse_table
from sims.sweeps.versions import (
    current_measures,
    is_current,
    measure_columns,
    merged,
    outcome_name,
    with_measures,
)

ROW_ORDER = ["world", "labels", "reward", "score", "d", "D", "alpha", "n1", "n2", *ROW]


@functools.cache
def versions() -> str:
    libraries = [f"{name} {version(name)}" for name in ("rcgdm", "numpy", "torch")]
    return " ".join([*libraries, "python", platform.python_version()])


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.jobs, self.studies = self.folder / "jobs", self.folder / "studies"
        self.table, self.archived = self.folder / "runs.csv", self.folder / "runs.csv.gz"
        self.columns = self.folder / "columns.json"
        self.code: dict[str, set[str]] = {}  # from a sweep: each setting's source and versions of measures

    def read(self, settings: Collection[str] | None = None) -> pd.DataFrame:
        """One row for each setting, target and replicate, all of a cell's from its current code."""
        table = self._shown(self.stored()) if self.jobs.is_dir() or not self._lone() else self._read_table()
        return table if settings is None else table[table["setting"].isin(settings)].reset_index(drop=True)

    def set_aside(self) -> pd.DataFrame:
        """The rows that `read` leaves out because other code made them, and those with measures that it does.

        Here a further measure's columns carry its version, as in `tv@tv#1f0c`.
        """
        stored, records = self.stored(), self.records()
        stale = measure_columns(stored.columns).keys() - current_measures(stored, records)
        has_stale = (stored[[outcome_name(version) for version in stale]] == "ok").any(axis=1)
        return in_order(stored[~is_current(stored, records) | has_stale])

    def stored(self) -> pd.DataFrame:
        """Every row, of every version of the code."""
        files, lost = self._files()
        return merged(files.joined(JobFiles.of(("", job) for job in lost)).table())

    def records(self) -> list[SweepRecord]:
        return migrations.last_asked(self.folder) + read_records(self.folder)

    def check_writable(self, stored: pd.DataFrame) -> None:
        nearest = next(path for path in (self.jobs, *self.jobs.absolute().parents) if os.path.lexists(path))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"out={self.folder} is not a folder that can be written to.")
        self._check_table(stored)
        # In this order, since a sweep that shares the folder makes jobs/ before it makes the table.
        if (table := self._lone()) and not self.jobs.is_dir():
            way_on = f"make an empty {self.jobs} to go on from its rows, or " if table == self.table else ""
            raise InputError(
                f"{table} has no jobs/ beside it, and a run would replace it: {way_on}choose another out."
            )

    def has(self, name: str) -> bool:
        return load_job(self.jobs / f"{name}.json") is not None

    def write(
        self, name: str, settings: dict[str, Any], record: dict[str, str], rows: dict[str, list]
    ) -> None:
        """`rows` holds `a`, `replicate`, the measures and `status`, by column."""
        record = {**record, "written": time.time(), "versions": versions()}  # type: ignore[dict-item]
        self._write_job(name, {"format": FORMAT, "settings": settings, "record": record, "rows": rows})

    def enrol(self, study: str, profile: str, cells: Iterable[tuple[str, float, int]]) -> None:
        """Notes which (setting, target, number of replicates) a study last used, and with which code."""
        cells = list(cells)
        code = {version for setting, _, _ in cells for version in self.code.get(setting, ())}
        content = {"format": FORMAT, "profile": profile, "cells": cells, "code": sorted(code)}
        write_atomically(self.studies / f"{study}.json", to_json(content))

    def outdated_studies(self) -> dict[str, set[str]]:
        """For each study, the files that have been edited since it last ran."""
        edited = edited_files(self.folder)
        return {name: edited(study.get("code", ["unrecorded"])) for name, study in self._studies().items()}

    def check_enrolment(self, study: str) -> None:
        """A study's record belongs to the store, as a job's does. Any other file in its place is kept."""
        if not load(path := self.studies / f"{study}.json", "profile", "cells"):
            refuse_foreign([path])

    def publish(self) -> pd.DataFrame:
        """Writes `runs.csv`. The lock keeps a slower sweep from replacing it with an older one."""
        self.jobs.mkdir(parents=True, exist_ok=True)
        with locked(self.folder):
            files, lost = self._files()
            for job in lost:
                self._write_job(f"{job['record']['setting']}-{uuid.uuid4().hex[:16]}", job)
            files = JobFiles.read(self.jobs) if lost else files
            stored = merged(files.table())
            table = self._shown(stored)
            if not self._check_table(stored):
                allow_moving(self.table)
            write_ours(self.table, table.to_csv(index=False))
            write_ours(self.columns, json.dumps(roles(table.columns)._asdict()) + "\n")
            if files.stamps:
                files.write_index(self.jobs, published=stamp(self.table))
        return table

    def archive(self, folder: Path) -> None:
        """Writes the studies' rows, with measures to seven digits, as a table that readers accept alone."""
        table = self.read()
        table = table[table["studies"] != ""].copy()
        for name in table[roles(table.columns).measures].select_dtypes(float):
            table[name] = table[name].map("{:.7g}".format).astype(float)
        write_ours(Store(folder).archived, gzip.compress(table.to_csv(index=False).encode(), mtime=0))

    def _write_job(self, name: str, job: Job) -> None:
        write_atomically(self.jobs / f"{name}.json", to_json(job, inf_nan_mode="constants"))

    def _files(self) -> tuple[JobFiles, list[Job]]:
        """The job files, and those that would bring back the rows that only `runs.csv` still holds."""
        files = JobFiles.read(self.jobs) if self.jobs.is_dir() else JobFiles.of([])
        if not self.table.is_file() or files.published == stamp(self.table) or not is_ours(self.table):
            return files, []
        return files, lost_jobs(self._read_table(), files.table())

    def _check_table(self, stored: pd.DataFrame) -> bool:
        """Whether `runs.csv` may be replaced. If not, it will be kept, unless rows would then go unseen."""
        if is_replaceable(self.table):
            return True
        if stored.empty:
            refuse_foreign([self.table])
        if has_other_rows(self.table.read_bytes(), self._shown(stored), stored):
            raise InputError(
                f"{self.table} has changed since rcgdm wrote it, and may have rows that {self.jobs} lacks: "
                "move it, or choose another out."
            )
        return False

    def _shown(self, stored: pd.DataFrame) -> pd.DataFrame:
        records = self.records()
        table = with_measures(stored[is_current(stored, records)], current_measures(stored, records))
        table = table.assign(studies=self._memberships(table), formulas=formulas_column(table, records))
        return in_order(migrations.upgraded(table).assign(format=FORMAT))

    def _lone(self) -> Path | None:
        return next((path for path in (self.table, self.archived) if path.exists()), None)

    def _read_table(self) -> pd.DataFrame:
        path = self._lone() or self.table
        try:
            table = parse_table(path)
            check_format(table["format"].max(), path)
            return migrations.upgraded(table).assign(
                studies=table["studies"].astype(object).fillna("").astype(str)
            )
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, EOFError, OSError, zlib.error):
            raise InputError(f"{path} is not a table of rcgdm's results, or is damaged.") from None

    def _studies(self) -> dict[str, dict[str, Any]]:
        paths = sorted(self.studies.glob("*.json"))
        return {path.stem: study for path in paths if (study := load(path, "profile", "cells"))}

    def _memberships(self, table: pd.DataFrame) -> pd.Series:
        members = defaultdict(list)
        for name, study in self._studies().items():
            for setting, a, seeds in study["cells"]:
                members[setting, a].append((f"{name}:{study['profile']}", seeds))
        if not members:
            return pd.Series("", table.index, dtype=str)
        rows = zip(*(table[column].tolist() for column in ROW), strict=True)
        labels = [" ".join([n for n, seeds in members.get((s, a), ()) if r < seeds]) for s, a, r in rows]
        return pd.Series(labels, table.index, dtype=str)


def study_rows(table: pd.DataFrame, study: str) -> pd.DataFrame:
    return table[(" " + table["studies"]).str.contains(f" {study}:", regex=False)]


def in_order(table: pd.DataFrame) -> pd.DataFrame:
    """Sorts the rows and the columns, so that a table does not depend on the order in which it was made."""
    return table[column_order(table.columns)].sort_values(
        [c for c in ROW_ORDER if c in table], ignore_index=True
    )


def column_order(columns: Iterable[str]) -> list[str]:
    settings, measures, records = roles(columns)
    plain = [name for name in SETTINGS if name in settings and name != "a"]
    options = sorted(name for name in settings if name not in SETTINGS)
    measures.sort(key=lambda name: (name.endswith(("_se", "histogram")), name.lower() + name))
    last = [name for name in RECORDS if name in records and name != "replicate"]
    return [*plain, *options, "a", "replicate", *measures, *last]
