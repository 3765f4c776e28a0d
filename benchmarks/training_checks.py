"""How often the starved and the converged check pass simulated learners whose true shares are known.

python benchmarks/training_checks.py
"""

import numpy as np
import pandas as pd

from sims.studies.training import CHECKS, judge_check

TRIALS = 200
# A slope, the relative noise of one run, and the replicates. Reruns are independent, which is the worst case.
DESIGNS = [(-1 / 2, 0.2, 8), (-1 / 2, 0.2, 16), (-1 / 2, 0.4, 64), (-1 / 6, 0.05, 8), (-1 / 6, 0.2, 16)]
DESIGNS += [(-1 / 6, 0.2, 64)]
SHARES = {"starved": (1, 1 / 4, 0), "converged": (0, 1 / 2, 1)}  # a sound learner's first


def passing(name: str, share: float, slope: float, noise: float, replicates: int) -> float:
    check, generator = CHECKS[name], np.random.default_rng(0)
    ratio = check.factor ** (share * slope * (-1 if check.raises_error else 1))
    runs, passed = pd.DataFrame({"x": 1, "replicate": range(replicates)}), 0
    for _ in range(TRIALS):
        usual, changed = generator.lognormal(0, noise, (2, replicates))
        record = judge_check(name, runs.assign(y=ratio * changed), runs.assign(y=usual), slope)
        passed += record["outcome"] == "passed"
    return passed / TRIALS


if __name__ == "__main__":
    cases = [(name, share) for name, shares in SHARES.items() for share in shares]
    print(
        f"| Slope | Noise | Replicates | {' | '.join(f'{name}, share {share:g}' for name, share in cases)} |"
    )
    print("|---" * (3 + len(cases)) + "|")
    for slope, noise, replicates in DESIGNS:
        rates = " | ".join(f"{passing(*case, slope, noise, replicates):.0%}" for case in cases)
        print(f"| {slope:.2f} | {noise:.0%} | {replicates} | {rates} |".replace("| -", "| −"))
