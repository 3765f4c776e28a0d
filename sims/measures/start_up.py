"""The two parts of the sampler's error in reward: e2_solver = e2_start + e2_steps."""

import numpy as np

from rcgdm.arrays import Array
from rcgdm.laws import Gaussian
from sims.lab.trial import Trial


class StartUp:
    """`e2_start` comes from starting from noise, and `e2_steps` from solving in finitely many steps.

    They are blank where the true score is run on samples, whose noise would hide both.
    """

    columns = ("e2_start", "e2_steps")

    def __call__(self, trial: Trial) -> dict[str, Array]:
        if not (trial.algorithm.backward.exact or isinstance(trial.solved.law, Gaussian)):
            return dict.fromkeys(self.columns, np.full(len(trial.streams), np.nan))
        stopped, warm, solved = (
            law.on_support_reward.value for law in (trial.stopped, trial.warm_started, trial.solved)
        )
        return {"e2_start": warm - solved, "e2_steps": stopped - warm}
