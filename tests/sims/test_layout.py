"""Which rows make a curve: by the table's structure, whatever the metric does."""

import itertools
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

import sims
from rcgdm.errors import InputError
from sims.analysis.rule import PASSING
from sims.tables import read_table

pytestmark = pytest.mark.filterwarnings("error")
SIZES = 2 ** np.arange(7, 15)


def runs(mean=lambda n: n**-0.5, seeds=range(5), noise=0.03, rng=0, sizes=SIZES, **settings):
    table = pd.DataFrame(itertools.product(sizes, seeds), columns=["n", "seed"]).assign(**settings)
    return table.assign(error=mean(table.n) * np.random.default_rng(rng).lognormal(0, noise, len(table)))


def slow(n):
    return n**-0.3


def floor(n):
    return np.minimum(n, SIZES[-3]) ** -0.5


def verdicts(table, **options):
    found = sims.rates(table, **{"x": "n", "y": "error", "exponent": -0.5} | options)
    return {tuple(group.values()): verdict for group, verdict in zip(found.group, found.verdict, strict=True)}


FAILING = {
    "a slow rate": lambda rng: runs(slow, rng=rng),
    "a floor": lambda rng: runs(floor, rng=rng),
    "a floor, from single runs": lambda rng: runs(floor, [0], rng=rng),
    "a failed run": lambda rng: runs(rng=rng).assign(error=lambda t: t.error.mask(t.index == 17)),
    "a size that failed": lambda rng: runs(rng=rng).assign(error=lambda t: t.error.mask(t.n == SIZES[-1])),
    "two rates that average to the claim": lambda rng: pd.concat(
        [
            runs(lambda n: (n / 1500) ** -0.3, rng=rng, lr=1),
            runs(lambda n: (n / 1500) ** -0.9, range(5, 10), rng=rng, lr=2),
        ]
    ),
}
EXTRAS = [
    lambda t, rng: rng.random(len(t)),
    lambda t, rng: rng.integers(2, size=len(t)),
    lambda t, rng: rng.choice(list("abcd"), len(t)),
    lambda t, rng: np.log(t.error),
    lambda t, rng: np.log2(t.error).round(),
    lambda t, rng: t.error > t.error.quantile(rng.uniform(0.1, 0.9)),
    lambda t, rng: pd.qcut(t.error.rank(), 3).astype(str),
]


@pytest.mark.parametrize("seeds", ["named", "absent"])
@pytest.mark.parametrize("kind", FAILING)
def test_no_order_and_no_further_column_turns_a_failure_into_a_pass(kind, seeds):
    def fails(table):
        found = sims.rates(table, "n", "error", -0.5)
        judged = [v for v, group in zip(found.verdict, found.group, strict=True) if group.get("lr") != 2]
        return len(judged) > 0 and not set(judged) & set(PASSING)

    for seed, extra in enumerate(2 * EXTRAS):
        rng = np.random.default_rng(seed)
        table = FAILING[kind](seed).drop(columns="seed" if seeds == "absent" else []).reset_index(drop=True)
        assert fails(table)
        shuffled = table.sample(frac=1, random_state=rng).sample(frac=1, axis=1, random_state=rng)
        assert verdicts(shuffled) == verdicts(table)
        assert fails(shuffled.assign(extra=extra(shuffled, rng)).sample(frac=1, axis=1, random_state=rng)), (
            seed
        )


@pytest.mark.parametrize("noise", [0.01, 1.0])
@pytest.mark.parametrize("seeds", [(range(6), range(6, 12)), ([0], [1]), ([0], [1], [2])])
def test_a_setting_with_seeds_of_its_own_splits_whatever_the_noise(seeds, noise):
    table = pd.concat(runs(seeds=own, noise=noise, rng=k, lr=10.0**-k) for k, own in enumerate(seeds))
    assert len(verdicts(table)) == len(seeds)


def test_a_name_for_each_replicate_is_no_setting():
    table = runs().assign(tag=lambda t: "exp-" + t.seed.astype(str), job_id=lambda t: 900 + t.seed)
    assert verdicts(table) == {(): "tight"}


