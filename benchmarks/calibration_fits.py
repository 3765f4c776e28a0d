"""How often joint fits, whole bounds and tables without replicates are judged rightly.

    python benchmarks/calibration_fits.py [--trials 30] [--seed 0]

Prints the tables of benchmarks/calibration.md, and exits with status 1 if a requirement is missed.
"""

import argparse
import itertools
import sys
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from calibration import DESIGNS, GRIDS, SHAPES, VERDICTS, draw_noise, is_met, print_table

from sims.analysis.claim import Claim
from sims.analysis.curve import Curve
from sims.analysis.judge import judge
from sims.analysis.means import Means, Scattered, Summarised
from sims.analysis.rule import PASSING, Slopes, decide
from sims.tables.layout import Layout, Series
from sims.tables.spread import MIN_REPLICATES

N, D = 4.0 ** np.arange(4, 11), 2.0 ** np.arange(1, 6)
SPAN = np.log(N[-1] / N[0]) - np.log(4) / 2  # from the start to the middle of the last step
LAYOUTS = {
    "grid": np.array(list(itertools.product(N, D))),
    "cross": np.array(sorted({*((n, D[2]) for n in N), *((N[3], d) for d in D)})),
    "scattered": np.exp(
        np.random.default_rng(0).uniform(np.log([N[0], D[0]]), np.log([N[-1], D[-1]]), (30, 2))
    ),
}
# The layout of the settings, the replicates, and the spread of one replicate relative to the mean.
FIT_DESIGNS = list(itertools.product(LAYOUTS, (4, 16), (0.05, 0.2)))
CONSTANT = 3.0

# The true mean over the predicted C·d/√n.
LAWS: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "true law": lambda n, d: 1 + 0 * n,
    "slower in n by 0.1": lambda n, d: n**0.1,
    "slower in d by 0.25": lambda n, d: d**0.25,
    "a late floor in n": lambda n, d: np.sqrt(np.maximum(n / N[-3], 1)),
    # The local slope runs from 0.2 faster than predicted to 0.05 slower.
    "drifts through in n": lambda n, d: np.exp(
        -0.2 * np.log(n / N[0]) + 0.25 / 2 * np.log(n / N[0]) ** 2 / SPAN
    ),
    "slower in n at large d only": lambda n, d: (n / N[3]) ** (0.1 * np.log(d / D[2])),
}
# The true mean over the bound, which is d/√n.
RATIOS = LAWS | {
    "loose in n": lambda n, d: n**-0.25,
    "bounded, but no power law": lambda n, d: 1 + 30 / np.sqrt(n) / d,
}
WRONG_IN = {
    "slower in n by 0.1": "n",
    "slower in d by 0.25": "d",
    "a late floor in n": "n",
    "drifts through in n": "n",
}


def judged(table: pd.DataFrame, variables: tuple[str, ...], **asked: object) -> list[dict]:
    """The records on a table's column y, as its variables grow."""
    claim = Claim(metric="y", variable=variables, limit="inf", **asked)
    series = Series(table, {}, variables, Layout(replicate="seed" if "seed" in table else None))
    return [verdict.record() for verdict in judge(claim, series)]


def simulate_fits(designs: Iterable[tuple[str, int, float]], trials: int, seed: int) -> pd.DataFrame:
    """A row for each record. Half of a replicate's variance is shared by all its settings."""
    rng, rows = np.random.default_rng(seed), []
    for (layout, replicates, level), _ in itertools.product(designs, range(trials)):
        n, d = np.tile(LAYOUTS[layout], (replicates, 1)).T
        label = np.repeat(np.arange(replicates), len(LAYOUTS[layout]))
        variance = np.log1p(level**2)
        z = (rng.standard_normal(replicates)[label] + rng.standard_normal(len(n))) / np.sqrt(2)
        bound = d / np.sqrt(n)
        noisy = CONSTANT * bound * np.exp(np.sqrt(variance) * z - variance / 2)
        for shape, ratio in RATIOS.items():
            if layout == "cross" and "large d only" in shape:
                continue  # a cross varies n at one d only, so it cannot show this
            table = pd.DataFrame({"n": n, "d": d, "seed": label, "y": noisy * ratio(n, d)})
            records = judged(table, ("n", "d"), bound="d/sqrt(n)")
            if shape in LAWS:
                records += judged(table, ("n", "d"), exponent=(-1 / 2, 1))
            design = {"layout": layout, "replicates": replicates, "level": level, "shape": shape}
            rows += [design | _outcome(record) for record in records]
    return pd.DataFrame(rows)


def _outcome(record: dict) -> dict:
    joint, name = record["joint"], record["variable"]
    exponent, constant = joint["exponents"][name], joint["constant"]
    return {
        "kind": "bound" if "ratio" in record else "joint fit",
        "variable": name,
        "verdict": record["verdict"],
        "passed": record["verdict"] in PASSING,
        "violated": record["verdict"] == "violated",
        "exponent_covered": exponent["low"] <= record["predicted"] <= exponent["high"],
        "constant_covered": constant["low"] <= CONSTANT <= constant["high"],
        "no_power_law": joint["power_law"] is False,
        "ratio": record.get("ratio"),
    }


