"""Steps that bring a saved model from one version of the format to the next, in place."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rcgdm.arrays import Array


def _from_version_1(model: dict[str, Any], tensors: dict[str, Array]) -> None:
    """Version 1 had a linear reward scale and no rules but bounds and equations. Its predictions stay."""
    designer = model["designer"]
    model["parameters"] |= {"levels": None, "require": None, "free": None}
    model["parameters"]["random_state"] = model["parameters"]["random_state"] or 0  # None stood for 0
    designer["encoding"]["aliases"] = []
    for column in designer["encoding"]["columns"]:
        if "log" in column:
            column |= {"offset": 0.0, "blank": None}
    designer["region"] |= {"levels": [], "links": []}

    basis = designer["reward"]["basis"]
    basis["length_scales"] = basis.pop("sharpness")
    tensors[basis["length_scales"]] = 1 / tensors[basis["length_scales"]]
    linear = {"below": None, "above": None, "low": -1e100, "high": 1e100}
    scale = {"origin": designer.pop("origin"), "unit": designer.pop("unit")}
    designer["reward"] = {
        "posterior": designer["reward"],
        "scale": scale | {"warp": linear, "floor": None, "limits": [-1e100, 1e100]},
        "held_out": designer.pop("held_out") | {"tested_up_to": 0.0, "relative_error": 0.0},
        "optimism": 1.0,
    }

    tensors["no designs"] = np.empty((0, len(tensors[designer["region"]["low"]])))
    designer |= {"best_rows": "no designs", "unfinished": "no designs", "failures": None, "library": None}
    designer["ceilings"] = []
    designer["requirements"] = {"on_inputs": [], "on_outcomes": [], "outcomes": []}


MIGRATIONS: dict[int, Callable[[dict[str, Any], dict[str, Array]], None]] = {1: _from_version_1}
