import numpy as np
import pytest
from scipy import stats

from rcgdm.data import LinearReward, PseudoLabelled, Rows, with_noise
from rcgdm.streams import Streams

MANY = Streams(1, tuple(range(3000)))


def gram(rows):
    return rows.mT @ rows


@pytest.mark.parametrize("n", [1, 3, 40, 2500])
def test_a_root_has_the_second_moments_of_its_rows(n):
    rows = Streams(0, (0, 1)).normal("x", n, 5)
    assert gram(Rows(rows).root) == pytest.approx(gram(rows), abs=1e-9)


@pytest.mark.parametrize("n", [2, 3, 12])
def test_noise_added_to_a_root_has_the_law_of_noise_added_to_rows(n):
    x = np.tile(Streams().normal("x", n, 2), (len(MANY), 1, 1))
    shortcut = gram(with_noise(Rows(x).root, n, 3, MANY.generators("shortcut")))
    brute = gram(np.concatenate([x, MANY.normal("brute", n, 3)], axis=-1))
    assert shortcut[:, :2, :2] == pytest.approx(brute[:, :2, :2])
    for i, j in [(0, 2), (1, 4), (2, 2), (2, 3), (3, 4), (4, 4)]:
        assert stats.ks_2samp(shortcut[:, i, j], brute[:, i, j]).pvalue > 1e-3


def test_pseudo_labels_from_moments_have_the_law_of_those_from_rows():
    reward = LinearReward(np.tile([1.0, -0.5], (len(MANY), 1)))
    data = PseudoLabelled(Rows(MANY.normal("x", 6, 2)), reward, 0.7, MANY)
    for i in range(3):
        assert stats.ks_2samp(gram(data.root)[:, i, 2], gram(data.rows)[:, i, 2]).pvalue > 1e-3


def test_a_replicates_draws_depend_on_its_name_and_seed_but_not_on_its_neighbours():
    alone = Streams(3, (7,)).normal("a", 4)[0]
    assert np.array_equal(Streams(3, (0, 7, 2)).normal("a", 4)[1], alone)
    others = [Streams(4, (7,)), Streams(3, (8,)), Streams(3, (7,)).within("b")]
    for draws in [Streams(3, (7,)).normal("b", 4), *(streams.normal("a", 4) for streams in others)]:
        assert not np.isin(draws, alone).any()
