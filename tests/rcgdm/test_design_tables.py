"""Tables as laboratories keep them: what a design is, what the rows obey, and what users can run."""

import functools
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.special import expit

from rcgdm import RCGDM, formula
from rcgdm.design.estimator import TableWarning
from rcgdm.design.infer import infer
from rcgdm.design.inputs import Data, Settings
from rcgdm.design.support import random_designs
from rcgdm.errors import InputError

SEEDS = range(6)
pytestmark = pytest.mark.filterwarnings("error")


def space_of(table, y=None, **options):
    settings, y = Settings(**options), np.random.default_rng(99).normal(size=len(table)) if y is None else y
    return infer(Data.checked(table, y, None, None, settings), settings)[0]


def allowed(table, **options):
    """Random designs from all that the table and the options allow."""
    space = space_of(table, **options)
    designs = space.repair(random_designs(space, 2000, np.random.default_rng(0)))
    assert len(designs) > 200
    return space.encoding.write(designs)


def proposed(table, y, n=12, **options):
    return RCGDM(steps=30, **options).fit(table, y).propose(n, candidates=256)


def combinations(table, *names):
    return set(table[list(names)].astype(object).fillna("").itertuples(index=False))


def screen(seed, n=90):
    """Each reagent has several columns, and the controls have no halide."""
    rng = np.random.default_rng(seed)
    ligand, halide = rng.integers(5, size=n), rng.integers(9, size=n)
    table = pd.DataFrame(
        {
            "step": np.sort(rng.choice(2 * n, n, replace=False)),
            "ligand_cas": [f"56{k}-18-7" for k in ligand],
            "ligand": [f"phos {k}" for k in ligand],
            "cone_angle": 140.5 + ligand**2,
            "halide_number": np.where(halide, halide, np.nan),
            "halide": [f"halide {k}" if k else None for k in halide],
            "product": [f"amine {k // 3}" if k else None for k in halide],
            "base": rng.choice(["KOAc", "DBU", "NaH"], n),
            "temp": rng.choice([60, 80, 110], n),
        }
    )
    return table, ligand + halide + table["temp"] / 50 + 0.2 * rng.normal(size=n)


@pytest.mark.parametrize("seed", SEEDS)
def test_columns_that_settle_each_other_are_one_choice(seed):
    table = screen(seed)[0]
    designs = allowed(table)
    assert list(designs) == list(table)[1:]
    for names in (["ligand_cas", "ligand", "cone_angle"], ["halide_number", "halide", "product"], ["temp"]):
        assert combinations(designs, *names) == combinations(table, *names)
    space = space_of(table)
    assert len(np.unique(space.whole(), axis=0)) == np.prod(space.counts) == 5 * 9 * 3 * 3
    assert set(allowed(table, fix={"ligand": "phos 2"})["ligand_cas"]) == {"562-18-7"}


def test_the_loop_closes_on_a_screen():
    table, y = screen(0)
    choices = ["ligand", "halide", "base", "temp"]
    roles = None
    for _ in range(3):
        model = RCGDM(steps=5, require="halide != 'halide 8'").fit(table, y)
        designs = model.propose(12)
        assert len(combinations(designs, *choices) - combinations(table, *choices)) == 12
        assert roles is None or roles.items() <= model.roles_.items()
        assert len(model.rules_) == 2 and designs["predicted_reward"].min() > np.median(y[:90])
        roles, table = model.roles_, pd.concat([table, designs], ignore_index=True)
        y = np.append(y, designs["predicted_reward"])


def test_a_mistyped_cell_does_not_unlink_two_columns():
    table, y = screen(1)
    table.loc[4, "ligand_cas"] = next(cas for cas in table["ligand_cas"] if cas != table["ligand_cas"][4])
    with pytest.warns(TableWarning, match="except row 4,"):
        designs = proposed(table, y)
    assert combinations(designs, "ligand", "ligand_cas") <= combinations(screen(1)[0], "ligand", "ligand_cas")


