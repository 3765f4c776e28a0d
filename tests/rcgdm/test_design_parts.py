"""The parts around Algorithm 1, each against an independent route."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.optimize
import scipy.stats
from sklearn.gaussian_process.kernels import Matern

from rcgdm.data import PseudoLabelled, Rows
from rcgdm.design import heldout, inputs, kernel
from rcgdm.design.equations import find_equations
from rcgdm.design.features import features_for
from rcgdm.design.infer import infer
from rcgdm.design.inputs import Settings
from rcgdm.design.kernel import Observations
from rcgdm.design.networks import AnchoredNetwork
from rcgdm.design.regression import GaussianProcess, solve
from rcgdm.design.roles import build_encoding, read_roles
from rcgdm.design.scales import Scale, plausible_scales, possible_range
from rcgdm.design.support import Support
from rcgdm.design.surrogate import Member, Surrogate
from rcgdm.errors import InputError
from rcgdm.process import Process
from rcgdm.streams import Streams

SEEDS = range(12)
ROWS = np.arange(40)


def data_of(table):
    return inputs.Data.checked(table, np.random.default_rng(99).random(len(table)), None, None, Settings())


def encoded(table):
    table = pd.DataFrame(table)
    settings = Settings(free=list(table))
    encoding = build_encoding(table, read_roles(data_of(table), settings)[0], Settings())
    values = encoding.read(table)
    return encoding.standardised(values), values


def space_of(table, **options):
    return infer(data_of(table), Settings(**options))[:2]


def words(letters, length, seed=0):
    return ["".join(row) for row in np.random.default_rng(seed).choice(list(letters), (40, length))]


def mixture(rng, parts, decimals):
    amounts = rng.multinomial(100 * 10**decimals, rng.dirichlet(np.full(parts, 0.6), 60))
    return amounts / 10**decimals


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("a", ROWS * 7 % 40 / 9, "number"),
        ("a", ROWS / 7, None),
        ("a", ROWS % 5 * 1.0, "integer"),
        ("a", ROWS % 2 == 0, "category"),
        ("a", pd.Categorical(ROWS % 3), "category"),
        ("a", ["red", "tan"] * 20, "category"),
        ("a", ["007", "012"] * 20, "category"),
        ("a", [word for word in words("ABDEFGHKL", 3)[:20] for _ in "12"], "category"),
        ("a", words("ACGT", 6), "sequence"),
        ("a", words("ACDEFGHIKLMNPQRSTVWY", 9), "sequence"),
        ("a", words("01", 10), "sequence"),
        ("a", ROWS + 1, None),
        ("a", np.cumsum(1 + (ROWS % 7 == 3)), None),
        ("a", np.r_[1:31, 1:11], None),
        ("a", 1001 + ROWS * 7 % 40, None),
        ("a", 12 + ROWS // 2, None),
        ("cycles", ROWS % 20 + 1, "integer"),
        ("entry", ROWS * 37 % 101, None),
        ("plate", ROWS % 3 + 1, None),
        ("well", [f"{'AB'[k % 2]}{k % 12 + 1}" for k in ROWS], None),
        ("Plate ID", ["P1", "P2"] * 20, None),
        ("plate", ["silica", "alumina"] * 20, "category"),
        ("StdOrder", ROWS * 7 % 40 + 1, None),
        ("operator", ["AB", "CD"] * 20, None),
        ("run date", ["1/2/24", "1/3/24"] * 20, None),
        ("yield_sd", ROWS * 7 % 40 / 9, None),
        ("batch_size", 16 * 2 ** (ROWS % 4), "integer"),
        ("catalyst_id", 100 + ROWS % 4 * 101, "category"),
        ("notes", ["fine", "cloudy"] * 20, None),
        ("Sample ID", 1000 + ROWS * 7 % 41, None),
        ("a", [f"S{k:03}" for k in ROWS], None),
        ("a", [f"{k + 95:03}" for k in ROWS], None),
        ("a", [np.nan] * 40, None),
        ("a", ["cracked", "left overnight", *[None] * 38], None),
        ("SampleID", 1000 + ROWS * 7 % 41, None),
        ("exp_no", 2 * ROWS + 1, None),
        ("acid", 1000 + ROWS * 70 % 410, "integer"),
        ("a", [f"{k}{'ABCD'[k % 4]}" for k in ROWS], None),
        ("a", pd.date_range("2024", periods=8).repeat(5), None),
        ("a", pd.date_range("2024", periods=8).repeat(5).astype(str), None),
        ("a", pd.date_range("2024", periods=40).strftime("%d.%m.%Y"), None),
        ("predicted_reward", ROWS / 7, None),
    ],
)
def test_roles(name, cells, role):
    table = pd.DataFrame({"other": np.random.default_rng(3).random(40), name: cells})
    roles, ignored = read_roles(data_of(table), Settings())
    assert roles.get(name) == role
    assert (name in ignored) == (role is None)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([*(ROWS[1:] / 7), "<0.1"], "mostly numbers, but row 39 has '<0.1'"),
        ([*(ROWS[1:] / 7), np.nan], "row 39 is empty"),
        ([*(ROWS[1:] / 7), np.inf], "finite"),
        ([f"{k} mg" for k in ROWS], "move the unit"),
        ([f"{k}mg/cm2" for k in ROWS], "move the unit"),
        ([*words("ACGT", 6)[1:], "ACGTA"], "6 letters, but row 39 has 'ACGTA'"),
        ([w[: 6 + k % 5] for k, w in enumerate(words("ACDEFGHIKL", 10))], "pad all of them"),
        (words("ACGT", 600), "limits are 2,048 a row"),
    ],
)
def test_bad_cells_are_named(cells, message):
    with pytest.raises(InputError, match=message):
        encoded({"a": cells})


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_survives_encoding(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "number": (rng.normal(size=40) + 50 * seed).round(seed % 4 + 1) * 10.0 ** (seed - 9),
            "rate": 10 ** rng.uniform(-6, 0, 40),
            "count": rng.integers(-5, 5, 40),
            "kind": rng.choice(["=x", "é", "007"], 40),
            "dna": words("ACGT", 5, seed),
        }
    ).iloc[rng.integers(40, size=60)]
    encoding, values = encoded(table)
    back = encoding.decode(encoding.encode(values))
    back[:, 2] = back[:, 2].round()
    pd.testing.assert_frame_equal(encoding.write(back), table.reset_index(drop=True), rtol=1e-9, atol=0)
    assert encoding.columns[1].log
    assert pd.Series(encoding.keys(values)).duplicated().tolist() == table.duplicated().tolist()


def equations(table):
    encoding, values = encoded(table)
    return {found.text for found in find_equations(encoding, values, list(range(values.shape[1])))}


def test_equations_are_found_and_no_others():
    rng = np.random.default_rng(0)
    two_sums = np.column_stack([mixture(rng, 3, 1), mixture(rng, 2, 2) / 100, rng.random(60)])
    assert equations(pd.DataFrame(two_sums, columns=list("abcdef"))) == {"a + b + c = 100", "d + e = 1"}
    rounded = (100 * rng.dirichlet(np.ones(4), 60)).round()
    assert equations(pd.DataFrame(rounded, columns=list("abcd"))) == {"a + b + c + d = 100"}
    solvent = rng.choice(["ethanol", "water"], 60)
    boils = {"boils": np.where(solvent == "water", 100, 78), "solvent": solvent}
    assert equations(boils) == {"boils - 22 * [solvent is water] = 78"}
    wild = rng.normal(size=(60, 3))
    assert equations(wild) == set()
    wild[0, :2] = 1e4
    assert equations(wild) == set()


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_that_hide_an_equation_are_found_and_no_others(seed):
    def broken(table):
        encoding, values = encoded(table)
        found = find_equations(encoding, values, list(range(values.shape[1])))
        return [rows for one in found if (rows := np.flatnonzero(~one.holds(encoding, values)).tolist())]

    rng = np.random.default_rng(seed)
    blend = mixture(rng, 3 + seed % 4, 1)
    additive = 20.0 * (np.arange(60) < 2)
    assert not broken(blend) and not broken(rng.standard_cauchy((60, 5)))
    assert not broken(rng.random((60, 8)) * (rng.random((60, 8)) < 0.06))
    assert not broken(np.column_stack([blend * (1 - additive[:, None] / 100), additive]))
    blend[[5, 9], 0] += 30, 20
    assert broken(blend) == [[5, 9]]


def test_pairs_go_by_their_names_and_any_index_will_do():
    named = pd.DataFrame({"loser": ROWS[:20], "winner": ROWS[20:]})
    assert inputs.pairs(named, 40)[0].tolist() == [20, 0]
    more = named.set_index(["loser", "winner"], drop=False)
    assert len(inputs.Data.checked(named, ROWS[:20], more, None, Settings()).designs(list(named))) == 40


@pytest.mark.parametrize("seed", SEEDS)
def test_repair_keeps_sums_bounds_and_grid(seed):
    rng, parts, decimals = np.random.default_rng(seed), 3 + seed % 5, seed % 3
    space, values = space_of(
        mixture(rng, parts, decimals), fix={0: 12} if seed % 2 else {}, bounds={1: (5, 60)}
    )
    wanted = values + 10 * rng.normal(size=values.shape)
    repaired = space.repair(wanted)
    assert len(repaired) == len(wanted)
    np.testing.assert_allclose(repaired.sum(axis=1), 100, atol=1e-9)
    assert np.array_equal(repaired, repaired.round(max(c.decimals for c in space.encoding.columns)))
    assert np.all(repaired[:, 2:] <= values[:, 2:].max(axis=0)) and repaired.min() >= 0
    assert repaired[:, 1].min() >= 5 and repaired[:, 1].max() <= 60
    assert not seed % 2 or set(repaired[:, 0]) == {12}


def test_projection_is_the_nearest_point():
    rng = np.random.default_rng(0)
    space, values = space_of(mixture(rng, 5, 2))
    wanted = values[:8] + rng.uniform(-1, 1, (8, 5)) * space.spread
    for start, found in zip(wanted, space.project(wanted, space.low, space.high), strict=True):
        nearest = scipy.optimize.minimize(
            lambda v, start=start: np.sum(((v - start) / space.spread) ** 2),
            start,
            bounds=list(zip(space.low, space.high, strict=True)),
            constraints={"type": "eq", "fun": lambda v: v.sum() - 100},
            tol=1e-14,
        )
        np.testing.assert_allclose(found, nearest.x, atol=1e-3)


def test_motifs_count_words():
    sequences = words("ACGT", 9)
    encoding, values = encoded({"dna": sequences})
    triples = features_for(encoding).motifs[2]
    counts = triples(encoding.encode(values)).reshape(40, len(triples.patterns), 64)
    for text, found in zip(sequences, counts, strict=True):
        for (_, j, k), row in zip(triples.patterns, found, strict=True):
            expected = Counter(zip(text, text[j:], text[k:], strict=False))
            assert sorted(row[row > 0]) == sorted(expected.values())


def smooth_problem(n=50):
    rng = np.random.default_rng(1)
    encoding, values = encoded({"a": rng.random(n), "b": rng.random(n), "c": rng.choice(list("xyz"), n)})
    x = encoding.encode(values)
    y = np.sin(2 * x[:, 0]) + x[:, 2] + 0.1 * rng.normal(size=n)
    return encoding, x, y


def test_the_posterior_is_the_textbook_gaussian_process():
    encoding, x, y = smooth_problem()
    features = features_for(encoding)
    prior = kernel.fit_prior(kernel.Evidence(x[:40], features, encoding, None), Observations.of(y[:40]))
    K = prior.variances[0] * Matern(prior.basis.length_scales, nu=2.5)(x) + 1
    for block, variance in zip(features(x), prior.variances[1:], strict=False):
        centred = block - block[:40].mean(axis=0)
        K += variance * centred @ centred.T
    gain = np.linalg.solve(K[:40, :40] + prior.noise * np.eye(40), K[:40, 40:]).T
    posterior = solve(prior, x[:40], prior.observations)
    mean, variance = posterior.moments(x[40:])
    np.testing.assert_allclose([mean, posterior.mean(x[40:])], [gain @ y[:40]] * 2, atol=1e-5)
    np.testing.assert_allclose(variance, np.diag(K[40:, 40:] - gain @ K[:40, 40:]), atol=1e-5)
    without_first = np.linalg.solve(K[1:40, 1:40] + prior.noise * np.eye(39), K[1:40, 0]) @ y[1:40]
    assert prior.left_out[0][0] == pytest.approx(without_first, abs=1e-5)


@pytest.mark.parametrize("mean", [-3.0, 0.2, 4.0])
def test_a_stand_in_gives_the_moments_of_a_truncated_normal(mean):
    observations, variance, noise = Observations.of(np.array([-1.0]), floor=0.0), 1.5, 1e-6
    for _ in range(40):
        observations = observations.updated(np.array([mean]), np.array([variance]), noise)
    precision = 1 / variance + 1 / observations.extra_variance[0]
    centre = (mean / variance + observations.y[0] / observations.extra_variance[0]) / precision
    truncated = scipy.stats.truncnorm(-np.inf, -mean / variance**0.5, mean, variance**0.5)
    assert (centre, 1 / precision) == pytest.approx((truncated.mean(), truncated.var()), rel=1e-3)


def test_many_dead_rows_do_not_flatten_the_live_ones():
    rng = np.random.default_rng(0)
    encoding, values = encoded(rng.normal(size=(900, 2)))
    x = encoding.encode(values)
    hidden = x @ [1, -0.5]
    rows = np.column_stack([x, np.maximum(hidden + 0.2 * rng.normal(size=900), 1.5)])
    posterior = GaussianProcess(encoding, floor=1.5).regress(rows, Streams())
    assert np.abs(posterior.mean(x) - hidden)[hidden > 1].mean() < 0.1


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("seed", range(4))
def test_scales_invert_and_their_intervals_hold_95_percent(seed, direction):
    rng = np.random.default_rng(seed)
    y = np.exp(3 * rng.normal(size=100)).round(seed)
    scales = plausible_scales(y, direction)
    assert {"linear", "log"} <= {scale.warp.name for scale in scales}
    for scale in scales:
        beyond = np.append(y, 2 * y.max())
        np.testing.assert_allclose(scale.unbounded(scale.score(beyond)), beyond, rtol=1e-9, atol=1e-9)
        assert np.all(direction * np.diff(scale.score(np.unique(beyond))) > 0)
        if not scale.floor and scale.warp.name == "log":
            predicted, uncertainty = scale.summary(np.array([-0.5 * direction]), np.array([0.1]))
            outcomes = scale.outcome(rng.normal(-0.5 * direction, 0.1, 20_000))
            assert np.mean(np.abs(outcomes - predicted) <= 1.96 * uncertainty) == pytest.approx(
                0.95, abs=0.015
            )


@pytest.mark.parametrize("pairs", [None, np.random.default_rng(0).integers(50, size=(30, 2))])
def test_the_gradient_of_the_evidence_matches_finite_differences(pairs):
    encoding, x, y = smooth_problem()
    evidence = kernel.Evidence(x, features_for(encoding), encoding, pairs)
    labels = Observations.of(y if pairs is None else np.ones(30))
    z = 0.3 * np.random.default_rng(1).normal(size=len(evidence.guess))
    numeric = scipy.optimize.approx_fprime(z, lambda z: evidence.loss(z, labels)[0], 1e-6)
    np.testing.assert_allclose(evidence.loss(z, labels)[1], numeric, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("rows", "limits"),
    [
        ([0, 5, 29], (0, 58)),
        ([3, 40, 92], (0, 100)),
        ([-1, 40, 101], (-1, 101)),
        ([0.2, 0.5, 0.9], (0, 1)),
        ([-9, -4, -1], (-17, 0)),
        ([-2, 0, 3], (-7, 8)),
        ([200, 210, 220], (180, 240)),
        ([1, 2, 2], (1, 2)),
    ],
)
def test_what_the_rows_suggest_is_possible(rows, limits):
    assert possible_range(np.array(rows)) == limits


def test_the_score_of_gaussian_data_is_the_closed_form():
    rng = np.random.default_rng(0)
    encoding, _ = encoded(rng.random((40, 2)))
    data = PseudoLabelled(Rows(rng.normal(size=(1, 20_000, 2))), lambda x: x[..., 0], 0.5, Streams())
    score = AnchoredNetwork(encoding, steps=100).fit(data, 2, Process(), Streams())
    m, h, x = Process().m(0.5), Process().h(0.5), 0.5 * rng.normal(size=(1, 50, 2)) + [1, 0]
    mean, variance = np.array([1.5 / 1.25, 0]), np.array([1 - 1 / 1.25, 1])  # of x given x₁ + noise = 1.5
    assert np.abs(score(x, np.array([1.5]), 0.5) - (m * mean - x) / (m**2 * variance + h)).mean() < 0.1


class Recorder:
    """A reward model that notes the designs that it is trained on, and those that it is asked about."""

    def __init__(self):
        self.trained, self.asked = [], []

    def rank(self, winners, losers, streams):
        self.trained.append(set(np.ravel([winners, losers])))
        return self

    def mean(self, x):
        self.asked.append((x.ravel(), self.trained[-1]))
        return x[:, 0]


@pytest.mark.parametrize("seed", SEEDS)
def test_repeats_stay_on_one_side_of_the_split(seed):
    rng = np.random.default_rng(seed)
    designs = np.unique(rng.integers(15, size=60), return_inverse=True)[1]
    y = rng.normal(size=60)

    def predict(train, test):
        assert set(designs[train]).isdisjoint(designs[test])
        return np.zeros(len(test)), np.zeros(len(test)), np.ones(len(test))

    check = heldout.check_labels(predict, 3 * y, Scale(0, 3), designs, Streams())
    assert check.count == 60 and check.error == pytest.approx(3 * np.sqrt(np.mean(y**2)))

    recorder, pairs = Recorder(), np.array([rng.choice(30, 2, replace=False) for _ in range(80)])
    check = heldout.check_preferences(recorder, *pairs.T[..., None], pairs, Streams())
    for (winners, trained), (losers, _) in zip(recorder.asked[::2], recorder.asked[1::2], strict=True):
        assert not any({*pair} <= trained for pair in zip(winners, losers, strict=True))
    assert check.error == pytest.approx(np.mean(pairs[:, 0] < pairs[:, 1]))


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(("relative_error", "half_width"), [(0.6, 30), (0.1, 9), (0.001, 1.96)])
def test_an_interval_reaches_back_to_the_level_that_was_tested(direction, relative_error, half_width):
    check = heldout.HeldOut(100, 1, 2, True, tested_up_to=50 * direction, relative_error=relative_error)
    posterior = SimpleNamespace(moments=lambda x: (np.array([2.0, 8.0]), np.zeros(2)), noise=0.01)
    predicted, uncertainty = Surrogate((Member(posterior, Scale(0, 10 * direction)),), check).predict(None)
    assert predicted.tolist() == [20 * direction, 80 * direction]
    assert 1.96 * uncertainty == pytest.approx([1.96, half_width])


def test_an_average_of_scales_has_the_moments_of_their_mixture():
    def member(mean, std, weight):
        posterior = SimpleNamespace(moments=lambda x: (np.array([mean]), np.zeros(1)), noise=std**2)
        return Member(posterior, Scale(), weight)

    model = Surrogate((member(1.0, 0.5, 0.75), member(4.0, 2, 0.25)), heldout.HeldOut(40, 1, 2, True))
    rng = np.random.default_rng(0)
    draws = np.r_[rng.normal(1, 0.5, 30_000), rng.normal(4, 2, 10_000)]
    np.testing.assert_allclose(np.ravel(model.predict(None)), [draws.mean(), draws.std()], rtol=0.02)


def test_shift_and_distance_match_their_definitions():
    rng = np.random.default_rng(0)
    rows, x = rng.normal(size=(50, 3)), rng.normal(2, 1, size=(20, 3))
    rows -= rows.mean(axis=0)
    support = Support.fit(rows, rows, rows, None, discrete=False)
    assert support.shift(x) == pytest.approx(
        np.trace(np.linalg.solve((rows.T @ rows + np.eye(3)) / 50, x.T @ x / 20))
    )
    np.testing.assert_allclose(
        support.distance(x), np.linalg.norm(x[:, None] - rows, axis=2).min(axis=1), 1e-4
    )


@pytest.mark.parametrize("direction", [1, -1])
def test_a_size_folds_at_zero_unless_rows_pile_up_there(direction):
    sizes = np.linspace(1, 30, 40)
    scale = plausible_scales(-direction * sizes, direction)[0]
    predicted = scale.summary(scale.score([6.0 * direction]), np.array([4 / abs(scale.unit)]))[0]
    assert -direction * predicted == pytest.approx(scipy.stats.foldnorm(6 / 4, scale=4).mean(), rel=0.01)
    assert not plausible_scales(-direction * np.maximum(sizes - 10, 0), direction)[0].folds
