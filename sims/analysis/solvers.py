"""The sizes that show a solver's order: past any coarse first grid, and above the arithmetic's rounding."""

import numpy as np
from scipy.special import fdtrc

from sims.analysis.curve import Curve
from sims.analysis.means import polynomial_terms
from sims.analysis.rule import MIN_SIZES
from sims.analysis.runs import Sample

PRECISION = 1e-12  # what the rounding of double precision adds up to, over many steps
CLEAR = 50  # so far above a plateau, it moves no slope by the margin
MAX_COARSE = 3


def asymptotic_range(sample: Sample, direction: int) -> tuple[Sample, list[str]]:
    """The sample without those sizes, and a sentence for each end that lost some."""
    runs, sentences = sample.runs, list[str]()
    if sample.failed or sample.signed or len(sample.points) < 3:
        return sample, sentences
    x, y = sample.points[:, 0], sample.total(sample.runs.y) / sample.rows
    if (end := _plateau(np.log(x), y, runs.rounding)) < len(x):
        sentences.append(
            f"The curve meets a floor of rounding error, near {np.median(y[end:]):.1g}, so the sizes from "
            f"{x[end]:g} on are left out."
        )
        sample = Sample(sample.runs.take(sample.place < end), direction)
    may_be_coarse = (
        runs.replicate is None and sample.has_logarithms and not Curve(x[:end], sample.means).is_exponential
    )
    if may_be_coarse and (start := _coarse(np.log(x[:end]), np.log(y[:end]))):
        sentences.append(
            f"The sizes before {x[start]:g} are far off the curve, and are left out as too coarse."
        )
        sample = Sample(sample.runs.take(sample.place >= start), direction)
    return sample, sentences


def _plateau(log_x: np.ndarray, y: np.ndarray, rounding: float) -> int:
    """The first size that rounding error spoils, or the number of sizes if it spoils none."""
    level = max(rounding, PRECISION)
    first = int(np.argmax(y <= level))
    # A table in tiny units has not fallen far, and rounding error may creep up again, but not blow up.
    if first < 2 or y[first:].max() > 1000 * level or (y.max() < 1e4 * level and level > rounding):
        return len(y)
    end = max(2, int(np.argmax(y <= max(CLEAR * np.median(y[first:]), level))))
    slope = np.log(y[end - 1] / y[end - 2]) / (log_x[end - 1] - log_x[end - 2])
    expected = y[end - 1] * np.exp(slope * (log_x[end:] - log_x[end - 1]))
    falls_into_it = expected[0] <= 1000 * level  # unlike values that were printed as 0.000
    goes_on = 0 < y[-1] < 1.02 * expected[-1] and y[-1] > rounding
    return end if falls_into_it and not goes_on else len(y)


def _coarse(log_x: np.ndarray, log_y: np.ndarray) -> int:
    """How many first sizes lie off the parabola through the rest, by far more than those scatter."""

    def misfit(start: int) -> float:
        return np.linalg.lstsq(polynomial_terms(log_x[start:, None], 2), log_y[start:])[1].sum()

    chances = {0: 1e-3}
    for start in range(1, min(MAX_COARSE, len(log_x) - MIN_SIZES) + 1):
        freedom, gain = len(log_x) - start - 3, misfit(0) - misfit(start)
        if gain > 0.05**2:
            chances[start] = fdtrc(start, freedom, gain / start / (misfit(start) / freedom + 1e-8))
    return min(chances, key=chances.__getitem__)