@pytest.mark.parametrize("seed", range(20))
def test_independent_columns_have_no_rules(seed):
    rng, n = np.random.default_rng(seed), (24, 60, 200)[seed % 3]
    table = pd.DataFrame({f"kind {k}": rng.choice(list("abcdefg"[:k]), n) for k in (2, 4, 7)})
    table = table.assign(
        heat=rng.integers(20, 200, n), dose=rng.lognormal(size=n), level=rng.choice([1, 5], n)
    )
    space = space_of(table.assign(salt=rng.random(n) * (rng.random(n) < 0.5), acid=rng.random(n)))
    assert len(space.encoding.columns) == 8 and not space.constraints


@pytest.mark.parametrize("nothing", [0, np.nan])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_level_keeps_its_amount_and_its_range(seed, nothing):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"additive": rng.choice(["none", "urea", "salt"], 70)})
    table["mM"] = np.where(table["additive"] == "none", nothing, rng.uniform(5, 50, 70).round(1))
    table["solvent"] = rng.choice(["DCM", "DMF", "toluene"], 70)
    table["temp"] = rng.uniform(20, table["solvent"].map({"DCM": 39, "DMF": 150, "toluene": 110})).round()
    designs = allowed(table)
    assert (designs["mM"].fillna(0) == 0).equals(designs["additive"] == "none")
    assert designs["mM"].hasnans == table["mM"].hasnans
    assert (
        (table.groupby("solvent")["temp"].max() - designs.groupby("solvent")["temp"].max())
        .between(0, 1)
        .all()
    )
    assert allowed(table, free=["temp"]).query("solvent == 'DCM'")["temp"].max() > 100
    assert "DCM" not in set(allowed(table, fix={"temp": 80})["solvent"])


def test_a_level_keeps_the_partners_that_it_was_seen_with():
    rng = np.random.default_rng(0)
    metal = rng.choice(["Pd", "Cu"], 60)
    ligand = np.where(metal == "Pd", rng.choice(["P1", "P2", "L0"], 60), rng.choice(["N1", "N2", "L0"], 60))
    table = pd.DataFrame({"metal": metal, "ligand": ligand, "hours": rng.random(60)})
    assert combinations(allowed(table), "metal", "ligand") == combinations(table, "metal", "ligand")


def test_levels_are_the_table_s_unless_the_user_says_otherwise():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"oven": rng.choice([40, 60, 100], 40), "hours": rng.random(40).round(2)})
    assert set(allowed(table)["oven"]) == {40, 60, 100}
    assert set(allowed(table, bounds={"oven": (50, None)})["oven"]) == {60, 100}
    assert set(allowed(table, levels={"hours": [0.125, 0.126, 2]})["hours"]) == {0.125, 0.126, 2}
    for options in ({"free": ["oven"]}, {"bounds": {"oven": (None, 120)}}, {"roles": {"oven": "number"}}):
        assert allowed(table, **options)["oven"].nunique() > 50


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (["acetone", "acetone", "ACETONE", " Acetone.", "\uff41cetone"], ["acetone"]),
        (["r\xe9sine", "r\xe9sine", "re\u0301sine", "-OH", "'-OH"], ["-OH", "r\xe9sine"]),
        (["no", "no", "No", "NO", "yes"], ["no", "yes"]),
        (["Co", "CO", "CoCl2", "COCl2"], ["CO", "COCl2", "Co", "CoCl2"]),
        (["c1ccccc1[Mg]Br", "C1CCCCC1[Mg]Br"], ["C1CCCCC1[Mg]Br", "c1ccccc1[Mg]Br"]),
    ],
)
def test_spellings_of_one_level(cells, levels):
    table = pd.DataFrame({"solvent": np.resize(cells, 40), "hours": np.random.default_rng(0).random(40)})
    assert list(space_of(table).encoding.columns[0].levels) == levels


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t, y: t.assign(k=20 + np.argsort(np.argsort(y))).sort_values("k"), "metadata: 'k'"),
        (lambda t, y: t.assign(ratio=t["a"] / t["b"]), "'ratio' follows from 'a', 'b'"),
        (lambda t, y: t.assign(pH=-np.log10(t["a"])), "'pH' follows from 'a'"),
    ],
)
def test_an_ambiguous_column_is_named(change, message):
    rng = np.random.default_rng(0)
    table, y = pd.DataFrame(rng.uniform(1, 9, (60, 2)), columns=["a", "b"]), rng.normal(size=60)
    table = change(table, y)
    with pytest.raises(InputError, match=message):
        space_of(table, y[table.index])
    assert len(space_of(table, y[table.index], ignore=[message.split("'")[1]]).encoding.columns) >= 2


