"""TFBind8 by the Design-Bench protocol: python benchmarks/design_tfbind8.py SIX6_REF_R1_8mers.txt

The file is any tab-separated table of 8-mers, their reverse complements and an `E-score`.
"""

import argparse

import pandas as pd
from design_methods import compare, summary

from rcgdm import RCGDM


def run(scores: pd.Series, seed: int) -> list[dict]:
    """`scores` is indexed by sequence. Only the half at or below the median is trained on."""
    scores = (scores - scores.min()) / (scores.max() - scores.min())
    train, lookup = scores[scores <= scores.median()], scores.groupby(level=0).first()

    def score(designs: pd.DataFrame) -> dict[str, float]:
        found = lookup[designs["sequence"]]
        return {"median": found.median(), "best": found.max()}

    return compare(
        RCGDM(random_state=seed), pd.DataFrame({"sequence": train.index}), train.to_numpy(), 128, score
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=500, help="the defaults were chosen below 500")
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.path, sep="\t")
    strands = pd.concat([table.set_index(name)["E-score"] for name in table.columns[:2]])
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(summary([row for seed in seeds for row in run(strands, seed)], ["method"]))
