"""Verdicts arranged for reading: by claim, by part of a claim, and as the lines of one short table."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sims.analysis.rule import PASSING
from sims.analysis.verdict import Record

Key = TypeVar("Key", bound=Hashable)

HEADINGS = ("Claim", "Rate", "Predicted", "Measured [95%]", "Verdict", "Mark")
MAX_LINES = 4  # a part with more verdicts than this is summed up in one line
HEADLINE = (
    "Measured against predicted exponent for the two rates that the paper names, with 95% intervals. A point "
    "below the dashed line converges faster than predicted. Points with one prediction are set side by side."
)
NAMED_RATES = ("10", "12")  # the claims whose exponents the paper states
MARKS = {
    "stated": "in the paper's prose",
    "reconstructed": "our reading of the paper's result, not checked against its text",
    "derived": "worked out for this project",
}
VERDICTS = {
    "tight": "the measured slope is the predicted one, within the margin",
    "holds": "no slower than predicted, and perhaps faster",
    "slack": "clearly faster than predicted, so the bound holds with room to spare",
    "exact": "the error is rounding error throughout, so there is no rate to fit",
    "inconclusive": "the runs cannot tell, and the verdict says what would settle it",
    "violated": "not this rate on this range. A finite sweep cannot disprove a bound that hides constants "
    "and logarithms",
}
KEY = " ".join(f"{k.capitalize()}: {v}." for k, v in (MARKS | {"violated": VERDICTS["violated"]}).items())


def is_alarm(verdict: Record) -> bool:
    """A control that was not caught, or a violation that is no declared finding."""
    violated = verdict["verdict"] == "violated"
    return not violated if verdict["control"] else violated and not verdict["finding"]


def tone(verdict: Record) -> str:
    """How a verdict should strike the reader: `good`, `open` or `bad`."""
    if is_alarm(verdict):
        return "bad"
    return "good" if verdict["control"] or verdict["verdict"] in (*PASSING, "exact") else "open"


def worst(verdicts: Iterable[Record]) -> str:
    return max(map(tone, verdicts), key=["good", "open", "bad"].index)


def remark(verdict: Record) -> str:
    """What a reader must be told about a verdict that is not simply good."""
    if tone(verdict) == "good":
        return ""
    if verdict["control"]:
        return f"This control should have come out violated. {verdict['reason']}"
    if verdict["verdict"] == "violated" and verdict["finding"]:
        return f"A declared finding: {verdict['finding']}"
    return verdict["reason"]


def grouped(verdicts: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[key(verdict)].append(verdict)
    return dict(groups)


def claims(verdicts: Iterable[Record]) -> dict[str, list[Record]]:
    """Each claim's verdicts, without the controls."""
    return grouped((v for v in verdicts if not v["control"]), lambda v: str(v["claim"]))


def parts(verdicts: Iterable[Record]) -> list[list[Record]]:
    """The verdicts of each entry in a study's `claims`. They differ only in their `group`."""
    fields = ("claim", "study", "case", "metric", "variable", "exponent", "statement", "mark", "caveat")
    return list(grouped(verdicts, lambda v: tuple(v[field] for field in fields)).values())


def controls_of(claim: Sequence[Record], verdicts: Iterable[Record]) -> list[Record]:
    studies = {name for verdict in claim for name in verdict["controls"]}
    return [v for v in verdicts if v["control"] and v["study"] in studies]


def stem(claim: str) -> str:
    """A claim's name in files and links: safe on any disk, and its own even where case is ignored."""
    if re.fullmatch(r"[1-9][0-9]{0,8}|[a-z][a-z0-9_]{0,39}", claim):
        return f"claim_{claim.zfill(2) if claim.isdigit() else claim}"
    return f"claim_{re.sub('[^a-z0-9]+', '_', claim.lower())[:40]}-{zlib.crc32(claim.encode()):08x}"


def number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 3) + 0.0:.3f}".replace("-", "−")


