"""The starved and the converged check, on learners whose behaviour is known by construction."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

import sims
from rcgdm.data import LinearReward
from rcgdm.rewards.linear import Ridge
from sims.studies.packs import all_studies
from sims.studies.runs import StudyRun
from sims.studies.training import after_checks, judge_check
from sims.sweeps.compose import composer
from sims.sweeps.store import Store, study_rows

CLAIM = {"claim": 1, "statement": "", "mark": "derived", "metric": "e1", "variable": "n2", "exponent": -0.5}
SIZES = [1e6, 1e8, 1e10, 1e12, 1e14]
STUDY = {"title": "", "settings": {"d": 2, "D": 4, "seeds": 128}, "sweep": {"n2": SIZES}, "claims": [CLAIM]}


class Descent(Ridge):
    """Least squares, but for the bias that an optimiser leaves after n·longer steps."""

    bias: float = 0.0
    longer: float = 1.0

    def fit(self, labels, d, streams):
        left = self.bias / np.sqrt(labels.n * self.longer)
        return LinearReward(super().fit(labels, d, streams).theta * (1 - left))


class Shrunk(Ridge):
    """Its error falls with n whatever the data are, and it does not say that it is trained."""

    def fit(self, labels, d, streams):
        return LinearReward(super().fit(labels, d, streams).theta * (1 - 10 / np.sqrt(labels.n)))


@pytest.fixture(autouse=True)
def study(shell, monkeypatch):
    monkeypatch.setattr("sims.report.publish._draw", lambda name, records, stamp: b"")
    write(STUDY)


def write(study):
    Path("lab/study").mkdir(parents=True, exist_ok=True)
    Path("lab/study/mine.yaml").write_text(yaml.dump(study))


def verified(reward):
    return sims.verify("mine", reward=reward, config_dir="lab", out="out").iloc[0]


def planned(study, *overrides):
    """What each check changes in the largest settings, and the sizes at which it does."""
    write(STUDY | study)
    with composer(["lab"]) as compose:
        run = StudyRun.of(all_studies(["lab"])["mine"], compose, "quick", overrides)
        usual, changes = [s.columns for s in run.settings], []
        for columns in (s.columns for s in run.check_settings):
            differences = [{k: v for k, v in columns.items() if other.get(k) != v} for other in usual]
            changes.append((columns["n1"], columns["n2"], min(differences, key=len)))
    return changes


@pytest.mark.parametrize(
    ("reward", "verdict", "outcomes"),
    [
        (Ridge(), "tight", {"starved": "passed"}),
        (Ridge(lam=1e18), "violated", {"starved": "failed"}),
        (Descent(), "tight", {"starved": "passed", "converged": "passed"}),
        (Descent(bias=0.12), "inconclusive", {"starved": "passed", "converged": "failed"}),
        (Descent(bias=10), "inconclusive", {"starved": "failed", "converged": "failed"}),
        (Shrunk(), "inconclusive", {"starved": "failed"}),
    ],
)
def test_a_rate_passes_only_if_it_comes_from_the_data(reward, verdict, outcomes):
    found = verified(reward)
    assert found["slope"] == pytest.approx(0 if verdict == "violated" else -0.5, abs=0.01)
    assert (found["verdict"], {name: c["outcome"] for name, c in found["checks"].items()}) == (
        verdict,
        outcomes,
    )
    assert ("training" in found["reason"]) == (verdict != "tight")


def test_the_figures_are_the_rows_and_the_rows_stay_out_of_the_curve():
    found, table = verified(Descent()), Store("out").read()
    [label] = {token.partition(":")[0] for token in table["studies"] if "~" not in token}
    curve, checks = study_rows(table, label), study_rows(table, f"{label}~checks")
    assert (len(curve), len(checks), set(checks["n2"])) == (5 * 128, 2 * 128, {1e14})
    assert found["points"]["mean"] == pytest.approx(curve.groupby("n2")["e1"].mean().tolist())
    ratio = checks.query("starve_n2 == 16")["e1"].mean() / curve.query("n2 == 1e14")["e1"].mean()
    assert found["checks"]["starved"]["ratio"]["value"] == pytest.approx(ratio)
    assert ratio == pytest.approx(4, rel=0.25)
    report = Path("out/report.html").read_text()
    assert f"multiplies the error by {ratio:.3g}" in report and "Converged check passed" in report


def test_the_terminal_shows_both_checks_of_a_learner_whose_yaml_has_no_longer(shell):
    Path("lab/reward").mkdir()
    Path("lab/reward/slow.yaml").write_text("_target_: slow_learner.Slow")
    Path("lab/slow_learner.py").write_text(
        "from rcgdm.rewards.linear import Ridge\n\nclass Slow(Ridge):\n    longer: float = 2.0\n"
    )
    said = shell("verify mine reward=slow --config-dir lab out=out").stdout
    assert set(shell.rows("out")["reward.longer"].dropna()) == {8}
    assert "Starved check passed" in said and "Converged check passed" in said
    assert json.loads(Path("out/verdicts.json").read_bytes())[0]["verdict"] == "tight"


def test_only_the_learners_that_the_variable_feeds_are_checked_and_all_else_is_unchanged():
    networks = {
        "world": "holder",
        "reward": "deep",
        "score": "subspace",
        "score.longer": 2,
        "n1": 64,
        "n2": 32,
    }
    sizes, in_n1 = [64, 128, 256], [CLAIM | {"metric": "subopt", "variable": "sqrt(n1)"}]
    assert planned({"settings": networks, "sweep": {"n2": sizes}}) == [
        (64, 256, {"starve_n2": 16}),
        (64, 256, {"reward.longer": 4}),
    ]
    path = {"settings": networks, "sweep": {"n1": sizes}, "derive": {"n2": "n1 / 2", "t0": "1 / n1"}}
    assert planned(path | {"claims": in_n1}) == [
        (256, 128, {"starve_n1": 16, "starve_n2": 16}),
        (256, 128, {"score.longer": 8, "reward.longer": 4}),
    ]
    assert planned(path | {"claims": [CLAIM | {"metric": "tv_learn", "variable": "n1"}]}) == [
        (256, 128, {"starve_n1": 16}),
        (256, 128, {"score.longer": 8}),
    ]
    assert planned({"settings": networks, "sweep": {"n2": sizes}}, "reward=features") == [
        (64, 256, {"starve_n2": 16})
    ]
    assert planned({"settings": networks, "sweep": {"n2": sizes}, "control": True}) == []


@pytest.mark.parametrize(
    ("settings", "claim", "starved"),
    [
        ({}, {}, {"starve_n2"}),
        ({}, {"metric": "angle"}, {"starve_n1"}),
        ({}, {"metric": "abs(subopt - e0)"}, {"starve_n1", "starve_n2"}),
        ({}, {"metric": "abs(e2_solver)"}, set()),
        ({"score": "oracle"}, {"metric": "off_support"}, set()),
        ({"score": "oracle"}, {"metric": "subopt"}, {"starve_n2"}),
        ({"score": "oracle"}, {"metric": "my_steps"}, {"starve_n2"}),
        ({}, {"kind": "identity"}, set()),
    ],
)
def test_any_other_curve_about_a_learner_is_starved_at_both_ends(settings, claim, starved):
    claims = [CLAIM | {"variable": "1/D", **claim}]
    write(STUDY | {"settings": {"d": 2, **settings}, "sweep": {"D": [8, 32, 4, 16]}, "claims": claims})
    with composer(["lab"]) as compose:
        reruns = StudyRun.of(all_studies(["lab"])["mine"], compose, "quick").check_settings
    assert [s.D for s in reruns] == ([32, 4] if starved else [])
    assert all({key for key in ("starve_n1", "starve_n2") if s.columns[key] == 16} == starved for s in reruns)


@pytest.mark.parametrize(
    ("design", "outcome", "cause"),
    [
        ({}, "passed", "within"),
        ({"derive": {"lam": "1 + 1e3 * (D == 64)"}}, "failed", "hardly depends"),
        ({"derive": {"lam": "1 + 1e3 * (D == 4)"}}, "failed", "hardly depends"),
        ({"derive": {"starve_n2": "100"}}, "unsure", "fewer than 4·d"),
    ],
)
def test_one_end_that_needs_no_data_or_has_too_few_is_no_pass(design, outcome, cause):
    settings = {"d": 2, "nu": 0.5, "seeds": 32}
    claims = [CLAIM | {"variable": "D", "exponent": 0}]
    write(STUDY | {"settings": settings, "sweep": {"D": [4, 8, 16, 32, 64]}, "claims": claims} | design)
    found = verified("ridge")
    assert found["checks"]["starved"]["outcome"] == outcome and cause in found["reason"]
    assert (found["verdict"] == "tight") == (outcome == "passed")


@pytest.mark.parametrize(
    "claim", [{"variable": "n2^2", "exponent": -0.25}, {"bound": "1/sqrt(n2)", "exponent": []}]
)
def test_a_check_is_measured_against_the_slope_in_n_however_the_claim_is_written(claim):
    write(STUDY | {"claims": [CLAIM | claim]})
    assert verified(Descent())["checks"]["starved"]["least_ratio"] == pytest.approx(2, rel=0.03)
    assert verified(Descent(bias=10))["verdict"] == "inconclusive"


@pytest.mark.parametrize(("noise", "outcome"), [(0.02, "passed"), (1.5, "unsure"), (np.nan, "unsure")])
def test_a_check_that_the_noise_or_a_failure_hides_is_no_pass(noise, outcome):
    usual = pd.DataFrame({"x": 1, "replicate": range(4), "y": 1.0})
    scatter = np.exp(noise * np.array([-1, 1, -1, 1]))
    check = judge_check("starved", usual.assign(y=4 * scatter / scatter.mean()), usual, slope=-0.5)
    assert check["outcome"] == outcome
    passing = after_checks({"verdict": "tight"}, {"starved": check})["verdict"]
    assert passing == ("tight" if outcome == "passed" else "inconclusive")
    assert after_checks({"verdict": "violated", "reason": ""}, {"starved": check})["verdict"] == "violated"


def test_a_failed_check_does_not_hide_that_the_limit_is_unknown():
    claim = CLAIM | {"metric": "off_support", "variable": "t0", "exponent": 1}
    write(
        STUDY | {"settings": {"seeds": 4}, "sweep": {"t0": [1e-2, 1e-3, 1e-4, 1e-5, 1e-6]}, "claims": [claim]}
    )
    found = verified("ridge")
    assert found["verdict"] == "inconclusive" and "limit" in found["reason"]


def test_planning_the_checks_of_our_learners_imports_no_torch():
    """A finished `verify` would spend much of its time on that."""
    claims = [CLAIM, CLAIM | {"metric": "e2", "variable": "n1"}]
    settings = {"world": "holder", "reward": "deep", "score": "subspace"}
    write(
        STUDY | {"settings": settings, "sweep": {"n2": [256, 512]}, "derive": {"n1": "n2"}, "claims": claims}
    )
    script = """
import sys
from sims.api.verify import StudyRun, all_studies, composer
with composer(["lab"]) as compose:
    assert StudyRun.of(all_studies(["lab"])["mine"], compose, "quick").check_settings
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
