"""The two kinds of file under `study/`: a pack describes a paper, and a study is a sweep with claims."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rcgdm.errors import InputError
from rcgdm.formula import evaluate
from rcgdm.options import Options
from sims.schema import PARTS
from sims.studies.claims import StudyClaim

PAPER = "rcgdm"  # the pack of the paper that this project is about
LOOSE = "user"  # the pack of a user's studies that lie directly in `study/`
LOOSE_TITLE = "Your studies"
NAME = r"^[\w.-]+$"
MAX_VALUES = 100_000
MARKS = {
    "stated": "as its source gives it",
    "reconstructed": "a reading of the source's result, not checked against its text",
    "derived": "worked out for this study",
}


class Pack(Options):
    """A folder of studies that share a source and a numbering of claims. Its `pack.yaml` is optional."""

    name: str = Field(pattern=NAME)
    title: str = ""
    source: str = ""
    by_default: bool = True  # whether `verify` runs it when no study is named
    marks: dict[str, str] = MARKS  # where a statement may come from
    sources: dict[str, str] = Field(default_factory=dict)  # citations by key, if the claims have several
    theorems: dict[str | float, str] = Field(default_factory=dict)  # in the order of the report
    topics: dict[str | int, str] = Field(default_factory=dict)  # each claim, in a few words
    measures: dict[str, str] = Field(default_factory=dict)  # what the pack's own columns mean
    typeset: bool = False  # whether the report sets n1^(−1/2) in a statement as mathematics

    def described(self) -> dict[str, Any]:
        """What a record carries of its pack, so that the report needs no file but `verdicts.json`."""
        texts = {
            field: {str(name): text for name, text in getattr(self, field).items()}
            for field in ("theorems", "topics")
        }
        about = self.model_dump(include={"source", "marks", "measures", "typeset"})
        return {"title": self.title or self.name, **about, **texts}

    def citation(self, claim: StudyClaim) -> str:
        return self.sources.get(claim.source, claim.source) or self.source


class Geometric(Options):
    """start, start·factor, ..., up to stop. The ends may be formulas, such as 2^16."""

    start: float | str
    stop: float | str
    factor: float = Field(2, gt=1)

    def values(self) -> list[float]:
        start, stop = evaluate(self.start, {}), evaluate(self.stop, {})
        if not 0 < start <= stop < np.inf:
            raise InputError(f"A sweep from {self.start} to {self.stop} needs 0 < start ≤ stop.")
        count = int(np.log(stop / start) / np.log(self.factor) + 1e-9) + 1
        if count > MAX_VALUES:
            raise InputError(f"A sweep is limited to {MAX_VALUES:,} settings.")
        values = [float(start * self.factor**i) for i in range(count)]
        # A user's own part gets these as they are, and may count with them, as with `range(steps)`.
        return [int(value) if value.is_integer() and value < 2**53 else value for value in values]


class Design(Options):
    """Each setting is fixed, swept, or derived from the others by a formula."""

    settings: dict[str, Any] = Field(default_factory=dict)
    sweep: dict[str, Geometric | list[Any]] = Field(default_factory=dict)
    derive: dict[str, str | float] = Field(default_factory=dict)

    @property
    def keys(self) -> set[str]:
        return {*self.settings, *self.sweep, *self.derive}

    @property
    def axes(self) -> dict[str, list[Any]]:
        return {key: v.values() if isinstance(v, Geometric) else v for key, v in self.sweep.items()}

    def without(self, keys: set[str]) -> "Design":
        fields = {name: getattr(self, name) for name in Design.model_fields}
        return Design(
            **{name: {k: v for k, v in own.items() if k not in keys} for name, own in fields.items()}
        )

    def under(self, top: "Design") -> "Design":
        """This design, with whatever `top` fixes, sweeps or derives in place of its own."""
        sweep = {key: axis for key, axis in self.sweep.items() if key in top.sweep or key not in top.keys}
        rest = self.without(top.keys)
        return Design(
            settings=rest.settings | top.settings, sweep=sweep | top.sweep, derive=rest.derive | top.derive
        )


class Profiles(Design):
    """The quick profile's design, and in `full` what the full profile changes."""

    full: Design = Field(default_factory=Design)
    quick: bool = True  # false leaves it to the full profile

    def design(self, profile: str) -> Design:
        return self.under(self.full if profile == "full" else Design())


class Fault(Profiles):
    """A control that is written inside its study: the same sweep and claims, with something made wrong."""

    name: str = Field(pattern=NAME)
    title: str
    cases: tuple[str | int, ...] = ()  # the claims or the cases that it must violate, if not all the tests
    variable: str = ""  # the only one that it must violate
    paths: dict[str, Design] = Field(default_factory=dict)  # the only ones that it runs, with their changes

    @property
    def changes(self) -> set[str]:
        """The settings that make it wrong, as against those that only make it cheaper."""
        designs = (self, self.full, *self.paths.values())
        return {key for design in designs for key in (*design.settings, *design.derive)} - {"seeds"}

    def claim_for(self, claim: StudyClaim) -> StudyClaim | None:
        is_named = not self.cases or bool({claim.case, claim.claim} & {*self.cases})
        if not is_named or claim.kind or claim.schedules_own or claim.finding:
            return None
        changes: dict[str, Any] = {
            "case": ", ".join(filter(None, [claim.case, self.title])),
            "of_case": (claim.case,),
        }
        changes |= {"caveat": "", "alongside": None, "headline": False}
        if self.variable and self.variable not in claim.variables:
            return None
        if self.variable and claim.along:
            raise ValueError(f"the fault {self.name} must choose among a bound's variables by `paths`")
        if self.variable:
            own = claim.variables.index(self.variable)
            for field in ("variable", "exponent", "log_power", "limit"):
                if isinstance(values := getattr(claim, field), tuple) and values:
                    changes[field] = values[own]
        claim = claim.model_copy(update=changes)
        return claim.on_paths(self.paths) if self.paths else claim


