"""Concrete and P3HT: python benchmarks/design_tables.py {concrete,p3ht} TABLE

Training sees the lower 80% of rows by reward, which is the last column. Designs are scored by two proxies,
tree ensembles fitted to all rows. A proxy is not a measurement: it cannot exceed the best row, for one.
"""

import argparse

import numpy as np
import pandas as pd
from design_methods import compare, summary
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor

from rcgdm import RCGDM
from sims.tables import read_table

N = 128


def resampled(X: pd.DataFrame, y: pd.Series, fix: dict, total: float | None, seed: int) -> pd.DataFrame:
    """The best tenth of the rows, with noise of 5% of each column's standard deviation."""
    rng = np.random.default_rng(seed)
    best = X.loc[rng.choice(y.nlargest(len(y) // 10).index, N)]
    noisy = (best + 0.05 * X.std().to_numpy() * rng.standard_normal(best.shape)).clip(
        X.min(), X.max(), axis=1
    )
    return (noisy.mul(total / noisy.sum(axis=1), axis=0) if total else noisy).assign(**fix)


def run(table: pd.DataFrame, fix: dict, total: float | None, seeds: range) -> list[dict]:
    X, y = table.iloc[:, :-1].astype(float), table.iloc[:, -1]
    proxies = {
        "forest": RandomForestRegressor(300, random_state=0).fit(X, y),
        "boosting": GradientBoostingRegressor(n_estimators=300, random_state=0).fit(X, y),
    }
    train = y <= y.quantile(0.8)

    def score(designs: pd.DataFrame) -> dict[str, float]:
        designs, figures = designs[X.columns], {}
        assert designs.min().min() >= 0
        assert total is None or (designs.sum(axis=1) - total).abs().max() <= 0.2
        for name, proxy in proxies.items():
            values = proxy.predict(designs)
            figures |= {f"{name} median": np.median(values), f"{name} best": values.max()}
        return figures

    parents = {"best rows, with noise": train}
    for name, value in fix.items():
        parents[f"best rows at {value}, with noise"] = train & (X[name] == value)
    rows = []
    for seed in seeds:
        model = RCGDM(fix=fix, random_state=seed)
        rows += compare(model, X[train], y[train], N, score)
        rows += [
            {"method": name, **score(resampled(X[k], y[k], fix, total, seed))} for name, k in parents.items()
        ]
    print(f"{train.sum()} training rows, best {y[train].max():g}; {model.constraints_}; {model.held_out_}")
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["concrete", "p3ht"])
    parser.add_argument("path")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=500, help="the defaults were chosen below 500")
    arguments = parser.parse_args()
    table = read_table(arguments.path)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    fix, total = ({"Age (day)": 28}, None) if arguments.task == "concrete" else ({}, 100.0)
    print(summary(run(table, fix, total, seeds), ["method"], digits=1))
