import itertools
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sims
from rcgdm.formula import evaluate
from sims.analysis.curve import Curve
from sims.analysis.means import Scattered
from sims.analysis.rule import Slopes
from sims.api import overview
from sims.cli import main

SIZES = [2**k for k in range(7, 14)]
ASK = "--x n --y error --exponent -1/2"


def sweep(slope=-0.5, seeds=range(6), **settings):
    """A user's table: one setting, with a second outcome beside the error."""
    table = pd.DataFrame(itertools.product(SIZES, seeds), columns=["n", "seed"]).assign(**settings)
    rng = np.random.default_rng(list(repr((slope, seeds, settings)).encode()))
    noise = rng.lognormal(0, 0.01, len(table))
    return table.assign(error=table.n**slope * noise, seconds=rng.random(len(table)))


def runs(**changes):
    """Rows as `rcgdm run` writes them. A list sweeps its setting, and lists move together."""
    settings = {"score": "gaussian", "n1": 65536, "n2": 8192, "d": 16, "D": 64, "nu": 0.125, "t0": 0.01}
    settings |= {"seed": 0, "score.width": None, "a": 4} | changes
    table = pd.DataFrame(settings).merge(pd.DataFrame({"replicate": range(4)}), how="cross")
    noise = np.random.default_rng(0).lognormal(0, 0.005, (2, len(table)))
    shift = table.a**2 * noise[0]
    measures = {"e1": np.sqrt(shift / table.n2) * noise[1], "E1": -1.0, "shift": shift, "e3": table.t0}
    return table.assign(
        **measures, angle=1e-30 * noise[0], status="ok", setting="f00d", source="h1", format=1
    )


@pytest.fixture
def rates(tmp_path, capsys):
    """Runs the command on some frames, and gives (records, standard error), or the complaint alone."""

    def rates(frames, options=ASK):
        pd.concat(frames).to_csv(tmp_path / "t.csv", index=False)
        status = main(["rates", str(tmp_path / "t.csv"), *options.split(), "--json"])
        out, err = capsys.readouterr()
        assert status == (0 if out else 2)
        return (json.loads(out), err) if out else err

    return rates


def verdicts(records):
    return {tuple(record["group"].values()): record["verdict"] for record in records}


def test_one_curve_has_every_field(rates):
    (record,), _ = rates([sweep()])
    assert record["low"] < record["slope"] == pytest.approx(-0.5, abs=0.005)
    expected = {"metric": "error", "variable": "n", "predicted": -0.5, "verdict": "tight", "mark": "user"}
    assert record.items() >= (expected | {"caveat": "", "control": False, "group": {}}).items()
    assert record["claim"] and record["high"] > record["slope"]


def test_without_an_exponent_the_slope_is_only_measured(rates):
    (record,), _ = rates([sweep(-0.8)], "--x N --y Error")
    assert record["verdict"] is None and record["slope"] == pytest.approx(-0.8, abs=0.005)


def test_an_exponent_formula_gives_each_setting_its_own_prediction(rates):
    frames = [sweep(-alpha / (2 * alpha + d), alpha=alpha, d=d) for alpha in (1, 2) for d in (1, 4)]
    records, _ = rates(frames, "--x n --y error --exponent -alpha/(2*alpha+d)")
    assert verdicts(records) == dict.fromkeys([(1, 1), (1, 4), (2, 1), (2, 4)], "tight")
    assert [record["predicted"] for record in records] == pytest.approx([-1 / 3, -1 / 6, -2 / 5, -1 / 4])


@pytest.mark.parametrize("values", [("good", "poor"), (0.1, 0.3)])
@pytest.mark.parametrize("seeds", ["shared", "separate", "unique", "absent"])
def test_settings_are_never_pooled(rates, seeds, values):
    second = range(6, 12) if seeds == "separate" else range(6)
    table = pd.concat([sweep(kind=values[0]), sweep(-0.2, second, kind=values[1])])
    if seeds == "unique":
        table["seed"] = range(len(table))
    records, notes = rates([table.drop(columns="seed") if seeds == "absent" else table])
    assert verdicts(records) == {values[:1]: "tight", values[1:]: "violated"}
    assert "split by kind" in notes


def test_a_method_that_changes_midway_neither_passes_nor_hides_a_floor(rates):
    table = sweep().assign(solver=lambda t: np.where(t.n < 1000, "dense", "sparse"))
    (record,), _ = rates([table])
    assert record["verdict"] == "inconclusive" and "--by solver" in record["reason"]
    assert verdicts(rates([table.assign(error=table.error.clip(0.02))])[0]) == {(): "violated"}
    assert verdicts(rates([table], f"{ASK} --ignore solver")[0]) == {(): "tight"}


