"""The estimator, on landscapes whose truth is known."""

import itertools
import json
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks

from rcgdm import RCGDM
from rcgdm.design import fitting, inputs
from rcgdm.design.estimator import TableWarning, UninformativeRewardWarning
from rcgdm.errors import InputError

HERE = Path(__file__).parent
QUICK = {"steps": 150}
pytestmark = pytest.mark.filterwarnings("error")


def recipes(n, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.multinomial(1000, rng.dirichlet([2, 2, 2], n)) / 10, columns=["a", "b", "c"])
    return table.assign(hours=rng.integers(1, 9, n), mould=rng.choice(["glass", "steel", "wood"], n))


def strength(X):
    return (50 - (X["a"] - 55) ** 2 / 100 + X["b"] / 5 + X["hours"] + 4 * (X["mould"] == "steel")).to_numpy()


def measure(X, seed=0):
    return strength(X) + np.random.default_rng(seed).normal(size=len(X))


X = recipes(40)
Y = measure(X)


@pytest.fixture(scope="module")
def model():
    return RCGDM().fit(X, Y)


def test_designs_are_better_new_and_allowed(model):
    designs = model.sample(40)
    assert designs.dtypes.equals(X.dtypes)
    assert np.median(strength(designs)) > strength(X).max()
    assert not pd.concat([X.drop_duplicates(), designs]).duplicated().any()
    np.testing.assert_allclose(designs[["a", "b", "c"]].sum(axis=1), 100)
    assert all(designs[name].between(X[name].min(), X[name].max()).all() for name in X)
    assert (model.d_, model.constraints_) == (5, ["a + b + c = 100"])


def test_the_diffusion_model_itself_follows_the_target(model):
    for target in (52, 58, 64):
        assert strength(model.sample(64, target=target, candidates=64)).mean() == pytest.approx(
            target, abs=1.5
        )
    assert model.propose(8, target=60)["predicted_reward"].to_numpy() == pytest.approx(60, abs=0.7)
    assert model.trust_["shift"].iloc[-1] > model.trust_["shift"].iloc[0]
    pd.testing.assert_frame_equal(model.assess(model.trust_["target"][:2]), model.trust_[:2], rtol=1e-3)


def test_intervals_cover_new_measurements_from_40_rows():
    misses = []
    for seed in range(5):
        rows = recipes(40, seed)
        model = RCGDM(**QUICK).fit(rows, measure(rows, seed))
        for designs in (recipes(32, 100 + seed), model.sample(32, candidates=512)):
            mean, deviation = model.predict(designs, return_std=True)
            misses.append(np.abs(measure(designs, 200 + seed) - mean) / deviation)
    assert np.mean(np.less(misses, 1.96)) > 0.9
    assert np.median(misses) > 0.3  # wide intervals would cover anything


def test_minimising_mirrors_maximising(model):
    mirrored = RCGDM(minimize=True).fit(X, -Y).propose(5)
    pd.testing.assert_frame_equal(mirrored.eval("predicted_reward = -predicted_reward"), model.propose(5))
    assert not model.sample(5, candidates=5, random_state=1).equals(model.sample(5, candidates=5))


def test_fixed_and_bounded_columns():
    model = RCGDM(fix={"c": 20.25, "mould": "wood"}, bounds={"hours": (None, 3.5)}, **QUICK).fit(X, Y)
    designs = model.sample(8)
    assert set(designs["c"]) == {20.25} and set(designs["mould"]) == {"wood"} and designs["hours"].max() == 3
    np.testing.assert_allclose(designs[["a", "b", "c"]].sum(axis=1), 100, atol=1e-9)
    assert designs["a"].median() == pytest.approx(45, abs=8)  # the best a, once b must be 79.75 − a


def test_arrays_keep_their_subspace():
    rng = np.random.default_rng(0)
    A = np.linalg.qr(rng.normal(size=(12, 3)))[0]
    x = rng.normal(size=(80, 3)) @ A.T
    model = RCGDM(**QUICK).fit(x, x @ A[:, 0])
    designs = model.sample(10)
    assert isinstance(designs, np.ndarray) and model.d_ == 3
    assert np.abs(designs - designs @ A @ A.T).max() < 1e-4
    assert model.predict(designs) == pytest.approx(designs @ A[:, 0], abs=0.05)
    assert np.min(designs @ A[:, 0]) > np.quantile(x @ A[:, 0], 0.9)


