"""The histogram's networks in the laboratory: from counts and from rows, and through a real sampler."""

import numpy as np
import pytest

import sims
from rcgdm.errors import InputError

WORLD = {"d": 1, "D": 3, "nu": 0.5, "a": 1, "t0": 0.05, "pool": 1024, "sampler__steps": 16, "score": "hats"}


@pytest.fixture(autouse=True)
def folder(shell):
    """Each test has its own."""


def test_counts_and_rows_learn_equally_well():
    rows = sims.run(**WORLD, n1=2**17, score__counts=[True, False], seeds=6, samples=2, measures=["tv"])
    counted, from_rows = rows.groupby("score.counts")["tv_learn"].mean()
    assert counted == pytest.approx(from_rows, rel=0.5)
    assert counted < 0.015


@pytest.mark.parametrize("world", ["linear", "holder"])
def test_the_exact_excess_is_what_samples_give(world):
    rows = sims.run(**WORLD, world=world, n1=512, n2=256, seeds=2, samples=40_000, measures=["excess"])
    assert (np.abs(rows["excess"] - (rows["subopt"] - rows["e0"])) < 4 * rows["subopt_se"]).all()
    assert (rows["excess"] > 20 * rows["subopt_se"]).all()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"d": 3}, "at most 2"), ({"guidance": 1}, "guided"), ({"n1": 1e15}, "too fine"), ({"n1": 1}, "n1 > d")],
)
def test_what_a_histogram_cannot_do_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        sims.run(**WORLD | changes)