@pytest.mark.parametrize("seeds", ["named", "absent"])
@pytest.mark.parametrize(
    "unrelated",
    [
        lambda t: t.n // 4096,
        lambda t: np.where(t.n < 4096, "2026-12-01", "2026-12-02"),
        lambda t: np.where(t.index < 33, "monday", "tuesday"),
        lambda t: np.where(t.seed < 3, "gpu0", "gpu1"),
        lambda t: np.random.default_rng(0).choice(["node1", "node2", "node3"], len(t)),
        lambda t: t.n * (1 + t.seconds) // 3000,
    ],
)
def test_an_unrelated_column_hides_no_floor(rates, unrelated, seeds):
    table = sweep().assign(error=lambda t: t.error * np.sqrt(t.n / t.n.clip(upper=2048)), extra=unrelated)
    found = set(verdicts(rates([table if seeds == "named" else table.drop(columns="seed")])[0]).values())
    assert found == {"violated"} or (seeds == "absent" and found == {"inconclusive"})


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("State", "finished", "crashed"),
        ("job_status", "COMPLETED", "OUT_OF_MEMORY"),
        ("outcome", "success", "timed out"),
        ("status", "**OK.**", "bad"),
        ("converged", True, False),
        ("failed", 0, 1),
        ("exit_code", 0, 137),
    ],
)
def test_the_ways_of_marking_a_failure(rates, name, good, bad):
    (record,), _ = rates([sweep().assign(**{name: lambda t: np.where(t.index % 10 == 9, bad, good)})])
    assert (record["verdict"], record["failed"]) == ("inconclusive", 4)


def test_a_slip_of_spelling_is_no_method_but_a_second_set_of_runs_is(rates):
    table = pd.concat([sweep(metal="Co"), sweep(-0.2, metal="CO"), sweep(metal="é")], ignore_index=True)
    table.loc[100:103, "metal"] = ["É", "e\u0301", "é.", "é"]
    table.loc[len(table), "metal"] = "measured in May"
    for frame in (table, table.dropna().drop(columns="seed")):
        assert verdicts(rates([frame])[0]) == {("Co",): "tight", ("CO",): "violated", ("é",): "tight"}


def test_versions_are_no_decimals(rates):
    frames = [sweep(release="1.1"), sweep(-0.25, release="1.10")]
    assert verdicts(rates(frames)[0]) == {("1.1",): "tight", ("1.10",): "violated"}


@pytest.mark.parametrize(("slope", "verdict"), [(-0.5, "tight"), (-0.25, "violated")])
def test_tables_without_a_row_for_each_run(rates, slope, verdict):
    def judged(table, y):
        (record,), _ = rates([table], f"--x n --y {y} --exponent -1/2")
        assert record["verdict"] == verdict
        return record

    table = sweep(slope)
    assert "no replicates" in judged(table[table.seed == 0], "error")["caveat"]
    wide = table.pivot(index="n", columns="seed", values="error")
    for prefix, y in (
        ("seed", "seed0 seed1 --y seed2 seed3 seed4 seed5"),
        ("Run ", "run"),
        ("err_seed", "err"),
    ):
        assert judged(wide.add_prefix(prefix).reset_index(), y)["low"] == judged(table, "error")["low"]
    summary = table.groupby("n").error.agg(["mean", "std", "count"])
    assumed, counted = (judged(summary.iloc[:, :k].reset_index(), "mean") for k in (2, 3))
    assert assumed["low"] < counted["low"] and "--count" in assumed["caveat"] and counted["replicates"] == 6
    assert judged(summary.add_prefix("error_").reset_index(), "error_mean")["low"] == counted["low"]
    written = summary["mean"].astype(str) + " ± " + summary["std"].astype(str)
    assert judged(written.rename("error").reset_index(), "error --count 6")["low"] == pytest.approx(
        counted["low"]
    )


def summary(slope=-0.5):
    return sweep(slope).groupby("n", as_index=False).error.agg(["mean", "std", "count"])


@pytest.mark.parametrize(("y", "power"), [("1000*mean", 1), ("1-accuracy", 1), ("mean^2", 2)])
@pytest.mark.parametrize("std", [None, "std"])
def test_a_spread_goes_through_the_metric_s_formula(y, power, std):
    table = summary()
    plain = sims.rates(table, "n", "mean").iloc[0]
    if "accuracy" in y:
        table = table.assign(mean=1 - table["mean"]).rename(columns={"mean": "accuracy"})
    record = sims.rates(table, "n", y, std=std).iloc[0]
    assert [record.low, record.high] == pytest.approx([power * plain.low, power * plain.high])


