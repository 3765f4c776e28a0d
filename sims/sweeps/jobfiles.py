"""Reading many job files into one table, with an index that spares opening each of them again."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from pydantic_core import from_json, to_json

from rcgdm.errors import InputError
from rcgdm.files import write_atomically

FORMAT = 1
JOB_RECORD = ["setting", "source", "written", "device", "versions"]
INDEX = ".index.npz"


def check_format(found: int, path: str | Path) -> None:
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, and this rcgdm reads up to {FORMAT}: upgrade it.")


def load(path: str | Path, *keys: str) -> dict[str, Any] | None:
    """A stored file, or None if it cannot be read."""
    try:
        with open(path, "rb", buffering=0) as file:
            content = from_json(file.read())
        found = int(content["format"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
    check_format(found, path)
    return content if all(key in content for key in keys) else None


def _load_job(path: str) -> dict[str, Any] | None:
    job = load(path, "settings", "record", "rows")
    try:
        whole = (
            job is not None
            and job["record"].keys() >= set(JOB_RECORD)
            and job["rows"].keys() >= {"a", "replicate", "status"}
            and len(set(map(len, job["rows"].values()))) == 1
        )
    except (AttributeError, TypeError):
        return None
    return job if whole else None


@dataclass(frozen=True)
class JobFiles:
    """What the readable files in a folder hold."""

    stamps: list[str]  # each file's name, size and time of writing
    jobs: pd.DataFrame  # for each file: its settings, its record, and its number of `rows`
    rows: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> Self:
        with os.scandir(folder) as entries:
            paths = {_stamp(entry): entry.path for entry in entries if entry.name.endswith(".json")}
        indexed = cls._from_index(folder / INDEX)
        if indexed is None or not all(stamp in paths for stamp in indexed.stamps):
            return cls._from_files(paths)
        fresh = cls._from_files({stamp: paths[stamp] for stamp in paths.keys() - indexed.stamps})
        if not fresh.stamps:
            return indexed
        jobs, rows = (
            pd.concat(pair, ignore_index=True).infer_objects()
            for pair in ((indexed.jobs, fresh.jobs), (indexed.rows, fresh.rows))
        )
        return cls(indexed.stamps + fresh.stamps, jobs, rows)

    def write_index(self, folder: Path) -> None:
        """Numbers go in as arrays, and the rest as codes for their distinct values: nothing is pickled."""
        arrays, distinct = {}, {}
        for kind, frame in (("jobs", self.jobs), ("rows", self.rows)):
            for name, column in frame.items():
                key = f"{kind}/{name}"
                if pd.api.types.is_numeric_dtype(column):
                    arrays[key] = column.to_numpy()
                else:
                    arrays[key], values = pd.factorize(column)
                    distinct[key] = values.tolist()
        header = to_json({"format": FORMAT, "stamps": self.stamps, "distinct": distinct})
        np.savez(content := io.BytesIO(), header=np.frombuffer(header, np.uint8), **arrays)
        write_atomically(folder / INDEX, content.getvalue())

    @classmethod
    def _from_index(cls, path: Path) -> Self | None:
        try:
            with open(path, "rb") as file:
                arrays = dict(np.load(file))
            header = from_json(arrays.pop("header").tobytes())
            if header["format"] != FORMAT:
                return None
        except (OSError, ValueError, KeyError, EOFError, BadZipFile):
            return None
        frames: dict[str, dict[str, Any]] = {"jobs": {}, "rows": {}}
        for key, array in arrays.items():
            kind, _, name = key.partition("/")
            values = header["distinct"].get(key)
            frames[kind][name] = array if values is None else pd.Series([*values, np.nan]).array[array]
        return cls(header["stamps"], pd.DataFrame(frames["jobs"]), pd.DataFrame(frames["rows"]))

    @classmethod
    def _from_files(cls, paths: dict[str, str]) -> Self:
        stamps, jobs, count = [], [], 0
        columns: dict[str, list[Any]] = {}
        for stamp in sorted(paths):
            if job := _load_job(paths[stamp]):
                rows = job["rows"]
                stamps.append(stamp)
                jobs.append({**job["settings"], **job["record"], "rows": len(rows["a"])})
                if rows.keys() != columns.keys():
                    columns |= {name: [np.nan] * count for name in rows if name not in columns}
                    rows = dict.fromkeys(columns, [np.nan] * len(rows["a"])) | rows
                for name, values in rows.items():
                    columns[name] += values
                count += len(rows["a"])
        arrays = {
            k: v if k == "status" or k.endswith("histogram") else np.array(v) for k, v in columns.items()
        }
        # With NaN for null, a column's type is the same however the files are split between index and folder.
        return cls(stamps, pd.DataFrame(jobs).fillna(np.nan).infer_objects(), pd.DataFrame(arrays))


def _stamp(entry: os.DirEntry) -> str:
    status = entry.stat()
    return f"{entry.name} {status.st_size} {status.st_mtime_ns}"
