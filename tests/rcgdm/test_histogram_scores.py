"""The scores that learn from a histogram, against sums over the rows themselves and against closed forms."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import torch
from scipy import stats

from rcgdm.data import LinearReward, PseudoLabelled, Rows
from rcgdm.process import Process
from rcgdm.scores.binned import BinnedNetwork
from rcgdm.scores.hats import HatNetwork, Hats, Regression, hat
from rcgdm.streams import Streams
from rcgdm.tally import tallies

PROCESS, NU = Process(t0=0.05), 0.5


def data_of(n, d, replicates=(0,), offset=0.0):
    """Standard normal designs in the first d of d + 1 coordinates, whose first is the reward."""
    streams = Streams(3, replicates)
    x = np.pad(streams.normal("z", n, d), ((0, 0), (0, 0), (0, 1)), constant_values=offset)
    return PseudoLabelled(Rows(x), LinearReward(np.tile(np.eye(d + 1)[0], (len(x), 1))), NU, streams)


def true_score(x, y, t, offset=0.0):
    m, h = PROCESS.m(t), PROCESS.h(t)
    mean, variance = np.zeros(x.shape[-1]), np.ones(x.shape[-1])
    mean[[0, -1]], variance[[0, -1]] = (y / (1 + NU**2), offset), (NU**2 / (1 + NU**2), 0)
    return (m * mean - x) / (m**2 * variance + h), m * mean, np.sqrt(m**2 * variance + h)


def squared_error(score, D, t, offset=0.0):
    _, mean, deviation = true_score(np.zeros(D), 0.5, t, offset)
    x = mean + deviation * np.random.default_rng(0).standard_normal((1, 2000, D))
    return np.mean(np.sum((score(x, np.array([0.5]), t) - true_score(x, 0.5, t, offset)[0]) ** 2, axis=-1))


@pytest.mark.parametrize("k", [2, 3])
def test_a_hat_is_a_network_of_linear_layers_and_relus(k):
    def linear(rows, bias=0.0):
        layer = torch.nn.Linear(len(rows[0]), len(rows), dtype=torch.float64)
        layer.weight.data, layer.bias.data = torch.tensor(np.array(rows, float)), layer.bias.data * 0 + bias
        return [layer, torch.nn.ReLU()]

    # After the positive and the negative parts, each layer folds one more into its side's running maximum,
    # by max(a, b) = a + relu(b − a). Values that are only carried along are positive, so ReLU keeps them.
    layers = linear(np.vstack([np.eye(k), -np.eye(k)]))
    for j in range(1, k):
        side = np.eye(k)
        side[j, :j] = -1
        layers += linear(np.kron(np.eye(2), side))
    network = torch.nn.Sequential(*layers, *linear([-np.ones(2 * k)], bias=1.0))
    p = np.random.default_rng(0).uniform(-1.5, 1.5, (5000, k))
    assert network(torch.tensor(p))[:, 0].detach().numpy() == pytest.approx(hat(p), abs=1e-12)
    assert (hat(p) > 0).mean() > 0.1


@pytest.mark.parametrize("k", [2, 3])
def test_the_network_is_the_sum_of_all_its_hats_and_holds_every_linear_function(k):
    random, vertices = np.random.default_rng(1), np.moveaxis(np.indices((4,) * k), 0, -1)
    weights, points = random.standard_normal(vertices.shape), random.uniform(-2, 5, (500, k))
    network, flat = HatNetwork(np.zeros(k), np.ones(k), weights), vertices.reshape(-1, k)
    assert network(points) == pytest.approx(hat(points[:, None] - flat) @ weights.reshape(-1, k))
    assert replace(network, weights=vertices)(points.clip(0, 3)) == pytest.approx(points.clip(0, 3))


@pytest.mark.parametrize("d", [1, 2])
def test_the_nodes_hold_the_noised_rows(d):
    data, t = data_of(20, d), 0.5
    [histogram] = Hats().histograms(data, d, PROCESS)
    nodes, m, h = histogram.merged().noised(t), PROCESS.m(t), PROCESS.h(t)
    points = nodes.origin + nodes.spacing * (np.moveaxis(np.indices(nodes.mass.shape[1:]), 0, -1) + 0.5)
    gaps = m * data.unlabeled.rows[0] @ histogram.V - points[..., None, :d]
    in_bin = np.abs(points[..., d:] - data.y[0]) < nodes.spacing[d] / 2
    masses = np.prod(stats.norm.pdf(gaps, scale=np.sqrt(h)) * nodes.spacing[:d], axis=-1) * in_bin
    pulls = np.sum(masses[..., None] * (gaps / h + points[..., None, :d]) * np.sqrt(h), axis=-2)
    assert nodes.mass[0] == pytest.approx(masses.sum(axis=-1), abs=2e-4 * masses.max())
    assert np.moveaxis(nodes.pull[:, 0], 0, -1) == pytest.approx(pulls, abs=1e-3 * np.abs(pulls).max())


def test_the_last_layer_is_the_least_squares_fit_to_noisy_examples():
    data, t, draws = data_of(200, 1), 0.3, 201
    [histogram] = Hats().histograms(data, 1, PROCESS)
    nodes = replace(histogram, fineness=0.1).merged().noised(t)
    network = Regression(nodes, (24, 3), ridge=0.1).network()

    noise = np.tile(np.linspace(-5, 5, draws), 200)
    weighing = stats.norm.pdf(noise) * 0.05
    u = PROCESS.m(t) * (data.unlabeled.rows[0] @ histogram.V).repeat(draws) + np.sqrt(PROCESS.h(t)) * noise
    low, width = histogram.labels
    y = (low + width * (np.floor((data.y[0] - low) / width) + 0.5)).repeat(draws)
    vertices = np.array(list(np.ndindex(network.weights.shape[:-1])))
    position = (np.column_stack([u, y]) - network.origin) / network.spacing
    units = np.column_stack([hat(position - vertex) for vertex in vertices])
    gram = units.T * weighing @ units + 0.1 * np.eye(len(vertices))
    weights = np.linalg.solve(gram, units.T * weighing @ (np.sqrt(PROCESS.h(t)) * u - noise))
    assert network.weights.ravel() == pytest.approx(weights, abs=0.01 * np.abs(weights).max())


@pytest.mark.parametrize(("learner", "d"), [(Hats(), 1), (Hats(), 2), (BinnedNetwork(steps=400), 1)])
def test_more_rows_bring_it_near_the_true_score_even_on_a_plane_that_misses_the_origin(learner, d):
    few, many = (
        squared_error(learner.fit(data_of(n, d, offset=2.0), d, PROCESS, Streams()), d + 1, 0.2, offset=2.0)
        for n in (200, 50_000)
    )
    assert many < min(few / 5, 0.03)


@pytest.mark.parametrize("learner", [Hats(), BinnedNetwork(steps=30)])
def test_a_replicate_does_not_depend_on_its_stack(learner):
    x = Streams(0, (0, 1)).normal("x", 20, 2)
    both = learner.fit(data_of(300, 1, (0, 1)), 1, PROCESS, Streams(0, (0, 1)))(x, np.ones(2), 0.3)
    alone = learner.fit(data_of(300, 1, (1,)), 1, PROCESS, Streams(0, (1,)))(x[1:], np.ones(1), 0.3)
    assert alone == pytest.approx(both[1:], abs=1e-3)


def test_the_learner_sees_the_labels_and_not_the_reward():
    data = data_of(300, 1)
    blind = replace(data, reward=None)
    blind.__dict__["y"] = data.y
    x = Streams().normal("x", 20, 2)
    seen, unseen = (Hats().fit(own, 1, PROCESS, Streams())(x, np.ones(1), 0.3) for own in (data, blind))
    assert (seen == unseen).all()


@dataclass
class TwoDesigns:
    n: int = 2**30
    repeats: int = 1

    def tally(self):
        return np.array([[[0.0], [10.0]]]), np.full((1, 2), self.n // 2)


@pytest.mark.parametrize("repeats", [1, 16])
def test_counted_labels_are_really_drawn_unless_they_are_fresh(repeats):
    data = PseudoLabelled(TwoDesigns(repeats=repeats), LinearReward(np.ones((1, 1))), NU, Streams())
    for fresh in (False, True):
        [tally] = tallies(data, 0.01, counts=True, fresh_labels=fresh)
        seen = (tally.training + tally.held_out).toarray()[0]
        expected = (
            2**29 / repeats * np.diff(stats.norm.cdf(tally.low + 0.01 * np.arange(len(seen) + 1), 0, NU))
        )
        misses = ((seen - expected)[expected > 50] ** 2 / expected[expected > 50]).mean()
        assert misses == pytest.approx(0 if fresh else 1, abs=1e-6 if fresh else 0.25)
        assert tally.held_out.sum() == pytest.approx(2**28 / repeats, rel=1e-3)
