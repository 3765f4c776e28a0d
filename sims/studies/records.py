"""Reading `verdicts.json`, of this release or of an earlier one, and the order of its records."""

import json
import shlex
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from sims.analysis.verdict import Record
from sims.studies.claims import is_closed_form
from sims.studies.kinds import kind_of
from sims.studies.labels import is_named_override
from sims.studies.study import LOOSE, LOOSE_TITLE, PAPER, Pack

RunKey = tuple[str, str, tuple[str, ...]]  # a pack, a study and its overrides

VERDICTS_FILE = "verdicts.json"
FIRST_PAPER_PACK = Pack(
    name=PAPER,
    title="Reward-directed conditional diffusion",
    source="Li et al., arXiv:2403.13219",
    marks={
        "stated": "in the paper's prose",
        "reconstructed": "our reading of the paper's result, not checked against its text",
        "derived": "worked out for this project",
    },
)


def run_of(verdict: Record) -> RunKey:
    """A folder keeps one set of verdicts for each study and each choice of overrides."""
    return verdict["pack"], verdict["study"], tuple(sorted(verdict["overrides"]))


def in_order(verdicts: Iterable[Record]) -> list[Record]:
    """The paper's pack first, and in each pack the runs without overrides. Claims by number, then by name."""

    def place(v: Record) -> tuple[object, ...]:
        name = str(v["claim"])
        claim = (not name.isdigit(), name.zfill(9) if name.isdigit() else name)
        return v["pack"] != PAPER, v["pack"], sorted(v["overrides"]), v["control"], claim, v["study"]

    return sorted(verdicts, key=place)


def load_verdicts(folder: Path) -> list[Record]:
    """Empty if there are none, or they are damaged: `verify` remakes them from the rows."""
    try:
        stored = json.loads((folder / VERDICTS_FILE).read_bytes())
        return in_order(_up_to_date(v if "pack" in v else _from_first_release(v)) for v in stored)
    except (FileNotFoundError, ValueError, TypeError, KeyError):
        return []


def as_json(verdicts: Iterable[Record]) -> str:
    """One record to a line."""
    lines = ",\n".join(json.dumps(verdict, allow_nan=False) for verdict in verdicts)
    return f"[\n{lines}\n]\n"


def _up_to_date(verdict: Record) -> Record:
    """The second release named no learners or worlds, and counted untested claims as identities."""
    for field, blank in (("learner", {}), ("world", {}), ("fault", None)):
        verdict.setdefault(field, blank)
    verdict["about_pack"].setdefault("topics", {})
    return verdict | {"kind": kind_of(verdict["kind_reason"])}


def _from_first_release(verdict: Record) -> Record:
    """That release knew no packs, kinds or checks, and kept a run's overrides only in its command."""
    command = shlex.split(verdict["command"])
    words = command[: command.index("--config-dir")] if "--config-dir" in command else command
    is_built_in = files("sims.conf").joinpath("study", PAPER, f"{verdict['study']}.yaml").is_file()
    pack = FIRST_PAPER_PACK if words == command or is_built_in else Pack(name=LOOSE, title=LOOSE_TITLE)
    control = verdict["control"]
    return verdict | {
        "pack": pack.name,
        "about_pack": pack.described(),
        "source": pack.source,
        "theorem": "",
        "overrides": [word for word in words if "=" in word and is_named_override(word)],
        "kind_reason": "control" if control else "not recorded",
        "own_controls": [],
        "of_case": [],
        "bound": None,
        "constant": None,
        "checks": {},
        "comparison": None,
        "schedules_own": False,
        "closed_form": is_closed_form(verdict),
        "headline": verdict["claim"] in (10, 12) and "d" in verdict["group"] and not control,
    }
