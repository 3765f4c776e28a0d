"""Several methods in one study, each compared with the first on the same replicates."""

from collections.abc import Sequence

import pandas as pd

from sims.analysis.compare import compare
from sims.analysis.verdict import Record
from sims.studies.claims import StudyClaim
from sims.tables.layout import Series

Judged = tuple[Series, Record]


def compared(claim: StudyClaim, judged: Sequence[Judged], methods: Sequence[str]) -> list[Record]:
    """One claim's verdicts. Each that has a counterpart of an earlier method gains a `comparison` with it."""
    baselines: dict[str, Judged] = {}
    records = []
    for series, verdict in judged:
        rest = {name: value for name, value in series.group.items() if name not in methods}
        path = series.rows["path"].iloc[0] if claim.along else None
        baseline, _ = baselines.setdefault(repr([verdict["variable"], path, rest]), (series, verdict))
        comparison = None
        if baseline is not series:
            name = ", ".join(f"{key} = {baseline.group[key]}" for key in methods)
            comparison = {"baseline": name, **_comparison(claim, series, baseline, verdict["variable"])}
        records.append(verdict | {"comparison": comparison})
    return records


def _comparison(claim: StudyClaim, series: Series, baseline: Series, variable: str) -> Record:
    """The methods run through the same points in the same order, so the baseline's sizes serve for both.

    That pairs them also where the variable is measured, and so differs a little between methods.
    """
    sizes = baseline.sizes(variable).to_numpy()

    def runs(own: Series) -> pd.DataFrame:
        x = sizes if len(sizes) == len(own.rows) else own.sizes(variable).to_numpy()
        frame = pd.DataFrame({"x": x, "y": own.measured(claim.metric), "replicate": own.rows["replicate"]})
        # With several variables, a replicate's values are averaged over the others. A failure stays one.
        groups = frame.groupby(["x", "replicate"], dropna=False)["y"]
        return groups.mean().where(groups.count() == groups.size()).reset_index()

    return compare(runs(series), runs(baseline))
