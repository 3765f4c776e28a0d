"""A line for each theorem: what was shown, with which learner, over what range, and what was not."""

from collections.abc import Sequence

from sims.analysis.verdict import Record
from sims.studies import wording
from sims.studies.summary import Section, grouped

# Why a claim is not shown, in the order of the line.
SHORTFALLS = {
    "violated": "Violated",
    "finding": "Violated, as a declared finding",
    "starved": "Not learned from the data",
    "undecided": "Undecided",
    "other control": "Untested, as the control has another learner or world",
    "control passed": "Untested, as the control was not caught",
    "untested": "Untested",
    "identity": "True by construction",
}
POWERS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def lines(section: Section) -> dict[str, str]:
    """The sentences on each theorem, by its name."""
    found: dict[str, str] = {}
    for theorem, claims in section.theorems.items():
        own = grouped((v for claim in claims.values() for v in claim), _standing)
        sentences = [
            f"Shown: {_listed(own['test'], section, True)}." if "test" in own else "Nothing is shown."
        ]
        sentences += [f"{SHORTFALLS[k]}: {_listed(own[k], section, False)}." for k in SHORTFALLS if k in own]
        found[theorem or ("Other claims" if found else "The claims")] = " ".join(sentences)
    return found


def controls(section: Section) -> str:
    caught = sum(control["verdict"] == "violated" for control in section.controls)
    return f"Controls caught: {caught} of {len(section.controls)}." if section.controls else ""


def _standing(verdict: Record) -> str:
    """`test` if it is shown, and else one of SHORTFALLS."""
    if verdict["verdict"] == "violated":
        return "finding" if verdict["finding"] else "violated"
    if not wording.passes(verdict):
        return "starved" if verdict["checks"].get("starved", {}).get("outcome") == "failed" else "undecided"
    return verdict["kind_reason"] if verdict["kind_reason"] in SHORTFALLS else verdict["kind"]


def _listed(verdicts: Sequence[Record], section: Section, in_full: bool) -> str:
    """As in `the reward's error (10) with reward=deep for n2 = 64 to 6.6·10⁴`."""
    items = []
    for name, claim in grouped(verdicts, lambda v: str(v["claim"])).items():
        topic = section.about["topics"].get(name)
        text = f"{topic} ({name})" if topic else f"claim {name}"
        if in_full:
            learners = grouped(claim, lambda v: wording.setting(v["learner"]))
            text += ", and".join(f"{_with(learner)} for {_ranges(own)}" for learner, own in learners.items())
        elif len(claim) < len(section.claims[name]):  # the rest of the claim stands otherwise
            text += f" {_part(claim, section.claims[name])}"
        items.append(text)
    return "; ".join(items)


def _part(some: Sequence[Record], claim: Sequence[Record]) -> str:
    """What tells these verdicts from the rest of their claim."""
    variables = dict.fromkeys(v["variable"] for v in some)
    if not any(v["variable"] in variables for v in claim if v not in some):
        return f"in {', '.join(variables)}"
    cases = grouped(some, lambda v: v["case"] or v["metric"])
    counts = {case: sum((v["case"] or v["metric"]) == case for v in claim) for case in cases}
    return " ".join(
        f"[{case}{f', {len(own)} of {counts[case]}' if len(own) < counts[case] else ''}]"
        for case, own in cases.items()
    )


def _with(learner: str) -> str:
    return f" with {learner}" if learner else ""


def _ranges(verdicts: Sequence[Record]) -> str:
    """Each variable's widest range, and the latent dimensions if there are several."""
    spans = []
    for variable, own in grouped(verdicts, lambda v: v["variable"]).items():
        if sizes := [x for v in own for x in v["points"]["x"]]:
            spans.append(f"{variable} = {_size(min(sizes))} to {_size(max(sizes))}")
    dimensions = {v["world"].get("d") for v in verdicts}
    at = "" if None in dimensions else f" at d = {', '.join(map(str, sorted(dimensions)))}"
    return ", ".join(spans) + at


def _size(x: float) -> str:
    if 0.01 <= x < 1e4:
        return f"{float(f'{x:.3g}'):g}" if x < 1000 else f"{x:.0f}"
    digits, power = f"{x:.0e}".split("e")
    return f"{'' if digits == '1' else f'{digits}·'}10{str(int(power)).translate(POWERS)}"
