import json
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sims
from rcgdm.errors import InputError
from sims.analysis.compare import compare
from sims.analysis.rule import PASSING
from sims.analysis.verdict import judge

pytestmark = pytest.mark.filterwarnings("error")
SIZES = 2.0 ** np.arange(8, 17)


def rows(mean, replicates=16, noise=0.05, seed=0, sizes=SIZES):
    x, replicate = np.tile(sizes, replicates), np.repeat(np.arange(replicates), len(sizes))
    return x, mean(x) * np.exp(noise * np.random.default_rng(seed).normal(size=len(x))), replicate


def root(x):
    return x**-0.5


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize("sizes", [SIZES, np.array([1e3, 3e3, 1e6, 1e9, 2e11, 1e14, 9e14, 1e15])])
@pytest.mark.parametrize(
    ("mean", "p", "verdict"),
    [
        (root, -0.5, "tight"),
        (lambda x: 1 / x, -0.5, "slack"),
        (lambda x: x**-0.3, -0.5, "violated"),
        (lambda x: 1 / x + 1e-3, -0.5, "violated"),
        (lambda x: 3 + 0 * x, 0, "tight"),
        (lambda x: 3 + 0 * x, -1 / 12, "violated"),
        (lambda x: x**2, 2, "tight"),
    ],
)
def test_known_curves(mean, p, verdict, sizes, noise):
    record = judge(*rows(mean, noise=noise, sizes=sizes), p)
    assert record["verdict"] == verdict
    json.dumps(record, allow_nan=False)


@pytest.mark.parametrize("seed", range(8))
def test_intervals_match_a_jackknife_written_out(seed):
    rng = np.random.default_rng(seed)
    x, y, replicate = rows(root, 7, 0.3, seed, sizes=np.sort(10 ** rng.uniform(1, 15, 6)))
    kept = (replicate < 3) | (rng.random(len(x)) < (0.6 if seed % 2 else 1))
    runs = pd.DataFrame({"x": x, "y": y, "r": replicate})[kept]

    def slope(runs):
        means = runs.groupby("x").y.mean()
        return stats.linregress(np.log(means.index), np.log(means)).slope

    left_out = np.array([slope(runs[runs.r != r]) for r in runs.r.unique()])
    error = np.sqrt((len(left_out) - 1) / len(left_out) * np.sum((left_out - left_out.mean()) ** 2))
    low, high = stats.t.interval(0.95, runs.groupby("x").size().min() - 1, slope(runs), error)
    full = judge(runs.x, runs.y, runs.r, -0.5)["windows"]["full"]
    assert full == pytest.approx({"slope": slope(runs), "low": low, "high": high})


@pytest.mark.parametrize("seed", range(8))
def test_units_order_and_labels_change_nothing(seed):
    rng = np.random.default_rng(seed)
    x, y, replicate = rows(lambda x: x ** rng.uniform(-0.7, -0.4), 5, 0.1, seed)
    order = rng.permutation(len(x))
    before = judge(x, y, replicate, -0.5)
    after = judge(7 * x[order], 1e-40 * y[order], [f"run {9 - r}" for r in replicate[order]], -0.5)
    for key in ("verdict", "slope", "low", "high"):
        assert after[key] == pytest.approx(before[key])


def test_the_mean_is_judged_and_not_the_typical_run():
    x, y, replicate = rows(root, noise=0)
    y[replicate < 8] = 1
    assert judge(x, y, replicate, -0.5)["slope"] > -0.02


@pytest.mark.parametrize("noise", [0, 0.005])
def test_a_slope_that_drifts_through_the_prediction_fails_and_one_that_settles_passes(noise):
    def curve(slopes):
        means = dict(zip(SIZES, 2 ** np.cumsum([0, *slopes]), strict=True))
        return rows(lambda x: np.array([means[size] for size in x]), noise=noise)

    drifting = judge(*curve(np.linspace(-0.56, -0.47, 8)), -0.5)
    assert drifting["verdict"] == "inconclusive" and "drifting" in drifting["reason"]
    assert judge(*curve([-0.7, -0.6, -0.55, -0.52, -0.5, -0.5, -0.5, -0.5]), -0.5)["verdict"] == "tight"


