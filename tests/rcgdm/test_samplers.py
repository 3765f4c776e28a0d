from dataclasses import replace
from importlib.resources import files

import numpy as np
import pytest
import torch
import yaml
from hydra.utils import get_class

from rcgdm.algorithm import Algorithm, Model
from rcgdm.backward import Backward
from rcgdm.errors import InputError
from rcgdm.laws import Gaussian, Mixture, Samples
from rcgdm.process import Process, RectifiedFlow, VarianceExploding
from rcgdm.rewards.linear import Ridge
from rcgdm.samplers import DDIM, DPMSolver, Euler, Exact, Exponential, Heun
from rcgdm.scores.gaussian import GaussianClass, GaussianScore
from rcgdm.scores.on_device import TorchScore
from rcgdm.streams import Streams

ONE, TARGET = Streams(), np.array([1.5])
V = np.linalg.qr(ONE.normal("V", 4, 2))[0]
DESIGNS = Gaussian(V, np.array([[0.3, -0.2]]), np.array([[[1.5, 0.3], [0.3, 0.6]]]))
SCORE = GaussianScore(DESIGNS, np.array([[1.0, 0.1]]), np.zeros(1), np.ones(1), 2, Process())
ALGORITHM = Algorithm(Ridge(), GaussianClass(), 2, 0.1)
SHIPPED = [
    get_class(yaml.safe_load(path.read_text())["_target_"])
    for path in sorted(files("sims.conf").joinpath("sampler").iterdir())
]


class Restarts:
    """A user's loop, which is stochastic, has a memory, and uses one noise twice."""

    def sample(self, score, x, process, noise):
        last = 0
        for t in process.times(6)[1:]:
            fresh, now = noise(), score(x, t)
            x = sum([x, np.float64(process.h(t) / 2) * now, -0.01 * last]) + 0.3 * fresh
            x -= score(x + fresh / 10, t) * (process.h(t) / 9)
            last = now
        return x


class Clamped:
    def sample(self, score, x, process, noise):
        return DDIM().sample(score, x, process, noise).clip(-1, 1)


class InTorch(TorchScore):
    device = "cpu"

    def on_device(self, x, y, t):
        assert isinstance(x, torch.Tensor)
        return torch.from_numpy(SCORE(x.numpy(), y, t))


def hidden(x, y, t):
    """The Gaussian score, with nothing to show that it is affine."""
    return SCORE(x, y, t)


def generate(score=SCORE, n=1, **options):
    return replace(ALGORITHM, **options).generate(Model(None, score, 4), TARGET, n, ONE)


def ambient_moments(law):
    mean, cov = law.along(np.eye(4)[None])
    return mean[0], cov[0]


@pytest.mark.parametrize(
    "options",
    [
        {"sampler": Euler(eta=0.2), "process": Process(0.1, 4.0)},
        {"sampler": Exponential(steps=8)},
        {"sampler": Exponential(steps=8), "guidance": 1.5, "denoise": True},
        {"sampler": DDIM(steps=5)},
        {"sampler": Heun(steps=12), "guidance": 0.5},
        {"sampler": DPMSolver(steps=8), "denoise": True},
        {"sampler": Restarts()},
    ],
)
def test_moved_moments_are_those_of_moved_samples(options):
    mean, cov = ambient_moments(generate(**options))
    x = generate(hidden, 60000, **options).x[0]
    assert x.mean(axis=0) == pytest.approx(mean, abs=0.015)
    assert np.cov(x.T) == pytest.approx(cov, abs=0.02)


@pytest.mark.parametrize("sampler", [Exponential(steps=5), Heun(steps=5), DPMSolver(steps=5), Restarts()])
def test_a_sampler_gives_the_same_designs_on_tensors_as_on_arrays(sampler):
    assert generate(InTorch(), 9, sampler=sampler).x == pytest.approx(generate(hidden, 9, sampler=sampler).x)


def test_a_sampler_that_is_not_affine_runs_on_samples():
    law = generate(n=50, sampler=Clamped())
    assert law.x == pytest.approx(generate(hidden, 50, sampler=DDIM()).x.clip(-1, 1))


class Subclassed(Process):
    def m(self, t):
        return np.cos(t)

    def h(self, t):
        return 4 * np.sin(t) ** 2


PROCESSES = [
    Process(0.1, 8.0),
    Process(0.3, 8.0, VarianceExploding()),
    Process(0.2, 0.95, RectifiedFlow()),
    Subclassed(0.2, 1.5),
]


@pytest.mark.parametrize("process", PROCESSES)
@pytest.mark.parametrize("kind", [kind for kind in SHIPPED if kind is not Exact])
def test_a_sampler_has_the_order_that_it_declares(kind, process):
    """From the true law at T, since the start-up error would be a floor."""
    score, sampler, errors = replace(SCORE, process=process), kind(steps=400), []
    exact = np.concatenate([part.ravel() for part in ambient_moments(score.law(TARGET, process.t0))])
    for _ in range(3):
        law = Backward(sampler, process).moved_gaussian(score, TARGET, since=process.T)
        errors.append(np.linalg.norm(np.concatenate([part.ravel() for part in ambient_moments(law)]) - exact))
        sampler = sampler.refined(process)
    assert -np.diff(np.log2(errors)) == pytest.approx(kind.order, abs=0.05)


