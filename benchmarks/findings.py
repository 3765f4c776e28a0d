"""How far each finding survives another world, and what it gains to integrate the labels' noise out.

python benchmarks/findings.py [SEED]
"""

import re
import sys

import numpy as np

import sims
from sims.analysis.verdict import judge

SEED = int(sys.argv[1]) if len(sys.argv) > 1 else 2028
BASE = {"world": "holder", "latent": "gaussian", "d": 1, "D": 4, "nu": 1 / 4, "n2": 1024, "pool": 4096}
BASE |= {"samples": 2, "seed": SEED, "out": "outputs/findings"}
WORLDS = {
    "The studies' world": {},
    "ν = 1": {"nu": 1},
    "ν = 1/8": {"nu": 1 / 8},
    "α = 1/2": {"alpha": 1 / 2},
    "Mixture latent": {"latent": "mixture"},
    "Uniform latent": {"latent": "uniform"},
}
PAPER = {"t0": "0.02 * (n1 / 256)^(-2/21)"}
HATS = {"score": "hats", "sampler__steps": 16, "measures": ["tv"], "seeds": 24}
HATS |= {"n1": [2**k for k in range(6, 23, 4)]}
KERNEL = {"score": "kernel", "measures": ["tv"], "seeds": 32, "n1": [10**k for k in range(2, 11, 2)]}
REWARD = {"score": "oracle", "seeds": 64}
# A name, the sweep, the metric, the variable, and the exponent as a function of α.
FINDINGS = [
    ("Reward error, ReLU features", REWARD | {"n2": [2**k for k in range(6, 15, 2)]}, "e1", "n2", None),
    ("Paper's schedule, `hats`", HATS | {"derive": PAPER}, "tv_learn", "n1", -8 / 21),
    ("Paper's schedule, `kernel`", KERNEL | {"derive": PAPER}, "tv_learn", "n1", -10 / 21),
    (
        "Best schedule, `hats`",
        HATS | {"derive": {"t0": "0.04 * n1^(-1/3)"}},
        "tv_stop + tv_learn",
        "n1",
        -1 / 3,
    ),
    ("Best schedule, `kernel`", KERNEL | {"derive": {"t0": "0.04 * n1^(-2/5)"}}, "tv", "n1", -2 / 5),
    ("E0, true score", REWARD | {"nu": [2.0**-k for k in range(3, 8)], "a": 0.5}, "abs(e0)", "1 / nu", -2),
]


def row(cells):
    print(re.sub(r"-(?=\d)", "−", f"| {' | '.join(cells)} |"), flush=True)


def survival():
    row(["Finding", "Predicted", *WORLDS])
    row(["---"] * (2 + len(WORLDS)))
    for name, sweep, metric, variable, exponent in FINDINGS:
        cells = [name, f"{exponent:.2f}" if exponent else "−α/(2α+1)"]
        for world in WORLDS.values():
            if world.keys() & sweep.keys():
                cells.append("")
                continue
            rows, alpha = sims.run(**BASE | world | sweep), world.get("alpha", 2)
            predicted = exponent or -alpha / (2 * alpha + 1)
            found = judge(rows.eval(variable), rows.eval(metric), rows["replicate"], predicted)
            cells.append(f"{found['slope']:.2f} ± {found['high'] - found['slope']:.2f} {found['verdict']}")
        row(cells)


def label_noise():
    """The mean tv_learn of each learner, over that of the same kind of learner on the labels as drawn."""
    sizes = [2**10, 2**14, 2**18]
    base = BASE | HATS | {"n1": sizes, "derive": PAPER, "sampler": "exponential", "seeds": 16}
    learners = {
        "`hats`": {},
        "`hats`, with `fresh_labels`": {"score__fresh_labels": True},
        "`kernel`": {"score": "kernel"},
        "`binned`": {"score": "binned"},
        "`binned`, with `fresh_labels`": {"score": "binned", "score__fresh_labels": True},
    }
    row(["Learner", *(f"n1 = {n:,}" for n in sizes), "Against noisy labels"])
    row(["---"] * (2 + len(sizes)))
    for name, learner in learners.items():
        errors = sims.run(**base | learner).pivot(index="replicate", columns="n1", values="tv_learn")
        if name in ("`hats`", "`binned`"):
            noisy, ratio = errors, ""
        else:
            logs = np.log(errors / noisy).mean(axis=1)  # paired, as a replicate keeps its world
            low, middle, high = np.exp(logs.mean() + np.array([-2.13, 0, 2.13]) * logs.sem())
            ratio = f"×{middle:.2f} [{low:.2f}, {high:.2f}]"
        row([name, *(f"{error:.3g}" for error in errors.mean()), ratio])


if __name__ == "__main__":
    survival()
    print()
    label_noise()
