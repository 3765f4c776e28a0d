"""Verdicts arranged for reading: by pack, by claim, by part of a claim, and as the lines of one table."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from sims.analysis.verdict import Record
from sims.studies import wording
from sims.studies.study import LOOSE, PAPER
from sims.studies.wording import cell, counted, number, overridden, tone

Key = TypeVar("Key", bound=Hashable)

HEADINGS = ("Claim", "Rate", "Predicted", "Measured [95%]", "Verdict", "Mark")
MAX_LINES = 4  # a part with more verdicts than this is summed up in one line
HEADLINE = (
    "Measured against predicted exponent for the paper's main rates, with 95% intervals. A point below the "
    "dashed line converges faster than predicted."
)
# The tables of a section, in their order.
TABLES = {
    "test": "Tests: a control of their own is violated",
    "identity": "Identities: true by construction",
    "untested": "Untested: no violated control shows that they could fail",
    "control": "Controls: wrong on purpose, so each must be violated",
}


def grouped(verdicts: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    groups = defaultdict(list)
    for verdict in verdicts:
        groups[key(verdict)].append(verdict)
    return dict(groups)


def parts(verdicts: Iterable[Record]) -> list[list[Record]]:
    """The verdicts on each variable of each entry in `claims`. They differ only in their `group`."""
    fields = ("pack", "overrides", "study", "claim", "case", "metric", "variable", "exponent", "bound")
    texts = ("statement", "mark", "caveat")
    return list(grouped(verdicts, lambda v: repr([v[field] for field in (*fields, *texts)])).values())


@dataclass(frozen=True)
class Line:
    """One row of the verdict table. It shows one verdict, or sums up several of one part."""

    verdicts: list[Record]
    cell: str
    predicted: str
    measured: str
    verdict: str
    tone: str

    @classmethod
    def of(cls, v: Record) -> Self:
        return cls([v], cell(v), *wording.result(v), v["verdict"], tone(v))

    @property
    def first(self) -> Record:
        return self.verdicts[0]

    @property
    def setting(self) -> str:
        return ", ".join(filter(None, [self.first["case"], self.cell, overridden(self.first["overrides"])]))

    @property
    def rate(self) -> str:
        over = " / claimed value" if self.first.get("equals") else " / bound" if self.first["bound"] else ""
        metric = self.first["metric"] + over
        rate = f"{metric} vs {self.first['variable']}"
        return f"{rate} ({self.setting})" if self.setting else rate

    @property
    def remark(self) -> str:
        return wording.remark(self.first)

    @property
    def details(self) -> list[str]:
        return wording.details(self.first) if len(self.verdicts) == 1 else check_ranges(self.verdicts)

    @property
    def cells(self) -> tuple[str, ...]:
        """Plain text, under HEADINGS."""
        claim, mark = str(self.first["claim"]), self.first["mark"]
        return claim, self.rate, self.predicted, self.measured, self.verdict, mark


def lines(part: Sequence[Record]) -> list[Line]:
    """Many good verdicts share a line. Every other verdict keeps its own, so that none is hidden."""
    good = [v for v in part if tone(v) == "good" and v["slope"] is not None]
    if len(good) <= MAX_LINES or any(v["comparison"] or v.get("constant") for v in part):
        return [Line.of(v) for v in part]
    predicted = _span([v["predicted"] for v in good], number)
    gap = max(abs(v["slope"] - v["predicted"]) for v in good)
    count = len(good) if len(good) == len(part) else f"{len(good)} of {len(part)}"
    cells = f"{count} values of {' and '.join(good[0]['group'])}"
    summed = Line(good, cells, predicted, f"within {number(gap)} of it", counted(good), "good")
    return [summed, *(Line.of(v) for v in part if v not in good)]


def check_ranges(verdicts: Sequence[Record]) -> list[str]:
    """The checks of several verdicts in one sentence, if they have any."""
    clauses = []
    for name in wording.CHECKS:
        checks = [v["checks"][name] for v in verdicts if name in v["checks"]]
        if ratios := [check["ratio"]["value"] for check in checks if not check["obstacle"]]:
            passed = sum(check["outcome"] == "passed" for check in checks)
            clauses.append(f"{name} ×{_span(ratios, '{:.2f}'.format)} ({passed} of {len(checks)} passed)")
    return [f"The error under the checks: {', '.join(clauses)}."] if clauses else []


@dataclass(frozen=True)
class Section:
    """The verdicts of one pack under one choice of overrides. No count or plot spans two sections."""

    verdicts: list[Record]

    @property
    def pack(self) -> str:
        return self.verdicts[0]["pack"]

    @property
    def about(self) -> dict[str, Any]:
        return self.verdicts[0]["about_pack"]

    @property
    def overrides(self) -> list[str]:
        return self.verdicts[0]["overrides"]

    @property
    def is_the_papers(self) -> bool:
        return self.pack == PAPER and not self.overrides

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.about["title"], overridden(self.overrides)]))

    @property
    def claims(self) -> dict[str, list[Record]]:
        """Each claim's verdicts, without the controls, and with tests before identities."""
        own = grouped((v for v in self.verdicts if not v["control"]), lambda v: str(v["claim"]))
        return {name: sorted(claim, key=lambda v: v["kind"] != "test") for name, claim in own.items()}

    @property
    def controls(self) -> list[Record]:
        return [v for v in self.verdicts if v["control"]]

    @property
    def theorems(self) -> dict[str, dict[str, list[Record]]]:
        """The claims under each theorem, in the pack's order, and those that have a test first."""
        found: dict[str, dict[str, list[Record]]] = {name: {} for name in self.about["theorems"]}
        for name, claim in sorted(self.claims.items(), key=lambda item: item[1][0]["kind"] != "test"):
            theorem = next((v["theorem"] for v in claim if v["theorem"]), "")
            found.setdefault(theorem, {})[name] = claim
        return {name: found[name] for name in sorted(found, key=lambda name: not name) if found[name]}

    @property
    def tables(self) -> dict[str, list[list[Line]]]:
        """Those of TABLES that are not empty, each as the lines of each part."""
        own = grouped(self.verdicts, wording.kind_name)
        return {name: [lines(part) for part in parts(own[name])] for name in TABLES if name in own}

    @property
    def key(self) -> str:
        """What the marks mean."""
        return " ".join(f"{mark.capitalize()}: {text}." for mark, text in self.about["marks"].items())


