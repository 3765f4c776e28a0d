"""Which learners a claim is about, and in which world it was seen."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from sims.tables.layout import plain_cell

SIZES = {"score": "n1", "reward": "n2"}  # the data that each learner gets
GIVEN = ("oracle", "perturbed")  # the scores that are made from the true one
OF_THE_REWARD = {"e1", "E1", "mse_ratio"}
OF_THE_SCORE = {"angle", "off_support", "e2", "E2", "e3", "e2_learn", "variance"}
OF_THE_SCORE |= {"tv", "tv_learn", "kl", "w2", "score_error", "score_risk", "sliced"}
OF_NEITHER = {"e0", "shift", "chi2", "ess", "evaluations", "true_variance", "sliced_floor"}
OF_NEITHER |= {
    f"{error}_{cause}" for error in ("e2", "tv", "kl") for cause in ("stop", "solver", "steps", "start")
}
OF_SAMPLING = ("sampler", "steer", "samples", "evaluations")
WORLD = ["world", "latent", "labels", "support", "process", "d", "nu", "ambient"]
WORLD += ["world.alpha", "latent.smoothness"]


def names_in(formula: str) -> list[str]:
    """Those of a formula's names that are no function's."""
    return re.findall(r"\b[^\W\d][\w.]*\b(?!\s*\()", formula)


def size_in(variable: str, rows: pd.DataFrame) -> str | None:
    """n1 or n2, if the variable is a function of that size."""
    sizes = (name for name in names_in(variable.lower()) if name in SIZES.values())
    return next((size for size in sizes if rows[size].nunique() > 1), None)


def learners_of(metric: str, variable: str, rows: pd.DataFrame) -> list[str]:
    """The groups whose learning a curve shows. `rows` hold the settings alone."""
    measures = {name for name in names_in(metric) if name not in rows} - OF_NEITHER
    is_given = rows["score"].isin(GIVEN).all()
    found = {"reward"} if measures & OF_THE_REWARD else set()
    if measures - OF_THE_REWARD and not is_given:
        found.add("score")
    # SubOpt, or a user's own measure, may show the reward too, unless it is how the true score is sampled.
    is_sampling = is_given and any(name.partition(".")[0] in OF_SAMPLING for name in names_in(variable))
    if measures - OF_THE_SCORE and not is_sampling:
        found.add("reward")
    if size := size_in(variable, rows):
        # In a grid of n1 by n2, each moves on its own. On a path such as n2 = n1, both do.
        moving = {group for group, own in SIZES.items() if rows[own].nunique() > 1}
        fed = {group for group in moving if rows.groupby(size)[SIZES[group]].nunique().max() == 1}
        found = found & fed or fed
    return sorted(found)


def fixed(rows: pd.DataFrame, names: Sequence[str]) -> dict[str, Any]:
    """Those of the settings that have one value in all the rows."""
    constant = [name for name in names if name in rows and rows[name].nunique() == 1]
    return {name: plain_cell(rows[name].iloc[0]) for name in constant}