def test_a_plain_spread_belongs_to_the_measurement_before_it(rates):
    ridge, knn = summary(), summary(-0.25)
    table = pd.concat([ridge.n, ridge["mean"], ridge["std"], knn["mean"], 3 * knn["std"]], axis=1)
    records, _ = rates([table.set_axis(["n", "ridge", "std", "knn", "std"], axis=1)], "--x n --y ridge knn")
    assert ["'std'" in records[0]["caveat"], "'std.1'" in records[1]["caveat"]] == [True, True]
    timed = ridge[["n", "mean"]].assign(seconds=np.sqrt(ridge.n), std=1e-9)
    assert rates([timed], "--x n --y mean")[0][0]["rests_on"] == "scatter"
    assert "one --y" in rates([timed], "--x n --y mean seconds --std std")


def test_a_setting_called_std_is_no_spread(rates):
    table = pd.concat([sweep(std=0.1), sweep(-0.2, std=0.5)]).drop(columns=["seed", "seconds"])
    assert verdicts(rates([table])[0]) == {(0.1,): "tight", (0.5,): "violated"}


@pytest.mark.parametrize("prefix", ["", "error_"])
def test_a_mean_answers_to_the_name_of_its_metric(rates, prefix):
    (record,), notes = rates([summary().set_index("n").add_prefix(prefix).reset_index()])
    assert (record["verdict"], record["replicates"]) == ("tight", 6) and "taken for error" in notes
    assert "no column 'error'" in rates([summary().assign(loss=lambda t: np.sqrt(t.n))])


@pytest.mark.parametrize("count", ["0", "2.5"])
def test_a_count_is_never_ignored(rates, count):
    assert "whole number" in rates([summary()], f"{ASK} --count {count}")
    assert "has none" in rates([sweep()], f"{ASK} --count 6")


@pytest.mark.parametrize("prefix", ["", "n="])
def test_a_column_for_each_size(rates, prefix):
    table = pd.concat([sweep(method="a"), sweep(-0.2, method="b")])
    wide = table.pivot(index=["method", "seed"], columns="n", values="error").add_prefix(prefix)
    assert rates([wide.reset_index()])[0] == rates([table])[0]


def test_columns_of_settings_are_no_replicates(rates):
    table = pd.concat([sweep(seeds=[0], d=d) for d in (2, 4, 8)])
    assert "no column 'error'" in rates([table.pivot(index="n", columns="d", values="error").reset_index()])


def test_labels_that_stand_once_for_each_block(rates):
    table = pd.concat([sweep(method="a"), sweep(-0.2, method="b")])[["method", "n", "seed", "error"]]
    sparse = table.assign(n=table.n.where(table.seed == 0), method=table.method.mask(table.index > 0))
    assert rates([sparse])[0] == rates([table])[0]
    assert (
        "'method' is empty in 6 rows"
        in rates([table.assign(method=table.method.mask(lambda m: (m == "a") & (table.n == 128)))])[1]
    )


@pytest.mark.parametrize("name", ["trial_id", "Seed #", "run_idx", "rng_seed", "Replication"])
def test_the_names_of_replicates(rates, name):
    assert rates([sweep().rename(columns={"seed": name})])[0] == rates([sweep()])[0]


def test_runs_that_are_named_after_their_methods(rates):
    table = pd.concat([sweep(seeds=[0], run="adam"), sweep(-0.2, seeds=[0], run="sgd")]).drop(columns="seed")
    assert verdicts(rates([table])[0]) == {("adam",): "tight", ("sgd",): "violated"}


@pytest.mark.parametrize("name", ["commit", "version", "source"])
def test_large_runs_that_were_made_later_keep_their_floor(rates, name):
    table = sweep().assign(error=lambda t: t.error * np.sqrt(t.n / t.n.clip(upper=2048)))
    (record,), _ = rates([table.assign(**{name: np.where(table.n <= 2048, "old", "new")})])
    assert record["verdict"] == "violated" and f"with n: {name}" in record["caveat"]


def test_a_setting_with_gaps_and_no_seeds_still_splits():
    for seed in range(20):
        two = pd.concat([sweep(seeds=range(2), lr=1), sweep(-0.4, range(2), lr=2)]).drop(columns="seed")
        assert len(sims.rates(two.sample(frac=0.75, random_state=seed), "n", "error")) == 2


def test_values_that_are_rounded_too_coarsely_get_no_verdict(rates):
    table = sweep().assign(error=lambda t: t.error * np.tile([0.9, 1.1], 21) / 1.3)
    (record,), _ = rates([table.round({"error": 2})])
    assert record["verdict"] == "inconclusive" and "rounded to 0.01" in record["reason"]
    assert verdicts(rates([table.assign(error=table.error.clip(0.02))])[0]) == {(): "violated"}


