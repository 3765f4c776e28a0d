"""How often fits with a floor, and curves of one run for each size, are judged rightly.

    python benchmarks/calibration_shapes.py [--trials 100] [--seed 0]

Prints tables of benchmarks/calibration.md, and exits with status 1 if a requirement is missed.
"""

import argparse
import itertools
import sys

import numpy as np
import pandas as pd
from calibration import is_met, print_table
from calibration_fits import judged

from sims.analysis.rule import PASSING

LAYOUTS = {
    "7 quadrupling sizes": {"n": 4.0 ** np.arange(7)},
    "13 doubling sizes": {"n": 2.0 ** np.arange(13)},
    "a grid of 6 by 6": {"n": 4.0 ** np.arange(6), "m": 4.0 ** np.arange(6)},
}
# The layout, the replicates, the relative noise of one, and the floor under a term that starts at 1.
FLOOR_DESIGNS = list(itertools.product(LAYOUTS, (1, 4, 16), (0.003, 0.03, 0.15), (0.0, 0.1, 1.0)))
P = -1 / 2


def simulate_floors(designs: list[tuple[str, int, float, float]], trials: int, seed: int) -> pd.DataFrame:
    """Each table is judged against its true exponent, and against one that is faster by 0.1."""
    rng, rows = np.random.default_rng(seed), []
    for (layout, replicates, level, floor), _ in itertools.product(designs, range(trials)):
        axes = LAYOUTS[layout]
        table = pd.DataFrame(itertools.product(*axes.values(), range(replicates)), columns=[*axes, "seed"])
        noise = level * rng.standard_normal(len(table))
        if replicates > 1:  # half of the variance is shared by all of a replicate's sizes
            noise = (noise + level * rng.standard_normal(replicates)[table.seed]) / np.sqrt(2)
        table["y"] = (floor + sum(table[name] ** P for name in axes)) * np.exp(noise - level**2 / 2)
        true, slower = (judged(table, tuple(axes), exponent=p, floor=True)[0] for p in (P, P - 0.1))
        rows.append(
            {
                "design": f"{layout}, {'one run' if replicates == 1 else 'replicates'}",
                "exponent": np.nan if true["low"] is None else true["low"] <= P <= true["high"],
                "floor": np.nan
                if true["low"] is None
                else true["floor"]["low"] <= floor <= true["floor"]["high"],
                "passes": true["verdict"] in PASSING,
                "violated": true["verdict"] == "violated",
                "slower passes": slower["verdict"] in PASSING,
            }
        )
    return pd.DataFrame(rows).set_index("design").astype(float)


def simulate_single_runs(trials: int, seed: int) -> pd.DataFrame:
    """Noisy power laws, which must not be taken for an exact solver, a coarse start or another shape."""
    rng, rows = np.random.default_rng(seed), []
    for sizes, level, _ in itertools.product((5, 6, 9), (0.003, 0.01, 0.05, 0.2), range(4 * trials)):
        n = 2.0 ** np.arange(4, 4 + sizes)
        table = pd.DataFrame({"n": n, "y": n**P * rng.lognormal(0, level, sizes)})
        true, slower = (judged(table, ("n",), exponent=p)[0] for p in (P, P - 0.1))
        rows.append(
            {
                "design": f"{level:.1%} noise",
                "exponent": true["low"] <= P <= true["high"],
                "passes": true["verdict"] in PASSING,
                "violated": true["verdict"] == "violated",
                "slower passes": slower["verdict"] in PASSING,
                "no power law": "no power law" in true["reason"],
            }
        )
    return pd.DataFrame(rows).set_index("design").astype(float)


def requirements(floors: pd.DataFrame, singles: pd.DataFrame) -> list[tuple[str, float, str, float]]:
    checks = [("With a floor, the 95% interval holds it", floors.floor.mean(), "at least", 0.93)]
    for kind, rows in {"With a floor": floors, "With one run for each size": singles}.items():
        checks += [
            (f"{kind}, the 95% interval holds the exponent", rows.exponent.mean(), "at least", 0.93),
            (f"{kind}, a true rate is `violated`", rows.violated.mean(), "at most", 0.01),
            (f"{kind}, a rate slower by 0.1 passes", rows["slower passes"].mean(), "at most", 0.02),
        ]
    return checks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--trials", type=int, default=100, help="tables per design with a floor")
    parser.add_argument("--seed", type=int, default=0)
    trials, seed = vars(parser.parse_args()).values()

    outcomes = simulate_floors(FLOOR_DESIGNS, trials, seed), simulate_single_runs(trials, seed)
    checks = requirements(*outcomes)
    print_table(
        ["Requirement", "Limit", "Measured"],
        ([what, f"{side} {limit:.0%}", f"{value:.2%}"] for what, value, side, limit in checks),
    )
    for rows in outcomes:
        shares = rows.groupby("design", sort=False).mean().map("{:.1%}".format)
        print_table(["Design", *shares], shares.reset_index().to_numpy().tolist())
    return 0 if all(is_met(*check[1:]) for check in checks) else 1


if __name__ == "__main__":
    sys.exit(main())
