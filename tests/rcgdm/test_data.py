import numpy as np
import pytest
from scipy import stats

from rcgdm.data import LinearReward, PseudoLabelled, Rows, with_noise
from rcgdm.streams import Streams
from sims.worlds.datasets import GaussianRows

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


@pytest.mark.parametrize("n", [1, 3, 40, 2500])
def test_a_roots_first_row_is_the_mean(n):
    rows = Streams(0, (0, 1)).normal("x", n, 5) + 3
    assert Rows(rows).root[:, 0] == pytest.approx(np.sqrt(n) * rows.mean(axis=1))


def drawn_as_moments(n, streams, repeats=1):
    return GaussianRows(n, repeats, np.tile([[1.0, 0.5], [0.0, 2.0]], (len(streams), 1, 1)), streams)


def pseudo_labelled(unlabeled, streams):
    return PseudoLabelled(unlabeled, LinearReward(np.tile([1.0, -0.5], (len(streams), 1))), 0.7, streams)


@pytest.mark.parametrize(("n", "repeats"), [(2, 1), (3, 1), (4, 1), (50, 1), (5, 16)])
@pytest.mark.parametrize("as_rows", [False, True])
def test_rows_and_moments_hold_the_same_label_noise(n, repeats, as_rows):
    streams = Streams(0, (0, 1))
    unlabeled = drawn_as_moments(n, streams, repeats)
    data = pseudo_labelled(Rows(unlabeled.rows, repeats) if as_rows else unlabeled, streams.within("labels"))
    assert gram(data.root) == pytest.approx(gram(data.rows))
    assert data.root[:, 0] == pytest.approx(np.sqrt(n * repeats) * data.rows.mean(axis=1))
    assert len(np.unique(data.rows[0, :, 0].round(9))) == n


def test_rows_that_were_drawn_as_moments_have_independent_gaussian_entries():
    rows = pseudo_labelled(drawn_as_moments(6, MANY), MANY.within("labels")).rows
    x, y = rows[..., :2], rows[..., 2]
    normals = np.dstack([x @ np.linalg.inv([[1.0, 0.5], [0.0, 2.0]]), (y - x @ [1.0, -0.5]) / 0.7])
    normals = normals.reshape(len(MANY), -1)
    assert np.cov(normals.T) == pytest.approx(np.eye(18), abs=0.09)
    assert min(stats.kstest(column, "norm").pvalue for column in normals.T) > 1e-3


def test_a_replicates_draws_depend_on_its_name_and_seed_but_not_on_its_neighbours():
    alone = Streams(3, (7,)).normal("a", 4)[0]
    assert np.array_equal(Streams(3, (0, 7, 2)).normal("a", 4)[1], alone)
    others = [Streams(4, (7,)), Streams(3, (8,)), Streams(3, (7,)).within("b")]
    for draws in [Streams(3, (7,)).normal("b", 4), *(streams.normal("a", 4) for streams in others)]:
        assert not np.isin(draws, alone).any()


@pytest.mark.parametrize("as_rows", [False, True])
def test_repeated_designs_tell_no_more_than_the_distinct_ones(as_rows):
    def pseudo_labelled(repeats):
        streams = Streams(0, (0, 1))
        unlabeled = drawn_as_moments(20, streams, repeats)
        unlabeled = Rows(unlabeled.rows, repeats) if as_rows else unlabeled
        return PseudoLabelled(unlabeled, LinearReward(np.ones((2, 2))), 0.5, streams)

    once, starved = pseudo_labelled(1), pseudo_labelled(16)
    assert starved.rows == pytest.approx(np.repeat(once.rows, 16, axis=1))
    assert starved.root.mT @ starved.root == pytest.approx(16 * once.rows.mT @ once.rows)