def test_unlabelled_rows_show_a_curved_support():
    angle = np.random.default_rng(0).uniform(0, 2 * np.pi, 600)
    ring = np.column_stack([np.cos(angle), np.sin(angle)])
    designs = RCGDM(**QUICK).fit(ring[:30], ring[:30].sum(axis=1), unlabeled=ring[30:]).sample(4)
    assert np.linalg.norm(designs, axis=1).max() < 1.2  # the ranges alone would allow the corner, at 1.41
    assert designs.sum(axis=1).min() > 1.35


def test_a_ridge_that_falls_again_is_not_overshot():
    rng = np.random.default_rng(0)
    x, W = rng.normal(size=(300, 8)), rng.normal(size=(8, 2)) / 3

    def truth(x):
        return np.sin(1.5 * x @ W[:, 0]) - (x @ W[:, 1] - 1) ** 2 / 2

    assert np.median(truth(RCGDM(**QUICK).fit(x, truth(x) + 0.05 * rng.normal(size=300)).sample())) > 0.9


def test_a_search_over_many_numbers_does_not_climb_a_poor_models_errors():
    rng = np.random.default_rng([302, 100])
    W, x = rng.normal(size=(16, 3)) / 4, rng.normal(size=(600, 16))

    def truth(x):
        u, v, w = (x @ W).T
        return np.sin(u) + v * np.tanh(w) - v**2 / 4

    y = truth(x[:100]) + 0.25 * truth(x).std() * rng.normal(size=100)
    model = RCGDM(random_state=302).fit(x[:100], y)
    designs = model.sample(16)
    predicted, uncertainty = model.predict(designs, return_std=True)
    assert np.median(truth(designs)) > np.quantile(truth(x), 0.9)
    assert np.mean(np.abs(truth(designs) - predicted) < 1.96 * uncertainty) >= 0.9


def test_the_search_stays_as_near_the_rows_as_the_draws():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 16))
    model = RCGDM(**QUICK).fit(x, x.sum(axis=1))  # the best corner is far from every row
    draws, searched = (cdist(model.sample(8, candidates=k), x).min(axis=1) for k in (8, 256))
    assert searched.max() < 1.25 * draws.max()


def test_a_motif_is_learned_wherever_it_lies():
    rng = np.random.default_rng(0)
    dna = pd.DataFrame({"dna": ["".join(row) for row in rng.choice(list("ACGT"), (120, 10))]})
    y = dna["dna"].str.count("GA") + 0.1 * rng.normal(size=120)
    designs = RCGDM(fix={"dna": "T?????????"}, steps=300).fit(dna, y).sample(8)["dna"]
    assert designs.str.fullmatch("T[ACGT]{9}").all() and designs.str.count("GA").median() >= 3


def test_preferences_stand_in_for_rewards():
    rng = np.random.default_rng(0)
    pairs = np.array([rng.choice(40, 2, replace=False) for _ in range(200)])
    upset = strength(X)[pairs] @ [1, -1] / 3 < rng.logistic(size=200)
    pairs[upset] = pairs[upset, ::-1]
    model = RCGDM(**QUICK).fit(X, preferences=pairs)
    assert model.held_out_.error < 0.3
    assert np.median(strength(model.sample())) > np.quantile(strength(X), 0.9)
    assert np.polyfit(strength(X) / 3, model.predict(X), 1)[0] == pytest.approx(1, abs=0.35)  # log odds


def test_repeats_do_not_make_noise_look_informative():
    noise = np.random.default_rng(0).normal(size=25)
    with pytest.warns(UninformativeRewardWarning):
        model = RCGDM(**QUICK).fit(pd.concat([X[:25]] * 3), np.tile(noise, 3))
    assert model.held_out_.error > 0.9 * noise.std()


