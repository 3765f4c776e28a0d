"""Whether a verdict is a test, which takes a violated control of its own, or an identity, or untested."""

from collections.abc import Sequence

from sims.analysis.verdict import Record

# Why a verdict is of its kind, by the record's `kind_reason`.
REASONS = {
    "controlled": "A control of its own is violated, so this claim could have failed.",
    "control": "It is wrong on purpose, and must come out violated.",
    "by construction": "It is true by construction, so it checks the code and does not test the theorem.",
    "schedule": "The slope is the schedule's own, and the true score has it too.",
    "no control": "It has no control of its own, so nothing here shows that a wrong method would fail it.",
    "other control": "Its controls have another learner or world, so they say nothing of this one.",
    "control passed": "Its control was not violated, so nothing shows that a wrong method would fail it.",
    "not recorded": "It was stored before tests were told from identities: verify it again to find out.",
}
KINDS = {"controlled": "test", "control": "test", "by construction": "identity", "schedule": "identity"}
PART = ("pack", "claim", "metric", "variable", "bound")
SHOWN = ["study", "title", "case", "group", "verdict"]
SHOWN += ["predicted", "slope", "low", "high", "closed_form", "constant", "ratio"]


def is_control_for(control: Record, verdict: Record) -> bool:
    same_part = all(str(control[field]) == str(verdict[field]) for field in PART)
    is_listed = bool({control["study"], f"{control['pack']}/{control['study']}"} & set(verdict["controls"]))
    return same_part and is_listed and verdict["case"] in (control["of_case"] or [verdict["case"]])


def is_alike(control: Record, verdict: Record) -> bool:
    """Whether the two have one learner and one world, as far as both hold those fixed."""
    ours, theirs = (own["world"] | own["learner"] for own in (verdict, control))
    return all(theirs.get(name, value) == value for name, value in ours.items())


def kind_of(reason: str) -> str:
    return KINDS.get(reason, "untested")


def with_kinds(verdicts: Sequence[Record]) -> list[Record]:
    """The verdicts of one run, each with its `kind`, its `kind_reason` and its `own_controls`."""
    controls = [verdict for verdict in verdicts if verdict["control"]]
    records = []
    for verdict in verdicts:
        listed = [] if verdict["control"] else [c for c in controls if is_control_for(c, verdict)]
        own = [control for control in listed if is_alike(control, verdict)]
        reason = _reason(verdict, own, listed)
        shown = [{field: control.get(field) for field in SHOWN} for control in own]
        records.append(verdict | {"kind": kind_of(reason), "kind_reason": reason, "own_controls": shown})
    return records


def _reason(verdict: Record, own: list[Record], listed: list[Record]) -> str:
    if verdict["control"]:
        return "control"
    if verdict["schedules_own"]:
        return "schedule"
    if verdict["kind"] == "identity":  # as the claim declared
        return "by construction"
    if not own:
        return "other control" if listed else "no control"
    return "controlled" if all(c["verdict"] == "violated" for c in own) else "control passed"
