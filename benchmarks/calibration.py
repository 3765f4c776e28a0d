"""How often the verdict rule is right, on simulated curves whose answers are known.

    python benchmarks/calibration.py [--trials 2000] [--seed 0]

Prints the tables of benchmarks/calibration.md, and exits with status 1 if a requirement is missed.
"""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from sims.analysis.curve import Curve
from sims.analysis.means import Replicated
from sims.analysis.rule import PASSING, Slopes, decide, margin

VERDICTS = [*PASSING, "inconclusive", "violated"]
GRIDS = {
    "5 doubling": 2.0 ** np.arange(8, 13),
    "9 doubling": 2.0 ** np.arange(8, 17),
    "9 quadrupling": 4.0 ** np.arange(4, 13),
    "8 irregular": np.array([100, 150, 400, 1e3, 3e3, 1e4, 4.5e4, 5e4]),
    "13 decades": 10.0 ** np.arange(3, 16),
}
REPLICATES = (3, 5, 16, 64)
LEVELS = (0.05, 0.2, 0.4)
EXPONENTS = (-1 / 2, -1 / 6, -1 / 12)
NOISES = ("independent", "correlated", "heavy-tailed", "growing")


def _at(x: np.ndarray, share: float) -> float:
    """The size that lies `share` of the way along the log range."""
    return float(x[0] * (x[-1] / x[0]) ** share)


def _drifting(margins: float) -> Callable[[np.ndarray, float], np.ndarray]:
    """A local slope that moves steadily from so many margins faster than p to half a margin slower."""

    def shape(x: np.ndarray, p: float) -> np.ndarray:
        log_x, w = np.log(x), margin(p)
        middles = (log_x[1:] + log_x[:-1]) / 2
        slopes = np.interp(middles, middles[[0, -1]], [p - margins * w, p + w / 2])
        return np.exp(np.concatenate([[0], np.cumsum(slopes * np.diff(log_x))]))

    return shape


# The true mean at sizes x, when the prediction is p.
SHAPES: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "true rate": lambda x, p: x**p,
    "slower by 0.1": lambda x, p: x ** (p + 0.1),
    "flat": lambda x, p: x**0,
    "twice as fast": lambda x, p: x ** (2 * p),
    "faster by the margin": lambda x, p: x ** (p - margin(p)),
    "late floor": lambda x, p: np.minimum(x, _at(x, 3 / 4)) ** p,
    "late floor, gradual": lambda x, p: (x / _at(x, 3 / 4)) ** p + 1,
    "steep, then a floor": lambda x, p: np.minimum(x, _at(x, 3 / 4)) ** (p - 0.5),
    "steep, then a gradual floor": lambda x, p: (x / _at(x, 1 / 2)) ** (p - 0.5) + 1,
    "steep, settles at once": lambda x, p: x**p * np.maximum(1, _at(x, 1 / 2) / x) ** 0.4,
    "steep, settles quickly": lambda x, p: x**p * (1 + _at(x, 1 / 4) / x),
    "steep, settles slowly": lambda x, p: x**p * (1 + np.sqrt(_at(x, 1 / 4) / x)),
    "log factor, undeclared": lambda x, p: x**p * np.log(x),
    "floor in the last step": lambda x, p: np.minimum(x, x[-2]) ** p,
    **{f"drifts through, from {k} w faster": _drifting(k) for k in (1, 2, 4, 8)},
}
FLOORS = ["late floor", "late floor, gradual", "steep, then a floor", "steep, then a gradual floor"]
DRIFTS = [f"drifts through, from {k} w faster" for k in (2, 4, 8)]
SETTLING = [shape for shape in SHAPES if "settles" in shape]


class Design(NamedTuple):
    grid: str
    replicates: int
    level: float  # the spread of one replicate, relative to the mean
    noise: str
    p: float


DESIGNS = [Design(*choice) for choice in itertools.product(GRIDS, REPLICATES, LEVELS, NOISES, EXPONENTS)]
DECISIVE = Design("9 doubling", 16, 0.2, "independent", -1 / 2)


def draw_noise(design: Design, trials: int, rng: np.random.Generator) -> np.ndarray:
    """(trials, replicates, sizes) positive factors, with the same mean at every size."""
    shape = (trials, design.replicates, len(GRIDS[design.grid]))
    if design.noise == "heavy-tailed":
        # Pareto with tail index 3: a finite variance, but no third moment.
        return 1 + design.level * (rng.pareto(3, shape) - 1 / 2) / np.sqrt(3 / 4)
    z = rng.standard_normal(shape)
    if design.noise == "correlated":  # as when each data set contains the smaller ones
        for k in range(1, shape[-1]):
            z[..., k] = 0.7 * z[..., k - 1] + np.sqrt(1 - 0.7**2) * z[..., k]
    level = design.level * (np.linspace(0.5, 1.5, shape[-1]) if design.noise == "growing" else 1)
    variance = np.log1p(level**2)
    return np.exp(np.sqrt(variance) * z - variance / 2)