def test_a_steady_miss_is_not_called_noise():
    steady = judge(*rows(lambda x: x**1.054, noise=0.02), 1)
    assert steady["verdict"] == "inconclusive" and "steadily above 1.05" in steady["reason"]
    assert "replicates" not in steady["reason"]
    assert "too noisy" in judge(*rows(lambda x: x**1.054, 4, noise=0.3), 1)["reason"]


@pytest.mark.parametrize("seed", range(6))
def test_a_limit_at_zero_mirrors_the_reciprocal(seed):
    x, y, replicate = rows(lambda x: x ** (-0.3 - seed / 10) + 0.02 * (seed == 5), seed=seed)
    growing, shrinking = judge(x, y, replicate, -0.5), judge(1 / x, y, replicate, 0.5, limit=0)
    assert shrinking["verdict"] == growing["verdict"]
    assert (shrinking["low"], shrinking["high"]) == pytest.approx((-growing["high"], -growing["low"]))
    assert shrinking["points"]["mean"] == pytest.approx(growing["points"]["mean"][::-1])


def test_a_narrow_range_gets_no_verdict():
    record = judge(*rows(lambda x: (x / 100) ** 28, noise=0, sizes=np.linspace(100, 105, 6)), 0.5)
    assert record["verdict"] == "inconclusive" and "too narrow" in record["reason"]


def test_without_replicates_the_interval_is_that_of_correlated_noise_about_a_parabola():
    x, y, _ = rows(root, 1)
    record = judge(x, y, None, -0.5)
    design = np.vander(np.log(x / 4096), 3)
    correlation, inverse = 0.5 ** abs(np.subtract.outer(*[range(len(x))] * 2)), np.linalg.pinv(design)
    residual = np.eye(len(x)) - design @ inverse
    variance = np.sum((residual @ np.log(y)) ** 2) / np.trace(residual @ correlation)
    error = np.sqrt(variance * inverse[1] @ correlation @ inverse[1])
    expected = stats.t.interval(0.95, len(x) - 3, inverse[1] @ np.log(y), error)
    assert (record["windows"]["full"]["low"], record["windows"]["full"]["high"]) == pytest.approx(expected)
    assert record["rests_on"] == "scatter"


def test_means_with_standard_errors_give_nearly_the_interval_of_their_runs():
    x, y, replicate = rows(root, 400, 0.2)
    means = pd.Series(y).groupby(x).agg(["mean", "sem", "count"]).rename_axis("n")
    whole, summarised = judge(x, y, replicate, -0.5), sims.rates(means, "n", "mean", -0.5).iloc[0]
    assert summarised["slope"] == pytest.approx(whole["slope"])
    assert summarised["high"] - summarised["low"] == pytest.approx(whole["high"] - whole["low"], rel=0.1)


def test_a_declared_log_factor_is_divided_out():
    curve = rows(lambda x: root(x) * np.log(x) ** 2)
    assert judge(*curve, -0.5)["verdict"] == "violated"
    assert judge(*curve, -0.5, log_power=2)["verdict"] == "tight"


def test_rounding_error_gets_no_slope():
    record = judge(*rows(lambda x: 1e-30 + 0 * x), -0.5, rounding=1e-20)
    assert (record["verdict"], record["slope"]) == ("exact", None)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x, y, r: np.where((x == 512) & (r == 2), np.nan, y), "1 of 144 runs failed"),
        (lambda x, y, r: np.where(x == 512, np.inf, y), "16 of 144 runs failed"),
        (lambda x, y, r: y * np.nan, "144 of 144"),
        (lambda x, y, r: np.where(r == 2, np.nan, 0), "9 of 144"),
        (lambda x, y, r: y * (x < 65536), "zero at x = 65536"),
        (lambda x, y, r: y * ((x < 65536) | (r == 0)), "but one are zero at x = 65536"),
        (lambda x, y, r: y - 0.005, "negative"),
    ],
)
def test_unfit_rows_get_a_reason(spoil, cause):
    x, y, replicate = rows(root)
    record = judge(x, spoil(x, y, replicate), replicate, -0.5)
    assert record["verdict"] == "inconclusive" and cause in record["reason"]
    json.dumps(record, allow_nan=False)