def test_the_name_of_a_repeated_design_is_no_input():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"mix": [f"mix {k}" for k in range(15)], "a": rng.random(15), "b": rng.random(15)})
    assert dict(space_of(pd.concat([table] * 3)).roles)["mix"].startswith("ignored (names")


def fillers(n=60):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        (30 * rng.dirichlet([2, 2, 2, 1], n))[:, :3].round(1), columns=["talc", "mica", "clay"]
    )
    table["temp"] = rng.uniform(20, 90, n).round()
    return table, table[["talc", "mica", "clay"]] @ [1, 2, 1.5] + 0.3 * rng.normal(size=n)


def test_a_total_stays_below_the_rows_unless_the_user_restates_it():
    table, y = fillers()
    for require, least, most in (
        (None, 27, 30),
        ("talc + mica + clay <= 36", 33, 36),
        ("talc + 2 * clay = 17.5", 25, 30),
    ):
        designs = proposed(table, y, require=require)
        assert designs[["talc", "mica", "clay"]].sum(axis=1).between(least, most + 1e-9).all()
    np.testing.assert_allclose(designs["talc"] + 2 * designs["clay"], 17.5)


@pytest.mark.parametrize(
    ("obeyed", "rule"),
    [
        ("a < b", "a - b <= "),
        ("a + b + c > 17", "a + b + c >= 17."),
        ("a * b < 20", "a * b <= 19."),
        ("a / c > 1.5 and d < 5", "a / c >= 1.5"),
        ("a * (a > 5) == 0 or b * (b > 5) > 0", "(a > 0) - (b > 0) <= 0"),
    ],
)
def test_other_inequalities_are_found_and_read_as_requirements(obeyed, rule):
    table = pd.DataFrame(np.random.default_rng(0).uniform(1, 10, (4000, 4)).round(2), columns=list("abcd"))
    table = table.query(obeyed)[:150]
    if "> 0" in rule:
        table = table.where(table > 5, 0)
    elif "/" in rule:
        table = table.assign(a=100 * table["a"], c=table["c"] / 10)
        rule = "a / c >= 15"
    space = space_of(table)
    ceiling, designs = space.constraints[0], random_designs(space, 500, np.random.default_rng(0))
    assert ceiling.text.startswith(rule)
    kept = ceiling.holds(space.encoding, designs)
    assert kept.any() and not kept.all()
    assert np.array_equal(kept, formula.holds(ceiling.text, space.encoding.write(designs)))


@pytest.mark.parametrize(("controls", "amount"), [(["water"] * 2, 0), (["none"], 0), ([None], np.nan)])
def test_controls_fix_their_own_amount_and_no_other(controls, amount):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"additive": [*controls, *rng.choice(["urea", "salt", "PEG", "DTT"], 30)]})
    table["mM"] = [*[amount] * len(controls), *rng.uniform(5, 50, 30).round()]
    designs = allowed(table.assign(hours=rng.random(len(table))))
    is_control = ~designs["additive"].isin(table["additive"][len(controls) :])
    assert is_control.any() and (designs["mM"].fillna(0) == 0).equals(is_control)
    ranges = designs[~is_control].groupby("additive")["mM"].agg(["min", "max"])
    assert (ranges == table["mM"][len(controls) :].agg(["min", "max"])).all(axis=None)


def test_the_empty_cells_of_a_blend_are_zeros():
    rng = np.random.default_rng(0)
    amounts = rng.permuted(np.pad(rng.multinomial(100, rng.dirichlet([2] * 3, 40)), ((0, 0), (0, 2))), axis=1)
    table = pd.DataFrame(amounts, columns=list("abcde")).replace(0, np.nan)
    designs = allowed(table)
    assert set(designs.sum(axis=1)) == {100} and designs.isna().any(axis=None) and designs.min(axis=None) > 0
    with pytest.raises(InputError, match="'a' needs a number in every row"):
        space_of(table.drop(columns="e"))
    with pytest.raises(InputError, match="'a' needs a number in every row"):  # a forgotten cell is no zero
        space_of(table.fillna(0).assign(a=table["a"].fillna(0).drop(table["a"].idxmax())))


