"""`rcgdm figures`: draw every figure that a folder of results allows. It never simulates."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rcgdm.errors import InputError
from rcgdm.files import write_atomically
from sims.analysis.verdict import Record
from sims.cli import Parser


def main(argv: list[str]) -> int:
    parser = Parser(prog="rcgdm figures", description="Draw the figures from stored results, as PDF and PNG.")
    parser.add_argument(
        "results", metavar="RESULTS_DIR", type=Path, help="a folder that `rcgdm verify` wrote"
    )
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help="where the figures go")
    args = parser.parse_args(argv)
    table, verdicts = _read(args.results)
    if not next(path for path in (args.out, *args.out.absolute().parents) if path.exists()).is_dir():
        raise InputError(f"--out {args.out} is not a folder.")

    from sims.plots import gallery, style
    from sims.report.exports import exports, markdown_text

    profiles = {token.rpartition(":")[2] for cell in table["studies"].unique() for token in cell.split()}
    profile = " and ".join(sorted(profiles | {verdict["profile"] for verdict in verdicts}))
    sections = []
    for name, (figure, caption) in gallery.drawings(table, verdicts):
        for kind in ("pdf", "png"):
            style.save(figure, args.out / f"{name}.{kind}")
        sections.append(f"## {name}\n\n![{name}]({name}.png)\n\n{markdown_text(caption)}\n")
    if sections:
        heading = (
            f"# Figures\n\nDrawn by `rcgdm figures` from results of profile {profile}. Each is a PDF too.\n"
        )
        write_atomically(args.out / "captions.md", "\n".join([heading, *sections]))
    for name, text in exports(verdicts).items() if verdicts else ():
        write_atomically(args.out / name, text)
    print(f"Figures drawn from {args.results} (profile {profile}) into {args.out}: {len(sections)}.")
    _name_the_rest(args.results, table, verdicts, "full" if "full" in profile else "quick")
    return 0


def _read(folder: Path) -> tuple[pd.DataFrame, list[Record]]:
    from sims.report.verdicts import load_verdicts
    from sims.sweeps.store import Store

    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of results: `rcgdm verify all out=DIR` makes one.")
    table, verdicts = Store(folder).read(), load_verdicts(folder)
    if not verdicts and not (table["studies"] != "").any():
        raise InputError(f"{folder} holds no study's results: `rcgdm verify all out=DIR` makes them.")
    return table, verdicts


def _name_the_rest(folder: Path, table: pd.DataFrame, verdicts: Sequence[Record], profile: str) -> None:
    from sims.plots.gallery import RECIPES
    from sims.report.summary import stem
    from sims.sweeps.studies import all_studies

    judged = {verdict["study"] for verdict in verdicts}
    unjudged = [s for s in all_studies().values() if s.claims and not s.control and s.name not in judged]
    lacking = {name: studies for name, recipe in RECIPES.items() if (studies := recipe.lacking(table))}
    figures = [*sorted({stem(str(claim.claim)) for study in unjudged for claim in study.claims}), *lacking]
    if not figures:
        return
    needed = sorted({study.name for study in unjudged}.union(*lacking.values()))
    # An archived table cannot be added to, so everything is run again beside it.
    words = [*needed, f"out={folder}"] if (folder / "jobs").is_dir() else ["all"]
    print(f"Missing, in whole or in part: {', '.join(figures)}. This computes what they need:")
    print("  " + shlex.join(["rcgdm", "verify", *words, f"profile={profile}"]))
