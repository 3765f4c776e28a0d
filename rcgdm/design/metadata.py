"""Columns that are no choice: counters, dates, places on a plate, notes, and numbers computed from others.

A name or a shape only makes a column a suspect. One test then decides: if the reward depends on it, beyond
what the other columns explain, the user is asked. Otherwise nothing is lost by leaving it out.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import zscore

from rcgdm.arrays import Array
from rcgdm.design.columns import listing
from rcgdm.design.encoding import Encoding
from rcgdm.design.kernel import inverse
from rcgdm.design.regression import GaussianProcess, normal_scores
from rcgdm.errors import InputError

SUFFIX = r"[ _.-]?(id|no\.?|nr\.?|num|number|index|order|#)?"
SPREAD = r"(sd|std|stdev|std[ _.]?dev|sem|stderr)\)?"
METADATA = re.compile(
    r"id|index|idx|no\.?|nr\.?|#|column 1|unnamed: 0|PtType|CenterPt|(note|comment|remark)s?|status|operator|"
    rf"technician|analyst|barcode|(.*[ _])?date|time[ _]?stamp|(.*[ _.(-])?{SPREAD}|"
    rf"(entry|run|sample|trial|specimen|experiment|exp|std|standard|replicate|rep|repeat|seed){SUFFIX}",
    re.IGNORECASE,
)
PLACE = re.compile(rf"(plate|row|col|column|well|vial|batch|blocks?|round|iter|iteration){SUFFIX}", re.I)
CODE = re.compile(r"(?i:(.*[ _.-])?(c?id|code|key|serial|sku|cas|lot|no\.?|nr\.?|#))|.*[a-z](I[Dd]|Code|No)")
MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
SPELT = rf"(\w+,? )?(\d\d?[-. ]*{MONTH}|{MONTH} \d\d?)([-, ]+\d+)?"
DATE = rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3(\d\d){{1,2}}|{SPELT})([ T]\d\d?:.*)?"
TAG = r"\d+(\.0)?|[A-Z]|[A-Za-z]+[ _-]?\d+"
ROWS = 320  # that the test looks at
EVIDENCE = 5.0  # the logarithm of the likelihood ratio from which the reward depends on a column


def is_whole(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iuf" and bool((cells.round() == cells)[cells.notna()].all())


def is_enumeration(cells: pd.Series) -> bool:
    """Whether the cells are most of 1, 2, …, k, or of 0, 1, …, k."""
    return is_whole(cells) and 0 <= cells.min() <= 2 and cells.nunique() >= 0.6 * cells.max()


def suspects(table: pd.DataFrame) -> dict[Any, str]:
    """The columns that may be metadata, each with what it looks like."""
    found = {name: reason for name in table if (reason := _looks_like(table[name].dropna()))}
    # Independent draws from so few numbers would have repeated. In a Latin hypercube, no column does.
    shuffled = [
        name
        for name, cells in table.drop(columns=list(found)).items()
        if is_whole(cells)
        and cells.dropna().is_unique
        and cells.count() ** 2 > 10 * (cells.max() - cells.min())
    ]
    return found | (dict.fromkeys(shuffled, "it numbers the rows") if len(shuffled) == 1 else {})


def _looks_like(cells: pd.Series) -> str | None:
    name, distinct = str(cells.name).strip(), pd.Series(cells.unique())
    if cells.dtype.kind in "OM" and all(re.fullmatch(DATE, str(cell)) for cell in distinct):
        return "dates"
    if METADATA.fullmatch(name) or (
        CODE.fullmatch(name) and is_whole(cells) and len(distinct) > len(cells) / 2
    ):
        return "its name is that of metadata"
    if PLACE.fullmatch(name) and all(re.fullmatch(TAG, str(cell)) for cell in distinct):
        return "it says where or when a row was run"
    if cells.dtype.kind not in "iuf" or len(distinct) < 2:
        return None
    values = cells.to_numpy(dtype=float)
    # A counter may start again in a later round, but the inner loop of a grid does so all the time.
    in_order = max(np.mean(np.diff(values) >= 0), np.mean(np.diff(values) <= 0))
    if len(distinct) > max(12, len(cells) / 4) and in_order >= (0.9 if len(distinct) > len(cells) / 2 else 1):
        return "it follows the order of the rows"
    # A clock is far from its zero, whether it counts days or seconds, or spells a date as 20240105.
    low, span = values.min(), np.ptp(values)
    return "it reads like a clock" if low > max(1e4, 20 * span) or low > max(1e9, 2 * span) else None


def refuse_influential(
    table: pd.DataFrame, suspects: dict[Any, str], inputs: Encoding | None, y: Array
) -> None:
    """Stops at the suspects that make the rewards y much more probable than the `inputs` alone do."""
    rows = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(y)))[:ROWS])
    table, y = table.iloc[rows], y[rows]
    # Ranks suit a heavy tail, but bend a smooth reward, which hides a modest effect. The better fit is used.
    low, high = np.quantile(y, [0.05, 0.95])
    clipped = y.clip(low - (high - low) / 4, high + (high - low) / 4)
    scores = [zscore(u) for u in (normal_scores(y), clipped) if np.ptp(u)]
    if not scores:
        return
    z, K, noise, designs = scores[0], np.eye(len(y)) + 1, 1.0, np.arange(len(y))
    if inputs is not None:
        x = inputs.standardised(values := inputs.read(table)).encode(values)
        priors = (GaussianProcess(inputs).prior(np.column_stack([x, z])) for z in scores)
        prior = max(priors, key=lambda prior: _evidence(prior.covariance, prior.observations.y))
        z, K, noise, designs = prior.observations.y, prior.covariance, prior.noise, inputs.keys(values)

    def gain(name: Any) -> float:
        # The suspect may have an effect of its own, or change that of the other columns.
        signal = K - noise * np.eye(len(z)) - 1
        effects = [effect for alike in _alike(table[name], designs) for effect in (alike, alike * signal)]
        best = max(
            (_evidence(K + size * e, z) for e in effects for size in (0.02, 0.2, 2, 20)), default=-np.inf
        )
        return best - _evidence(K, z)

    if names := [name for name in suspects if gain(name) > EVIDENCE]:
        looks = ", ".join(f"{name!r} ({suspects[name]})" for name in names)
        raise ambiguous(f"The reward depends on what looks like metadata: {looks}", table[names])


def _evidence(K: Array, z: Array) -> float:
    """The log likelihood, at the best overall scale."""
    precision, log_determinant = inverse(K)
    return -(len(z) * np.log(z @ precision @ z) + log_determinant) / 2


def _alike(cells: pd.Series, designs: Array) -> Iterator[Array]:
    """Kernels that say how alike the rows are in this column."""
    if cells.dtype.kind in "iufM":
        ranks = cells.rank(pct=True).fillna(0.5).to_numpy(dtype=float)
        yield np.exp(-0.5 * (np.subtract.outer(ranks, ranks) / 0.3) ** 2)
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    if np.any((same := np.equal.outer(codes, codes)) & np.not_equal.outer(designs, designs)):
        yield same * 1.0


def ambiguous(reason: str, columns: pd.DataFrame) -> InputError:
    def role(cells: pd.Series) -> str:
        if cells.dtype.kind in "iuf":
            return "integer" if is_whole(cells) else "number"
        return "sequence" if cells.is_unique else "category"

    roles = [f"{name}={role(cells)}" for name, cells in columns.items()]
    return InputError(
        f"{reason}. If you do not choose it, ignore it (--ignore {' '.join(map(str, columns))}). "
        f"If you do, give it a role (--role {' '.join(roles)})."
    )


def computed(inputs: pd.DataFrame, roles: dict[Any, str], numbers: list[Any]) -> dict[Any, str]:
    """Those of the numbers that follow from a sequence, as a GC content or a count of mutations does.

    Stops at one that follows from other numbers by a curve, such as a ratio or a logarithm, since designs
    would give it a value of its own. Linear equations, and numbers with few levels, they do keep.
    """
    inputs, found = inputs.drop_duplicates(), {}
    for sequence in (name for name in inputs if roles[name] == "sequence" and numbers):
        letters = pd.DataFrame(map(list, inputs[sequence].astype(str))).fillna("")
        counts = [(letters == letter).sum(axis=1) for letter in np.unique(letters)]
        traits = np.column_stack([*counts, (letters != letters.mode().iloc[0]).sum(axis=1)])
        for name in numbers:
            if is_linear_in(inputs[name].fillna(0).to_numpy(dtype=float), traits):
                found[name] = f"it follows from {sequence}"

    table = inputs[[name for name in numbers if name not in found]].drop_duplicates().dropna().astype(float)
    table = table.loc[:, table.nunique() > 2]
    if table.shape[1] <= len(table) / 4 and len(table) >= 16:
        varied = table.nunique() > len(table) / 3
        ranks, logs = table.loc[:, varied].rank(), np.log(table.loc[:, table.min() > 0])
        for names in (_dependent(ranks, 0.02), _dependent(logs, 0.01)):
            if (len(names) > 2 or (names and varied[names[-1]])) and not _dependent(table[names], 0.02):
                reason = f"Column {names[-1]!r} follows from {listing(names[:-1])} in every row"
                raise ambiguous(reason, table[names[-1:]])
    return found


def _dependent(columns: pd.DataFrame, within: float) -> list[Any]:
    """The columns of a linear combination that is constant to within this share of their spread."""
    if columns.shape[1] < 2:
        return []
    variances, axes = np.linalg.eigh(np.corrcoef(columns.to_numpy().T))
    return list(columns.columns[np.abs(axes[:, 0]) > 0.05]) if variances[0] < within**2 else []


def is_linear_in(cells: Array, others: Array) -> bool:
    """Whether the cells are a linear function of the other columns, up to rounding, in every row."""
    others = np.column_stack([others, np.ones(len(others))])
    weights, _, rank, _ = np.linalg.lstsq(others, cells)
    return bool(2 * rank <= len(cells) and np.abs(cells - others @ weights).max() < 0.15 * np.std(cells))


def refuse_copies(inputs: pd.DataFrame, rewards: Array) -> None:
    """Stops if the reward is one of the inputs, or the mean of some that are its repeated measurements."""
    known = np.flatnonzero(~np.isnan(rewards))[:2048]
    columns = inputs.iloc[known].select_dtypes("number").astype(float).reset_index(drop=True)
    y = rewards[known]
    with np.errstate(all="ignore"):  # a constant column has no correlation
        correlations = columns.corrwith(pd.Series(y))
    alike = correlations[correlations > 0.8].sort_values(ascending=False).index.tolist()
    for count in range(1, len(alike) + 1):
        # A mean was probably rounded.
        if np.allclose(columns[alike[:count]].mean(axis=1), y, rtol=0, atol=0.05 * y.std() * (count > 1)):
            what = repr(alike[0]) if count == 1 else f"the mean of {listing(alike[:count])}"
            raise InputError(f"The reward is also among the inputs, as {what}: ignore what is measured.")