def test_sizes_that_are_only_nearly_shared(rates):
    table = sweep().assign(n=lambda t: t.n + t.seed * (t.n > 128))
    assert verdicts(rates([table])[0]) == {(): "tight"}


def test_a_column_that_holds_the_bound_is_no_size(rates):
    table = sweep().assign(theory=lambda t: 1 / t.n)
    assert "name the size" in rates([table], "--y error --bound 2*theory")
    assert verdicts(rates([table], "--x n --y error --bound 2*theory")[0]) == {(): "violated"}
    assert "not judged along d" in rates(grid(), "--x n/d --y error --bound sqrt(d/n)")[1]


def test_markup_is_no_method_and_no_command_to_the_terminal(rates, tmp_path, capsys):
    table = sweep(method="ridge")
    table.loc[:2, "method"] = ["**ridge**", "<b>ridge</b>", "\x1b[32mridge\x1b[0m"]
    records, _ = rates([table, sweep(method="\x1b[2Jknn")])
    assert [record["replicates"] for record in records] == [6, 6]
    main(["rates", str(tmp_path / "t.csv"), *ASK.split()])
    assert r"method=\x1b[2Jknn" in capsys.readouterr().out


def test_a_baseline_with_the_same_values_needs_no_more_replicates(rates):
    records, _ = rates([sweep().assign(method=name) for name in "ab"], f"{ASK} --baseline method=a")
    assert "same values" in records[1]["baseline"]["reason"]


def test_a_logger_s_many_columns_do_not_split_the_rows_by_chance():
    table = sweep(seeds=range(20)).drop(columns="seed")
    logged = pd.DataFrame(np.random.default_rng(0).integers(3, size=(len(table), 300))).add_prefix("flag ")
    assert len(sims.rates(table.join(logged), "n", "error")) == 1


def test_very_many_independent_runs_keep_their_interval(monkeypatch):
    table = sweep(seeds=range(400)).drop(columns="seed")
    (singly,) = sims.rates(table, "n", "error").itertuples()
    monkeypatch.setattr("sims.analysis.runs.MAX_JACKKNIFE", 100)
    (paired,) = sims.rates(table, "n", "error").itertuples()
    assert paired.slope == pytest.approx(singly.slope) and paired.low != singly.low
    assert paired.high - paired.low == pytest.approx(singly.high - singly.low, rel=0.1)


def test_each_metric_gets_its_verdict(rates):
    records, _ = rates([sweep().assign(knn=sweep(-0.25).error)], f"{ASK} --y knn")
    assert [(r["metric"], r["verdict"]) for r in records] == [("error", "tight"), ("knn", "violated")]


def grid(**columns):
    frames = [sweep(d=d).assign(error=lambda t: 3 * t.error * t.d, **columns) for d in (1, 2, 4, 8, 16)]
    return [pd.concat(frames)]


def test_a_joint_fit_for_each_method(rates, tmp_path, capsys):
    frames = grid(method="a", width=lambda t: 8 * t.d) + grid(method="b", width=64)
    records, _ = rates(frames, "--x n --x d --y error --exponent -1/2 --exponent 1")
    assert [(r["group"]["method"], r["variable"]) for r in records] == list(itertools.product("ab", "nd"))
    assert {record["verdict"] for record in records} == {"tight"}
    assert records[0]["joint"]["constant"]["value"] == pytest.approx(3, rel=0.02)
    options = f"--x n d --y error {tmp_path}/t.csv --where method=a --plot {tmp_path}/joint.png"
    assert main(["rates", *options.split()]) == 0
    assert "error ≈ C · n^-0.50" in capsys.readouterr().out


def test_a_bound_finds_its_own_variables(rates):
    frames = grid(sigma=2, h=lambda t: 1 / t.n)
    records, _ = rates(frames, "--y error --bound sigma*d*(n^-0.5+h/1e9)")
    assert [(r["variable"], r["verdict"]) for r in records] == [("d", "tight"), ("n", "tight")]
    assert records[0]["ratio"] == pytest.approx(1.5, rel=0.02)
    assert [r["verdict"] for r in rates(frames, "--y error --bound sqrt(d/n) --limit inf")[0]] == [
        "violated",
        "tight",
    ]
    assert "not judged along d" in rates(frames, "--x n --y error --bound sqrt(d/n)")[1]


