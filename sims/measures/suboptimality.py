"""SubOpt and its terms: SubOpt = E0 + E1 + E2 + E3, and E2 = e2_stop + e2_solver + e2_learn."""

import numpy as np

from rcgdm.arrays import Array
from sims.lab.trial import Trial
from sims.truths.pool import PoolScore

Estimate = tuple[Array, Array]  # a value, and its standard error

NAMES = ("off_support", "subopt", "e0", "e1", "e2", "e3", "E1", "E2", "e2_stop", "e2_solver", "e2_learn")


class Suboptimality:
    columns = (*NAMES, *(f"{name}_se" for name in NAMES))

    def __call__(self, trial: Trial) -> dict[str, Array]:
        target, penalty = trial.conditioned, trial.world.penalty
        stopped, solved, generated = (
            law.on_support_reward for law in (trial.stopped, trial.solved, trial.generated)
        )
        reward, reward_se = trial.generated.reward()
        distance, square = trial.generated.off_support()
        E2, E2_se = target.reward.minus(generated)
        a = trial.a if trial.setting.conditioned else np.nan  # without a target, nothing falls short of it
        estimates = {
            "off_support": distance.estimate(),
            "subopt": (a - reward, 0 * a + reward_se),
            "e0": (a - target.predicted.value, 0 * a + target.predicted.se),
            "e1": target.error.estimate(),
            "e2": (np.abs(E2), E2_se),
            "e3": (penalty * square.value, penalty * square.se),
            "E1": target.predicted.minus(target.reward),
            "E2": (E2, E2_se),
            "e2_stop": target.reward.minus(stopped),
            "e2_solver": stopped.minus(solved),
            "e2_learn": solved.minus(generated),
        }
        if isinstance(trial.perfect_score, PoolScore) and not trial.algorithm.backward.exact:
            # The pool's score is only near the true one. A coarser one shows by about how much.
            error = solved.minus(trial.sampled_with(trial.perfect_score.coarser()).on_support_reward)
            for name in ("e2_solver", "e2_learn") if solved is not generated else ("e2_solver",):
                estimates[name] = _allowing_for(error, estimates[name])
        values = {name: value for name, (value, _) in estimates.items()}
        return values | {f"{name}_se": se for name, (_, se) in estimates.items()}


def _allowing_for(reference_error: Estimate, figure: Estimate) -> Estimate:
    """Widens the figure's error, and withholds it if the reference is clearly off by half of it or more."""
    (gap, gap_se), (value, se) = reference_error, figure
    spoiled = (np.abs(gap) > 3 * gap_se) & (np.abs(gap) > np.abs(value) / 2)
    return np.where(spoiled, np.nan, value), np.hypot(se, gap)
