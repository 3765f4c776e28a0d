"""The measures that every row has, and the status that says whether they can be trusted."""

import numpy as np

from rcgdm.arrays import Array
from sims.lab.trial import Trial
from sims.measures.angle import Angle
from sims.measures.details import Details
from sims.measures.evaluations import Evaluations
from sims.measures.shift import Shift
from sims.measures.start_up import StartUp
from sims.measures.suboptimality import Suboptimality

MEASURES = (Suboptimality(), StartUp(), Angle(), Shift(), Evaluations(), Details())
COLUMNS = [name for measure in MEASURES for name in measure.columns]
FINITE = ("off_support", "shift", "e1", "e2", "e3", "e2_stop")  # subopt and e0 then are, too


def measure(trial: Trial) -> dict[str, Array]:
    return {name: values for each in MEASURES for name, values in each(trial).items()}


def statuses(trial: Trial, columns: dict[str, Array]) -> Array:
    """(R,): `ok`, or `failed:` and the cause."""
    status = np.full(len(trial.streams), "ok", dtype=object)
    for cause, failed in trial.conditioned.failures.items():
        status[failed] = f"failed: {cause}"
    status[~np.isfinite([columns[name] for name in FINITE]).all(axis=0)] = "failed: the run diverged"
    return status