def fit_requirements(outcomes: pd.DataFrame) -> list[tuple[str, float, str, float]]:
    """(what is measured, its value, "at least" or "at most", the limit), on average over the designs."""
    checks = []
    for kind, rows in outcomes.groupby("kind", sort=False):
        true = rows[rows["shape"] == "true law"]
        holding = rows[~rows["shape"].str.contains("slower|floor|drifts")]
        wrong = rows[rows["shape"].map(WRONG_IN) == rows.variable]
        checks += [
            (f"A {kind} that is true is `violated`", holding.violated.mean(), "at most", 0.01),
            (f"A {kind} passes in the variable in which it is wrong", wrong.passed.mean(), "at most", 0.02),
        ]
        if kind == "joint fit":
            checks += [
                ("The 95% interval holds a true exponent", true.exponent_covered.mean(), "at least", 0.93),
                ("The 95% interval holds the true constant", true.constant_covered.mean(), "at least", 0.93),
                (
                    "A true power law is said not to describe the table",
                    true.no_power_law.mean(),
                    "at most",
                    0.02,
                ),
            ]
    return checks


def simulate_tables(trials: int, seed: int) -> pd.DataFrame:
    """The share of each verdict on calibration.py's designs, when the table lacks the replicates."""
    rng, rows = np.random.default_rng(seed), []
    for design in (design for design in DESIGNS if design.replicates in (3, 16)):
        x, noise = GRIDS[design.grid], draw_noise(design, trials, rng)
        for shape in ("true rate", "slower by 0.1", "late floor"):
            y = SHAPES[shape](x, design.p) * noise
            mean, spread = y.mean(axis=1), y.std(axis=1, ddof=1) / y.mean(axis=1)
            forms: dict[str, Means] = {
                form: Summarised(mean, spread / np.sqrt(count), np.full(len(x), count))
                for form, count in {
                    "mean, deviation and count": design.replicates,
                    "mean and deviation": MIN_REPLICATES,
                }.items()
            }
            forms["one run for each size"] = Scattered.about_fit(np.log(x)[:, None], y[:, 0], np.ones(len(x)))
            for form, means in forms.items():
                slopes = Slopes.of(Curve(x, means))
                verdicts = decide(slopes, design.p)
                covered = (slopes.headline.low() <= design.p) & (design.p <= slopes.headline.high())
                shares = {
                    "passed": np.isin(verdicts, PASSING),
                    "violated": verdicts == "violated",
                    "covered": covered,
                }
                rows.append(
                    design._asdict()
                    | {"form": form, "shape": shape}
                    | {k: v.mean() for k, v in shares.items()}
                )
    return pd.DataFrame(rows)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=30, help="tables per design and shape")
    parser.add_argument("--seed", type=int, default=0)
    trials, seed = vars(parser.parse_args()).values()

    outcomes = simulate_fits(FIT_DESIGNS, trials, seed)
    checks = fit_requirements(outcomes)
    print_table(
        ["Requirement", "Limit", "Measured"],
        ([what, f"{side} {limit:.0%}", f"{value:.2%}"] for what, value, side, limit in checks),
    )
    judged = outcomes[outcomes["shape"].map(WRONG_IN).fillna("n") == outcomes.variable]
    print_table(
        ["Judged as a", "Truth", *(f"`{verdict}`" for verdict in VERDICTS), "Not one power law"],
        (
            [
                kind,
                shape,
                *(f"{(rows.verdict == v).mean():.1%}" for v in VERDICTS),
                f"{rows.no_power_law.mean():.1%}",
            ]
            for (kind, shape), rows in judged.sort_values("kind", ascending=False, kind="stable").groupby(
                ["kind", "shape"], sort=False
            )
        ),
    )
    exact = outcomes[(outcomes["shape"] == "true law") & (outcomes.kind == "bound")]
    print(f"An exact bound's `ratio` is on average {exact.ratio.mean() / CONSTANT:.3f} times its constant.\n")

    tables = simulate_tables(10 * trials, seed)
    of = dict(tuple(tables.groupby(["form", "shape"])))
    correlated = tables.query("shape == 'true rate' and noise == 'correlated'").groupby("form").covered.mean()
    print_table(
        [
            "The table has",
            "Interval holds (correlated noise)",
            "True rate passes",
            "True rate `violated` (worst design)",
            "Slower by 0.1 passes (worst design)",
            "Floor passes",
        ],
        (
            [
                form,
                f"{of[form, 'true rate'].covered.mean():.1%} ({correlated[form]:.1%})",
                f"{of[form, 'true rate'].passed.mean():.1%}",
                "{:.2%} ({:.1%})".format(*of[form, "true rate"].violated.agg(["mean", "max"])),
                "{:.2%} ({:.1%})".format(*of[form, "slower by 0.1"].passed.agg(["mean", "max"])),
                f"{of[form, 'late floor'].passed.mean():.2%}",
            ]
            for form in tables.form.unique()
        ),
    )
    return 0 if all(is_met(*check[1:]) for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