def test_from_python_a_frame_and_a_file_give_the_command_s_records(rates, tmp_path):
    table = pd.concat([sweep(method="a"), sweep(-0.2, method="b")])
    records, _ = rates([table])
    for source in (
        tmp_path / "t.csv",
        table.astype({"method": "category"}).set_index("seed").convert_dtypes(),
    ):
        assert sims.rates(source, x="n", y="error", exponent=-0.5).to_dict("records") == records
    means = table.groupby(["method", "n"])[["error"]].agg(["mean", "sem", "count"])
    frame = sims.rates(means, "n", "error mean", -0.5, where={"method": "b"})
    assert frame[["verdict", "rests_on"]].to_numpy().tolist() == [["violated", "standard errors"]]


@pytest.mark.parametrize("hosts", ["aabaaaabb", "abababbbb", "aaabaaacb"])
def test_a_machine_for_each_size_does_not_cut_off_a_floor(rates, hosts):
    table = pd.DataFrame(itertools.product(2 ** np.arange(7, 16), range(5)), columns=["n", "seed"])
    noise = np.random.default_rng(0).lognormal(0, 0.02, len(table))
    table = table.assign(error=table.n.clip(upper=2**13) ** -0.5 * noise, host=np.repeat(list(hosts), 5))
    (record,), _ = rates([table])
    assert (record["verdict"], record["sizes"]) == ("violated", 9)


def test_a_model_for_each_size_is_one_curve(rates):
    (record,), _ = rates([sweep().assign(model=lambda t: "net-" + t.n.astype(str))])
    assert record["verdict"] == "tight" and "with n: model" in record["caveat"]


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        (lambda n: 3 / n**2 * (1 + 2 / n), "tight"),
        (lambda n: 3 / n**2 + 1e-4, "violated"),
        (lambda n: 3 / n.clip(max=128) ** 2, "violated"),
    ],
)
def test_the_bend_of_a_solver_without_noise_is_not_taken_for_noise(error, verdict):
    n = 2.0 ** np.arange(3, 9)
    assert sims.rates(pd.DataFrame({"n": n, "error": error(n)}), "n", "error", -2).verdict.item() == verdict


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_one_run_for_each_size_may_share_its_seed(correlation):
    n, lags = np.array(SIZES), abs(np.subtract.outer(range(7), range(7)))
    noise = np.random.default_rng(0).multivariate_normal(np.zeros(7), 0.01 * correlation**lags, 4000)
    slope = Slopes.of(
        Curve(n, Scattered.about_fit(np.log(n)[:, None], np.exp(noise) / n, np.ones(7)))
    ).headline
    assert np.mean((slope.low() < -1) & (-1 < slope.high())) > 0.93


def test_a_bound_that_rises_needs_a_direction(rates):
    (record,), _ = rates([sweep(1)], "--y error --bound n^2")
    assert record["verdict"] == "inconclusive" and "--limit 0" in record["reason"]
    assert verdicts(rates([sweep(1)], "--y error --bound n^2 --limit 0")[0]) == {(): "violated"}
    assert verdicts(rates([sweep(1)], "--y error --bound n^2 --limit inf")[0]) == {(): "slack"}


@pytest.mark.parametrize(
    "form", ["{:.5f} ± {:.5f}", "{:.5f} ({:.5f})", "{:.5f} (±{:.5f})", r"${:.5f} \pm {:.5f}$"]
)
def test_a_spread_in_the_cell_of_its_mean(rates, form):
    table = pd.DataFrame({"n": SIZES, "error": [form.format(n**-0.5, 0.01 * n**-0.5) for n in SIZES]})
    (record,), _ = rates([table])
    assert (record["verdict"], record["rests_on"]) == ("tight", "standard errors")


@pytest.mark.parametrize("keys", [["n"], ["method", "n"]])
def test_means_as_pandas_aggregates_them(tmp_path, keys):
    means = sweep(method="a").groupby(keys).agg({"error": ["mean", "std", "count"], "seconds": ["mean"]})
    means.to_csv(tmp_path / "indexed.csv")
    means.reset_index().to_csv(tmp_path / "flat.csv", index=False)
    for name in ("indexed.csv", "flat.csv"):
        (record,) = sims.rates(tmp_path / name, "n", "error", -0.5).to_dict("records")
        assert (record["verdict"], record["rests_on"], record["replicates"]) == (
            "tight",
            "standard errors",
            6,
        )


def test_outcomes_and_schedules_are_named_and_do_not_split(rates):
    table = sweep().assign(step=lambda t: 1 / t.n, epochs=lambda t: 5 + (t.seconds > 0.5))
    (record,), _ = rates([table])
    assert "with n: step" in record["caveat"] and "Pooled over epochs" in record["caveat"]