@pytest.mark.parametrize(("sizes", "replicates"), [(0, 0), (1, 5), (2, 5), (4, 16), (9, 1), (9, 2)])
def test_too_little_data_is_inconclusive(sizes, replicates):
    record = judge(*rows(root, replicates, sizes=SIZES[:sizes]), -0.5)
    assert record["verdict"] == "inconclusive"
    assert ("5 sizes" if sizes < 5 else "3 replicates") in record["reason"]


def test_repeated_rows_and_sizes_without_a_logarithm_are_refused():
    with pytest.raises(InputError, match="2 rows at x = 4"):
        judge([4, 4], [1, 2], [0, 0], 0)
    with pytest.raises(InputError, match="above 0"):
        judge([0, 4], [1, 2], [0, 0], 0)


def test_the_replicates_asked_for_settle_a_true_rate():
    first = [judge(*rows(root, 5, 0.4, seed), -0.5) for seed in range(40)]
    asked = [int(found[1]) for record in first if (found := re.search(r"about (\d+)", record["reason"]))]
    second = [judge(*rows(root, count, 0.4, 100 + k), -0.5) for k, count in enumerate(asked)]
    assert len(asked) > 20 and np.mean([record["verdict"] in PASSING for record in second]) > 0.75


def test_calibration_on_a_sample_of_the_designs():
    script = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/calibration.py")))
    outcomes = script.simulate(script.DESIGNS[::23], trials=500, seed=1)
    for what, *check in script.requirements(outcomes, script.pass_rate(script.DECISIVE, 2000, seed=1)):
        assert script.is_met(*check), (what, *check)


def frame(x, y, replicate):
    return pd.DataFrame({"x": x, "y": y, "replicate": replicate})


def test_pairing_finds_a_small_gain_under_large_shared_noise():
    baseline = frame(*rows(root, 5, 0.5))
    method = baseline.assign(y=baseline.y * rows(lambda x: 0.9 * (x / 4096) ** -0.02, 5, 0.01, seed=1)[1])
    result = compare(method, baseline)
    assert result["paired"] and result["outcome"] == "lower"
    assert result["ratio"]["value"] == pytest.approx(0.9, abs=0.005)
    assert result["slope_difference"]["value"] == pytest.approx(-0.02, abs=0.003)
    assert compare(baseline, method)["outcome"] == "higher"
    unpaired = compare(method.assign(replicate=method.replicate + 5), baseline)
    assert (unpaired["paired"], unpaired["outcome"]) == (False, "inconclusive")


@pytest.mark.parametrize("offset", [0, 100])
def test_equal_methods_are_seldom_told_apart(offset):
    results = []
    for seed in range(100):
        x, y, replicate = rows(root, 5, 0.3, 1000 + seed)
        results.append(compare(frame(x, y, replicate + offset), frame(*rows(root, 5, 0.3, seed))))
    assert sum(result["outcome"] != "inconclusive" for result in results) <= 10
    assert sum(r["slope_difference"]["low"] < 0 < r["slope_difference"]["high"] for r in results) >= 89


def test_crossing_failing_and_identical_curves_have_no_winner():
    baseline = frame(*rows(root))
    assert compare(frame(*rows(lambda x: 100 / x, seed=1)), baseline)["outcome"] == "mixed"
    assert compare(baseline, baseline)["outcome"] == "inconclusive"
    failing = baseline.assign(y=baseline.y.where(baseline.index != 3) / 2)
    assert "failed" in compare(failing, baseline)["reason"]
    assert "no size in common" in compare(baseline.assign(x=baseline.x * 3), baseline)["reason"]