def measured(verdict: Record) -> str:
    interval = "" if verdict["low"] is None else f" [{number(verdict['low'])}, {number(verdict['high'])}]"
    return number(verdict["slope"]) + interval or "no slope"


def cell(verdict: Record) -> str:
    """Its group, as in `alpha = 2, d = 1`."""
    return ", ".join(f"{k} = {f'{v:g}' if isinstance(v, float) else v}" for k, v in verdict["group"].items())


def counted(verdicts: Iterable[Record]) -> str:
    counts = Counter(verdict["verdict"] for verdict in verdicts)
    return ", ".join(f"{counts[name]} {name}" for name in VERDICTS if counts[name])


def overall(verdicts: Sequence[Record]) -> str:
    """The outcome in a sentence or two."""
    sentences, tested = [], claims(verdicts)
    if tested:
        others = [name for name, own in tested.items() if worst(own) != "good"]
        tally = counted(v for own in tested.values() for v in own)
        sentences.append(f"Claims that pass in every part: {len(tested) - len(others)} of {len(tested)}.")
        sentences += [f"See {', '.join(others)}."] * bool(others) + [f"Verdicts: {tally}."]
    if controls := [v for v in verdicts if v["control"]]:
        sentences.append(f"Controls caught: {sum(not is_alarm(v) for v in controls)} of {len(controls)}.")
    return " ".join(sentences)


@dataclass(frozen=True)
class Line:
    """One row of the verdict table. `first` is the verdict that it shows, or one of those it sums up."""

    first: Record
    cell: str
    predicted: str
    measured: str
    verdict: str
    tone: str
    remark: str = ""

    @classmethod
    def of(cls, v: Record) -> "Line":
        return cls(v, cell(v), number(v["predicted"]), measured(v), v["verdict"], tone(v), remark(v))

    @property
    def rate(self) -> str:
        setting = ", ".join(filter(None, [self.first["case"], self.cell]))
        return f"{self.first['metric']} vs {self.first['variable']}" + f" ({setting})" * bool(setting)

    @property
    def cells(self) -> tuple[str, ...]:
        """Plain text, under HEADINGS."""
        claim, mark = str(self.first["claim"]), self.first["mark"]
        return claim, self.rate, self.predicted, self.measured, self.verdict, mark


def lines(part: Sequence[Record]) -> list[Line]:
    """Many good verdicts share a line. Every other verdict keeps its own, so that none is hidden."""
    good = [v for v in part if tone(v) == "good" and v["slope"] is not None]
    if len(good) <= MAX_LINES:
        return [Line.of(v) for v in part]
    low, high = (number(extreme(v["predicted"] for v in good)) for extreme in (min, max))
    gap = max(abs(v["slope"] - v["predicted"]) for v in good)
    count = len(good) if len(good) == len(part) else f"{len(good)} of {len(part)}"
    cells = f"{count} values of {' and '.join(good[0]['group'])}"
    predicted = low if low == high else f"{low} to {high}"
    summed = Line(good[0], cells, predicted, f"within {number(gap)} of it", counted(good), "good")
    return [summed, *(Line.of(v) for v in part if v not in good)]


def table(verdicts: Sequence[Record]) -> dict[str, list[list[Line]]]:
    """The verdict table: its sections that are not empty, each as the lines of each part."""
    sections = {
        "Claims": [v for v in verdicts if not v["control"]],
        "Controls: broken on purpose, so each must be violated": [v for v in verdicts if v["control"]],
    }
    return {title: [lines(part) for part in parts(own)] for title, own in sections.items() if own}


def pictures(verdicts: Sequence[Record]) -> dict[str, list[Record]]:
    """The verdicts that each plot shows, by the stem of its file."""
    own = claims(verdicts)
    named = [v for name in NAMED_RATES for v in own.get(name, ()) if "d" in v["group"]]
    shown = {
        "headline": [v for v in named if v["slope"] is not None],
        **{stem(name): claim for name, claim in own.items()},
        "controls": [v for v in verdicts if v["control"]],
    }
    return {name: records for name, records in shown.items() if records}