def test_a_blank_setting_is_a_value_of_its_own_in_any_order():
    table = pd.concat([runs(lam=0.1), runs(slow, lam=None)]).sort_index(kind="stable").drop(columns="seed")
    for rows in (table, table.sample(frac=1, random_state=0)):
        assert verdicts(rows) == {(0.1,): "tight", (None,): "violated"}


def test_our_column_names_do_not_make_a_table_ours():
    table = pd.concat([runs(setting="A"), runs(slow, setting="B")]).rename(columns={"seed": "replicate"})
    assert verdicts(table.assign(status="ok", d=3, source="lab", format="csv")) == {
        ("A",): "tight",
        ("B",): "violated",
    }


def test_a_colour_that_encodes_the_metric_splits_nothing():
    table = runs(slow, [0], 0.1, sizes=np.exp(np.random.default_rng(0).uniform(4, 14, 60))).drop(
        columns="seed"
    )
    assert verdicts(table.assign(colour=np.log(table.error).round(1).astype(str) + "x")) == {(): "violated"}


@pytest.mark.parametrize("name", ["idx_rep", "rep_no", "RunID", "i_trial"])
def test_more_names_of_replicates(name, capsys):
    assert verdicts(runs().rename(columns={"seed": name})) == {(): "tight"}
    assert f"the replicates are in {name!r}" in capsys.readouterr().err


def test_elements_with_meshes_of_their_own():
    rows = [(p, k, (p * 2**k + 1) ** 2, 2.0 ** (-k * (p + 1))) for p in (1, 2, 3) for k in range(3, 9)]
    found = sims.rates(pd.DataFrame(rows, columns=["p", "level", "dofs", "error"]), "dofs", "error")
    assert [group["p"] for group in found.group] == [1, 2, 3]
    assert found.slope.tolist() == pytest.approx([-1, -1.5, -2], abs=0.04)


def test_a_run_that_ends_early_has_not_failed_unless_only_its_time_goes_on():
    table = runs(seeds=[0], noise=0).assign(error=lambda t: t.error.mask(t.index > 5))
    assert verdicts(table.assign(other=table.n**-0.3)) == {(): "tight"}
    assert verdicts(table.assign(seconds=table.n / 7)) == {(): "inconclusive"}
    wide = pd.concat([table.assign(method="a"), runs(slow, [0], 0, method="b")])
    wide = wide.pivot(index="method", columns="n", values="error").reset_index()
    assert verdicts(wide) == {("a",): "tight", ("b",): "violated"}


def test_the_legend_names_the_methods_where_the_exponent_tells_them_apart(tmp_path):
    table = pd.concat(
        runs(lambda n, p=p: n**-p, order=p, name=name) for p, name in [(1.0, "Euler"), (2.0, "Heun")]
    )
    words = {"labels": {"Heun": "ours"}, "ylabel": "risk", "title": "Orders"}
    sims.rates(table, "n", "error", "-order", plot=tmp_path / "p.svg", **words)
    assert all(
        f"<!-- {text}" in (tmp_path / "p.svg").read_text() for text in ("Euler:", "ours:", "risk", "Orders")
    )


def test_a_random_search_is_one_cloud_of_points():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"lr": 10 ** rng.uniform(-4, -1, 60), "value": rng.random(60)})
    table = table.assign(layers=rng.integers(1, 5, 60), activation=rng.choice(["relu", "tanh", None], 60))
    (axes,) = sims.plot(table, "lr", "value").axes
    assert [(len(line.get_xdata()), line.get_linestyle()) for line in axes.lines] == [(60, "None")]


@pytest.mark.parametrize("label", ["", "cg "])
def test_rows_that_are_longer_than_their_header_are_refused(tmp_path, label):
    rows = [
        f"{label}{k} {4 * 2**k} {0.1 / 4**k} {'2.0' if k else '-'} {0.8 / 2**k} {'1.0' if k else '-'}"
        for k in range(5)
    ]
    (tmp_path / "t.txt").write_text("\n".join([f"{label and 'solver '}level cells L2 H1", *rows]))
    with pytest.raises(InputError, match=r"line 2 has \d cells, but line 1 names only"):
        sims.rates(tmp_path / "t.txt", "cells", "L2")


