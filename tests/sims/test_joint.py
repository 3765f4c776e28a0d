import importlib
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sims
from rcgdm.errors import InputError
from sims.api.rates import as_records

pytestmark = pytest.mark.filterwarnings("error")
N, D = 4.0 ** np.arange(3, 10), 2.0 ** np.arange(1, 6)
GRID = list(itertools.product(N, D))
CROSS = sorted({*((n, 8.0) for n in N), *((4096.0, d) for d in D)})
SCATTERED = np.exp(np.random.default_rng(0).uniform([4, 0], [13, 4], (40, 2))).tolist()


def runs(mean, points=GRID, noise=0.03, seed=0):
    table = pd.DataFrame([(*point, r) for point in points for r in range(8)], columns=["n", "d", "r"])
    return table.assign(
        y=mean(table.n, table.d) * np.random.default_rng(seed).lognormal(0, noise, len(table))
    )


def fit(table, exponents=(-0.5, 1), limit="inf", **options):
    records = as_records(sims.rates(table, ["n", "d"], "y", exponents, limit=limit, replicate="r", **options))
    json.dumps(records, allow_nan=False)
    return records


def law(n, d):
    return 3 * d / np.sqrt(n)


@pytest.mark.parametrize("points", [GRID, CROSS, SCATTERED])
def test_exponents_and_constant_match_a_regression_jackknifed_by_hand(points):
    table = runs(law, points)

    def regression(table):
        means = np.log(table.groupby(["n", "d"]).y.mean().reset_index())
        return np.linalg.lstsq(np.c_[np.ones(len(means)), means.n, means.d], means.y, rcond=None)[0]

    error = np.sqrt(7 * np.var([regression(table[table.r != r]) for r in range(8)], axis=0))
    low, high = stats.t.interval(0.95, 7, regression(table), error)
    records = fit(table)
    joint = records[0]["joint"]
    assert [record["verdict"] for record in records] == ["tight", "tight"] and joint["power_law"]
    assert [joint["constant"]["low"], joint["constant"]["high"]] == pytest.approx(np.exp([low[0], high[0]]))
    assert [record["windows"]["full"]["low"] for record in records] == pytest.approx(low[1:])
    assert [exponent["high"] for exponent in joint["exponents"].values()] == pytest.approx(high[1:])


def test_one_wrong_exponent_is_violated_alone():
    assert [r["verdict"] for r in fit(runs(law), (-0.5, 0.5))] == ["tight", "violated"]


def test_an_average_does_not_hide_a_slow_line():
    along_n, _ = fit(runs(lambda n, d: d * (n / 4096) ** (-0.5 + 0.1 * np.log(d / 8))))
    joint = along_n["joint"]
    assert joint["exponents"]["n"]["value"] == pytest.approx(-0.5, abs=0.01)
    assert joint["power_law"] is False and "does not describe" in joint["statement"]
    assert along_n["verdict"] == "violated" and "d = 32" in along_n["reason"]


def test_one_odd_setting_is_named():
    joint = fit(runs(lambda n, d: law(n, d) * (1 + ((n == 1024) & (d == 4)))))[0]["joint"]
    assert joint["power_law"] is False and "n = 1024, d = 4" in joint["statement"]


def test_variables_that_move_together_have_no_exponents():
    records = fit(runs(law, [(n, np.ceil(np.sqrt(3 * n))) for n in N]))
    assert all(r["slope"] is None and "moves together" in r["reason"] for r in records)
    along_n, along_d = fit(runs(law, [(n, 2) for n in N]))
    assert along_n["verdict"] == "tight" and "hardly varies" in along_d["reason"]
    assert along_n["joint"]["constant"] is None


@pytest.mark.parametrize(
    ("bad", "cause"), [(np.nan, "failed"), (-1, "negative"), (0, "zero at n = 64, d = 2")]
)
def test_unfit_rows_spoil_every_verdict(bad, cause):
    table = runs(law)
    table.loc[:7, "y"] = bad
    assert all(r["verdict"] == "inconclusive" and cause in r["reason"] for r in fit(table))


def test_logarithms_and_limits_belong_to_their_own_variable():
    table = runs(lambda n, d: np.log(n) ** 2 / np.sqrt(n) * d)
    records = fit(table, (-0.5, 2), log_power=(2, 0), limit=("inf", 0))
    assert [record["verdict"] for record in records] == ["tight", "violated"]


@pytest.mark.parametrize(
    ("bound", "verdicts"),
    [
        (lambda n, d: d / np.sqrt(n), ["tight", "tight"]),
        (lambda n, d: np.sqrt(d / n), ["tight", "violated"]),
        (lambda n, d: d / n**0.25, ["slack", "tight"]),
    ],
)
def test_a_bound_is_judged_along_each_variable(bound, verdicts):
    table = runs(law)
    limit = bound(table.n, table.d)
    records = as_records(
        sims.rates(
            table.assign(fixed=2, b=limit), ["n", "fixed", "d"], "y", bound="b", limit="inf", replicate="r"
        )
    )
    assert [(r["variable"], r["verdict"]) for r in records] == list(zip("nd", verdicts, strict=True))
    ratios = (table.y / limit).groupby([table.n, table.d]).mean()
    assert records[0]["ratio"] == pytest.approx(ratios.max())
    assert tuple(records[0]["ratio_at"].values()) == ratios.idxmax()


def test_a_bound_of_zero_is_refused():
    table = runs(law)
    with pytest.raises(InputError, match="above 0"):
        sims.rates(table, ["n", "d"], "y", bound="d - 2", replicate="r")


def test_calibration_on_a_few_tables(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    script = importlib.import_module("calibration_fits")
    outcomes = script.simulate_fits([("grid", 16, 0.05)], trials=3, seed=1)
    wrong = outcomes["shape"].map(script.WRONG_IN) == outcomes.variable
    true = ~outcomes["shape"].str.contains("slower|floor|drifts")
    assert not outcomes.passed[wrong].any() and outcomes.passed[true].mean() > 0.9
