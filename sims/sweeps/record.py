"""What each sweep knew as it started: its axes, its formulas, its settings, and the code that it ran.

Readers use this, so that they never infer any of it from the rows. It imports neither Hydra nor torch.
"""

import functools
import json
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic_core import to_json

from rcgdm.files import write_atomically
from sims.schema import CELL
from sims.sweeps.jobfiles import FORMAT, load
from sims.sweeps.modules import OURS, UNKNOWN, digest, read

FOLDER, IMPORTS = "sweeps", "sweeps/imports"
ROOT = Path(__file__).parents[2]


class Grid(NamedTuple):
    """The part of a sweep that has one set of axes and formulas."""

    axes: list[str]  # the settings that were given several values
    formulas: dict[str, str] | None  # the settings that follow others: by `derive`, interpolation or default
    cells: list[tuple[str, float, str]]  # the id of each setting, its target, and its source


class SweepRecord(NamedTuple):
    grids: list[Grid]
    measures: list[str]  # the versions of its further measures
    digests: dict[str, dict[str, list[str]]]  # by source or version, and file: of its bytes, and its code


class Imports(NamedTuple):
    """The files that a job imported, though no import statement or option named them."""

    paths: list[str]  # where the user's modules were looked for
    files: dict[str, str]  # the digest of each one's code


def write_imports(folder: Path, version: str, imports: Imports) -> None:
    content = to_json({"format": FORMAT, **imports._asdict()})
    if not load(path := folder / IMPORTS / f"{digest(version.encode())}-{digest(content)}.json"):
        write_atomically(path, content)


def read_imports(folder: str | Path, version: str) -> list[Imports]:
    """Those of a source, or of a version of a measure. A damaged one fits no code."""
    paths = Path(folder, IMPORTS).glob(f"{digest(version.encode())}-*.json")
    contents = (load(path, *Imports._fields) or {"paths": [UNKNOWN], "files": {}} for path in paths)
    return [Imports(content["paths"], content["files"]) for content in contents]


def record_of(grids: list[Grid], measures: list[str], paths: dict[str, list[str]]) -> SweepRecord:
    """Our own files are named from the package's folder, which differs between machines."""
    ours = tuple(f"{ROOT / top}{os.sep}" for top in OURS)

    @functools.cache
    def entry(path: str) -> tuple[str, list[str]]:
        name = os.path.relpath(path, ROOT) if path.startswith(ours) else path
        return name, [digest(Path(path).read_bytes()), read(path).digest]

    digests = {
        version: dict(map(entry, filter(os.path.isfile, sorted(own)))) for version, own in paths.items()
    }
    return SweepRecord(grids, measures, digests)


def write_record(folder: Path, record: SweepRecord) -> None:
    """The file is named by its content, so the same sweep again only renews its time."""
    content = record._asdict() | {"format": FORMAT, "grids": [grid._asdict() for grid in record.grids]}
    path = folder / FOLDER / f"{digest(to_json(content))}.json"
    write_atomically(path, to_json(content | {"written": time.time()}))


def read_records(folder: str | Path) -> list[SweepRecord]:
    """The oldest first. A store of an earlier release has none."""
    contents = (load(path, "written", *SweepRecord._fields) for path in Path(folder, FOLDER).glob("*.json"))
    return [
        SweepRecord([Grid(**grid) for grid in own["grids"]], own["measures"], own["digests"])
        for own in sorted(filter(None, contents), key=lambda content: content["written"])
    ]


def formulas_column(rows: pd.DataFrame, records: Iterable[SweepRecord]) -> list[str | float]:
    """For each row, a JSON list of the sets of formulas under which sweeps asked for it."""
    found = defaultdict(set)
    for grid in (grid for record in records for grid in record.grids if grid.formulas is not None):
        text = json.dumps(grid.formulas, sort_keys=True, ensure_ascii=False)
        for setting, a, _ in grid.cells:
            found[setting, a].add(text)
    texts = {cell: f"[{', '.join(sorted(sets))}]" for cell, sets in found.items()}
    return [texts.get(cell, np.nan) for cell in zip(*(rows[name].tolist() for name in CELL), strict=True)]


def changed_code(rows: pd.DataFrame, folder: str | Path) -> str | None:
    """A sentence, if some of these rows of a store come from files that have been edited since."""
    if not Path(folder, "jobs").is_dir() or "source" not in rows:
        return None
    made_by = rows.reindex(columns=["source", "measure_sources"]).astype(object).fillna("{}").value_counts()
    edited = edited_files(folder)
    causes = [edited([source, *json.loads(measures)]) for source, measures in made_by.index]
    count, names = made_by[list(map(bool, causes))].sum(), ", ".join(sorted(set[str]().union(*causes)))
    sentence = f"{count} of {len(rows)} rows come from code that has since changed ({names})."
    return f"{sentence} Run their sweeps again to renew them." if count else None


def edited_files(folder: str | Path) -> Callable[[Sequence[str]], set[str]]:
    """For some sources and versions of measures, the names of their files that have been edited since."""
    is_edited = functools.cache(_is_edited)
    files = {version: own for record in read_records(folder) for version, own in record.digests.items()}

    @functools.cache
    def edited(version: str) -> set[str]:
        noted = {
            name: ["", code] for own in read_imports(folder, version) for name, code in own.files.items()
        }
        if version not in files:
            return {"an earlier release of rcgdm"}
        return {Path(name).name for name, own in (files[version] | noted).items() if is_edited(name, *own)}

    return lambda versions: set[str]().union(*map(edited, versions))


def _is_edited(name: str, of_bytes: str, of_code: str) -> bool:
    """A file whose folder is not there, as on another machine, is not known to have changed."""
    if not (path := ROOT / name).is_file():
        return path.parent.is_dir()
    return digest(path.read_bytes()) != of_bytes and of_code not in (read(str(path)).digest, UNKNOWN)