def test_a_formula_without_a_stored_value_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in (["n", "error"], [1, 0.5], [2, "=B2/2"]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="cell B3 has a formula with no stored value"):
        read_table(tmp_path / "t.xlsx")
    for kind, value, expected in (
        (b"n", b"0.25", 0.25),
        (b"str", b"", np.nan),
    ):  # as a spreadsheet stores them
        stored = b'<c r="B3" t="%s"><f>B2/2</f><v>%s</v></c>' % (kind, value)
        with zipfile.ZipFile(tmp_path / "t.xlsx") as old, zipfile.ZipFile(tmp_path / "u.xlsx", "w") as new:
            for name in old.namelist():
                new.writestr(name, re.sub(rb'<c r="B3".*?</c>', stored, old.read(name)))
        np.testing.assert_equal(read_table(tmp_path / "u.xlsx").error.iloc[1], expected)


@pytest.mark.parametrize(
    "draw",
    [
        lambda t, path: sims.plot(t, "n", "error", out=path),
        lambda t, path: sims.rates(t, "n", "error", plot=path),
    ],
)
def test_a_picture_replaces_only_one_of_ours(tmp_path, draw):
    path = tmp_path / "p.svg"
    draw(runs(), path)
    draw(runs(slow), path)
    path.write_text("edited by hand")
    with pytest.raises(InputError, match="move it"):
        draw(runs(), path)
    assert path.read_text() == "edited by hand"


@pytest.mark.parametrize("name", ["h", "mesh_size", "dt (s)", "learning_rate"])
def test_a_step_size_that_goes_on_does_not_excuse_a_solver_that_diverged(name):
    table = runs(seeds=[0], noise=0).assign(error=lambda t: t.error.mask(t.index > 5))
    assert verdicts(table.assign(**{name: 1 / table.n})) == {(): "inconclusive"}


def test_a_logger_s_rows_for_another_metric_are_no_failed_runs():
    train = runs(slow, [0], 0.002, sizes=np.arange(50, 2401, 50)).rename(columns={"error": "train"})
    valid = runs(seeds=[0], noise=0.002, sizes=np.arange(200, 2401, 200))
    log = pd.concat([train, valid.assign(accuracy=1 - valid.error)], ignore_index=True).drop(columns="seed")
    assert verdicts(log) == {(): "tight"} and verdicts(log, y="train") == {(): "violated"}
    log.loc[log.index[-3], ["error", "accuracy"]] = np.nan
    assert verdicts(log) == {(): "inconclusive"}
    died = runs().assign(error=lambda t: t.error.mask(t.index % 9 == 0))
    assert verdicts(died.assign(died_at=died.n.where(died.error.isna()))) == {(): "inconclusive"}


def test_families_with_uneven_sizes_of_their_own_are_not_pooled():
    sizes = np.array([125, 350, 1300, 2700, 6700, 13000, 66000])
    table = pd.concat(
        runs(lambda n, p=p: (n / 3000) ** -p, [0], 0, sizes=sizes * scale, family=name)
        for name, p, scale in [("old", 0.49, 1), ("new", 0.6, 1.2)]
    ).drop(columns="seed")
    assert sims.rates(table, "n", "error").slope.tolist() == pytest.approx([-0.6, -0.49])
    assert verdicts(table, exponent=-0.6)[("old",)] == "violated"
    assert len(sims.plot(table, "n", "error").axes[0].lines) == 2


@pytest.mark.parametrize("rule", ["|--|--|", "|:-:|:-:|", "| :-- | --: |"])
def test_a_markdown_rule_may_be_short(tmp_path, rule):
    (tmp_path / "t.md").write_text(f"| n | error |\n{rule}\n| 1 | 0.5 |\n| 2 | 0.25 |\n")
    assert read_table(tmp_path / "t.md").error.tolist() == [0.5, 0.25]
