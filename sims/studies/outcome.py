"""A line for each theorem: what was shown, with which learner, over what range, and what was not."""

from collections.abc import Callable, Sequence
from operator import itemgetter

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
MAX_NAMED = 3
VARIABLE = itemgetter("variable")
TELLING: list[tuple[str, Callable[[Record], str]]] = [
    ("in {}", VARIABLE),
    ("for {}", itemgetter("metric")),
    ("at {}", wording.cell),
]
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
    """As in `the reward's error (10) with reward=deep for n2 = 64 to 7·10⁴ at d = 2`."""
    items = []
    for name, own in grouped(verdicts, lambda v: str(v["claim"])).items():
        topic, rest = section.about["topics"].get(name), [v for v in section.claims[name] if v not in own]
        part = _part(own, rest) if rest and not in_full else ""
        if topic:
            text = f"{topic} ({name}: {part})" if part else f"{topic} ({name})"
        else:
            text = f"claim {name} ({part})" if part else f"claim {name}"
        if in_full:
            learners = grouped(own, lambda v: wording.setting(v["learner"]))
            text += ", and".join(f"{f' with {k}' if k else ''} for {_ranges(v)}" for k, v in learners.items())
        items.append(text)
    return "; ".join(items)


def _part(some: Sequence[Record], rest: Sequence[Record]) -> str:
    """What tells these verdicts from the rest of their claim, case by case."""
    parts = []
    for case, own in grouped(some, lambda v: v["case"]).items():
        others, words = [v for v in rest if v["case"] == case], ""
        for template, describe in TELLING if others else ():
            names = dict.fromkeys(map(describe, own))
            if len(names) <= MAX_NAMED and not names.keys() & set(map(describe, others)):
                words = template.format(" and ".join(names))
                break
        parts.append(" ".join(filter(None, [case, words or ("in part" if others else "")])))
    return " / ".join(filter(None, parts)) or "in part"


def _ranges(verdicts: Sequence[Record]) -> str:
    """Each variable's range, for each latent dimension unless they agree."""

    def spans(own: Sequence[Record]) -> str:
        sizes = {k: [x for v in each for x in v["points"]["x"]] for k, each in grouped(own, VARIABLE).items()}
        return ", ".join(f"{k} = {_size(min(x))} to {_size(max(x))}" for k, x in sizes.items() if x)

    by_d = {d: spans(own) for d, own in grouped(verdicts, lambda v: v["world"].get("d")).items()}
    if None in by_d:
        return spans(verdicts)
    dimensions = {span: [str(d) for d in sorted(by_d) if by_d[d] == span] for span in by_d.values()}
    return ", ".join(f"{span} at d = {', '.join(own)}" for span, own in dimensions.items())


def _size(x: float) -> str:
    if 0.01 <= x < 1e4:
        return f"{float(f'{x:.3g}'):g}" if x < 1000 else f"{x:.0f}"
    digits, power = f"{x:.0e}".split("e")
    return f"{'' if digits == '1' else f'{digits}·'}10{str(int(power)).translate(POWERS)}"
