"""The verdicts of a results folder, and the plots, the report and the tables that follow from them."""

import hashlib
import json
from collections.abc import Collection, Sequence
from pathlib import Path

from rcgdm.files import is_ours, locked, refuse_foreign, write_ours
from sims.analysis.verdict import Record
from sims.report.exports import exports
from sims.report.page import KEY_PICTURE, page
from sims.studies import summary
from sims.studies.labels import label
from sims.studies.records import VERDICTS_FILE, RunKey, as_json, in_order, load_verdicts, run_of
from sims.sweeps.store import Store

PAGES = (VERDICTS_FILE, "report.html", "verdicts.md", "verdicts.tex")
STAMP = "rcgdm plot "  # in each plot of the report, before the hash of what it was drawn from


def refuse_overwriting(folder: Path, verdicts: Sequence[Record], replacing: Collection[RunKey]) -> None:
    """Raises if publishing would replace a user's file. The verdicts need not have been measured yet."""
    plots = [_plot_path(folder, name) for name in _pictures(_merged(folder, verdicts, replacing))]
    refuse_foreign([*(folder / name for name in PAGES), *plots])


def publish(folder: Path, verdicts: Sequence[Record], replacing: Collection[RunKey]) -> None:
    """Replaces these runs' verdicts, and keeps the folder's others. What is up to date is left alone."""
    with locked(folder):
        refuse_overwriting(folder, verdicts, replacing)  # again, since the work may have taken hours
        merged = marked(folder, _merged(folder, verdicts, replacing))
        write_ours(folder / VERDICTS_FILE, as_json(merged))
        plots, shown = _update_plots(folder, merged), with_warnings(merged)
        for name, text in {"report.html": page(shown, plots), **exports(shown)}.items():
            write_ours(folder / name, text)


def marked(folder: Path, verdicts: Sequence[Record]) -> list[Record]:
    """A verdict whose study's code has been edited since it ran gains `outdated`, which names the files."""
    outdated, result = Store(folder).outdated_studies(), []
    for verdict in verdicts:
        keys = (label(key.format(**verdict), verdict["overrides"]) for key in ("{pack}.{study}", "{study}"))
        edited = next((outdated[key] for key in keys if key in outdated), verdict.get("outdated", ()))
        others = {field: value for field, value in verdict.items() if field != "outdated"}
        result.append(others | {"outdated": sorted(edited)} if edited else others)
    return result


def with_warnings(verdicts: Sequence[Record]) -> list[Record]:
    """As pages show them: the caveat of an outdated verdict says so."""
    warning = "This verdict's rows come from code that has since changed ({}). {}"
    return [
        v | {"caveat": warning.format(", ".join(v["outdated"]), v["caveat"] or "").strip()}
        if "outdated" in v
        else v
        for v in verdicts
    ]


def _merged(folder: Path, verdicts: Sequence[Record], replacing: Collection[RunKey]) -> list[Record]:
    return in_order([*(v for v in load_verdicts(folder) if run_of(v) not in replacing), *verdicts])


def _pictures(verdicts: Sequence[Record]) -> dict[str, list[Record]]:
    return summary.pictures(verdicts) | {KEY_PICTURE: []} if verdicts else {}


def _update_plots(folder: Path, verdicts: Sequence[Record]) -> dict[str, bytes]:
    code, plots = _drawing_code(), {}
    for name, records in _pictures(verdicts).items():
        if name == "headline" and all(record["slope"] is None for record in records):
            continue
        # A plot carries the hash of what it was drawn from, so no index can fall out of step with it.
        stamp = STAMP + hashlib.sha256(code + json.dumps(records).encode()).hexdigest()[:16]
        plots[name] = _read(path := _plot_path(folder, name))
        if stamp.encode() not in plots[name] or not is_ours(path):
            plots[name] = _draw(name, records, stamp)
            write_ours(path, plots[name])
    for path in (folder / "plots").glob("*.png"):
        if path.stem not in plots and is_ours(path):
            path.unlink()
    return plots


def _draw(name: str, records: Sequence[Record], stamp: str) -> bytes:
    from sims.plots import claim, rate  # matplotlib is slow to import, and a finished run needs none of it

    figure = rate.three_verdicts() if name == KEY_PICTURE else claim.picture(name, records)
    return claim.compact_png(figure, stamp)


def _drawing_code() -> bytes:
    package = Path(__file__).parents[1]
    wording = [package / "studies/summary.py", package / "studies/wording.py"]
    return hashlib.sha256(b"".join(map(_read, [*wording, *sorted(package.glob("plots/*.py"))]))).digest()


def _plot_path(folder: Path, name: str) -> Path:
    return folder / "plots" / f"{name}.png"


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
