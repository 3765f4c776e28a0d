"""What sampling costs, in evaluations of the score for each design."""

import numpy as np

from rcgdm.affine import ScoreAt
from rcgdm.arrays import Array
from sims.lab.trial import Trial


class Evaluations:
    """It counts the steps that guidance adds. It is blank for a sampler that is not affine."""

    columns = ("evaluations",)

    def __call__(self, trial: Trial) -> dict[str, Array]:
        if trial.algorithm.steers:
            return {"evaluations": trial.generated.law.evaluations}  # type: ignore[union-attr, dict-item]
        record = trial.algorithm.backward.record
        count = np.nan if record is None else sum(isinstance(step, ScoreAt) for step in record.operations)
        return {"evaluations": np.full(len(trial.streams), float(count))}