@pytest.mark.parametrize(
    "process", [Process(0.1, 80.0, VarianceExploding()), Process(0.1, 0.999, RectifiedFlow())]
)
@pytest.mark.parametrize("kind", [kind for kind in SHIPPED if kind is not Exact])
def test_a_sampler_reaches_the_true_law_from_the_processs_own_noise(kind, process):
    score = replace(SCORE, process=process)
    law = generate(score, sampler=kind(steps=4000 if kind is Euler else 600), process=process)
    for ours, true in zip(ambient_moments(law), ambient_moments(score.law(TARGET, 0.1)), strict=True):
        assert ours == pytest.approx(true, abs=0.02)


def test_a_process_may_give_its_own_times_if_they_run_from_the_start_to_the_stop():
    class Even(RectifiedFlow):
        def times(self, steps):
            return np.linspace(self.T, self.t0, steps + 1)

    class Rising(Even):
        def times(self, steps):
            return super().times(steps)[::-1]

    assert Process(0.1, 0.9, Even()).times(2) == pytest.approx([0.9, 0.5, 0.1])
    with pytest.raises(InputError, match="must fall"):
        Process(0.1, 0.9, Rising()).times(2)


@pytest.mark.parametrize("T", [20.0, 35.0, 50.0])
@pytest.mark.parametrize("steps", [1, 2, 3, 6, 12, 40])
@pytest.mark.parametrize("kind", [Heun, DPMSolver, DDIM])
def test_long_steps_keep_their_digits_or_are_refused(kind, steps, T):
    """Off the support, each of these samplers is exact but for rounding."""
    process = Process(0.01, T)
    try:
        law = generate(replace(SCORE, process=process), sampler=kind(steps=steps), process=process)
    except InputError as refusal:
        assert "lose all digits" in str(refusal) and steps < 40
    else:
        assert law.floor == pytest.approx(process.h(0.01), rel=0.01)


@pytest.mark.parametrize(
    "law",
    [
        SCORE.law(TARGET, 0.3),
        Mixture(V, ONE.normal("centres", 3, 2), np.array([[0.7, 0.3, 0.0]]), variance=0.2, floor=0.05),
    ],
)
def test_samples_of_a_law_have_its_moments(law):
    x, (mean, cov) = law.sample(100000, ONE)[0], ambient_moments(getattr(law, "moments", lambda: law)())
    assert x.mean(axis=0) == pytest.approx(mean, abs=0.01)
    assert np.cov(x.T) == pytest.approx(cov, abs=0.01)


def test_sampling_respects_the_weights_of_a_law_and_gives_n_designs():
    class Weighted:
        def __call__(self, x, y, t):
            raise NotImplementedError

        def law(self, y, t):
            return Samples(np.arange(3.0).reshape(1, 3, 1), np.array([[0.0, 0.25, 0.75]]))

    x = replace(ALGORITHM, sampler=Exact()).sample(Model(None, Weighted(), 1), TARGET, 20000, ONE)
    assert x.shape == (1, 20000, 1)
    assert (x.min(), x.mean()) == pytest.approx((1, 1.75), abs=0.01)


def test_the_exponential_integrator_is_exact_off_the_support_and_euler_is_not():
    h = Process().h(0.01)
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
    assert law.mean == pytest.approx(np.array([[1.8, -0.05]]))


def test_the_exact_sampler_refuses_what_has_no_exact_law():
    with pytest.raises(InputError, match="exact sampler"):
        generate(sampler=Exact(), guidance=1.0)
    with pytest.raises(InputError, match="exact sampler"):
        generate(hidden, sampler=Exact())


@pytest.mark.parametrize("weight", [8, 20, 30, 100])
@pytest.mark.parametrize("sampler", [Exponential(), DDIM(), Heun(), DPMSolver()])
def test_strong_guidance_gets_the_steps_that_it_needs(sampler, weight):
    narrow = replace(SCORE, cross=np.array([[1.22, 0.24]]))  # the label all but fixes one direction
    ours, converged = (
        generate(narrow, sampler=chosen, guidance=weight) for chosen in (sampler, type(sampler)(steps=2500))
    )
    assert ours.mean == pytest.approx(converged.mean, abs=0.02)
    assert ours.cov == pytest.approx(converged.cov, rel=0.1, abs=0.01)  # as 40 unguided steps would be


def test_a_users_sampler_that_guidance_makes_unstable_is_refused():
    class Fixed:
        def schedule(self, process):
            return Exponential().schedule(process)

    assert np.isfinite(generate(sampler=Fixed(), guidance=2).mean).all()
    with pytest.raises(InputError, match="unstable at guidance=30"):
        generate(sampler=Fixed(), guidance=30)


@pytest.mark.parametrize("fault", ["two names", "its own dice"])
def test_a_sampler_that_symbols_would_misread_runs_on_samples(fault):
    class Misread:
        def sample(self, score, x, process, noise):
            half = x
            if fault == "two names":
                half += 0.1 * score(x, 1.0)
            else:
                half = half + np.random.default_rng().random() * score(x, 1.0)
            return x + 0.1 * score(half, 0.5)

    assert isinstance(generate(n=4, sampler=Misread()), Samples)
