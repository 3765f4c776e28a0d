import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from rcgdm.streams import Streams
from sims.worlds.holder import Holder
from sims.worlds.latents import GaussianLatent, MixtureLatent, UniformLatent
from sims.worlds.linear import Linear
from sims.worlds.supports import Flat, Support
from sims.worlds.world import World

LATENTS = [GaussianLatent(), MixtureLatent(), UniformLatent()]
FEW = Streams(0, (0, 1, 2))


def world(kind, latent, d=2, coverage=1.0):
    return World(kind.draw(d, latent, FEW), Support(Flat(), d, latent), 5, 5.0, 0.3, coverage, 0.0, FEW)


@pytest.mark.parametrize("latent", LATENTS)
def test_latents_are_standardised_and_follow_their_density(latent):
    z = latent.draw(np.random.default_rng(0), 100_000, 2)
    assert z.mean(axis=0) == pytest.approx(0, abs=0.015)
    assert np.cov(z.T) == pytest.approx(np.eye(2), abs=0.015)
    grid = np.linspace(-6, 6, 20001)
    cumulative = np.exp(latent.log_density(grid[:, None])).cumsum()
    assert stats.kstest(z[:, 0], lambda x: np.interp(x, grid, cumulative / cumulative[-1])).pvalue > 1e-3


@pytest.mark.parametrize(("alpha", "d"), [(0.25, 1), (0.5, 2), (1, 1), (1.5, 4), (2, 2), (3, 1)])
def test_the_holder_reward_has_exactly_its_smoothness(alpha, d):
    g = Holder(alpha=alpha).draw(d, UniformLatent(), FEW)
    z, direction = 30 * FEW.normal("z", 6000, d), FEW.normal("direction", 1, d)
    direction /= np.linalg.norm(direction, axis=-1, keepdims=True)
    steps = 2.0 ** -np.arange(2, 6)

    def fifth_difference(step):
        return np.diff([g(z + k * step * direction) for k in range(6)], 5, axis=0).std()

    slope = np.polyfit(np.log(steps), np.log([fifth_difference(step) for step in steps]), 1)[0]
    assert slope == pytest.approx(alpha, abs=0.06)


@pytest.mark.parametrize("latent", LATENTS)
def test_the_holder_reward_is_standardised(latent):
    holder = world(Holder(alpha=1), latent)
    rewards = holder.g(holder.latents("fresh", 50_000))
    assert rewards.mean(axis=1) == pytest.approx(0, abs=0.03)
    assert rewards.std(axis=1) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("kind", [Linear(), Holder()])
@pytest.mark.parametrize("latent", [GaussianLatent(), UniformLatent()])
def test_coverage_starves_one_direction_of_the_labels_alone(kind, latent):
    starved = world(kind, latent, coverage=0.1)
    labels, direction = starved.labels(30_000), starved.direction
    expected = np.eye(2) - 0.9 * direction[:, :, None] * direction[:, None]
    for x, covariance in [(labels.x, expected), (starved.unlabeled(30_000).rows, np.eye(2))]:
        z = x @ starved.A
        assert z.mT @ z / 30_000 - covariance == pytest.approx(0, abs=0.03)
        assert starved.off_support(x) == pytest.approx(0, abs=1e-12)
    assert (labels.y - starved.reward(labels.x)).std(axis=1) == pytest.approx(0.3, rel=0.02)


def test_preferences_follow_the_bradley_terry_model():
    linear = world(Linear(), GaussianLatent())
    pairs = linear.preferences(50_000)
    margin = (linear.reward(pairs.winners) - linear.reward(pairs.losers)).ravel()
    for low in (0, 1, 2):
        near = margin[(low < np.abs(margin)) & (np.abs(margin) < low + 1)]
        assert np.mean(near > 0) == pytest.approx(expit(np.abs(near)).mean(), abs=0.01)
