"""The subspace angle ‖VVᵀ − AAᵀ‖²_F. A score with no subspace has no angle."""

import numpy as np

from rcgdm.arrays import Array
from rcgdm.scores.interface import subspace_of
from sims.lab.trial import Trial


class Angle:
    columns = ("angle",)

    def __call__(self, trial: Trial) -> dict[str, Array]:
        V, world = subspace_of(trial.model.score), trial.world
        if V is None:
            return {"angle": np.full(len(trial.streams), np.nan)}
        # Unlike the definition, this form of it does not cancel when the angle is tiny.
        axes = V[..., : world.rank].mT
        return {"angle": 2 * np.sum((axes - world.embed(world.coordinates(axes))) ** 2, axis=(1, 2))}