def test_numbers_keep_to_the_stops_of_a_dial():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"temp": 5 * rng.integers(6, 40, 40), "hours": rng.integers(1, 14, 40) / 4})
    table["hours"] = table["hours"].replace(1.5, 1.25)
    designs = allowed(table)
    assert set(designs["temp"]) == set(range(table["temp"].min(), table["temp"].max() + 1, 5))
    assert set(designs["hours"]) == set(np.arange(1, 14) / 4)  # with the stop that no row happens to have
    assert (allowed(table, free=["temp"])["temp"] % 5).any()


def test_a_sequence_keeps_its_scaffold_and_loses_the_numbers_that_describe_it():
    rng = np.random.default_rng(0)
    sites = zip(rng.choice(list("AAADKL"), 60), rng.choice(list("YYYFW"), 60), strict=True)
    table = pd.DataFrame({"protein": [f"MK{a}TS{b}{rng.choice(list('QQE'))}R" for a, b in sites]})
    table["mutations"] = [sum(map(str.__ne__, text, "MKATSYQR")) for text in table["protein"]]
    table["acidic"] = (table["protein"].str.count("[DE]") / 8).round(2)
    table["pH"] = rng.uniform(5, 9, 60)
    assert set(allowed(table)["protein"]) == set(table["protein"])  # text that repeats is a category
    as_sequence = functools.partial(allowed, table, roles={"protein": "sequence"})
    designs = as_sequence()
    assert list(designs) == ["protein", "pH"]
    assert designs["protein"].str.fullmatch("MK[ADKL]TS[YFW][QE]R").all()
    assert as_sequence(fix={"protein": "?E??????"})["protein"].str.fullmatch("ME[ADKL]TS[YFW][QE]R").all()
    assert as_sequence(free=["protein"])["protein"].str[0].nunique() > 1


def test_a_pass_or_a_fail_is_predicted_as_a_chance():
    table = pd.DataFrame(np.random.default_rng(0).random((60, 2)))
    designs = proposed(table, 1.0 * (table[0] + table[1] > 1.3), n=4)
    assert designs["predicted_reward"].between(0.8, 1).all() and (designs[0] + designs[1]).min() > 1.3


@pytest.mark.parametrize("oils", [2, 3])
def test_ingredients_are_counted(oils):
    rng = np.random.default_rng(0)
    amounts = rng.multinomial(100, rng.dirichlet(np.full(oils, 2), 60))
    table = pd.DataFrame(
        rng.permuted(np.pad(amounts, ((0, 0), (0, 6 - oils))), axis=1), columns=list("abcdef")
    )
    y = np.sqrt(table) @ np.linspace(1, 2, 6) + 0.1 * rng.normal(size=60)
    require = None if oils == 2 else " + ".join(f"({name} > 0)" for name in table) + " <= 2"
    designs = proposed(table, y, require=require)[list(table)]
    assert set((designs > 0).sum(axis=1)) == {2} and set(designs.sum(axis=1)) == {100}
    assert (designs.iloc[0][["e", "f"]] > 0).all()


def test_whole_parts_cannot_make_up_for_a_fraction():
    table = pd.DataFrame(np.random.default_rng(0).multinomial(100, [0.2, 0.3, 0.5], 40), columns=list("abc"))
    with pytest.raises(InputError, match="cannot make up for a fraction"):
        proposed(table, table["a"] + table["c"] / 3, fix={"b": 30.5})
    designs = allowed(table, fix={"b": 30.5}, roles={"a": "number"})
    np.testing.assert_allclose(designs.sum(axis=1), 100)


