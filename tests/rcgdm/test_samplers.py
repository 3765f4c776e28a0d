from dataclasses import replace

import numpy as np
import pytest

from rcgdm.algorithm import Algorithm, Model
from rcgdm.errors import InputError
from rcgdm.process import Process
from rcgdm.rewards.linear import Ridge
from rcgdm.samplers import Euler, Exact, Exponential
from rcgdm.scores.gaussian import GaussianClass, GaussianScore
from rcgdm.streams import Streams

ONE, TARGET = Streams(), np.array([1.5])
V = np.linalg.qr(ONE.normal("V", 4, 2))[0]
SCORE = GaussianScore(V, np.array([[[1.5, 0.3], [0.3, 0.6]]]), np.array([[1.0, 0.1]]), np.array([1.0]))
ALGORITHM = Algorithm(Ridge(), GaussianClass(), 2, 0.1)


def generate(score=SCORE, n=1, **options):
    return replace(ALGORITHM, **options).generate(Model(None, score, 4), TARGET, n, ONE)


def ambient_moments(law):
    return (V @ law.mean[0])[0], (V @ law.cov @ V.mT + law.floor * (np.eye(4) - V @ V.mT))[0]


@pytest.mark.parametrize(
    "options",
    [
        {"sampler": Euler(eta=0.2), "process": Process(0.1, 4.0)},
        {"sampler": Exponential(steps=8)},
        {"sampler": Exponential(steps=8), "guidance": 1.5, "denoise": True},
    ],
)
def test_moved_moments_are_those_of_moved_samples(options):
    mean, cov = ambient_moments(generate(**options))
    x = generate(lambda x, y, t: SCORE(x, y, t), 60000, **options).x[0]  # hides that the score is affine
    assert x.mean(axis=0) == pytest.approx(mean, abs=0.015)
    assert np.cov(x.T) == pytest.approx(cov, abs=0.015)


def test_samples_of_a_gaussian_have_its_moments():
    law = SCORE.law(TARGET, 0.3)
    x, (mean, cov) = law.sample(100000, ONE).x[0], ambient_moments(law)
    assert x.mean(axis=0) == pytest.approx(mean, abs=0.01)
    assert np.cov(x.T) == pytest.approx(cov, abs=0.01)


@pytest.mark.parametrize("sampler", [lambda n: Euler(eta=19.9 / n), lambda n: Exponential(steps=n)])
def test_both_solvers_have_order_one_on_the_variance(sampler):
    process, counts = Process(0.1, 20.0), np.array([800, 1600, 3200])
    exact = generate(sampler=Exact(), process=process).cov
    errors = [np.abs(generate(sampler=sampler(int(n)), process=process).cov - exact).max() for n in counts]
    assert np.polyfit(np.log(counts), np.log(errors), 1)[0] == pytest.approx(-1, abs=0.03)


def test_the_exponential_integrator_is_exact_off_the_support_and_euler_is_not():
    h = Process.h(0.01)
    assert generate(sampler=Exponential(steps=5)).floor == pytest.approx(h, rel=1e-6)
    # Near t0 the variance after step k is v ← (1 − 1/k)² v + η, which sums to π²/6 of η.
    assert generate(sampler=Euler()).floor == pytest.approx(np.pi**2 / 6 * h, rel=0.02)


def test_euler_takes_equal_steps_with_the_score_at_each_start():
    steps = Euler(eta=0.3).schedule(Process(0.5, 1.5))
    assert [step.t for step in steps] == pytest.approx([1.5, 1.25, 1.0, 0.75])
    assert steps[0][1:] == pytest.approx((1.125, 0.25, 0.5))


def test_the_last_denoising_step_lands_on_the_subspace_at_the_clean_mean():
    law = generate(sampler=Exact(), denoise=True)
    assert law.floor == pytest.approx(0, abs=1e-20)
    assert law.mean == pytest.approx(np.array([[1.5, 0.15]]))


def test_the_exact_sampler_refuses_what_has_no_exact_law():
    with pytest.raises(InputError, match="exact sampler"):
        generate(sampler=Exact(), guidance=1.0)
    with pytest.raises(InputError, match="exact sampler"):
        generate(lambda x, y, t: -x, sampler=Exact())
