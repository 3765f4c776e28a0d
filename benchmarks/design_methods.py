"""The methods that the design benchmarks compare. All share one fitted reward model."""

import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rcgdm import RCGDM
from rcgdm.design import screening, search
from rcgdm.design.estimator import UninformativeRewardWarning, default_candidates, one_thread
from rcgdm.streams import Streams


def timed(model: RCGDM, X: pd.DataFrame, y: np.ndarray, n: int) -> tuple[pd.DataFrame, dict[str, float]]:
    """The default proposal, and the seconds that fitting and proposing took."""
    wall, cpu = time.perf_counter(), time.process_time()
    with warnings.catch_warnings(action="ignore", category=UninformativeRewardWarning):
        designs = model.fit(X, y).propose(n)
    return designs, {"wall s": time.perf_counter() - wall, "CPU s": time.process_time() - cpu}


def rivals(model: RCGDM, n: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each step of the default left out in turn. All give n distinct, allowed and unmeasured designs."""
    designer, rng = model.designer_, np.random.default_rng(model.random_state)
    encoding, candidates = designer.encoding, default_candidates(n)
    target, streams = float(designer.reward.scale.score(model.target_)), Streams(model.random_state)
    drawn = screening.drawn(designer, n, target, candidates, streams.within("designs"), "cpu")
    random = designer.fresh(search.random_designs(encoding, designer.region, candidates, rng))

    def batch(ranked: screening.Ranked) -> pd.DataFrame:
        return encoding.write(screening.batch(designer, ranked.values, n))

    yield "random candidates, searched", batch(screening.searched(designer, random, n, None, rng))
    yield "Algorithm 1, screened", batch(screening.rank(designer, drawn, n, None))
    yield "random candidates, screened", batch(screening.rank(designer, random, n, None))
    yield "plain Algorithm 1", model.propose(n, candidates=n)
    yield "random candidates", encoding.write(random[:n])


@one_thread()
def compare(
    model: RCGDM, X: pd.DataFrame, y: np.ndarray, n: int, score: Callable[[pd.DataFrame], dict[str, float]]
) -> list[dict]:
    designs, seconds = timed(model, X, y, n)
    rows = [{"method": "default", **score(designs), **seconds}]
    return rows + [{"method": name, **score(designs)} for name, designs in rivals(model, n)]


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
