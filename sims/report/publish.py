"""The plots, the report and the tables of a results folder, brought up to date with its verdicts."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from rcgdm.files import write_atomically
from sims.analysis.verdict import Record
from sims.report import summary
from sims.report.exports import exports
from sims.report.page import page

STAMP = "rcgdm plot "
PNG_END = b"IEND\xaeB`\x82"


def publish(folder: Path, verdicts: Sequence[Record]) -> None:
    """The caller holds the folder's lock. A file that is up to date is left alone."""
    code, plots = _drawing_code(), {}
    for name, records in summary.pictures(verdicts).items():
        # A plot carries the hash of what it was drawn from, so no index can fall out of step with it.
        stamp = STAMP + hashlib.sha256(code + json.dumps(records).encode()).hexdigest()[:16]
        path = folder / "plots" / f"{name}.png"
        plots[name] = _read(path)
        if stamp.encode() not in plots[name] or not plots[name].endswith(PNG_END):
            plots[name] = _draw(name, records, stamp)
            write_atomically(path, plots[name])
    for path in (folder / "plots").glob("*.png"):
        if path.stem not in plots and STAMP.encode() in _read(path):
            path.unlink()
    for name, text in {"report.html": page(verdicts, plots), **exports(verdicts)}.items():
        if _read(folder / name) != text.encode():
            write_atomically(folder / name, text)


def _draw(name: str, records: Sequence[Record], stamp: str) -> bytes:
    from sims.plots import claim  # matplotlib is slow to import, and a finished run needs none of it

    return claim.compact_png(claim.picture(name, records), stamp)


def _drawing_code() -> bytes:
    sources = [Path(summary.__file__), *sorted((Path(__file__).parents[1] / "plots").glob("*.py"))]
    return hashlib.sha256(b"".join(map(_read, sources))).digest()


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