@pytest.mark.parametrize("mark", ["status", "status, filtered", "message", "nothing"])
def test_a_failed_run_cannot_be_hidden(rates, mark):
    table = sweep()
    failed = table.seed == 3
    if "status" in mark:
        table["status"] = np.where(failed, "diverged", "ok")
    else:
        table["error"] = table.error.mask(failed)
        table["message"] = np.where(failed & (mark == "message"), "out of memory", "")
    (record,), _ = rates([table], ASK + " --where status=ok" * ("filtered" in mark))
    assert (record["verdict"], record["failed"]) == ("inconclusive", 7)


def test_gaps_zeros_and_rounded_values_carry_a_warning(rates):
    (record,), notes = rates([sweep().drop([0, 1, 20]), sweep().head(3).assign(n=0)])
    assert record["verdict"] == "tight" and "from 4 to 6 replicates" in record["caveat"]
    assert "3 rows are left out" in notes
    assert "rounded" in rates([sweep().round({"error": 3})])[0][0]["caveat"]


def test_a_setting_in_the_metric_s_formula_or_named_status_is_not_pooled(rates):
    frames = [sweep(d=1), sweep(-0.2, range(6, 12), d=2)]
    expected = {(1,): "tight", (2,): "violated"}
    assert verdicts(rates(frames, "--x n --y d*error --exponent -1/2")[0]) == expected
    assert verdicts(rates([frame.rename(columns={"d": "status"}) for frame in frames])[0]) == expected


def test_failures_stay_failures_once_the_successes_are_filtered_out(rates):
    frames = [sweep(method="a", status="converged"), sweep(method="b", status="max_iter")]
    assert rates(frames, f"{ASK} --where method=b")[0][0]["verdict"] == "inconclusive"


@pytest.mark.parametrize("unit", [1, 1e6])
def test_a_positive_exponent_needs_a_direction_unless_it_is_tight(rates, unit):
    frames = [sweep(-1.0).assign(h=lambda t: unit / t.n).drop(columns="n")]

    def verdict(options):
        return rates(frames, f"--y error {options}")[0][0]["verdict"]

    (record,), _ = rates(frames, "--x h --y error --exponent 2")
    assert record["verdict"] == "inconclusive" and "--limit 0" in record["reason"]
    assert verdict("--x h --exponent 2 --limit 0") == verdict("--x 1/(h) --exponent -2") == "violated"
    assert verdict("--x h --exponent 2 --limit inf") == verdict("--x h --exponent 1/2 --limit 0") == "slack"
    assert verdict("--x h --exponent 1") == "tight"
    frames[0]["error"] = frames[0].error.clip(lower=1 / 1024)  # a floor at the small steps
    assert verdict("--x h --exponent 1") == "inconclusive"


def test_sizes_that_differ_by_rounding_are_one_and_random_state_is_a_seed(rates):
    table = sweep().assign(n=lambda t: t.n * np.where(t.seed < 3, 0.3, 0.1 * 3))
    (record,), _ = rates([table.rename(columns={"seed": "random_state"})])
    assert (record["sizes"], record["replicates"]) == (7, 6)


def test_where(rates):
    frames = [sweep(method=name) for name in ("a", "b", "c")]
    records, _ = rates(frames, f"{ASK} --where method=a Method=C n>=256 --where n!=8.192e3")
    assert [record["group"]["method"] for record in records] == ["a", "c"]
    assert records[0]["points"]["x"] == SIZES[1:-1]


def test_each_curve_meets_the_baseline_of_its_own_setting(rates):
    frames = [sweep(-1 / d, method="old", depth=1, d=d) for d in (1, 2)]
    frames += [sweep(-0.75, method="new", depth=3, d=d) for d in (1, 2, 3)]
    records, _ = rates(frames, "--x n --y error --baseline method=old")
    versus = {record["group"]["d"]: record["baseline"] for record in records if record["baseline"]}
    assert [versus[d]["outcome"] for d in (1, 2, 3)] == ["higher", "lower", "inconclusive"]
    assert versus[2]["slope_difference"]["value"] == pytest.approx(-0.25, abs=0.005)
    assert versus[2]["ratio"]["value"] == pytest.approx(1024**-0.25, rel=0.01)


