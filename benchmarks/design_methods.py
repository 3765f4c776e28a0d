"""The methods that the design benchmarks compare."""

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from rcgdm import RCGDM
from rcgdm.design import screening
from rcgdm.design.estimator import one_thread
from rcgdm.design.inputs import Request
from rcgdm.design.support import random_designs
from rcgdm.streams import Streams

BASELINE_ROWS = {"Gaussian process": 1000, "forest": 8000}  # a random sample of a larger table


def baselines(x: np.ndarray, y: np.ndarray, candidates: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The candidates' indices from the best to the worst, by each of scikit-learn's two plain models."""
    kernel, orders = ConstantKernel() * Matern(nu=2.5) + WhiteKernel(), {}
    models = GaussianProcessRegressor(kernel, normalize_y=True), RandomForestRegressor(random_state=seed)
    for (name, most), model in zip(BASELINE_ROWS.items(), models, strict=True):
        rows = np.random.default_rng(seed).permutation(len(y))[:most]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.fit(x[rows], y[rows])
        parts = np.array_split(candidates, 1 + len(candidates) // 2048)
        orders[name] = np.argsort(-np.concatenate([model.predict(part) for part in parts]))
    return orders


def timed(model: RCGDM, X: pd.DataFrame, y: np.ndarray, n: int) -> tuple[pd.DataFrame, dict[str, float]]:
    """The default proposal, and the seconds that fitting and proposing took."""
    wall, cpu = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        designs = model.fit(X, y).propose(n)
    return designs, {"wall s": time.perf_counter() - wall, "CPU s": time.process_time() - cpu}


def rivals(model: RCGDM, X: pd.DataFrame, y: np.ndarray, n: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each step of the default left out in turn. All give n distinct, allowed and unmeasured designs."""
    designer, space, rng = model.designer_, model.space_, np.random.default_rng(model.random_state)
    encoding, candidates = space.encoding, Request(n=n).screened
    target, streams = float(designer.reward.scale.score(model.target_)), Streams(model.random_state)
    drawn = screening.drawn(designer, n, target, candidates, streams.within("designs"), "cpu")
    random = designer.fresh(space.repair(random_designs(space, candidates, rng)))
    screen = screening.Screen(designer, n, reach=designer.support.reach)

    def batch(values: np.ndarray) -> pd.DataFrame:
        return encoding.write(screening.batch(designer, values, n))

    # The data that the diffusion model learns from are the rows and their variations.
    yield "its training data, searched", batch(screen.searched(designer.fresh(designer.unlabelled), rng))
    yield "random candidates, searched", batch(screen.searched(random, rng))
    yield "Algorithm 1, screened", batch(screen(drawn))
    yield "random candidates, screened", batch(screen(random))
    yield "plain Algorithm 1", model.propose(n, candidates=n)
    pool = designer.fresh(space.whole() if space.is_small else np.concatenate([random, designer.unlabelled]))
    x = encoding.encode(encoding.read(X))
    for name, order in baselines(x, np.asarray(y), encoding.encode(pool), model.random_state).items():
        yield name, batch(pool[order])


@one_thread()
def compare(
    model: RCGDM, X: pd.DataFrame, y: np.ndarray, n: int, score: Callable[[pd.DataFrame], dict[str, float]]
) -> list[dict]:
    designs, seconds = timed(model, X, y, n)
    rows = [{"method": "default", **score(designs), **seconds}]
    return rows + [{"method": name, **score(designs)} for name, designs in rivals(model, X, y, n)]


def intervals(measured: np.ndarray, predicted: np.ndarray, uncertainty: np.ndarray) -> dict[str, float]:
    """The interval score of a 95% interval is its width plus 40 times any miss, so less is better."""
    half_width = 1.96 * np.asarray(uncertainty)
    miss = np.maximum(np.abs(np.asarray(measured) - np.asarray(predicted)) - half_width, 0)
    score = 2 * half_width + 40 * miss
    return {"coverage": np.mean(miss == 0), "half-width": half_width.mean(), "interval score": score.mean()}


def summary(rows: list[dict], by: list[str], digits: int = 3) -> str:
    """Means over seeds, with their standard errors."""
    groups = pd.DataFrame(rows).groupby(by, sort=False)
    mean, error = (part.map(lambda v: f"{v:.{digits}f}") for part in (groups.mean(), groups.sem()))
    return (mean + " ± " + error).replace({"nan ± nan": "", " ± nan": ""}, regex=True).to_string()
