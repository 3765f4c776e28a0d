"""Directions, floors, exact solvers and levels, for a study's claim and a user's table alike."""

import importlib
import itertools
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError
from scipy.integrate import simpson
from scipy.optimize import curve_fit

import sims
from sims.analysis.rule import PASSING
from sims.plots import rate
from sims.studies.claims import StudyClaim

pytestmark = pytest.mark.filterwarnings("error")


def ours(name, values, metric, noise=0.01, seeds=8):
    rows = pd.DataFrame(itertools.product(values, range(seeds)), columns=[name, "replicate"])
    rows = rows.assign(e1=metric(rows[name]) * np.random.default_rng(0).lognormal(0, noise, len(rows)))
    return pd.DataFrame(
        {"a": 1, **rows, "setting": rows[name].astype(str), "status": "ok", "source": "h", "format": 1}
    )


def claimed(rows, **fields):
    claim = StudyClaim(claim=1, statement="", mark="stated", metric="e1", **fields)
    (record,) = (record for series in claim.series(rows) for record in claim.verdicts(series))
    json.dumps(record, allow_nan=False)
    return record


def one(x, y, *asked, **options):
    return sims.rates(pd.DataFrame({"x": x, "y": y}), "x", "y", *asked, **options).iloc[0]


@pytest.mark.parametrize(
    ("power", "asked", "verdict"),
    [
        (0.5, {"exponent": 1}, "inconclusive"),
        (0.5, {"exponent": 1, "limit": 0}, "violated"),
        (0.5, {"exponent": 1, "limit": "inf"}, "slack"),
        (0.5, {"exponent": 0.5}, "tight"),
        (0.5, {"bound": "t0"}, "inconclusive"),
        (0.5, {"bound": "t0", "limit": 0}, "violated"),
        (-2, {"exponent": -1}, "inconclusive"),
        (-2, {"bound": "1/t0"}, "inconclusive"),
    ],
)
def test_a_study_and_a_table_get_one_verdict_and_no_pass_without_a_direction(power, asked, verdict):
    rows = ours("t0", 10.0 ** np.arange(-6, -1), lambda t0: t0**power)
    study, table = claimed(rows, variable="t0", **asked), sims.rates(rows, "t0", "e1", **asked).iloc[0]
    assert (study["verdict"], study["reason"]) == (verdict, table.reason) and table.verdict == verdict
    assert ("--limit 0" in table.reason) == (verdict == "inconclusive")


def test_a_far_faster_rate_is_slack_despite_a_noisy_last_step():
    n = np.repeat(2.0 ** np.arange(5, 14), 32)
    errors = abs(np.random.default_rng(0).standard_normal((10, len(n)))) * n**-1.5
    assert {one(n, y, -0.5).verdict for y in errors} == {"slack"}


@pytest.mark.parametrize(
    ("floor", "verdict"),
    [(8e-14, "tight"), (1e-16, "tight"), (0, "tight"), (1e-10, "violated"), (1e-7, "violated")],
)
def test_only_a_plateau_of_rounding_error_is_left_out(floor, verdict):
    dt = 0.5 / 2 ** np.arange(16)
    record = one(
        dt, (dt**4 * (dt > 2e-4) + floor * np.random.default_rng(0).uniform(0.5, 1.5, 16)), 4, limit=0
    )
    assert record.verdict == verdict and ("rounding error" in record.reason) == (verdict == "tight")


def test_a_floor_in_tiny_units_still_fails_and_a_declared_one_is_left_out():
    n = 2.0 ** np.arange(12)
    assert one(n, 1e-13 * (n**-2 + 1e-4), -2).verdict == "violated"
    assert one(n, n**-3 + 1e-7, -3).verdict == "violated"
    assert one(n, n**-3 + 1e-7, -3, rounding=1e-6).verdict == "tight"


def euler(steps):
    y, h = 1.0, 2 / steps
    for k in range(steps):
        y -= h * k * h * y**2
    return abs(y - 1 / 3)


def quadrature(steps):
    x = np.linspace(0, 1, steps + 1)
    return abs(simpson(np.exp(3 * x), x=x) - np.expm1(3) / 3)


