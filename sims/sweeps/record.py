"""What each sweep knew as it started: its axes, its formulas, its settings, and the code that it ran.

Readers use this, so that they never infer any of it from the rows. It imports neither Hydra nor torch.
"""

import json
import os
import time
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic_core import to_json

from rcgdm.files import write_atomically
from sims.schema import CELL
from sims.sweeps.jobfiles import FORMAT, load
from sims.sweeps.modules import OURS, digest, read

FOLDER = "sweeps"
ROOT = Path(__file__).parents[2]


class Grid(NamedTuple):
    """The part of a sweep that has one set of axes and formulas."""

    axes: list[str]  # the settings that were given several values
    formulas: dict[str, str]  # each setting that follows others, by `derive`, interpolation or default
    cells: list[tuple[str, float, str]]  # the id of each setting, its target, and its source


class SweepRecord(NamedTuple):
    grids: list[Grid]
    measures: list[str]  # the versions of its further measures
    code: dict[str, list[str]]  # the files behind each source, and behind each such version
    digests: dict[str, list[str]]  # of each file's bytes, and of its code

    @classmethod
    def of(cls, grids: list[Grid], measures: list[str], code: dict[str, list[str]]) -> "SweepRecord":
        """Our own files are named from the package's folder, which differs between machines."""
        paths = {path for own in code.values() for path in own if Path(path).is_file()}
        ours = tuple(f"{ROOT / top}{os.sep}" for top in OURS)
        names = {path: os.path.relpath(path, ROOT) if path.startswith(ours) else path for path in paths}
        digests = {
            names[path]: [digest(Path(path).read_bytes()), read(path).digest] for path in sorted(paths)
        }
        code = {
            version: sorted(names[path] for path in own if path in names) for version, own in code.items()
        }
        return cls(grids, measures, code, digests)

    def edited(self) -> set[str]:
        """A file that is not there, as on another machine, is not known to have changed."""
        return {
            name
            for name, (of_bytes, of_code) in self.digests.items()
            if (path := ROOT / name).is_file()
            and digest(path.read_bytes()) != of_bytes  # which spares parsing it
            and read(str(path)).digest != of_code
        }


def write_record(folder: Path, record: SweepRecord) -> None:
    """The file is named by its content, so the same sweep again only renews its time."""
    content = record._asdict() | {"format": FORMAT, "grids": [grid._asdict() for grid in record.grids]}
    name = digest(to_json(content))
    write_atomically(folder / FOLDER / f"{name}.json", to_json(content | {"written": time.time()}))


def read_records(folder: str | Path) -> list[SweepRecord]:
    """The oldest first. A store of an earlier release has none."""
    contents = (load(path, "written", *SweepRecord._fields) for path in Path(folder, FOLDER).glob("*.json"))
    return [
        SweepRecord([Grid(**grid) for grid in own["grids"]], own["measures"], own["code"], own["digests"])
        for own in sorted(filter(None, contents), key=lambda content: content["written"])
    ]


def formulas_column(rows: pd.DataFrame, records: Iterable[SweepRecord]) -> pd.Series:
    """For each row, a JSON list of the sets of formulas under which sweeps asked for it."""
    found = defaultdict(set)
    for grid in (grid for record in records for grid in record.grids):
        text = json.dumps(grid.formulas, sort_keys=True, ensure_ascii=False)
        for setting, a, _ in grid.cells:
            found[setting, a].add(text)
    texts = {cell: f"[{', '.join(sorted(sets))}]" for cell, sets in found.items()}
    cells = zip(*(rows[name].tolist() for name in CELL), strict=True)
    return pd.Series([texts.get(cell, np.nan) for cell in cells], rows.index)


def changed_code(rows: pd.DataFrame, folder: str | Path) -> str | None:
    """A sentence, if some of these rows of a store come from files that have been edited since."""
    if not Path(folder, "jobs").is_dir() or "source" not in rows:
        return None
    records = {version: record for record in read_records(folder) for version in record.code}
    edited = {key: record.edited() for key, record in {id(each): each for each in records.values()}.items()}
    changed = {version: edited[id(record)] & {*record.code[version]} for version, record in records.items()}
    made_by = rows.reindex(columns=["source", "measure_sources"]).astype(object).fillna("{}")
    count, causes = 0, set[str]()
    for (source, measures), size in made_by.value_counts().items():
        files = changed.get(source, {"an earlier release of rcgdm"})
        files = files.union(*(changed.get(version, ()) for version in json.loads(measures)))
        count, causes = count + size * bool(files), causes | {Path(name).name for name in files}
    if not count:
        return None
    return (
        f"{count} of {len(rows)} rows come from code that has since changed "
        f"({', '.join(sorted(causes)[:5])}). Run their sweeps again to renew them."
    )