def test_a_shared_store_is_taken_apart_into_its_sweeps(rates):
    t0, wide = [n ** (-1 / 6) for n in SIZES], [20, 24, 32, 48, 80, 144]
    frames = [runs(n1=SIZES), runs(n1=SIZES, t0=t0), runs(n2=SIZES[:-1]), runs(n2=SIZES[:-1], a=8)]
    frames += [runs(D=wide, nu=[D**-0.5 for D in wide]), runs(n1=SIZES, score="dense", **{"score.width": 64})]

    records, notes = rates(frames, "--x n1 --y e3 --exponent -1/6 --where score=gaussian")
    assert {(record["verdict"], record["caveat"]) for record in records} == {
        ("violated", ""),
        ("tight", "Changing along with n1: t0."),
    }
    assert "single size" in notes
    records, _ = rates(frames, "--x n2 --y e1 --exponent -0.5")
    assert verdicts(records) == {(4,): "tight", (8,): "tight"}
    (record,), _ = rates(frames, "--x D-d --y e1 --exponent 0")
    assert (record["verdict"], record["sizes"], record["caveat"]) == (
        "tight",
        6,
        "Changing along with D-d: nu.",
    )
    records, _ = rates(frames, "--x n1 --y angle --exponent -0.5")
    assert [record["verdict"] for record in records] == ["exact"] * 3


def scheduled(formula, sizes=SIZES, recorded=True):
    t0 = evaluate(formula, {"n1": np.array(sizes, dtype=float)})
    formulas = {"t0": formula} if "n1" in formula else {}
    return runs(n1=sizes, t0=t0).assign(formulas=json.dumps([formulas]) if recorded else None)