@pytest.mark.parametrize("grids", [range(1, 8), range(3, 8), range(2, 17)])
@pytest.mark.parametrize(("error", "order"), [(euler, 1), (quadrature, 4)])
def test_a_real_solver_has_its_order_and_no_higher(error, order, grids):
    steps = [2**k for k in grids]
    errors = list(map(error, steps))
    assert one(steps, errors, -order).verdict in ("tight", "holds")
    assert one(steps, errors, -order - 0.5).verdict == "violated"


def test_a_coarse_first_grid_is_left_out_and_nobody_is_asked_for_replicates():
    n, y = 2.0 ** np.arange(4, 11), [0.6, 0.0510, 0.0251, 0.0124, 0.00620, 0.003125, 0.00155]
    record = one(n, y, -1)
    assert (record.verdict, record.sizes) == ("tight", 6) and "before 32" in record.reason
    record = one(n[:5], y[:5], -1)
    assert record.verdict in PASSING or ("coarse" in record.reason and "replicates" not in record.reason)


@pytest.mark.parametrize(
    "steps", [np.arange(100, 4001, 100), 2.0 ** np.arange(6, 13), np.arange(2000, 10001, 2000)]
)
def test_an_exponential_is_no_power_law(steps):
    record = one(steps, np.exp(-steps / 500))
    assert record.slope is None and "no power law" in record.reason
    assert one(steps, np.exp(-steps / 500), -1).verdict == "slack"


def losses(noise=0.0):
    table = pd.DataFrame(
        itertools.product(1e8 * 2 ** np.arange(6), 4e9 * 2 ** np.arange(6)), columns=["N", "D"]
    )
    loss = 1.8 + 480 * table.N**-0.35 + 2000 * table.D**-0.37
    return table.assign(loss=loss * np.random.default_rng(0).lognormal(0, noise, len(table)))


def test_a_loss_that_flattens_says_so_and_its_floor_is_found():
    plain = sims.rates(losses(), ["N", "D"], "loss").iloc[0]
    assert plain.joint["power_law"] is False and "flattens" in plain.reason and "--floor" in plain.caveat
    found = sims.rates(losses(), ["N", "D"], "loss", [-0.35, -0.5], floor=True)
    assert found.slope.tolist() == pytest.approx([-0.35, -0.37]) and found.floor[0]["value"] == pytest.approx(
        1.8
    )
    assert found.verdict.tolist() == ["tight", "violated"]


def test_a_fit_with_a_floor_matches_scipy_s_and_resists_an_outlier():
    table = losses(0.001)

    def law(x, c, a, b, p, q):
        return np.log(c + a * (x.N / 1e9) ** p + b * (x.D / 1e10) ** q)

    best, covariance = curve_fit(
        lambda _, *theta: law(table, *theta), table.N, np.log(table.loss), [1, 1, 1, -0.3, -0.3]
    )
    record = sims.rates(table, ["N", "D"], "loss", floor=True).iloc[0]
    assert record.slope == pytest.approx(best[3], abs=0.003)
    assert record.high - record.slope == pytest.approx(2.04 * covariance[3, 3] ** 0.5, rel=0.2)
    table.loc[3, "loss"] *= 1.3
    assert sims.rates(table, ["N", "D"], "loss", floor=True).slope[0] == pytest.approx(record.slope, abs=0.01)


@pytest.mark.parametrize(
    "mean", [lambda n: 1 + 0 * n, lambda n: 1 + np.minimum(n, 64) ** -0.5 + (n > 2000) / 5]
)
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_floor_excuses_no_flat_line_and_no_rise(mean, noise):
    rows = ours("n2", 4.0 ** np.arange(8), mean, noise)
    assert claimed(rows, variable="n2", exponent=-0.3, floor=True)["verdict"] not in PASSING