def sections(verdicts: Iterable[Record]) -> list[Section]:
    return list(map(Section, grouped(verdicts, lambda v: (v["pack"], *sorted(v["overrides"]))).values()))


def stem(claim: str) -> str:
    """A claim's name in files and links: safe on any disk, and its own even where case is ignored."""
    return f"claim_{claim.zfill(2) if re.fullmatch('[1-9]', claim) else _safe(claim)}"


def pictures(verdicts: Sequence[Record]) -> dict[str, list[Record]]:
    """The verdicts that each plot shows, by the stem of its file."""
    shown: dict[str, list[Record]] = {}
    for section in sections(verdicts):
        named = [v for v in section.verdicts if v["headline"] and not v["control"]]
        if section.is_the_papers and named:
            shown["headline"] = named
        own = {stem(name): claim for name, claim in section.claims.items()} | {"controls": section.controls}
        for name, records in own.items():
            # A user's loose study, or a run with overrides, has the short name unless the paper's has it.
            full = f"{_safe(section.pack)}_{name}"
            short = name if section.pack in (PAPER, LOOSE) and name not in shown else full
            if records and short in shown:
                short = f"{name if section.pack == PAPER else full}_{_safe(overridden(section.overrides))}"
            shown |= {short: records} if records else {}
    return shown


def _safe(text: str) -> str:
    if re.fullmatch(r"[1-9][0-9]{0,8}|[a-z][a-z0-9_]{0,39}", text):
        return text
    return f"{re.sub('[^a-z0-9]+', '_', text.lower())[:40]}-{zlib.crc32(text.encode()):08x}"


def _span(values: Sequence[float], written: Callable[[float], str]) -> str:
    low, high = written(min(values)), written(max(values))
    return low if low == high else f"{low} to {high}"
