"""SubOpt − E0 with no sampling error. From samples, that error soon hides the rate."""

from functools import partial

from rcgdm.arrays import Array
from rcgdm.data import LinearReward
from sims.lab.trial import Trial
from sims.measures.blanks import blank_if_lost, with_notes
from sims.truths.truth import NO_GRID, NoExactLaw, OnGrid


class Excess:
    columns = ("excess", "excess_note")

    def __call__(self, trial: Trial) -> dict[str, Array]:
        return with_notes({"excess": partial(_excess, trial)}, "excess_note", trial)


def _excess(trial: Trial) -> Array:
    generated = trial.generated
    off_support = trial.world.penalty * generated.off_support_square()
    if isinstance(trial.truth, OnGrid):
        on_support = trial.truth.mean_reward(generated.masses).value + blank_if_lost(generated.masses)
    elif isinstance(trial.world.g, LinearReward):
        on_support = trial.world.g(generated.marginal()[0][:, None])[:, 0]
    else:
        raise NoExactLaw(NO_GRID)
    return trial.conditioned.predicted.value - on_support + off_support
