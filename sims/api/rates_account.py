"""What `rates` says beside a verdict: the claim in words, its caveats, and the comparison with a baseline."""

import re

import numpy as np
import pandas as pd

from rcgdm.errors import InputError
from sims import schema
from sims.analysis.claim import Claim
from sims.analysis.compare import compare, unanswered
from sims.analysis.verdict import Record, Verdict
from sims.tables.infer import Choices
from sims.tables.layout import Series
from sims.tables.select import Condition, select

ROUNDING = 1e-13  # that of our own measures


def described(claim: Claim, series: Series, verdict: Verdict) -> Record:
    record = verdict.record()
    return {
        "claim": f"{claim.metric}{', less a floor,' * claim.floor} {_relation(claim, record)}",
        "metric": claim.metric,
        "variable": record["variable"],
        "group": series.group,
        "mark": "user",
        "caveat": " ".join(_caveats(claim, series, verdict)),
        "control": False,
        **record,
        **({"bound": claim.bound} if claim.bound else {}),
    }


def _relation(claim: Claim, record: Record) -> str:
    variable, limit = record["variable"], record["limit"]
    logarithm = f" log({variable})^{record['log_power']:g}" if record["log_power"] else ""
    if claim.bound:
        way = {"0": "goes to 0", "inf": "grows", None: "varies"}[limit]
        return f"stays within a constant of {claim.bound}{logarithm} as {variable} {way}"
    if record["predicted"] is None:
        return f"against {variable}"
    base = variable if re.fullmatch(r"[\w.]+", variable) else f"({variable})"
    rate = f"{base}^{record['predicted']:.4g}{logarithm}"
    if limit == "0":
        return f"is of order at most {rate} as {variable} goes to 0"
    return f"grows no faster than {rate}" if limit else f"is of order {rate}"


def _caveats(claim: Claim, series: Series, verdict: Verdict) -> list[str]:
    sample, counts, found = verdict.sample, verdict.curve.means.counts, []
    if verdict.flattens:
        found.append("If it levels off at a floor, --floor fits that, and the rate above it.")
        if sample.means.mean.min() < 1e-6 * sample.means.mean.max():
            found.append("If that floor is rounding error, --rounding leaves it out.")
    if sample.rests_on == "scatter" and verdict.slope and np.isfinite(verdict.slope.error):
        runs = "no replicates" if counts.max() == 1 else "too few replicates"
        found.append(f"This rests on {runs}: the noise is taken from the scatter about a smooth curve.")
    elif sample.rests_on == "standard errors":
        found.append(f"This rests on {series.layout.spread}.")
    if series.tied:
        found.append(f"Changing along with {', '.join(series.variables)}: {', '.join(series.tied)}.")
    if series.pooled:
        found.append(f"Pooled over {', '.join(series.pooled)}: use --by for one that is a setting.")
    if verdict.slope and np.ptp(counts) and not sample.failed:
        found.append(
            f"The sizes have from {counts.min()} to {counts.max()} replicates: "
            "if the missing runs failed, the slope is biased."
        )
    if not series.layout.cell and (agreed := sample.agreed()).any():
        found.append(
            f"All replicates agree at {sample.where(agreed)}, unlike at other sizes: "
            "if the values were rounded, the intervals are too narrow."
        )
    if not claim.rounding and 0 < sample.runs.y.max(initial=0) < ROUNDING:
        found.append(f"Every value is below {ROUNDING:g}: if that is rounding error, use --rounding.")
    return found


def against_baselines(
    records: list[Record], curves: list[Series], metric: str, text: str, choices: Choices
) -> list[Record]:
    """Each curve's record, with its comparison to the baseline that shares its other settings."""
    firsts = pd.concat([series.rows.head(1) for series in curves])
    baseline = Condition.parse(text, firsts)
    if baseline.relation != "=":
        raise InputError(f"--baseline takes COLUMN=VALUE, not {baseline}.")
    bases = np.flatnonzero(select(firsts, [baseline]))
    if len(bases) == len(curves):
        raise InputError(f"Every curve has {baseline}, so there is nothing to compare with it.")
    # What comes with a method, such as its own options, is no reason to refuse a comparison.
    values = pd.DataFrame([series.group for series in curves], dtype=object)
    own = {c for c in values if (values.groupby(baseline.column, dropna=False)[c].nunique() <= 1).all()}

    def runs(series: Series, start: int = 0) -> pd.DataFrame:
        """Rows with no replicates are numbered from `start`, so that none are paired."""
        x, y = series.sizes(series.variables[0]).to_numpy(), series.measured(metric).to_numpy()
        labels = series.labels() if series.layout.replicate else series.labels() + start
        return pd.DataFrame({"x": x, "y": y, "replicate": labels})

    def against(k: int) -> Record:
        matches = [base for base in bases if set(_conflicts(curves[k], curves[base])) <= own]
        if len(matches) != 1:
            return unanswered(
                f"{'More than one' if matches else 'No'} curve with {baseline} shares the other settings."
            )
        base = curves[matches[0]]
        # Different parts have different code. The same parts have it only if it was edited in between.
        differing = set(firsts.columns[firsts.iloc[[k, matches[0]]].nunique(dropna=False) > 1])
        is_edited = base.layout.cell and "source" in differing and not differing & set(schema.PARTS)
        if is_edited and "source" not in (*choices.ignore, *choices.by):
            return unanswered(
                "The two come from different versions of the code: rerun, or use --ignore source."
            )
        result = compare(runs(curves[k]), runs(base, len(curves[k].rows)))
        if others := [name for name in _conflicts(curves[k], base) if name != baseline.column]:
            result["reason"] += f" The two also differ in {', '.join(others)}."
        return {"group": base.group, **result}

    return [record | {"baseline": None if k in bases else against(k)} for k, record in enumerate(records)]


def _conflicts(ours: Series, theirs: Series) -> list[str]:
    """The settings that apply to both curves, and differ."""
    return [
        key
        for key, value in ours.group.items()
        if value is not None and theirs.group.get(key) not in (None, value)
    ]
