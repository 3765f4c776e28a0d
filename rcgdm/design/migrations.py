"""Steps that bring a saved model from one version of the format to the next, in place. Predictions stay."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import asdict
from operator import itemgetter
from typing import Any

import numpy as np

from rcgdm.arrays import Array
from rcgdm.design.ceilings import ceiling
from rcgdm.design.encoding import Encoding
from rcgdm.design.equations import equation
from rcgdm.design.links import link
from rcgdm.design.scales import Scale
from rcgdm.design.space import Constraint
from rcgdm.design.store import build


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


def _from_version_2(model: dict[str, Any], tensors: dict[str, Array]) -> None:
    """Version 2 had one scale for each outcome, several kinds of rule, and a network trained by `fit`."""

    def surrogate(old: dict[str, Any]) -> dict[str, Any]:
        return {"members": [old | {"weight": 1.0}], "held_out": old["held_out"]}

    designer, region = model["designer"], model["designer"]["region"]
    encoding, listed = build(Encoding, designer["encoding"], tensors), designer["library"]
    constraints = [] if listed else list(_found_rules(encoding, designer, tensors))
    for kind in ("on_inputs", "on_outcomes"):
        texts = designer["requirements"][kind]
        constraints += [Constraint(text, stated=True, on_outcomes=kind == "on_outcomes") for text in texts]
    ends = zip(encoding.numeric, tensors[region["low"]], tensors[region["high"]], strict=True)
    levels: list = [[] if number else np.arange(low, high + 1) for number, low, high in ends]
    for own in region["levels"]:
        levels[own["slot"]] = tensors[own["values"]]
    if listed:  # version 2 checked a list against the formulas only when it proposed
        checks = [c.holds(encoding, tensors[listed]) for c in constraints if not c.on_outcomes]
        tensors[listed] = tensors[listed][np.all([np.ones(len(tensors[listed]), bool), *checks], axis=0)]
    designer["space"] = region | {
        "encoding": designer["encoding"],
        "roles": model["roles"],
        "levels": [list(map(float, own)) for own in levels],
        "constraints": [asdict(constraint) for constraint in constraints],
        "listed": listed,
    }
    outcomes = {old["name"]: surrogate(old["model"]) for old in designer["requirements"]["outcomes"]}
    chance = designer["reward"] | {"posterior": designer["failures"], "scale": asdict(Scale())}
    designer |= {
        "reward": surrogate(designer["reward"]),
        "outcomes": [outcomes[name] for name, _ in model["roles"] if name in outcomes],
        "failures": designer["failures"] and surrogate(chance),
        "unlabelled": designer["best_rows"],
        "d": tensors[designer["network"]["V"]].shape[-1],
        "steps": 1,
        "seed": model["parameters"]["random_state"],
    }
    tensors["target"], model["trust"]["chosen"] = np.array([model["target"]]), "target"


def _found_rules(encoding: Encoding, designer: dict, tensors: dict[str, Array]) -> Iterator[Constraint]:
    old = {key: tensors[name] for key, name in designer["region"]["relations"].items()}
    for weights, total, tolerance in zip(old["coefficients"], old["totals"], old["tolerance"], strict=True):
        yield equation(encoding, old["slots"], old["levels"], weights, total, tolerance)
    for pair, group in itertools.groupby(designer["region"]["links"], itemgetter("leader", "follower")):
        intervals = []
        for one in group:
            ends = [(code, code) for code in one["choices"]] or [(one["low"], one["high"])]
            intervals += [(one["level"], low, high) for low, high in ends]
        yield link(encoding, pair[0], pair[1], intervals)
    for kind, slots, signs, most, lifted in map(dict.values, designer["ceilings"]):
        if not lifted:
            yield ceiling(encoding, kind.replace("total", "sum"), slots, signs, most)


MIGRATIONS: dict[int, Callable] = {1: _from_version_1, 2: _from_version_2}
