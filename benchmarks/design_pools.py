"""Made-up tables in which every design has a known reward. The last column is the reward."""

import itertools

import numpy as np
import pandas as pd
from scipy.special import expit

AMINO_ACIDS = np.array(list("ACDEFGHIKLMNPQRSTVWY"))


def _factors(rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Every combination of four categories, each category's effect, and a standardised total.

    The total has effects of unequal size, interactions between levels that are alike, and a part of its own.
    """
    sizes = rng.integers([3, 4, 6, 8], [5, 8, 12, 16])
    codes = np.array(list(itertools.product(*map(range, sizes))))
    traits = np.stack([rng.normal(size=(size, 2))[codes[:, k]] for k, size in enumerate(sizes)])
    weights = rng.lognormal(0, 0.6, 4)
    effects = weights * traits[..., 0].T
    total = effects.sum(axis=1)
    for j, k in itertools.combinations(range(4), 2):
        mixing = 0.2 * np.sqrt(weights[j] * weights[k]) * rng.normal(size=(2, 2))
        total += np.sum(traits[j] @ mixing * traits[k], axis=1)
    total = (total - total.mean()) / total.std() + 0.2 * rng.normal(size=len(total))
    names = ["metal", "base", "solvent", "ligand"]
    table = pd.DataFrame({name: [f"{name} {code}" for code in codes[:, k]] for k, name in enumerate(names)})
    return table, effects, total


def smooth(rng: np.random.Generator) -> pd.DataFrame:
    table, _, total = _factors(rng)
    return table.assign(reward=total)


def heavy(rng: np.random.Generator) -> pd.DataFrame:
    """A log-normal reward, whose best is about fifty times its median."""
    table, _, total = _factors(rng)
    return table.assign(reward=np.exp(1.3 * total))


def weakest(rng: np.random.Generator) -> pd.DataFrame:
    """A yield that the worst of the four choices limits, which suits a forest."""
    table, effects, total = _factors(rng)
    limit = effects.min(axis=1)
    return table.assign(reward=100 * expit(1.5 * (limit - np.quantile(limit, 0.7)) / limit.std() + total / 3))


def cost(rng: np.random.Generator) -> pd.DataFrame:
    """A skewed size, to be minimised."""
    table, _, total = _factors(rng)
    return table.assign(reward=1 + np.exp(0.7 * total))


def distance(rng: np.random.Generator) -> pd.DataFrame:
    """An absolute difference from a wanted value, to be minimised."""
    table, _, total = _factors(rng)
    return table.assign(reward=np.abs(total - rng.uniform(0.5, 1.5)))


def sparse(rng: np.random.Generator) -> pd.DataFrame:
    """One category matters most, and a few levels have far greater effects than the rest."""
    table, _, total = _factors(rng)
    reward = 0.3 * total + 0.15 * rng.standard_t(2, len(total)).clip(-12, 12)
    for name, weight in zip(table, rng.permutation([1, 0.4, 0.15, 0]), strict=True):
        codes, levels = pd.factorize(table[name])
        reward += weight * rng.standard_t(2, len(levels)).clip(-6, 6)[codes]
    return table.assign(reward=reward)


def branching(rng: np.random.Generator) -> pd.DataFrame:
    """A decision tree of depth 4, in which what matters depends on the earlier choices."""
    table, _, total = _factors(rng)
    codes, node, reward = table.apply(lambda cells: pd.factorize(cells)[0]).to_numpy(), 0, 0.25 * total
    for depth in range(4):
        column, sides = rng.integers(4, size=16), rng.random((16, 16)) < 0.3
        node = 2 * node + sides[node, codes[np.arange(len(codes)), column[node]]]
        reward += 0.85**depth * rng.normal(size=16)[node]
    return table.assign(reward=reward)


def _sites() -> tuple[pd.DataFrame, np.ndarray]:
    sites = np.array(list(itertools.product(range(20), repeat=4)))
    return pd.DataFrame({"variant": AMINO_ACIDS[sites].view("U4")[:, 0]}), sites


def protein(rng: np.random.Generator) -> pd.DataFrame:
    """Four sites, on which 1 variant in 200 reaches half of the greatest fitness."""
    table, sites = _sites()
    alone = rng.normal(size=(4, 20)) * [[0.6], [0.6], [1.4], [1.4]]
    contact = 0.6 * rng.normal(size=(20, 20))
    stability = sum(alone[k, sites[:, k]] for k in range(4)) + contact[sites[:, 2], sites[:, 3]]
    fitness = 6 * expit(2 * (stability - np.quantile(stability, 0.995)))
    return table.assign(fitness=fitness + np.abs(rng.normal(0, 0.01, len(sites))))


def rugged(rng: np.random.Generator) -> pd.DataFrame:
    """Four sites, of which two allow few letters. Faint signals are mostly an artefact of the assay."""
    table, sites = _sites()
    alone = rng.normal(size=(4, 20)) * 0.7
    alone[2:] = rng.gamma(0.7, 1.6, (2, 20))
    stability = sum(alone[k, sites[:, k]] for k in range(4))
    for j, k in itertools.combinations(range(4), 2):
        stability += (0.9 if j == 2 else 0.3) * rng.normal(size=(20, 20))[sites[:, j], sites[:, k]]
    excess = stability - np.quantile(stability, 0.96)
    fitness = 0.7 * np.logaddexp(0, 2 * excess) / 2 * rng.lognormal(0, 0.2, len(sites))
    bias = sum(0.5 * rng.normal(size=20)[sites[:, k]] for k in range(4))
    background = 0.004 * rng.lognormal(bias, 0.8) * (rng.random(len(sites)) > 0.2)
    return table.assign(fitness=fitness + background)


def islands(rng: np.random.Generator) -> pd.DataFrame:
    """Four sites, with several peaks that do not combine. The assay's bias has nothing to do with them."""
    table, sites = _sites()
    peaks = [sum(rng.gumbel(size=20)[sites[:, k]] * [0.5, 0.5, 1, 1][k] for k in range(4)) for _ in range(6)]
    stability = np.max(peaks, axis=0) + 0.4 * rng.normal(size=len(sites))
    fitness = 5 * expit(1.8 * (stability - np.quantile(stability, 0.99)))
    bias = sum(0.7 * rng.normal(size=20)[sites[:, k]] for k in range(4))
    background = 0.01 * rng.lognormal(bias, 0.8).clip(max=30) * (rng.random(len(sites)) > 0.2)
    return table.assign(fitness=fitness + background)


CATEGORIES = (smooth, heavy, weakest, sparse, branching, cost, distance)
POOLS = {make.__name__: make for make in (*CATEGORIES, protein, rugged, islands)}
MINIMISED = ("cost", "distance")
