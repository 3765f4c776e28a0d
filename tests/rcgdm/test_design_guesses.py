"""Tables on which a wrong guess would steer the batch: metadata, odd levels, names, and wild rewards."""

import itertools
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rcgdm import RCGDM
from rcgdm.design.estimator import TableWarning
from rcgdm.errors import InputError

N = 36
ROWS = np.arange(N)


def reaction(seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"temp": rng.integers(20, 100, N), "pH": rng.uniform(4, 10, N).round(1)})
    peak = 85 * np.exp(-(((table["temp"] - 75) / 35) ** 2) - ((table["pH"] - 8) / 2.6) ** 2)
    return table, (peak + 4 + rng.normal(size=N)).round(1).rename("yield")


def keys(count, seed=0):
    letters = np.random.default_rng(seed).choice(list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"), (count, 14))
    return np.array(["".join(row) + "-UHFFFAOYSA-N" for row in letters])


CLOCK = np.cumsum(np.random.default_rng(1).uniform(1, 2, N))
METADATA = {
    "timestamp": 1.7e9 + 3600 * CLOCK,
    "t": np.random.default_rng(2).permutation(1.7e12 + 1e6 * CLOCK),
    "when": 45_000 + CLOCK,
    "elapsed": CLOCK,
    "left": CLOCK[::-1],
    "k": 500 + ROWS,
    "day": pd.date_range("2024", periods=6).repeat(6),
    "operator": ["Ann", "Bo", "Cy"] * 12,
    "blocks": 2 * (1 + ROWS % 3),
    "init_std": np.random.default_rng(3).random(N),
    "plate": ["P1", "P2"] * 18,
    "iteration": ROWS // 9,
    "made": 20_240_105 + ROWS // 6,
    "started": 1_700_000_000 + 86_400 * (ROWS // 6),
    "created": np.random.default_rng(4).permutation(1.6e9 + 2e6 * CLOCK),
    "spelt": [f"{5 + row // 6} Jan 2024" for row in ROWS],
    "short": [f"1/{5 + row // 6}/24" for row in ROWS],
    "sample_key": np.random.default_rng(5).integers(10**5, 10**6, N),
}


@pytest.fixture(scope="module")
def clean():
    return RCGDM().fit(*reaction()).propose(6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", METADATA)
def test_metadata_changes_nothing(name, clean):
    table, y = reaction()
    pd.testing.assert_frame_equal(RCGDM().fit(table.assign(**{name: METADATA[name]}), y).propose(6), clean)


@pytest.mark.parametrize("name", METADATA)
def test_no_column_that_the_reward_depends_on_is_dropped(name):
    table, y = reaction()
    table[name] = METADATA[name]
    y = y + 40 * table[name].rank(pct=True)
    with pytest.raises(InputError, match=f"reward depends on .* '{name}'.*--ignore {name}.*--role {name}="):
        RCGDM().fit(table, y)
    if table[name].dtype.kind in "if":
        assert RCGDM(roles={name: "number"}).fit(table, y).roles_[name] == "number"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("effect", [lambda k: 1.5 * k, lambda k: 12 * (-1) ** k], ids=["modest", "uneven"])
def test_a_modest_or_uneven_effect_of_a_suspect_is_seen(effect, seed):
    table, y = reaction(seed)
    table["column"] = np.random.default_rng(9).permutation(1 + ROWS % 8)
    with pytest.raises(InputError, match="--role column=integer"):
        RCGDM().fit(table, y + effect(table["column"]))


def test_a_later_round_is_better_without_its_number_being_the_cause():
    table, y = reaction()
    later = (y > y.quantile(0.7)).sort_values(kind="stable").index  # the inputs explain the rise
    table = table.loc[later].assign(run=ROWS, yield_sd=y / 20)
    assert list(RCGDM().fit(table, y[later]).sample(2)) == ["temp", "pH"]


@pytest.mark.parametrize(
    "levels",
    [
        [1 / 3, 2 / 3, 1],
        [1 / 0.91, 1 / 0.77, 1 / 0.71],
        [np.pi * 1e-9, 1e-4 / 3, 7],
        [-1 / 7, 0.1 + 0.2, 10 / 3],
    ],
)
@pytest.mark.parametrize("best", [0, 2])
@pytest.mark.parametrize("linked", [False, True])
def test_levels_are_the_table_s_own_to_the_last_digit(levels, best, linked):
    table, rng = reaction()[0][["temp"]], np.random.default_rng(0)
    table["amount"] = np.take(levels, ROWS % 3)
    if linked:
        table["solvent"] = np.take(list("ABC"), ROWS % 3)
    y = 30 * (ROWS % 3 == best) + table["temp"] / 10 + rng.normal(size=N)
    assert set(RCGDM().fit(table, y).sample(4)["amount"]) == {levels[best]}


@pytest.mark.parametrize(
    "names",
    [
        keys(12),
        keys(27),
        ["ALA", "CYS", "TRP", "GLY"],
        [f"A{a}{b}" for a in "CDEFG" for b in "HIKLM"],
        ["GATTACA", "CATTAGA"],
    ],
)
def test_text_that_repeats_is_a_category(names):
    table, y = reaction()
    table["compound"] = np.resize(names, N)
    assert set(RCGDM(steps=5).fit(table, y).sample(8)["compound"]) <= set(names)


def test_names_that_never_repeat_are_not_invented_and_other_alphabets_are_asked_about():
    table, y = reaction()
    assert "compound" not in RCGDM().fit(table.assign(compound=keys(N)), y).sample(2)
    words = pd.Series(map("".join, np.random.default_rng(0).choice(list("BJOZ"), (N, 8))))
    with pytest.raises(InputError, match="--role word=sequence"):
        RCGDM().fit(table.assign(word=words), y + 60 * words.str.startswith(("B", "J")))
    with pytest.raises(InputError, match="--role word=sequence"):
        RCGDM().fit(table.assign(word=words.str.lower()), y)


@pytest.mark.parametrize("factor", [100, 10, -10])
@pytest.mark.parametrize("rank", [8, 18, 35])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_mistyped_reward_is_named_and_does_not_steer(factor, rank, sign, clean):
    table, y = reaction()
    row = y.sort_values().index[rank]
    y[row] *= factor
    with pytest.warns(TableWarning, match=f"reward in row {row}, {sign * y[row]:g}, is far from"):
        designs = RCGDM(minimize=sign < 0).fit(table, sign * y).propose(6)
    assert (abs(designs.mean() - clean.mean())[["temp", "pH"]] < [6, 0.4]).all()
    assert (sign * designs["predicted_reward"]).between(75, 100).all()


@pytest.mark.parametrize(
    ("reward", "ranks", "wrong"),
    [
        (lambda y: y, [0], lambda y: 100 * y),
        (lambda y: y - 300, [0], lambda y: y / 10),
        (lambda y: y, [3, 11, 20], lambda y: 100 * y),
        (lambda y: y, [3, 11, 20, 30], lambda y: -999),
        (lambda y: 1 + (y / 20).round(), [0], lambda y: 44),
    ],
    ids=["the worst as the best", "a lost digit", "several", "a code for a failure", "a rating"],
)
def test_mistyped_rewards_do_not_hide_the_pattern_or_each_other(reward, ranks, wrong):
    table, y = reaction()
    rows, y = y.sort_values().index[ranks], reward(y)
    y[rows] = wrong(y[rows])
    with pytest.warns(TableWarning) as caught:
        designs = RCGDM().fit(table, y).sample(6)
    assert {int(str(note.message).split()[4][:-1]) for note in caught} == set(rows)
    assert (abs(designs.mean() - [75, 8]) < [8, 0.6]).all()


def test_a_mistyped_input_does_not_set_the_range():
    table, y = reaction()
    row = y.sort_values().index[-2]
    table.loc[row, "temp"] *= 10
    with pytest.warns(TableWarning, match=f"temp <= 9.*except row {row},"):
        assert RCGDM().fit(table, y).sample(6)["temp"].max() < 100
    y[row] = y.max() + 1
    with pytest.raises(InputError, match=f"best result is in row {row}.*--free temp"):
        RCGDM().fit(table, y)
    assert RCGDM(free=["temp"]).fit(table, y).space_.high[0] == table["temp"].max()


def test_a_repeat_confirms_a_wild_reward():
    table, y = reaction()
    table, y = pd.concat([table, table[3:4]]), np.r_[y, 0]
    y[[3, N]] = 800, 810
    model = RCGDM()
    with pytest.warns(UserWarning, match="no better than a constant"):
        model.fit(table, y)
    assert model.predict(table[3:4]) > 400


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("background", [0, 0.01])
@pytest.mark.parametrize("seed", range(3))
def test_a_lone_hit_on_a_dead_landscape_counts(seed, background):
    rng = np.random.default_rng(seed)
    every = pd.DataFrame(itertools.product("abcdefgh", repeat=3))
    table = every.sample(60, random_state=rng)
    y = np.r_[3, background * np.abs(rng.normal(size=59))]
    designs = RCGDM().fit(table, y).sample(8)
    assert (designs == table.iloc[0]).sum(axis=1).mean() >= 1.75


@pytest.mark.parametrize(
    ("sign", "shift", "limits"), [(-1, 0, (0, 60)), (1, 100, (0, 100)), (1, 0, (-60, 0))]
)
def test_predictions_stay_possible(sign, shift, limits):
    every = pd.DataFrame(itertools.product(range(8), repeat=2))
    table = every.sample(30, random_state=1)
    miss = np.abs(3 * table.sum(axis=1) - 10) + 0.01 * table[0]
    table, every = (cells.map("level {}".format) for cells in (table, every))
    model = RCGDM(minimize=sign < 0).fit(table, shift - sign * miss)
    assert limits[0] <= model.predict(every).min() and model.predict(every).max() <= limits[1]


def test_the_best_row_lies_in_the_space_or_the_fit_stops():
    table = pd.DataFrame(np.random.default_rng(0).multinomial(100, [0.2, 0.3, 0.5], N), columns=list("abc"))
    y = table["a"] + table["b"] / 3
    table.loc[y.idxmax(), "c"] += 20
    with pytest.raises(InputError, match=f"a . b . c = 100.* best result is in row {y.idxmax()}.*--free a"):
        RCGDM().fit(table, y)
    assert not RCGDM(free=["a"]).fit(table, y).constraints_


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(12))
def test_every_row_of_a_table_lies_in_its_space(seed):
    rng = np.random.default_rng(seed)
    unit, kind = rng.lognormal(0, 6), rng.integers(4, size=N)
    table = pd.DataFrame(unit * rng.dirichlet([2, 2, 2], N), columns=list("abc")).assign(
        kind=np.take(list("wxyz"), kind),
        mass=rng.lognormal(size=4)[kind],
        dial=rng.integers(-9, 9, N) * rng.choice([0.1, 0.25, 1 / 3, 5]),
        dose=rng.choice(rng.lognormal(0, 5, 5), N).astype(np.float32),
        free=unit * rng.normal(size=N),
    )
    space = RCGDM().fit(table, rng.normal(size=N)).space_
    assert len(space.constraints) >= 2 and space.allows(space.encoding.read(table)).all()


def test_the_diffusion_model_waits_until_it_is_drawn_from(tmp_path):
    model = RCGDM(steps=20).fit(*reaction())
    model.propose(4)
    model.save(tmp_path / "model")
    assert not model.designer_.network
    assert RCGDM.load(tmp_path / "model").propose(4, candidates=4).equals(model.propose(4, candidates=4))
    assert model.designer_.network


def test_a_small_space_never_imports_torch():
    code = (
        "import sys, numpy as np, rcgdm; x = np.random.default_rng(0).integers(9, size=(30, 2)); "
        "rcgdm.RCGDM().fit(x, x.sum(axis=1)).propose(2); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
