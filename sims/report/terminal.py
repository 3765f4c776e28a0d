"""Verdicts and studies, as the terminal shows them."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from sims.analysis.verdict import Record
from sims.studies import outcome, summary, wording
from sims.studies.study import Study
from sims.studies.summary import HEADINGS, Line, Section

WIDTH = 120  # of a log file, and the most that is used of a terminal
MAX_LINES = 52  # with the progress bar and the closing lines, a command stays within 60
COLORS = {"good": "green", "open": "bold yellow", "bad": "bold red"}


def print_studies(studies: Sequence[Study]) -> None:
    table = Table("Study", "Claims", "Tags", "Title", box=None, pad_edge=False)
    for study in studies:
        claims = ", ".join(dict.fromkeys(str(claim.claim) for claim in study.claims))
        table.add_row(*map(_text, (study.address, claims, ", ".join(study.tags), study.title)))
    for column in table.columns:
        column.overflow = "fold"
    print("\n".join(_rendered([table])))


def print_verdicts(verdicts: Sequence[Record], verbose: bool = False) -> None:
    """Every verdict if they fit on a screen, or if `verbose`. Otherwise a line for each claim."""
    if not verdicts:
        print("There are no claims here to judge. `rcgdm figures RESULTS_DIR --out DIR` draws the figures.")
        return
    # A run with overrides leaves its controls in a section of their own, which goes last.
    sections = sorted(summary.sections(verdicts), key=lambda section: not section.claims)
    titled = [s for s in sections if s.claims and (s.overrides or len(sections) > 1)]
    ending = _rendered(line for section in sections for line in _outcome(section, section in titled))
    room = max(MAX_LINES - len(ending) - 1, 9)
    text = []
    if verbose or len(summary.parts(verdicts)) <= room:  # each part takes a line at least
        text = _rendered(item for section in sections for item in _in_full(section))
    if not verbose and not 0 < len(text) <= room:
        text = _in_brief(sections, room)
    print("\n".join([*text, "", *ending]))


def _in_full(section: Section) -> Iterator[RenderableType]:
    """Notes run under their rows, across all columns. So each row is a grid, of the same widths."""
    tables = section.tables
    words = [line.cells for parts in tables.values() for part in parts for line in part]
    longest = [max(map(len, column)) for column in zip(HEADINGS, *words, strict=True)]
    widths = [min(longest[0], 12), None, 9, min(longest[3], 23), min(longest[4], 12), longest[5]]

    def note(text: str, style: str) -> Padding:
        return Padding(_text(text, style), (0, 0, 0, min(longest[0], 12) + 3))

    yield _text(section.title, "bold underline")
    yield _row(widths, [Text(heading, "bold") for heading in HEADINGS])
    for name, parts in tables.items():
        yield Text(summary.TABLES[name], "bold")
        for part in parts:
            for line in part:
                styles = ("bold", "", "", "", COLORS[line.tone], "")
                yield _row(widths, [_text(*pair) for pair in zip(line.cells, styles, strict=True)])
                if line.remark:
                    yield note(line.remark, COLORS[line.tone])
                yield from (note(sentence, "") for sentence in line.details)
            if part[0].first["caveat"] and name != "control":
                yield note(part[0].first["caveat"], "dim")
    if section.claims:
        yield _text(section.key, "dim")


def _in_brief(sections: Sequence[Section], room: int) -> list[str]:
    """A line for each claim if those fit, and then as many notes as there is room for, the worst first."""
    table = _rendered(item for section in sections for item in _claims(section))
    unmet = [v for section in sections for v in section.verdicts if wording.tone(v) != "good"]
    notes = [_rendered([_note(v)]) for v in sorted(unmet, key=lambda v: not wording.is_alarm(v))]
    text = table if len(table) + min(sum(map(len, notes)), room // 3) + 2 <= room else []
    for note in notes:
        if len(text) + len(note) < room:
            text += note
    return [*text, "The report has every verdict with its reason, and --verbose prints them."]


def _claims(section: Section) -> Iterator[RenderableType]:
    if not section.claims:
        return
    widths = [min(max(map(len, ["Claim", *section.claims])), 12), None, 20, 20, 16]
    yield _text(section.title, "bold underline")
    yield _row(
        widths, [Text(word, "bold") for word in ("Claim", "Statement", "Tests", "Identities", "Untested")]
    )
    for name, claim in section.claims.items():
        statement = _text(claim[0]["statement"])
        statement.no_wrap, statement.overflow = True, "ellipsis"
        kinds = ([v for v in claim if v["kind"] == kind] for kind in ("test", "identity", "untested"))
        counts = [_text(wording.counted(own), COLORS[wording.worst(own)]) for own in kinds]
        yield _row(widths, [_text(name, "bold"), statement, *counts])
        for sentence in summary.check_ranges(claim):
            yield Padding(_text(sentence, "dim"), (0, 0, 0, (widths[0] or 0) + 3))


def _note(verdict: Record) -> Text:
    line, name = Line.of(verdict), wording.claim_name(verdict)
    name = f"The control for {name}" if verdict["control"] else f"{name[0].upper()}{name[1:]}"
    return _text(f"{name}, {line.rate}, is {line.verdict}. {line.remark}", COLORS[line.tone])


def _outcome(section: Section, titled: bool) -> Iterator[Text]:
    if titled:
        yield _text(section.title, "bold underline")
    for theorem, line in outcome.lines(section).items():
        yield _text(f"{theorem}. ", "bold") + _text(line)
    if section.controls:
        yield _text(outcome.controls(section), "bold")


def _row(widths: Sequence[int | None], cells: Sequence[Text]) -> Table:
    """The column without a width takes the rest of the line."""
    table = Table.grid(padding=(0, 1), expand=True)
    for width in widths:
        table.add_column(width=width, ratio=None if width else 1, overflow="fold")
    table.add_row(*cells)
    return table


def _text(text: str, style: str = "") -> Text:
    """Users' words are neither rich's markup nor the terminal's control codes."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", text), style)


def _rendered(items: Iterable[RenderableType]) -> list[str]:
    console = Console(force_jupyter=False)
    console.width = min(max(console.width, 80), WIDTH) if console.is_terminal else WIDTH
    with console.capture() as capture:
        for item in items:
            console.print(item)
    text = capture.get()
    if not console.encoding.startswith("utf"):
        text = text.replace("−", "-").encode(console.encoding, "replace").decode(console.encoding)
    return [line.rstrip() for line in text.splitlines()]
