"""Verdicts and studies, as the terminal shows them."""

import re
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sims.analysis.verdict import Record
from sims.report import summary
from sims.report.summary import HEADINGS
from sims.sweeps.studies import Study

WIDTH = 120  # of a log file, and the most that is used of a terminal
TONES = {"good": "green", "open": "bold yellow", "bad": "bold red"}


def print_studies(studies: Sequence[Study]) -> None:
    table = Table("Study", "Claims", "Tags", "Title", box=None, pad_edge=False)
    for study in studies:
        claims = ", ".join(dict.fromkeys(str(claim.claim) for claim in study.claims))
        table.add_row(*map(_text, (study.name, claims, ", ".join(study.tags), study.title)))
    for column in table.columns:
        column.overflow = "fold"
    _print([table])


def print_verdicts(verdicts: Sequence[Record]) -> None:
    if verdicts:
        _print(list(_verdicts(verdicts)))
    else:
        print("There are no claims here to judge. `rcgdm figures RESULTS_DIR --out DIR` draws the figures.")


def _verdicts(verdicts: Sequence[Record]) -> Iterator[RenderableType]:
    """Caveats run under their rows, across all columns. So each part is a grid, of the same widths."""
    sections = summary.table(verdicts)
    words = [line.cells for parts in sections.values() for part in parts for line in part]
    longest = [max(map(len, column)) for column in zip(HEADINGS, *words, strict=True)]
    widths = [min(longest[0], 12), None, 9, min(longest[3], 23), min(longest[4], 12), longest[5]]

    def grid(*rows: Sequence[Text]) -> Table:
        table = Table.grid(padding=(0, 1), expand=True)
        for width in widths:
            table.add_column(width=width, ratio=None if width else 1, overflow="fold")
        for row in rows:
            table.add_row(*row)
        return table

    def note(text: str, style: str) -> Padding:
        return Padding(_text(text, style), (0, 0, 0, (widths[0] or 0) + 3))

    yield grid([Text(heading, "bold") for heading in HEADINGS])
    for title, parts in sections.items():
        if parts[0][0].first["control"]:
            yield Text(f"\n{title}", "bold")
        for part in parts:
            for line in part:
                styles = ("bold", "", "", "", TONES[line.tone], "")
                yield grid([_text(*pair) for pair in zip(line.cells, styles, strict=True)])
                if line.remark:
                    yield note(line.remark, TONES[line.tone])
            if part[0].first["caveat"] and not part[0].first["control"]:
                yield note(part[0].first["caveat"], "dim")
    yield Text(f"\n{summary.KEY}", "dim")
    yield _text(summary.overall(verdicts), "bold")


def _text(text: str, style: str = "") -> Text:
    """Users' words are neither rich's markup nor the terminal's control codes."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text), style)


def _print(items: Sequence[RenderableType]) -> None:
    console = Console()
    console.width = min(max(console.width, 80), WIDTH) if console.is_terminal else WIDTH
    with console.capture() as capture:
        for item in items:
            console.print(item)
    text = "\n".join(line.rstrip() for line in capture.get().splitlines())
    if not console.encoding.startswith("utf"):
        text = text.replace("−", "-").encode(console.encoding, "replace").decode(console.encoding)
    print(text)