def test_a_small_space_gives_what_is_left_of_it():
    grid = pd.DataFrame(itertools.product(range(4), range(4), "xy"), columns=["p", "q", "r"])
    y = np.where(np.arange(32) % 5 == 1, np.nan, grid["p"] + grid["q"])
    model = RCGDM(**QUICK).fit(grid, y)
    assert set(model.sample(7, candidates=256).itertuples(index=False)) == set(
        grid[1::5].itertuples(index=False)
    )
    with pytest.raises(InputError, match="Only 7 new designs"):
        model.sample(8, candidates=256)
    with pytest.raises(InputError, match="only 32 different designs"):
        model.sample(1000)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"X": X[:12], "y": Y[:12]}, "Too few rows have '.*': 12"),
        ({}, {"X": pd.concat([X[:4]] * 10)}, "Too few different designs"),
        ({}, {"y": np.ones(40)}, "constant at 1"),
        ({}, {"y": Y[1:]}, "one reward for each of the 40 rows"),
        ({}, {"y": [*Y[1:], "broke"]}, "row 39 has 'broke'"),
        ({}, {"y": X["a"]}, "also among the inputs, as 'a'"),
        ({}, {"X": X.assign(strength=Y)}, "also among the inputs, as 'strength'"),
        ({}, {"X": X.assign(y1=Y + X["hours"] / 4, y2=Y - X["hours"] / 4)}, "as the mean of 'y.', 'y.'"),
        ({"roles": {"uncertainty": "number"}}, {"X": X.assign(uncertainty=Y / 2)}, "rename the table's"),
        ({}, {"y": None}, "either rewards or preferences"),
        ({}, {"y": None, "preferences": [[0, 40]] * 20}, "names row 40"),
        ({}, {"y": None, "preferences": [[3, 3]] * 20}, "with itself"),
        ({}, {"y": None, "preferences": [[0, 1]] * 50_001}, "50,000 preferences"),
        ({}, {"unlabeled": X[["a", "b"]]}, "lack the column 'c'"),
        ({"ignore": ["hour"]}, {}, "did you mean 'hours'"),
        ({"ignore": list(X)}, {}, "Every column is ignored"),
        ({"roles": {"a": "integer"}}, {}, "whole numbers"),
        ({"fix": {"mould": "tin"}}, {}, "never has 'tin'"),
        ({"fix": {"a": 70, "b": 50}}, {}, r"a \+ b \+ c = 100"),
        ({"fix": dict(X.iloc[0])}, {}, "nothing left to design"),
        ({"bounds": {"hours": (2.2, 2.8)}}, {}, "No integer lies between"),
        ({"bounds": {"mould": (0, 1)}}, {}, "has no bounds"),
        ({"levels": {"mould": ["tin"]}}, {}, "never has 'tin'"),
        ({"levels": {"hours": []}}, {}, "at least 1 item"),
        ({"levels": {"hours": [2, 3]}, "fix": {"hours": 4}}, {}, "No value of 'hours'"),
        ({"require": "a + b"}, {}, "no condition"),
        ({"require": "a + e < 3"}, {}, "no column 'e'"),
        ({"require": "mould != 'stel'"}, {}, "never has 'stel'"),
        ({"require": "mould != 'Steel'"}, {}, "write 'Steel' as 'steel'"),
        ({"require": ["hours > 2", "a + b > 101"]}, {}, r"meets 'a \+ b > 101'"),
        ({"require": ["a > 60", "b > 45"]}, {}, "'a > 60' and 'b > 45' together"),
        ({"choose_from": X[["a", "b"]]}, {}, "to choose from lack the column 'c'"),
        ({"choose_from": X.assign(a="?")}, {}, "but row 0 of the designs to choose from has"),
        ({"choose_from": X, "bounds": {"hours": (20, 30)}}, {}, "None of the designs to choose from"),
        ({"free": ["hour"]}, {}, "did you mean 'hours'"),
        ({"d": 6}, {}, "only 5 directions"),
        ({"random_state": -1}, {}, "random_state cannot be -1"),
    ],
)
def test_bad_input_names_its_cause(options, arguments, message):
    with pytest.raises(InputError, match=message):
        RCGDM(**options).fit(**{"X": X, "y": Y} | arguments)


def test_designs_keep_a_sum_that_one_mistyped_row_breaks():
    with pytest.warns(TableWarning, match=r"a \+ b \+ c = 100, except row 7,"):
        model = RCGDM(**QUICK).fit(X.assign(a=X["a"] + 20 * (X.index == 7)), Y)
    np.testing.assert_allclose(model.sample(8)[["a", "b", "c"]].sum(axis=1), 100, atol=1e-9)


def test_an_array_keeps_a_column_that_counts():
    array = np.column_stack([np.arange(40), X["a"]])
    assert RCGDM(steps=10).fit(array, array.sum(axis=1)).sample(2).shape == (2, 2)


def test_scikit_learn_can_clone_and_score_it(model):
    fresh = recipes(100, 1)
    assert model.feature_names_in_.tolist() == list(X)
    assert model.score(fresh, strength(fresh)) > 0.9
    assert model.score(fresh, [*strength(fresh[:50]), *[np.nan] * 50]) == pytest.approx(
        model.score(fresh[:50], strength(fresh[:50]))
    )
    with pytest.raises(NotFittedError):
        clone(model).sample()


