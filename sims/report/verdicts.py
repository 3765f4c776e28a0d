"""`verdicts.json`, and what is drawn from it."""

import json
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from rcgdm.files import write_atomically
from sims.analysis.verdict import Record
from sims.report.publish import publish


def in_order(verdicts: list[Record]) -> list[Record]:
    """Claims by number, then users' named ones, then the controls."""

    def place(verdict: Record) -> tuple[bool, bool, str, str]:
        name = str(verdict["claim"])
        return (
            verdict["control"],
            not name.isdigit(),
            name.zfill(9) if name.isdigit() else name,
            verdict["study"],
        )

    return sorted(verdicts, key=place)


def load_verdicts(folder: Path) -> list[Record]:
    """Empty if there are none, or they are damaged: `verify` remakes them from the rows."""
    try:
        return [v for v in json.loads((folder / "verdicts.json").read_bytes()) if v["study"]]
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return []


def save_verdicts(folder: Path, verdicts: list[Record], replacing: Collection[str]) -> list[Record]:
    """Replaces these studies' verdicts, and keeps the folder's others. Returns the new ones in order."""
    with FileLock(folder / ".lock"):
        merged = in_order([v for v in load_verdicts(folder) if v["study"] not in replacing] + verdicts)
        lines = ",\n".join(json.dumps(verdict, allow_nan=False) for verdict in merged)
        write_atomically(folder / "verdicts.json", f"[\n{lines}\n]\n")
        publish(folder, merged)
    return in_order(verdicts)
