"""One run of a study: its settings, what can be checked before the work, and its verdicts after it."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from rcgdm.errors import InputError
from sims.analysis.verdict import Record
from sims.lab.settings import Setting
from sims.schema import CELL, ROW
from sims.studies import labels
from sims.studies.cells import Cell, cells_of, method_keys, name_of
from sims.studies.checks import Rerun, checked, plan_checks
from sims.studies.claims import StudyClaim
from sims.studies.learners import WORLD, fixed, learners_of
from sims.studies.methods import compared
from sims.studies.records import RunKey
from sims.studies.rehearsal import rehearse, unknown_names
from sims.studies.study import PAPER, Study
from sims.sweeps.compose import Composer
from sims.sweeps.keywords import Request, parse
from sims.sweeps.live import is_live
from sims.sweeps.overrides import key_of, text_of
from sims.tables.layout import Series

ALGORITHM_1 = {"process": "ou", "steer": "condition", "conditioned": True}
ALGORITHM_1 |= {"guidance": 0, "denoise": False, "correct": False}
Place = tuple[int, int, str]  # of a claim in its study, and of a series in its claim, with a variable


@dataclass(frozen=True)
class StudyRun:
    """Use it while its composer is open."""

    study: Study
    compose: Composer
    profile: str
    request: Request
    config_dir: str | None = None
    inherited: list[str] | None = None  # for a fault, the overrides of the run that it is put into

    @classmethod
    def of(cls, study: Study, compose: Composer, profile: str, overrides: Sequence[str] = ()) -> Self:
        return cls(study.in_profile(profile), compose, profile, parse(compose, overrides, {}))

    def among(self, runs: Sequence[Self]) -> Self:
        """A fault is filed with its study's run, even where it replaces one of that run's overrides."""
        study = self.study
        for run in runs if study.fault else ():
            if run.study.pack == study.pack and study.name in run.study.controls:
                return replace(self, inherited=run.overrides)
        return self

    @cached_property
    def cells(self) -> list[Cell]:
        cells = cells_of(self.study, self.compose, self.profile, self.request)
        if self.study.pack.name == PAPER:
            plain = ALGORITHM_1 if self.study.claims else {"process": "ou"}
            if changed := [
                key for key, value in plain.items() if any(c.setting.columns[key] != value for c in cells)
            ]:
                name = changed[0].replace("conditioned", "a=null")
                raise InputError(
                    f"This paper's studies are about plain Algorithm 1, so leave {name} out. A study of your "
                    "own may use it."
                )
        return cells

    @property
    def settings(self) -> list[Setting]:
        return [cell.setting for cell in self.cells]

    @property
    def check_settings(self) -> list[Setting]:
        return [s for reruns in self._reruns.values() for rerun in reruns for s in rerun.changed.values()]

    @cached_property
    def overrides(self) -> list[str]:
        """What sets this run apart from the study as it is written. Overrides that change nothing do not."""
        if self.inherited is not None:
            return self.inherited
        files = {
            f"--config-dir:{name}" for setting in self.settings for name in self.compose.shadowed(setting)
        }
        named = [word for word in _words(self.request) if labels.is_named_override(word)]
        if named and not any(word.startswith("measure.") for word in named) and self._is_as_written():
            named = []
        return [*named, *sorted(files)]

    @property
    def key(self) -> RunKey:
        return self.study.pack.name, self.study.name, tuple(sorted(self.overrides))

    @property
    def label(self) -> str:
        return labels.label(self.study.key, self.overrides)

    def rehearsal(self) -> list[Record]:
        """Records without figures. Whatever is wrong with a claim shows here, before any work."""
        records = []
        for claim in self.study.claims:
            with self._blaming(claim):
                found = rehearse(claim, self._series(claim, self._planned), self.settings)
            records += [self._record(claim, record | {"learner": {}, "world": {}}) for record in found]
        return records

    def verdicts(self, table: pd.DataFrame) -> list[Record]:
        """The table has at most one row for each setting, target and replicate, the checks' among them."""
        planned = self._planned
        rows = planned.loc[planned.index.repeat(planned["seeds"])]
        rows = rows.assign(replicate=rows.groupby(level=0).cumcount())
        rows = rows.merge(table[[*ROW, *table.columns.difference(rows.columns)]], on=ROW, how="left")
        records = []
        for number, claim in enumerate(self.study.claims):
            if not (rows["status"] == "ok").any():  # then a measure has left no columns to find
                rows = rows.reindex(columns=rows.columns.union(unknown_names(claim, rows), sort=False))
            with self._blaming(claim):
                judged = [
                    (part, self._checked(verdict, claim, series, (number, place), table))
                    for place, series in enumerate(self._series(claim, rows))
                    for part in claim.narrowed(series)
                    for verdict in claim.verdicts(part)
                ]
                records += [self._record(claim, v) for v in compared(claim, judged, self._methods(claim))]
        return records

    @cached_property
    def _planned(self) -> pd.DataFrame:
        """The first replicate of each setting and target, without measures."""
        rows = pd.DataFrame(
            {**c.setting.columns, **c.labels, "setting": c.setting.id, "a": a, "seeds": c.setting.seeds}
            for c in self.cells
            for a in c.setting.a
        )
        rows = rows.drop_duplicates([*CELL, *self.cells[0].labels], ignore_index=True)
        return rows.assign(replicate=0)

    @cached_property
    def _curves(self) -> dict[Place, tuple[Series, list[str]]]:
        """The planned rows of each curve, and the learners that it is about."""
        return {
            (number, place, variable): (series, self._learners(claim, variable, series))
            for number, claim in enumerate(self.study.claims)
            for place, series in enumerate(self._series(claim, self._planned))
            for variable in series.variables
        }

    def _learners(self, claim: StudyClaim, variable: str, series: Series) -> list[str]:
        learned = self.study.learned
        return learners_of(claim.metric, variable, series.rows) if learned is None else [*learned]

    @cached_property
    def _reruns(self) -> dict[Place, list[Rerun]]:
        """A control or an identity credits nothing to the data, and a saturated error meets no equality."""
        cells, found = {(c.setting.id, a): c for c in self.cells for a in c.setting.a}, {}
        for place, (series, learners) in self._curves.items():
            claim = self.study.claims[place[0]]
            if not (self.study.control or claim.kind or claim.schedules_own or claim.equals):
                found[place] = plan_checks(series, place[2], learners, cells, self.compose)
        return found

    def _checked(
        self, verdict: Record, claim: StudyClaim, series: Series, places: tuple[int, int], table: pd.DataFrame
    ) -> Record:
        place = (*places, verdict["variable"])
        (planned, learners), reruns = self._curves[place], self._reruns.get(place)
        verdict = verdict | {"learner": fixed(planned.rows, learners), "world": fixed(planned.rows, WORLD)}
        return checked(verdict, claim, series, reruns, table) if reruns else verdict

    def _methods(self, claim: StudyClaim) -> tuple[str, ...]:
        """The columns that tell the compared methods apart, unless the claim picks one of them itself."""
        picked = claim.where if isinstance(claim.where, dict) else {}
        keys = map(key_of, method_keys(self.study, self.profile, self.request))
        return tuple(key for key in keys if key not in picked or isinstance(picked[key], list))

    def _series(self, claim: StudyClaim, rows: pd.DataFrame) -> list[Series]:
        return claim.series(rows, self._methods(claim))

    def _record(self, claim: StudyClaim, verdict: Record) -> Record:
        study, pack = self.study, self.study.pack
        about = study.model_dump(include={"title", "control", "controls", "meets", "strains"}, mode="json")
        if self.overrides:  # the study vouches for its own settings alone
            about |= {"meets": [], "strains": []}
        return verdict | {
            "checks": verdict.get("checks", {}),
            "comparison": verdict.get("comparison"),
            **about,
            "study": study.name,
            "fault": study.fault.name if study.fault else None,
            "pack": pack.name,
            "source": pack.citation(claim),
            "overrides": self.overrides,
            "profile": self.profile,
            "command": self._command,
            "about_pack": pack.described(),
        }

    @cached_property
    def _command(self) -> str:
        """What reproduces the verdicts, anywhere."""
        request, address = self.request, self.study.address
        words = [f"profile={self.profile}", *(w for w in _words(self.request) if not labels.is_placement(w))]
        if request.values or any(is_live(value) for axis in request.axes.values() for value in axis):
            return f"sims.verify({address!r}) in Python, with {' '.join(words)}"
        folder = ["--config-dir", self.config_dir] if self.config_dir else []
        return shlex.join(["rcgdm", "verify", address, *words, *folder])

    def _is_as_written(self) -> bool:
        plain = {key: line for key, line in self.request.plain.items() if not labels.is_named_override(line)}
        try:
            written = cells_of(self.study, self.compose, self.profile, Request(plain, {}, {}))
        except InputError:  # the study cannot run without its overrides
            return False
        return _identities(written) == _identities(self.cells)

    @contextmanager
    def _blaming(self, claim: StudyClaim) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            case = f" ({claim.case})" if claim.case else ""
            raise InputError(f"Claim {claim.claim}{case} of {self.study.address}: {error}") from None


def _identities(cells: Sequence[Cell]) -> set[tuple[str, tuple[float, ...], bool]]:
    """A live part is never taken for the one that a config names, however alike their options."""
    return {(c.setting.id, c.setting.a, any(map(is_live, c.values.values()))) for c in cells}


def _words(request: Request) -> list[str]:
    """A request as overrides, with a label in place of each live object."""

    def written(value: Any) -> str:
        if isinstance(value, list):
            return f"[{','.join(map(written, value))}]"
        if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        return name_of(value) if is_live(value) else text_of(value)

    swept = [f"{key}={','.join(map(written, values))}" for key, values in request.axes.items()]
    return [*request.plain.values(), *(f"{k}={written(v)}" for k, v in request.values.items()), *swept]