TINY_TABLES = dict.fromkeys(
    [
        "check_estimators_nan_inf",
        "check_fit2d_1feature",
        "check_n_features_in_after_fitting",
        "check_regressors_no_decision_function",
    ],
    "it fits 10 or 15 rows, and fewer than 20 are too few to judge a reward model on held-out rows",
)


@parametrize_with_checks([RCGDM(steps=1)])
def test_scikit_learn_s_checks(estimator, check, monkeypatch):
    warnings.simplefilter("ignore", UserWarning)  # most of the checks fit noise
    monkeypatch.setattr(fitting, "_ladder", lambda scores, scale: np.array([0.0]))  # one target is quicker
    if check.func.__name__ in TINY_TABLES:
        with pytest.raises((InputError, AssertionError)):
            check(estimator)
        monkeypatch.setattr(inputs, "FEWEST_LABELS", 10)  # that limit is all that is in the way
    check(estimator)


def test_no_seed_is_a_new_seed_at_each_fit():
    first, second = (RCGDM(random_state=None, steps=5).fit(X, Y) for _ in range(2))
    assert not first.trust_.equals(second.trust_)
    assert first.propose(2, candidates=2).equals(first.propose(2, candidates=2))


def test_a_saved_model_gives_the_same_designs(tmp_path):
    array = X[["a", "b", "c", "hours"]].to_numpy()
    model = RCGDM(fix={3: np.int64(4)}, bounds={0: (20, None)}, **QUICK).fit(array, Y)
    model.save(tmp_path / "model")
    loaded = RCGDM.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.propose(4), model.propose(4))
    assert loaded.fix == {3: 4} and loaded.held_out_ == model.held_out_ and loaded.trust_.equals(model.trust_)


def opened_with_its_old_predictions(version):
    model = RCGDM.load(HERE / f"design_model_{version}.safetensors")
    noted = json.loads((HERE / f"design_model_{version}.json").read_text())
    then = pd.DataFrame(noted["designs"])
    mean, deviation = model.predict(then, return_std=True)
    np.testing.assert_allclose([mean, deviation], then[["predicted_reward", "uncertainty"]].T, rtol=1e-6)
    return model, noted, then


def test_a_model_of_format_1_still_opens():
    """The file was fitted to `strength` plus one for each GA in a column of DNA. Never save it again."""
    model, noted, then = opened_with_its_old_predictions(1)
    designs = model.propose(len(then), candidates=len(then))
    assert designs["predicted_reward"].mean() == pytest.approx(then["predicted_reward"].mean(), abs=0.5)
    assert len(model.propose(4)) == 4 and model.held_out_.informative
    trained_on = model.designer_.encoding.read(pd.DataFrame(noted["a training row"]))
    assert not len(model.designer_.fresh(trained_on))


def test_a_model_of_format_2_still_opens():
    """It has a log scale, an alias, links, a ceiling, an outcome and failures. Never save it again."""
    model, noted, then = opened_with_its_old_predictions(2)
    assert [model.scale_, model.rules_, model.require] == noted["scale, rules and requirements"]
    designs = model.propose(len(then), candidates=256)
    assert list(designs) == list(then) and designs["predicted_odour"].max() <= 6
    assert designs["predicted_reward"].mean() == pytest.approx(then["predicted_reward"].mean(), rel=0.05)
    assert model.designer_.failures is not None


def test_a_model_of_format_3_still_opens():
    """It averages scales, and its diffusion model was never trained. Never save it again."""
    model = opened_with_its_old_predictions(3)[0]
    assert len(model.designer_.reward.members) > 1 and not model.designer_.network
    np.testing.assert_allclose(model.sample(4, candidates=4)[["a", "b", "c"]].sum(axis=1), 100)


def test_other_files_are_refused(tmp_path):
    saved, path = (HERE / "design_model_1.safetensors").read_bytes(), tmp_path / "model"
    cases = {
        saved.replace(b'"version":"1"', b'"version":"9"'): "format version 9",
        saved.replace(b"held_out", b"held_off"): "damaged",
        saved[:-10]: "damaged",
        safetensors.numpy.save({"w": np.ones(3)}): "not a model saved by rcgdm",
    }
    for content, message in cases.items():
        path.write_bytes(content)
        with pytest.raises(InputError, match=message):
            RCGDM.load(path)


def test_importing_the_package_is_light():
    code = (
        "import sys, rcgdm, sims.commands.design; assert not {'numpy', 'torch', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_s_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (HERE.parents[1] / "docs/api.md").read_text(), re.DOTALL)
    assert len(examples) >= 3
    exec("\n".join(examples), {})
