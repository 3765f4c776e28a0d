"""Drawing every figure that a folder of results allows. It never simulates."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from rcgdm.errors import InputError
from rcgdm.files import refuse_foreign, write_ours
from sims.analysis.verdict import Record
from sims.plots import gallery, style
from sims.report.exports import exports, markdown_text
from sims.report.publish import marked, with_warnings
from sims.studies import summary
from sims.studies.labels import label
from sims.studies.packs import all_studies
from sims.studies.records import load_verdicts
from sims.studies.study import PAPER
from sims.sweeps.record import changed_code
from sims.sweeps.store import Store

FORMATS = ("pdf", "png")
CAPTIONS = "# Figures\n\nDrawn by `rcgdm figures`"


@dataclass(frozen=True)
class Outcome:
    drawn: list[str]
    profiles: list[str]
    missing: list[str]  # the paper's figures that these results do not allow, in whole or in part
    needed: list[str]  # the studies that those need
    changed: str | None  # a sentence, if rows come from code that has since changed


def draw_figures(results: Path, out: Path) -> Outcome:
    table, verdicts = _read(results)
    if not next(path for path in (out, *out.absolute().parents) if path.exists()).is_dir():
        raise InputError(f"--out {out} is not a folder.")
    drawings, texts = gallery.drawings(table, verdicts), exports(with_warnings(verdicts)) if verdicts else {}
    names = [f"{name}.{kind}" for name in drawings for kind in FORMATS]
    refuse_foreign([out / name for name in (*names, "captions.md", *texts)])

    profiles = {token.rpartition(":")[2] for cell in table["studies"].unique() for token in cell.split()}
    profiles |= {verdict["profile"] for verdict in verdicts}
    captions = [f"{CAPTIONS} from results of profile {' and '.join(sorted(profiles))}. Each is a PDF too.\n"]
    for name, draw in drawings.items():
        figure, caption = draw()
        for kind in FORMATS:
            write_ours(out / f"{name}.{kind}", style.render(figure, kind))
        captions.append(f"## {name}\n\n![{name}]({name}.png)\n\n{markdown_text(caption)}\n")
    if drawings:
        texts["captions.md"] = "\n".join(captions)
    for name, text in texts.items():
        write_ours(out / name, text)
    changed = changed_code(table[table["studies"] != ""], results)
    return Outcome(list(drawings), sorted(profiles), *_missing(table, verdicts), changed)


def _read(folder: Path) -> tuple[pd.DataFrame, list[Record]]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of results: `rcgdm verify all out=DIR` makes one.")
    table, verdicts = Store(folder).read(), marked(folder, load_verdicts(folder))
    if not verdicts and not (table["studies"] != "").any():
        raise InputError(f"{folder} holds no study's results: `rcgdm verify all out=DIR` makes them.")
    # The first release enrolled a run with overrides under the study's own name. Only its verdicts tell.
    own = {verdict["study"] for verdict in verdicts if not verdict["overrides"]}
    for verdict in verdicts:
        if verdict["kind_reason"] == "not recorded" and (study := verdict["study"]) not in own:
            name = re.compile(rf"(?<!\S){re.escape(study)}(?=:)")
            table["studies"] = table["studies"].str.replace(
                name, label(study, verdict["overrides"]), regex=True
            )
    return table, verdicts


def _missing(table: pd.DataFrame, verdicts: list[Record]) -> tuple[list[str], list[str]]:
    judged = {verdict["study"] for verdict in verdicts if verdict["pack"] == PAPER}
    known = all_studies().values()
    studies = (study for study in known if study.pack.name == PAPER and not study.control)
    unjudged = [study for study in studies if study.claims and study.name not in judged]
    lacking = {name: own for name, recipe in gallery.RECIPES.items() if (own := recipe.lacking(table))}
    claims = sorted({summary.stem(str(claim.claim)) for study in unjudged for claim in study.claims})
    keys = {study.name for study in unjudged}.union(*lacking.values())
    return [*claims, *lacking], sorted(study.address for study in known if study.key in keys)