@pytest.mark.parametrize("sizes", [SIZES, SIZES[:5], [3 * n // 2 for n in SIZES]])
@pytest.mark.parametrize("other", ["0.3*(log(n1)/n1)^(1/3)", "0.101/log(n1)", "1/ceil(n1^(1/6))"])
def test_schedules_are_told_apart_by_their_recorded_formulas(other, sizes):
    table = pd.concat([scheduled("0.1/log(n1)"), scheduled(other, sizes), runs(n1=[512], t0=0.5)])
    found = sims.rates(table, "n1", "e3")
    assert {group["t0"]: points["x"] for group, points in zip(found.group, found.points, strict=True)} == {
        "0.1/log(n1)": SIZES,
        other: sizes,
    }


@pytest.mark.parametrize("recorded", [True, False])
def test_a_schedule_keeps_the_point_that_it_shares_with_another_sweep(recorded):
    formula = "0.01*(n1/8192)^(-1/6)"
    frames = [scheduled(text, recorded=recorded) for text in (formula, "0.01")]
    table = pd.concat([*frames, runs(n1=[512], t0=0.5)]).drop_duplicates(["n1", "t0", "replicate"])
    if recorded:
        table.loc[(table.n1 == 8192).to_numpy(), "formulas"] = json.dumps([{}, {"t0": formula}])
    found = sims.rates(table, "n1", "e3", -1 / 6)
    assert sorted(zip(found.verdict, found.sizes, strict=True)) == [("tight", 7), ("violated", 7)]


@pytest.mark.parametrize("sizes", [SIZES, SIZES[:5], [3 * n // 2 for n in SIZES]])
def test_several_schedules_without_a_record_are_never_mixed(rates, sizes):
    frames = [scheduled("0.1/log(n1)", recorded=False), scheduled("0.1/sqrt(n1)", sizes, recorded=False)]
    assert "--where" in rates(frames, "--x n1 --y e3")


def test_a_sweep_of_schedules_is_drawn_against_its_size():
    table = pd.concat([scheduled("1/log(n1)"), scheduled("1/n1")])
    table["setting"] = table.n1.astype(str) + table.t0.astype(str)
    assert overview.swept(table, ["n1", "derive.t0"]) == ["n1"]
    assert len(sims.plot(table, "n1", "e3").axes[0].lines) == 2


@pytest.mark.parametrize("t0", [lambda n: 1 / np.log(n), lambda n: 1 / np.ceil(np.sqrt(n))])
def test_a_schedule_that_is_nearly_a_power_is_one_curve(t0):
    n = 2 ** np.arange(10, 21)
    assert sims.rates(runs(n1=n, t0=t0(n)), "n1", "e3").sizes.tolist() == [11]


def test_a_measured_variable_follows_the_sweep_that_moves_it(rates):
    table = pd.concat([runs(a=[1, 2, 4, 8, 16, 32]), runs(n2=SIZES[:-1]), runs(D=[20, 30, 40])])
    (record,), notes = rates([table], "--x shift --y e1 --exponent 0.5")
    assert (record["verdict"], record["sizes"]) == ("tight", 6) and "hardly move shift (2)" in notes
    (record,), _ = rates([runs(n2=SIZES)], "--x shift --y e1 --exponent 0.5")
    assert record["verdict"] == "inconclusive" and "too narrow" in record["reason"]
    records, _ = rates([table], "--y e1 --bound sqrt(shift/n2) --where D=64")
    assert {r["variable"]: r["verdict"] for r in records} == {"shift": "tight", "n2": "tight"}


def test_no_curve_mixes_versions_of_the_code_unless_asked(rates):
    table = runs(n2=SIZES).assign(source=lambda t: np.where(t.n2 < 4000, "hold", "hnew"))
    records, notes = rates([table], "--x n2 --y e1 --exponent -1/2")
    assert verdicts(records) == {("hold",): "tight", ("hnew",): "inconclusive"} and "versions" in notes
    assert verdicts(rates([table], "--x n2 --y e1 --exponent -1/2 --ignore source")[0]) == {(): "tight"}
    frames = [runs(n2=SIZES, D=D).assign(source=f"h{D}") for D in (32, 64)]
    assert "versions" in rates(frames, "--x n2 --y e1 --baseline D=64")[0][0]["baseline"]["reason"]


def test_our_columns_are_known_by_name_in_any_order(rates):
    table = pd.concat([runs(n2=SIZES, d=2).assign(spread=lambda t: 2 * t.e1), runs(n2=SIZES, d=4)])
    records, _ = rates([table[sorted(table)]], "--x n2 --y e1 --exponent -1/2")
    assert verdicts(records) == {(2,): "tight", (4,): "tight"}
    (record,), notes = rates([table[sorted(table)]], "--x n2 --y spread --exponent -1/2")
    assert record["verdict"] == "tight" and "no spread" in notes


def test_a_measured_variable_is_averaged_within_each_setting(rates):
    (record,), _ = rates([runs(a=[1, 2, 4, 8, 16, 32])], "--x shift --y e1 --exponent 0.5")
    assert (record["verdict"], record["sizes"], record["replicates"]) == ("tight", 6, 4)
    frames = [runs(a=[1, 4, 16]), runs(a=[2, 8, 32], D=32)]
    (record,), _ = rates(frames, "--x shift --y e1 --exponent 0.5 --ignore a D")
    assert (record["verdict"], record["sizes"]) == ("tight", 6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--x n --y eror", "did you mean 'error'"),
        ("--x n --y method", "line 2 has 'a'"),
        ("--x 3 --y error", "must name a column"),
        ("--x -n --y error", "never above 0"),
        ("--x n", "--y"),
        ("--x n --y error --exponent 1/0", "not a finite number"),
        ("--x n --y error --exponent 1/n", "changes with n"),
        (f"{ASK} --log-power nan", "--log-power cannot be 'nan'"),
        (f"{ASK} --where method=z", "the values there are a"),
        (f"{ASK} --where method", "COLUMN=VALUE"),
        (f"{ASK} --where n=many", "must be a number"),
        (f"{ASK} --baseline method=a", "nothing to compare"),
        (f"{ASK} --replicate method --ignore seed", "Lines 2 and 3"),
        (f"{ASK} --exponent -1", "one exponent for each variable"),
        (f"{ASK} --bound n", "takes the place of an exponent"),
        (f"{ASK} --limit 1", "'0' or 'inf'"),
        (f"{ASK} --sheet runs", "only a workbook"),
        (f"{ASK} --encoding klingon", "unknown encoding"),
        ("--y error", "--x"),
        ("--y error --bound 2", "name the size"),
        (f"{ASK} --plot picture.bmp", "must end in"),
    ],
)
def test_bad_input_gets_one_sentence(rates, options, cause):
    complaint = rates([sweep(method="a")], options)
    assert cause in complaint and complaint.count("\n") == 1


def test_the_plot_never_replaces_the_table(rates, tmp_path):
    (tmp_path / "link.png").symlink_to(tmp_path / "t.csv")
    assert "overwrite" in rates([sweep()], f"{ASK} --plot {tmp_path}/link.png")
    assert "overwrite" in rates([sweep()], f"{ASK} --plot {tmp_path}/missing/../link.png")
    rates([sweep()], f"{ASK} --plot {tmp_path}/new/plot.png")
    assert (tmp_path / "new/plot.png").read_bytes().startswith(b"\x89PNG")


def test_the_printed_report_needs_no_heavy_library(tmp_path):
    pd.concat([sweep(method="a"), sweep(-0.2, method="b")]).to_csv(tmp_path / "t.csv")
    heavy = {"torch", "matplotlib", "scipy.stats"}
    script = f"import sys, sims.cli; sims.cli.main(); print({heavy} & set(sys.modules))"
    command = [sys.executable, "-c", script, "rates", tmp_path / "t.csv", *ASK.split(), "--baseline=method=b"]
    out = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "(method=a)\n  tight: slope -0." in out and "baseline: lower" in out and out.endswith("set()\n")
