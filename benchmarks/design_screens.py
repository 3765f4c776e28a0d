"""Batches whose true rewards can be looked up: python benchmarks/design_screens.py TASK:ROWS ...

A random few of the rows, with every column as published, go through `rcgdm design` with its defaults. The
baselines are told which columns are the choices, and rank every unmeasured combination on one-hot inputs.
A lead is the difference between the batches' means, in standard deviations of the whole table's reward.
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from design_methods import baselines, intervals, summary
from design_pools import MINIMISED, POOLS

from rcgdm.design.estimator import one_thread
from sims.cli import main

BATCH = 12
CHOICES = {
    "arylation": ["Base_SMILES", "Ligand_SMILES", "Solvent_SMILES", "Concentration", "Temp_C"],
    "buchwald": ["base", "ligand", "aryl_halide", "additive"],
}


def designed(train: pd.DataFrame, options: list[str]) -> tuple[pd.DataFrame | None, str]:
    """The batch, or None if the command stopped, and all that it printed."""
    said = io.StringIO()
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "table.csv"), Path(folder, "next.csv")
        train.to_csv(table, index=False)
        options = [*options, "--reward", train.columns[-1], "-n", str(BATCH), "--no-plot", "--out", str(out)]
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            status = main(["design", str(table), *options])
        return None if status else pd.read_csv(out), said.getvalue()


def run(task: str, size: int, truth: pd.DataFrame | None, seed: int) -> dict:
    rng, sign = np.random.default_rng([seed, size]), -1 if task in MINIMISED else 1
    truth = POOLS[task](rng) if truth is None else truth
    reward, known = truth.columns[-1], rng.choice(len(truth), size, replace=False)
    choices, unmeasured = CHOICES.get(task, list(truth.columns[:-1])), truth.drop(index=known)

    start, options = time.process_time(), ["--seed", str(seed), *["--minimize"] * (sign < 0)]
    designs, said = designed(truth.iloc[known], options)
    if asked := designs is None:  # answer the command's question, as its user would
        options += ["--ignore", *said.partition("(--ignore ")[2].partition(")")[0].split()]
        designs, said = designed(truth.iloc[known], options)
    assert designs is not None, said
    seconds = time.process_time() - start
    # A design can be run if one row of the whole table agrees with it in every column that it has.
    inputs = {name: object for name in designs if name in truth}
    found = designs.astype(inputs).merge(unmeasured.astype(inputs), on=list(inputs)).drop_duplicates(choices)
    figures = {"task": f"{task}:{size}", "rcgdm": found[reward].mean()}

    cells = (
        pd.DataFrame(truth["variant"].to_numpy("U4").view("U1").reshape(-1, 4))
        if "variant" in truth
        else truth[choices]
    )
    x = pd.get_dummies(cells.fillna("").astype(str), dtype=float).to_numpy()
    y = sign * truth[reward].to_numpy()
    for name, order in baselines(x[known], y[known], np.delete(x, known, axis=0), seed).items():
        figures[name] = unmeasured[reward].iloc[order[:BATCH]].mean()
        figures[f"lead over {name}"] = sign * (figures["rcgdm"] - figures[name]) / y.std()
    return figures | {
        "coverage": intervals(found[reward], found["predicted_reward"], found["uncertainty"])["coverage"],
        "runnable": len(found) / BATCH,
        "asked": float(asked),
        "named a row": float("far from what" in said),
        "CPU s": seconds,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", metavar="TASK:ROWS", help=", ".join([*CHOICES, *POOLS]))
    for name in CHOICES:
        parser.add_argument(f"--{name}", type=pd.read_csv, metavar="TABLE")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=500, help="the defaults were chosen below 500")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    for task, size in (text.split(":") for text in arguments.tasks):
        with one_thread():
            rows = [run(task, int(size), getattr(arguments, task, None), seed) for seed in seeds]
        print(summary(rows, ["task"], digits=2), flush=True)