def test_the_calibration_of_floors_and_single_runs_on_a_few_tables(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    script = importlib.import_module("calibration_shapes")
    for outcomes in (
        script.simulate_floors(script.FLOOR_DESIGNS[::4], 2, 1),
        script.simulate_single_runs(1, 1),
    ):
        assert outcomes.exponent.mean() > 0.85 and outcomes[["violated", "slower passes"]].mean().max() < 0.05


@pytest.mark.parametrize("a", [[1, 2, 4], [-2, 0, 2, 4], [2]])
@pytest.mark.parametrize(
    ("share", "noise", "verdict"),
    [
        (1, 0.01, "holds"),
        (1.03, 0, "holds"),
        (0.1, 0.01, "violated"),
        (1.1, 0.01, "violated"),
        (-1, 0.01, "violated"),
        (1, 0.2, "inconclusive"),
    ],
)
def test_an_equality_holds_only_at_its_value(a, share, noise, verdict):
    assert (
        claimed(ours("a", a, lambda a: share * a / 2, noise), variable="a", equals="a/2")["verdict"]
        == verdict
    )


def test_a_level_has_its_tolerance_and_is_judged_at_a_variable_of_0():
    rows = ours("a", [0, 1, 2], lambda a: 1.1 + 3 * (a == 0))
    assert claimed(rows[rows.a > 0], variable="a", equals=1, within=0.2)["verdict"] == "holds"
    assert claimed(rows, variable="a", equals=1, within=0.2)["verdict"] == "violated"
    assert claimed(rows, variable="a", bound="2", constant=1)["verdict"] == "violated"
    assert claimed(rows, variable="a", bound="5", constant=1)["verdict"] == "holds"
    assert claimed(rows, variable="a", bound="5*a", constant=1)["verdict"] == "violated"
    assert claimed(rows.assign(e1=0.0), variable="a", equals="1")["verdict"] == "violated"


@pytest.mark.parametrize(
    "fields",
    [
        {"equals": "a", "bound": "2*a"},
        {"equals": "a", "exponent": 1},
        {"exponent": 1, "within": 0.1},
        {"exponent": 1, "limit": 1},
    ],
)
def test_fields_that_do_not_go_together_are_refused(fields):
    with pytest.raises(ValidationError):
        StudyClaim(claim=1, statement="", mark="stated", metric="e1", variable="a", **fields)


def test_nearly_equal_sizes_and_a_far_prediction_do_not_stretch_the_axes():
    n = np.array([10, 20, 40, 80, 80.001, 160, 320, 640])
    record = one(n, n**-0.5 * np.random.default_rng(0).lognormal(0, 0.02, 8), -0.5).to_dict()
    top, bottom, _ = rate.plot([record]).axes
    assert -1 < min(bottom.get_ylim()) < max(bottom.get_ylim()) < 0
    assert rate.plot([record | {"predicted": -5.0}]).axes[0].get_ylim()[0] > top.get_ylim()[0] / 5


def test_a_reference_slope_is_drawn_on_log_axes():
    table = pd.DataFrame({"n": [10, 20, 30, 40], "error": [4, 3, 2.5, 2.2]})
    (axes,) = sims.plot(table, "n", "error", slope="-1/2").axes
    assert np.polyfit(*np.log(axes.lines[1].get_xydata()).T, 1)[0] == pytest.approx(-0.5)
    assert (axes.get_xscale(), axes.get_yscale(), axes.texts[0].get_text()) == ("log", "log", "slope −1/2")


def test_a_few_sizes_are_measured_but_not_judged():
    n = 2.0 ** np.arange(4)
    assert one(n, n**-2).verdict is None and one(n, n**-2).slope == pytest.approx(-2)
    assert one(n, n**-2, -2).verdict == one(n, [1, 0.5, np.nan, 0.1]).verdict == "inconclusive"


def test_a_coarse_grid_does_not_spoil_a_ragged_curve_and_stays_in_the_picture():
    n = 2.0 ** np.arange(9)
    record = one(n, np.exp([2.5, 0.1, -0.1, 0.1, 0, -0.15, 0, 0.2, -0.1]) / n, -1)
    assert record.slope == pytest.approx(-1, abs=0.02) and record.points["left_out"]["x"] == [1]
    top = rate.plot([record.to_dict()]).axes[0]
    (hollow,) = (line for line in top.lines if line.get_markerfacecolor() == "none")
    assert hollow.get_ydata()[0] == pytest.approx(np.exp(2.5)) and top.get_ylim()[1] > np.exp(2.5)


def test_only_a_curve_that_keeps_steepening_is_an_exponential():
    k = np.arange(1.0, 21)
    assert one(k, np.exp(-(k**1.3) / 2)).slope is None
    n = 2.0 ** np.arange(14)
    assert one(n, 1 / (1 + n / 8)).slope == pytest.approx(-1, abs=0.05)