def simulate(
    designs: Iterable[Design], trials: int, seed: int, shapes: Iterable[str] = tuple(SHAPES)
) -> pd.DataFrame:
    """One row per design and shape: the share of each verdict, and of intervals that hold p."""
    rng = np.random.default_rng(seed)
    rows = []
    for design in designs:
        x, noise = GRIDS[design.grid], draw_noise(design, trials, rng)
        limit = design.p + margin(design.p)
        for shape in shapes:
            truth = SHAPES[shape](x, design.p)
            # On a short range, a gradual floor may not yet have slowed the curve at all.
            if shape in FLOORS and np.log(truth[-1] / truth[-2]) / np.log(x[-1] / x[-2]) <= limit:
                continue
            y = truth * noise
            slopes = Slopes.of(Curve(x, Replicated(y, np.ones(y.shape[1:], dtype=bool))))
            verdicts = decide(slopes, design.p)
            shares = {verdict: np.mean(verdicts == verdict) for verdict in VERDICTS}
            covered = (slopes.headline.low() <= design.p) & (design.p <= slopes.headline.high())
            passed = np.isin(verdicts, PASSING).mean()
            rows.append(
                design._asdict() | shares | {"shape": shape, "passed": passed, "covered": covered.mean()}
            )
    return pd.DataFrame(rows)


def requirements(outcomes: pd.DataFrame, decisive: float) -> list[tuple[str, float, str, float]]:
    """(what is measured, its value, "at least" or "at most", the limit)."""
    of = dict(tuple(outcomes.groupby("shape")))
    true, slower, flat = of["true rate"], of["slower by 0.1"], of["flat"]
    floors, drifts, settling = (outcomes[outcomes["shape"].isin(kind)] for kind in (FLOORS, DRIFTS, SETTLING))
    misjudged = settling.slack + settling.violated
    return [
        ("The 95% interval holds a true rate, on average", true.covered.mean(), "at least", 0.93),
        ("A true rate is `violated`, in the worst design", true.violated.max(), "at most", 0.01),
        ("A rate slower by 0.1 passes, in the worst design", slower.passed.max(), "at most", 0.02),
        ("A flat line passes, in the worst design", flat.passed.max(), "at most", 0.02),
        ("A floor passes, on average", floors.passed.mean(), "at most", 0.01),
        ("A slope that drifts through p passes, on average", drifts.passed.mean(), "at most", 0.05),
        ("A curve that settles is `slack` or `violated`, on average", misjudged.mean(), "at most", 0.01),
        ("A true −1/2 passes, with 9 doubling sizes, 20% noise and 16 replicates", decisive, "at least", 0.9),
    ]


def is_met(value: float, side: str, limit: float) -> bool:
    return value >= limit if side == "at least" else value <= limit


def pass_rate(design: Design, trials: int, seed: int) -> float:
    return float(simulate([design], trials, seed, ["true rate"]).passed.iloc[0])


def replicates_needed(grid: str, level: float, p: float, trials: int, seed: int) -> str:
    """The fewest replicates on a ladder with which a true rate passes nine times in ten."""
    for count in (3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768):
        if pass_rate(Design(grid, count, level, "independent", p), trials, seed) >= 0.9:
            return str(count)
    return "more"


def print_table(header: list[str], rows: Iterable[list[str]]) -> None:
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    print(*lines, sep="\n", end="\n\n", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=2000, help="curves per design and shape")
    parser.add_argument("--seed", type=int, default=0)
    trials, seed = vars(parser.parse_args()).values()

    outcomes = simulate(DESIGNS, trials, seed)
    checks = requirements(outcomes, pass_rate(DECISIVE, trials, seed))
    print(f"{len(DESIGNS)} designs, {trials} trials each, seed {seed}\n")
    print_table(
        ["Requirement", "Limit", "Measured"],
        ([what, f"{side} {limit:.0%}", f"{value:.2%}"] for what, value, side, limit in checks),
    )
    shares = outcomes.groupby("shape")[VERDICTS].mean().loc[list(SHAPES)]
    print_table(
        ["Curve", *(f"`{verdict}`" for verdict in VERDICTS)],
        ([str(shape), *(f"{share:.2%}" for share in row)] for shape, row in shares.iterrows()),
    )
    coverage = outcomes[outcomes["shape"] == "true rate"].pivot_table("covered", "noise", "replicates")
    print_table(
        ["Noise", *(f"{count} replicates" for count in REPLICATES)],
        ([noise, *(f"{share:.1%}" for share in coverage.loc[noise])] for noise in NOISES),
    )

    def needed(level: float, p: float) -> str:
        grids = ("9 doubling", "9 quadrupling")
        return "{} ({})".format(*(replicates_needed(grid, level, p, trials, seed) for grid in grids))

    print_table(
        ["Noise of one replicate", *(f"p = −1/{-1 / p:.0f}" for p in EXPONENTS)],
        ([f"{level:.0%}", *(needed(level, p) for p in EXPONENTS)] for level in LEVELS),
    )
    return 0 if all(is_met(*check[1:]) for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
