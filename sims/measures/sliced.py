"""The sliced Wasserstein-1 distance from the true law at t0. It needs only samples, so it serves any D."""

import numpy as np

from rcgdm.arrays import Array
from rcgdm.laws import Samples
from sims.lab.parts import Parts
from sims.lab.trial import Trial

DIRECTIONS = 8
FINER = 16  # the true law is drawn this many times for each generated design


class Sliced:
    """The mean over f̂'s values and some random directions. `sliced_floor` is the same for exact draws."""

    columns = ("sliced", "sliced_floor")

    def memory(self, parts: Parts) -> int:
        return 32 * parts.setting.samples * (parts.setting.D + FINER * (DIRECTIONS + 1))

    def __call__(self, trial: Trial) -> dict[str, Array]:
        n, directions = trial.setting.samples, trial.world.streams.normal("slices", trial.world.D, DIRECTIONS)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)

        def slices(x: Array) -> Array:
            return np.concatenate([trial.model.reward(x)[:, None], (x @ directions).mT], axis=1)

        true = np.sort(np.concatenate([slices(_true_designs(trial, 0)) for _ in range(FINER)], axis=-1))
        true = true.reshape(*true.shape[:2], n, FINER)  # on a line, the best transport keeps the order
        designs = trial.generated.common_sample(), _true_designs(trial, 1)
        distances = (np.abs(np.sort(slices(x))[..., None] - true).mean(axis=(1, 2, 3)) for x in designs)
        return dict(zip(self.columns, distances, strict=True))


def _true_designs(trial: Trial, half: int) -> Array:
    """A pool has an error of its own. The floor shows it, since its two sides draw from separate halves."""
    law = trial.stopped.law
    if isinstance(law, Samples) and law.weights is not None:
        law = Samples(law.x[:, half::2], law.weights[:, half::2])
    return law.sample(trial.setting.samples, trial.sampling.fresh())
