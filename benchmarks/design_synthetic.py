"""Landscapes whose truth is known: python benchmarks/design_synthetic.py {landscapes,factors}

The defaults were chosen on these. `median` is the median true reward of 32 designs, in standard deviations
above the mean row, and `coverage` is how often a new measurement falls within 1.96 uncertainties.
"""

import argparse
import itertools
from collections.abc import Callable

import design_tfbind8
import numpy as np
import pandas as pd
from design_methods import compare, intervals, summary
from scipy.special import logsumexp

from rcgdm import RCGDM

Truth = Callable[[pd.DataFrame], np.ndarray]
NOISE = 0.25  # of the reward's standard deviation


def peak(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Truth]:
    """One smooth optimum in four of six numbers."""
    top, turn = rng.uniform(0.2, 0.8, 4), rng.normal(size=(4, 4)) + np.eye(4)
    X = pd.DataFrame(rng.random((n, 6)))
    return X, lambda X: np.exp(-0.5 * np.sum(((X[[0, 1, 2, 3]].to_numpy() - top) @ turn) ** 2, axis=1))


def waves(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Truth]:
    """Several optima in twelve numbers, which span four dimensions."""
    A, W, phase = rng.normal(size=(4, 12)), 0.6 * rng.normal(size=(4, 6)), rng.uniform(0, 6.3, 6)
    X = pd.DataFrame(rng.normal(size=(n, 4)) @ A)
    return X, lambda X: np.sin(X[list(range(12))].to_numpy() @ np.linalg.pinv(A) @ W + phase).sum(axis=1)


def ridge(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Truth]:
    """Three mixtures of 16 numbers. The reward rises and then falls, which punishes extrapolation."""
    W = rng.normal(size=(16, 3)) / 4

    def truth(X: pd.DataFrame) -> np.ndarray:
        u, v, w = (X[list(range(16))].to_numpy() @ W).T
        return np.sin(u) + v * np.tanh(w) - v**2 / 4

    return pd.DataFrame(rng.normal(size=(n, 16))), truth


def blend(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Truth]:
    """Five parts that sum to 100, with a skewed reward."""
    single, pair = rng.normal(size=5), 2 * rng.normal(size=(5, 5))

    def truth(X: pd.DataFrame) -> np.ndarray:
        parts = X[list(range(5))].to_numpy() / 100
        return np.logaddexp(0, 2 * (parts @ single + np.sum(parts @ pair * parts, axis=1)))

    return pd.DataFrame(100 * rng.dirichlet(np.ones(5), n)), truth


def process(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Truth]:
    """A category that moves the best temperature, a dose that spans decades, and a step in an integer."""
    offset, best = (dict(zip("abcd", values, strict=True)) for values in rng.normal(size=(2, 4)))
    X = pd.DataFrame(
        {
            "solvent": rng.choice(list("abcd"), n),
            "heat": rng.uniform(20, 120, n).round(1),
            "dose": 10 ** rng.uniform(-3, 0, n),
            "washes": rng.integers(0, 8, n),
        }
    )

    def truth(X: pd.DataFrame) -> np.ndarray:
        heat = ((X["heat"] - 70) / 30 - X["solvent"].map(best) / 2) ** 2
        dose = (np.log10(X["dose"]) + 1.2) ** 2
        return (X["solvent"].map(offset) - heat / 2 - dose + (X["washes"] > 4)).to_numpy(dtype=float)

    return X, truth


def motif(rng: np.random.Generator, n: int) -> tuple[pd.DataFrame, Truth]:
    """DNA of 16 letters, rewarded for the best match of a motif anywhere."""
    matrix = rng.normal(size=(5, 4))

    def truth(X: pd.DataFrame) -> np.ndarray:
        codes = np.array([["ACGT".index(letter) for letter in text] for text in X["dna"]])
        return logsumexp([matrix[np.arange(5), codes[:, k : k + 5]].sum(axis=1) for k in range(12)], axis=0)

    return pd.DataFrame({"dna": ["".join(row) for row in rng.choice(list("ACGT"), (n, 16))]}), truth


def landscape(make: Callable, seed: int, rows: int) -> tuple[pd.DataFrame, pd.DataFrame, Truth, Truth]:
    """Training designs, 500 fresh ones, the standardised truth, and a noisy measurement of it."""
    rng = np.random.default_rng([seed, rows])
    X, raw = make(rng, rows + 500)
    mean, deviation = raw(X).mean(), raw(X).std()

    def truth(X: pd.DataFrame) -> np.ndarray:
        return (raw(X) - mean) / deviation

    return X[:rows], X[rows:], truth, lambda X: truth(X) + NOISE * rng.standard_normal(len(X))


def run(make: Callable, seed: int, rows: int) -> list[dict]:
    X, fresh, truth, measure = landscape(make, seed, rows)
    y, model = measure(X), RCGDM(random_state=seed)

    def score(designs: pd.DataFrame) -> dict[str, float]:
        covered = intervals(measure(designs), *model.predict(designs, return_std=True))
        return {"median": np.median(truth(designs)), **covered}

    results = [*compare(model, X, y, 32, score), {"method": "new rows like the table's", **score(fresh)}]
    best_tenth = truth(X)[y >= np.quantile(y, 0.9)]
    results.append({"method": "the best tenth of the rows", "median": np.median(best_tenth)})
    return [{"landscape": make.__name__, **result} for result in results]


def factor(seed: int) -> pd.Series:
    """A made-up transcription factor: motifs that bind either strand, a background, and noise."""
    rng, words = np.random.default_rng(seed), np.array(list(itertools.product(range(4), repeat=8)))
    other_strand = (3 - words[:, ::-1]) @ 4 ** np.arange(7, -1, -1)
    flanked, energies = np.pad(words, ((0, 0), (3, 3)), constant_values=4), []
    for weaker in range(1 + seed % 2):
        width = rng.integers(6, 10)
        matrix = -rng.gamma(2, 0.9, (width, 4)) * np.hanning(width + 4)[2:-2, None]
        matrix[np.arange(width), rng.integers(4, size=width)] = 0
        matrix = np.column_stack([matrix, np.log(np.exp(matrix).mean(axis=1))])  # an unknown flank
        energies += [
            matrix[np.arange(width), flanked[:, k : k + width]].sum(axis=1) - weaker
            for k in range(15 - width)
        ]
    binding = logsumexp(energies, axis=0)
    binding = np.logaddexp(binding, binding[other_strand])
    binding = np.logaddexp(binding, np.quantile(binding, rng.uniform(0.1, 0.6)))
    y = binding / binding.std()
    for part in rng.normal(size=(4, 4))[words[:, 1:], words[:, :-1]].sum(axis=1), rng.normal(size=len(y)):
        part = part + part[other_strand]
        y += rng.uniform(0.15, 0.4) * part / part.std()
    index = ["".join(word) for word in itertools.product("ACGT", repeat=8)]
    return pd.Series(np.tanh((y - np.median(y)) / y.std() / 2.2), index)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["landscapes", "factors"])
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=500, help="the defaults were chosen below 500")
    parser.add_argument("--rows", type=int, default=40)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    if arguments.task == "landscapes":
        cases = itertools.product([peak, waves, ridge, blend, process, motif], seeds, [arguments.rows])
        results = [row for case in cases for row in run(*case)]
        results += [row | {"landscape": "all"} for row in results]
        print(summary(results, ["landscape", "method"], digits=2))
    else:
        print(summary([row for seed in seeds for row in design_tfbind8.run(factor(seed), seed)], ["method"]))
