import json
from pathlib import Path

import pytest
import yaml

from sims.sweeps.compose import composer
from sims.sweeps.plan import plan
from sims.sweeps.store import Store, study_rows
from sims.sweeps.studies import all_studies, select

# The shift grows exactly as a².
CLAIM = {"claim": "x", "statement": "", "metric": "shift", "variable": "a", "exponent": 2, "mark": "derived"}
STUDY = {"title": "", "settings": {"seeds": 4}, "sweep": {"a": {"start": 64, "stop": "2^11"}}}
VERIFY = "verify --config-dir lab out=out"


def write_study(name="mine", claim=None, **fields):
    Path("lab/study").mkdir(parents=True, exist_ok=True)
    study = STUDY | {"claims": [CLAIM | (claim or {})]} | fields
    Path(f"lab/study/{name}.yaml").write_text(yaml.dump(study))


def verdicts():
    return {v["study"]: v for v in json.loads(Path("out/verdicts.json").read_bytes())}


@pytest.mark.parametrize(
    ("claim", "control", "words", "verdict", "status"),
    [
        ({}, False, "", "tight", 0),
        ({"exponent": 1}, False, "", "violated", 1),
        ({"exponent": 1, "finding": "Known."}, False, "", "violated", 0),
        ({}, False, "seeds=2", "inconclusive", 0),
        ({"exponent": 1}, True, "", "violated", 0),
        ({}, True, "", "tight", 1),
        ({"exponent": 1}, True, "seeds=2", "inconclusive", 1),
    ],
)
def test_exit_statuses(shell, claim, control, words, verdict, status):
    write_study(claim=claim, control=control)
    shell(f"{VERIFY} mine {words}", status)
    assert (verdicts()["mine"]["verdict"], verdicts()["mine"]["control"]) == (verdict, control)


@pytest.mark.parametrize(
    ("words", "study", "cause"),
    [
        ("nothing", {}, "no study called nothing"),
        ("mine profile=slow", {}, "quick or full"),
        ("mine denoise=true", {}, "Algorithm 1"),
        ("mine n2=64,128", {}, "does not sweep n2"),
        ("mine", {"claim": {"metric": "colour"}}, "colour"),
        ("mine", {"claim": {"by": ["colour"]}}, "colour"),
        ("mine", {"claim": {"exponent": "1/"}}, "1/"),
        ("mine", {"claim": {"mark": "proved"}}, "mine.yaml"),
        ("mine", {"controls": ["nothing"]}, "nothing"),
        ("mine", {"settings": {"colour": 1}}, "colour"),
        ("mine", {"sweep": {"n2": []}}, "no values"),
        ("mine", {"sweep": {"n2": {"start": 8, "stop": 4}}}, "start ≤ stop"),
        ("mine", {"sweep": {"d": [2, 100]}}, "d=100"),
        ("mine", {"derive": {"t0": "1/colour"}}, "colour"),
    ],
)
def test_a_bad_study_is_refused_before_any_work(shell, words, study, cause):
    write_study(**study)
    [message] = shell(f"{VERIFY} {words}", status=2).stderr.splitlines()
    assert cause in message
    assert not Path("out").exists()


def test_overrides_reach_a_study_and_not_its_control(shell):
    write_study(controls=["broken"], full={"settings": {"seeds": 6}}, derive={"lam": "n2 / 1000"})
    write_study("broken", {"exponent": 1}, control=True)
    shell(f"{VERIFY} mine profile=full n2=500 seed=3")
    table = Store("out").read()
    for study, expected in {"mine": [500, 0.5, 3, 5], "broken": [8192, 1, 3, 3]}.items():
        assert study_rows(table, study)[["n2", "lam", "seed", "replicate"]].max().tolist() == expected
    assert verdicts()["mine"]["command"] == "rcgdm verify mine profile=full n2=500 seed=3 --config-dir lab"


def test_studies_share_rows_and_a_folder(shell):
    write_study("first")
    write_study("second", settings={"seeds": 3})
    shell(f"{VERIFY} first")
    jobs = shell.jobs("out")
    shell(f"{VERIFY} second")
    assert shell.jobs("out") == jobs
    assert set(verdicts()) == {"first", "second"}
    assert shell.rows("out").studies.value_counts().to_dict() == {
        "first:quick second:quick": 18,
        "first:quick": 6,
    }


def test_a_claim_that_matches_no_rows_is_reported(shell):
    write_study(claim={"where": {"score": "gausian"}})
    assert "claim x of mine has no rows" in shell(f"{VERIFY} mine").stderr


def test_studies_are_chosen_by_name_tag_or_claim(shell):
    studies = all_studies()
    by_claim = {study.name for study in select(["1"], studies)}
    assert {"labels", "control_ridge"} <= by_claim < {study.name for study in select(["linear"], studies)}
    assert "labels" in shell("verify --list").stdout
    assert not shell.files()


def test_the_packages_studies_can_be_planned(tmp_path):
    with composer() as compose:
        settings = [s for study in all_studies().values() for s in study.expand(compose, "quick", {}, {})]
    planned = {(job.setting.id, a) for job in plan(settings, Store(tmp_path)) for a in job.targets}
    assert planned == {(s.id, a) for s in settings for a in s.a}
