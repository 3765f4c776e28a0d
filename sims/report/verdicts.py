"""`verdicts.json`, and what is drawn from it."""

import json
from collections.abc import Collection
from pathlib import Path

from filelock import FileLock

from rcgdm.files import write_atomically
from sims.analysis.verdict import Record


def is_alarm(verdict: Record) -> bool:
    """A control that was not caught, or a violation that is no declared finding."""
    violated = verdict["verdict"] == "violated"
    return not violated if verdict["control"] else violated and not verdict["finding"]


def in_order(verdicts: list[Record]) -> list[Record]:
    """Claims by number, then users' named ones, then the controls."""
    return sorted(verdicts, key=lambda v: (v["control"], str(v["claim"]).zfill(4), v["study"]))


def load_verdicts(folder: Path) -> list[Record]:
    """Empty if there are none, or they are damaged: `verify` remakes them from the rows."""
    try:
        return json.loads((folder / "verdicts.json").read_bytes())
    except (FileNotFoundError, ValueError):
        return []


def save_verdicts(folder: Path, verdicts: list[Record], replacing: Collection[str]) -> list[Record]:
    """Replaces these studies' verdicts, and keeps the folder's others. Returns the new ones in order."""
    with FileLock(folder / ".lock"):
        merged = in_order([v for v in load_verdicts(folder) if v["study"] not in replacing] + verdicts)
        lines = ",\n".join(json.dumps(verdict, allow_nan=False) for verdict in merged)
        write_atomically(folder / "verdicts.json", f"[\n{lines}\n]\n")
    return in_order(verdicts)
