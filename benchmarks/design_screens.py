"""Batches whose true rewards can be looked up: python benchmarks/design_screens.py TASK [TABLE]

A random few of the rows, with every column as published, go through `rcgdm design` with its defaults. The
baselines are told which columns are the choices, and rank every unmeasured combination on one-hot inputs.
"""

import argparse
import contextlib
import io
import itertools
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from design_methods import intervals, summary
from scipy.special import expit
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from rcgdm.design.estimator import one_thread
from sims.cli import main

BATCH = 12
AMINO_ACIDS = np.array(list("ACDEFGHIKLMNPQRSTVWY"))
# For each task: the number of training rows, and the columns that say which experiment a row is.
TASKS = {
    "arylation": (100, ["Base_SMILES", "Ligand_SMILES", "Solvent_SMILES", "Concentration", "Temp_C"]),
    "buchwald": (150, ["base", "ligand", "aryl_halide", "additive"]),
    "protein": (200, ["variant"]),
}


def protein(rng: np.random.Generator) -> pd.DataFrame:
    """A made-up landscape of four sites, on which 1 variant in 200 reaches half of the greatest fitness."""
    sites = np.array(list(itertools.product(range(20), repeat=4)))
    alone = rng.normal(size=(4, 20)) * [[0.6], [0.6], [1.4], [1.4]]
    contact = 0.6 * rng.normal(size=(20, 20))
    stability = sum(alone[k, sites[:, k]] for k in range(4)) + contact[sites[:, 2], sites[:, 3]]
    fitness = 6 * expit(2 * (stability - np.quantile(stability, 0.995)))
    return pd.DataFrame({"variant": AMINO_ACIDS[sites].view("U4")[:, 0], "fitness": fitness})


def designed(train: pd.DataFrame, seed: int) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        table, out = Path(folder, "table.csv"), Path(folder, "next.csv")
        train.to_csv(table, index=False)
        options = ["--reward", train.columns[-1], "-n", str(BATCH), "--seed", str(seed), "--no-plot"]
        assert main(["design", str(table), *options, "--out", str(out)]) == 0
        return pd.read_csv(out)


def run(task: str, path: str | None, seed: int) -> list[dict]:
    (size, choices), rng = TASKS[task], np.random.default_rng(seed)
    truth = protein(rng) if task == "protein" else pd.read_csv(path)
    reward, known = truth.columns[-1], rng.choice(len(truth), size, replace=False)
    train, unmeasured = truth.iloc[known].copy(), truth.drop(index=known)
    if task == "protein":
        train[reward] = (train[reward] + np.abs(rng.normal(0, 0.01, size))).round(3)

    start = time.process_time()
    designs = designed(train, seed)
    seconds = time.process_time() - start
    # A design can be run if one row of the whole table agrees with it in every column that it has.
    inputs = [name for name in designs if name in truth]
    found = designs.merge(unmeasured, on=inputs).drop_duplicates(choices)
    figures = {
        "new and runnable": len(found) / BATCH,
        **intervals(found[reward], found["predicted_reward"], found["uncertainty"]),
        "CPU s": seconds,
    }
    batches = {"rcgdm": found[reward], "random": unmeasured[reward].sample(BATCH, random_state=seed)}

    cells = pd.DataFrame(map(list, truth["variant"])) if task == "protein" else truth[choices]
    x = pd.get_dummies(cells.fillna("").astype(str), dtype=float)
    kernel = ConstantKernel() * Matern(nu=2.5) + WhiteKernel()
    baselines = {
        "Gaussian process": GaussianProcessRegressor(kernel, normalize_y=True),
        "forest": RandomForestRegressor(random_state=seed),
    }
    for name, model in baselines.items():
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(x.iloc[known].to_numpy(), train[reward])
        parts = np.array_split(x.drop(index=known).to_numpy(), 1 + len(x) // 8192)
        batches[name] = unmeasured[reward].iloc[
            np.argsort(-np.concatenate(list(map(model.predict, parts))))[:BATCH]
        ]
    return [
        {"method": name, "mean": batch.mean(), "best": batch.max()}
        | (figures if name == "rcgdm" else {"rcgdm's lead": batches["rcgdm"].mean() - batch.mean()})
        for name, batch in batches.items()
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=TASKS)
    parser.add_argument("path", nargs="?", help="the screen's table; the protein landscape needs none")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument(
        "--first-seed", type=int, default=300, help="defaults were chosen below 300, or 330 for the protein"
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    with one_thread():
        rows = [row for seed in seeds for row in run(arguments.task, arguments.path, seed)]
    print(summary(rows, ["method"], digits=2))
