"""One verdict in words: its numbers, its tone, its checks and what a reader must be told about it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sims.analysis.rule import PASSING
from sims.analysis.verdict import Record
from sims.studies.study import PAPER
from sims.studies.training import CHECKS

VERDICTS = {
    "tight": "the measured slope is the predicted one, within the margin",
    "holds": "no slower than predicted, and perhaps faster",
    "slack": "clearly faster than predicted, so the bound holds with room to spare",
    "exact": "the error is rounding error throughout, so there is no rate to fit",
    "inconclusive": "the runs cannot tell, and the verdict says what would settle it",
    "violated": "not this rate on this range. A finite sweep cannot disprove a bound that hides constants "
    "and logarithms",
}
TONES = ("good", "open", "bad")


def passes(verdict: Record) -> bool:
    return verdict["verdict"] in (*PASSING, "exact")


def is_alarm(verdict: Record) -> bool:
    """A control that was not caught, or a violation that is no declared finding.

    A fault that is put into a user's own method may well not show. That only leaves the claim untested.
    """
    violated = verdict["verdict"] == "violated"
    if verdict["fault"] and verdict["overrides"]:
        return False
    return not violated if verdict["control"] else violated and not verdict["finding"]


def tone(verdict: Record) -> str:
    """How a verdict should strike the reader: one of TONES."""
    if is_alarm(verdict):
        return "bad"
    is_good = verdict["verdict"] == "violated" if verdict["control"] else passes(verdict)
    return "good" if is_good else "open"


def worst(verdicts: Iterable[Record]) -> str:
    return max(map(tone, verdicts), key=TONES.index, default="good")


def counted(verdicts: Iterable[Record]) -> str:
    """As in `3 tight, 1 holds`."""
    counts = Counter(verdict["verdict"] for verdict in verdicts)
    return ", ".join(f"{counts[name]} {name}" for name in VERDICTS if counts[name])


def remark(verdict: Record) -> str:
    """What a reader must be told about a verdict that is not simply good."""
    if tone(verdict) == "good":
        return ""
    if verdict["control"]:
        return f"This control should have come out violated. {verdict['reason']}"
    if verdict["verdict"] == "violated" and verdict["finding"]:
        return f"A declared finding: {verdict['finding']}"
    return verdict["reason"]


def number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 3) + 0.0:.3f}".replace("-", "−")


def measured(verdict: Record) -> str:
    """The slope with its interval, or with the reason why it needs none."""
    slope, low, high = (number(verdict[name]) for name in ("slope", "low", "high"))
    if not slope or not low:
        return slope or "no slope"
    if verdict.get("closed_form"):
        return f"{slope} (closed form)"
    return f"{slope} (± under 0.001)" if low == high else f"{slope} [{low}, {high}]"


def result(verdict: Record) -> tuple[str, str]:
    """What was predicted and what was measured: a slope, or the level of a bound whose constant is known."""
    if not verdict.get("constant"):
        return number(verdict["predicted"]), measured(verdict)
    largest = "no ratio" if verdict["ratio"] is None else f"ratio up to {verdict['ratio']:.3g}"
    return f"1 ± {verdict['within']:g}" if verdict.get("equals") else f"≤ {verdict['constant']:g}", largest


def kind_name(verdict: Record) -> str:
    return "control" if verdict["control"] else verdict["kind"]


def setting(values: dict[str, Any]) -> str:
    """A learner or a world as overrides, as in `score=hats`."""
    return " ".join(f"{k}={v:.3g}" if isinstance(v, float) else f"{k}={v}" for k, v in values.items())


def shared(verdicts: Sequence[Record], field: str) -> dict[str, Any]:
    """What the learners or the worlds of several verdicts have in common."""
    return {
        k: value for k, value in verdicts[0][field].items() if all(v[field].get(k) == value for v in verdicts)
    }


def cell(verdict: Record) -> str:
    """Its group, as in `alpha = 2, d = 1`."""
    return ", ".join(f"{k} = {f'{v:g}' if isinstance(v, float) else v}" for k, v in verdict["group"].items())


def claim_name(verdict: Record) -> str:
    """As in `claim 10`. Only the paper's claims go without their pack."""
    name = f"claim {verdict['claim']}"
    return name if verdict["pack"] == PAPER else f"{name} of pack {verdict['pack']}"


def overridden(overrides: Iterable[str]) -> str:
    words = " ".join(overrides)
    return f"with {words}" if words else ""


def checks(verdict: Record) -> list[str]:
    """A sentence for each check."""
    sentences = []
    for name, check in verdict["checks"].items():
        if check["obstacle"]:
            sentences.append(f"{name.capitalize()} check: no figure. {check['obstacle']}")
        else:
            sentences.append(
                f"{name.capitalize()} check {check['outcome']}: {CHECKS[name].change} multiplies the error "
                f"by {_ratio(check['ratio'])}, where it needs {check['least_ratio']:.3g} or more."
            )
    return sentences


def comparison(verdict: Record) -> str:
    """A method against the first one that was named, or nothing if there is no comparison."""
    found = verdict["comparison"]
    if found is None:
        return ""
    against = f"Against {found['baseline']}"
    if found["ratio"] is None:
        return f"{against}: {found['reason']}"
    text = (
        f"{against}, on {'paired' if found['paired'] else 'unpaired'} replicates, its {verdict['metric']} is "
        f"{_ratio(found['ratio'])} times as large, and {_ratio(found['ratio_at_largest'])} at the largest "
        "size."
    )
    if difference := found["slope_difference"]:
        text += f" Its slope differs by {measured({'slope': difference['value'], **difference})}."
    return f"{text} {found['reason']}"


def details(verdict: Record) -> list[str]:
    """The figures that a verdict has beside its slope, as sentences."""
    sentences = []
    if verdict.get("ratio") is not None and not verdict.get("constant"):
        sentences.append(f"The measured value is at most {verdict['ratio']:.3g} times the bound.")
    if floor := verdict.get("floor"):
        sentences.append(f"The rate is that above a floor of {_ratio(floor)}.")
    if verdict["schedules_own"]:
        sentences.append("The slope is the schedule's own.")
    return [sentence for sentence in (*sentences, *checks(verdict), comparison(verdict)) if sentence]


def _ratio(estimate: Record) -> str:
    value, low, high = (f"{estimate[end]:.3g}" if estimate[end] is not None else "∞" for end in estimate)
    return value if low == high else f"{value} [{low}, {high}]"