def test_a_batch_keeps_apart_from_itself_and_from_pending_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((50, 3)).round(3), columns=list("abc"))
    y = -((table - 0.5) ** 2).sum(axis=1) + 0.01 * rng.normal(size=50)
    first = proposed(table, y)[list(table)]
    second = proposed(pd.concat([table, first]), [*y, *[np.nan] * 12])[list(table)]
    first, second = (batch / (table.max() - table.min()) for batch in (first, second))
    assert min(pdist(second, "chebyshev").min(), cdist(first, second, "chebyshev").min()) >= 0.05 - 1e-9
    assert np.abs(second - 0.5).max(axis=None) < 0.2


def test_designs_leave_the_corner_in_which_runs_failed():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.random((90, 3)).round(3), columns=["temp", "acid", "rpm"])
    y = (table["temp"] + table["acid"] + 0.05 * rng.normal(size=90)).mask(
        table[["temp", "acid"]].min(axis=1) > 0.6
    )
    designs = proposed(table, y)
    assert designs[["temp", "acid"]].min(axis=1).max() < 0.63 and designs["predicted_reward"].min() > 1.3


def test_doses_that_span_decades_may_be_zero():
    rng = np.random.default_rng(0)
    dose = np.r_[0, 0, 10 ** rng.uniform(-2, 2, 58)]
    table, noise = pd.DataFrame({"dose": dose, "hours": rng.uniform(1, 48, 60)}), rng.normal(size=60)
    designs = proposed(table, 100 * np.exp(-((np.log10(dose + 1e-9) + 1) ** 2)) + noise, n=6)
    assert designs["dose"].between(0.05, 0.2).all()
    linear = proposed(table, 100 * np.sin(dose / 30) + table["hours"] + noise, n=6)
    assert linear["dose"].between(30, 65).all()


@pytest.mark.parametrize("decimals", [6, -1])
def test_a_reward_that_spans_decades_is_minimised_on_a_log_scale(decimals):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((80, 3)).round(3))
    y = (10 ** (12 * ((table - 0.4) ** 2).sum(axis=1) + 0.05 * rng.normal(size=80))).round(decimals)
    designs = proposed(table, y, minimize=True)
    assert (designs[[0, 1, 2]] - 0.4).abs().max(axis=None) < 0.2
    assert designs["predicted_reward"].between(0, 6).all()


def test_a_mostly_dead_landscape_is_ranked_whole():
    rng = np.random.default_rng(0)
    sites = np.array(list(itertools.product(range(12), repeat=3)))
    stability = (1.5 * rng.normal(size=(3, 12)))[np.arange(3), sites].sum(axis=1)
    truth = 5 * expit(2 * (stability - np.quantile(stability, 0.99)))
    table, known = (
        pd.DataFrame(sites).map("ACDEFGHIKLMN".__getitem__),
        rng.choice(len(sites), 150, replace=False),
    )
    model = RCGDM(steps=5).fit(table.iloc[known], truth[known] + 0.005 * rng.normal(size=150))
    found = model.propose(12).merge(table.assign(truth=truth))
    assert "counted as dead" in model.scale_
    assert found["truth"].mean() > 0.7 * np.sort(np.delete(truth, known))[-12:].mean()
    assert np.mean((found["truth"] - found["predicted_reward"]).abs() < 1.96 * found["uncertainty"]) > 0.9


def test_every_wish_survives_saving(tmp_path):
    table, y = screen(0)
    library = screen(1)[0].assign(base=lambda t: t["base"].replace("NaH", "LDA"))  # a base that is new
    table["cost"] = table["temp"] / 10 + np.random.default_rng(0).normal(0, 0.1, 90)
    options = {"roles": {"cost": "outcome"}, "require": ["cost < 9"], "levels": {"base": ["DBU", "LDA"]}}
    model = RCGDM(steps=5, choose_from=library, **options).fit(table, y)
    designs = model.propose(6)
    assert len(designs[list(library)[1:]].merge(library).drop_duplicates(list(library)[1:])) == 6
    assert designs["temp"].max() == 80 and set(designs["base"]) <= {"DBU", "LDA"}
    model.save(tmp_path / "model")
    loaded = RCGDM.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.propose(6), designs)
    assert options.items() <= loaded.get_params().items() and loaded.rules_ == model.rules_