class Study(Profiles):
    name: str = Field(pattern=NAME)
    pack: Pack = Field(default_factory=lambda: Pack(name=LOOSE))
    replaces_ours: bool = False  # a loose study with the name of one of the paper's

    title: str
    tags: tuple[str, ...] = ()
    keeps: tuple[str, ...] = ()  # the study is about its own choice of these parts
    paths: dict[str, Profiles] = Field(default_factory=dict)  # several sweeps, each laid over the design
    claims: tuple[StudyClaim, ...] = ()
    control: bool = False  # the estimator is wrong on purpose, and every claim must come out violated
    controls: tuple[str, ...] = ()  # the control studies that run with this one
    faults: tuple[Fault, ...] = ()  # further controls, which are this study itself made wrong
    fault: Fault | None = None  # the one that this study is made wrong by, if it is such a control
    learned: tuple[Literal["reward", "score"], ...] | None = None  # whose errors its metrics show
    meets: tuple[str, ...] = ()  # the source's assumptions
    strains: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _fits_its_pack(self) -> Self:
        pack = self.pack
        if not set(self.keeps) <= set(PARTS):
            raise ValueError(f"keeps may name only {', '.join(PARTS)}")
        if self.paths and not any(path.quick for path in self.paths.values()):
            raise ValueError("every path says `quick: false`, so say that of the study instead")
        for fault in self.faults:
            if unknown := sorted({*fault.paths} - {*self.paths}):
                raise ValueError(f"the fault {fault.name} names the unknown path {unknown[0]}")
            if sum(other.name == fault.name for other in self.faults) > 1:
                raise ValueError(f"two faults are called {fault.name}")
            if strays := {*fault.cases} - {name for c in self.claims for name in (c.claim, c.case)}:
                raise ValueError(f"the fault {fault.name} names the unknown case {strays.pop()}")
            if not any(map(fault.claim_for, self.claims)):
                raise ValueError(f"the fault {fault.name} has no claim to violate")
        for claim in self.claims:
            name = f"claim {claim.claim}"
            named = np.atleast_1d(claim.where.get("path", []) if isinstance(claim.where, dict) else [])
            if unknown := sorted(map(str, {*claim.along, *named} - {*self.paths})):
                raise ValueError(f"{name} names the path {unknown[0]}, which the study does not have")
            if claim.mark not in pack.marks:
                raise ValueError(f"{name} has the mark {claim.mark}, and not one of {', '.join(pack.marks)}")
            if pack.sources and not self.control and claim.source not in pack.sources:
                raise ValueError(f"{name} needs a source, which is one of {', '.join(pack.sources)}")
            if pack.theorems and claim.theorem and str(claim.theorem) not in map(str, pack.theorems):
                raise ValueError(f"{name} has the theorem {claim.theorem}, which its pack does not list")
            if claim.of_case and not self.control:
                raise ValueError(f"{name} has of_case, which only a control's claim can have")
        return self

    @property
    def key(self) -> str:
        """Its name in a folder of results, where studies of several packs may meet."""
        is_plain = self.pack.name in (PAPER, LOOSE) and not self.replaces_ours
        return self.name if is_plain else f"{self.pack.name}.{self.name}"

    @property
    def address(self) -> str:
        """The word that chooses it on the command line."""
        return self.name if self.pack.name in (PAPER, LOOSE) else f"{self.pack.name}/{self.name}"

    def with_controls(self) -> list[Self]:
        """The study, and the control that each of its faults makes of it."""
        controls = []
        for fault in self.faults:
            paths = {name: path for name, path in self.paths.items() if name in (fault.paths or self.paths)}
            changes = {
                "name": f"{self.name}-{fault.name}",
                "title": f"{self.title}, made wrong: {fault.title}",
                "claims": tuple(filter(None, map(fault.claim_for, self.claims))),
                "quick": self.quick and fault.quick and (not paths or any(p.quick for p in paths.values())),
                "paths": paths,
                "fault": fault,
                "control": True,
            }
            controls.append(
                self.model_copy(update=changes | dict.fromkeys(("tags", "controls", "faults"), ()))
            )
        return [
            self.model_copy(update={"controls": (*self.controls, *(c.name for c in controls))}),
            *controls,
        ]

    def in_profile(self, profile: str) -> Self:
        """The study without the paths and the claims that it leaves to the full profile."""
        if profile == "full":
            return self
        paths = {name: path for name, path in self.paths.items() if path.quick}
        claims = [claim.on_paths(paths) if paths else claim for claim in self.claims if claim.quick]
        return self.model_copy(update={"paths": paths, "claims": tuple(filter(None, claims))})

    @property
    def only_in_full(self) -> list[str]:
        """The paths and the claims that the quick profile leaves out."""
        claims = [f"claim {claim.claim} {claim.case}".strip() for claim in self.claims if not claim.quick]
        return [*(name for name, path in self.paths.items() if not path.quick), *dict.fromkeys(claims)]

    def designs(self, profile: str) -> dict[str, Design]:
        """The design of each path. A study without paths has one, whose name is empty."""
        own = self.design(profile)
        designs = {name: own.under(path.design(profile)) for name, path in self.paths.items()} or {"": own}
        if self.fault is None:
            return designs
        wrong, paths = self.fault.design(profile), self.fault.paths
        return {name: own.under(wrong).under(paths.get(name, Design())) for name, own in designs.items()}
