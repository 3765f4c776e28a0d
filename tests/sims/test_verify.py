import json
import re
from pathlib import Path

import numpy as np
import pytest
import yaml

import sims
from rcgdm.errors import InputError
from rcgdm.rewards.linear import Ridge
from sims.studies import labels
from sims.studies.packs import all_studies, select
from sims.studies.runs import StudyRun
from sims.sweeps.compose import composer
from sims.sweeps.launch import Launcher
from sims.sweeps.plan import plan
from sims.sweeps.store import Store, study_rows

# The shift grows exactly as a².
CLAIM = {"claim": "x", "statement": "", "metric": "shift", "variable": "a", "exponent": 2, "mark": "derived"}
STUDY = {"title": "", "settings": {"seeds": 4}, "sweep": {"a": {"start": 64, "stop": "2^11"}}}
SIZES = [1e3, 1e5, 1e7, 1e9, 1e11]
RATE = {"metric": "e1", "variable": "n2", "exponent": "-1/2"}
LABELS = {"settings": {"d": 2, "D": 4, "seeds": 128}, "sweep": {"n2": SIZES}, "claim": RATE}
VERIFY = "verify --config-dir lab out=out"


@pytest.fixture(autouse=True)
def no_drawing(monkeypatch):
    """Drawing takes most of a small run's time, and test_report.py is about it."""
    monkeypatch.setattr("sims.report.publish._draw", lambda name, records, stamp: b"")


def write_study(name="mine", claim=None, **fields):
    path = Path(f"lab/study/{name}.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    claims = [{key: value for key, value in (CLAIM | (claim or {})).items() if value is not None}]
    path.write_text(yaml.dump(STUDY | {"claims": claims} | fields))


def records():
    return json.loads(Path("out/verdicts.json").read_bytes())


def verdicts():
    return {v["study"]: v for v in records()}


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
        ("labels denoise=true", {}, "Algorithm 1"),
        ("subspace score=oracle", {}, "no rows"),
        ("mine n2=64,128", {}, "does not sweep n2"),
        ("mine", {"claim": {"metric": "colour"}}, "colour"),
        ("mine", {"claim": {"alongside": "colour"}}, "colour"),
        ("mine", {"claim": {"by": ["colour"]}}, "colour"),
        ("mine", {"claim": {"where": {"score": "gausian"}}}, "no rows"),
        ("mine", {"claim": {"where": "a < 1"}}, "no rows"),
        ("mine", {"claim": {"exponent": "1/"}}, "1/"),
        ("mine", {"claim": {"exponent": "e1"}}, "e1"),
        ("mine", {"claim": {"exponent": "log(a)"}}, "`by`"),
        ("mine", {"claim": {"mark": "proved"}}, "mine.yaml"),
        ("mine", {"claim": {"kind": "test"}}, "mine.yaml"),
        ("mine", {"claim": {"bound": "a^2"}}, "place of an exponent"),
        ("mine", {"claim": {"variable": ["a", "d"]}}, "one exponent for each"),
        ("mine", {"claim": {"variable": ["a", "d"], "exponent": [2, 1]}}, "d does not vary"),
        ("mine", {"claim": {"bound": "0 * a", "exponent": None}}, "above 0"),
        ("mine", {"sweep": {"a": [0, 1, 2, 4, 8]}}, "above 0"),
        ("mine", {"sweep": {"a": [1, 2, 4, 8, 16], "lam": [1, 2]}}, "differ in lam"),
        ("mine", {"claim": {"where": {"path": "far"}}}, "path far"),
        ("mine", {"controls": ["nothing"]}, "nothing"),
        ("mine", {"claim": {"where": {"colour": "red"}}}, "colour"),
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


def test_a_study_file_reads_numbers_as_the_command_line_does(shell):
    Path("lab/study").mkdir(parents=True)
    Path("lab/study/mine.yaml").write_text(
        "title: t\nsettings: {seeds: 8}\nsweep: {n2: [1e2, 1e3, 1e4, 1e5, 1e6], lam: [1e-3, 1]}\nclaims:\n"
        "- {claim: u, statement: '${\\\\hat x}$', mark: derived, metric: e1, variable: n2, exponent: -5,"
        " where: {lam: 1e-3}}"
    )
    shell(f"{VERIFY} mine", status=1)
    assert (verdicts()["mine"]["verdict"], verdicts()["mine"]["sizes"]) == ("violated", 5)


def test_overrides_reach_a_study_and_not_its_control(shell):
    write_study(controls=["broken"], full={"settings": {"seeds": 6}}, derive={"lam": "n2 / 1000"})
    write_study("broken", {"exponent": 1}, control=True)
    shell(f"{VERIFY} mine profile=full n2=500 seed=3")
    table = Store("out").read()
    for study, expected in {"mine@n2=500": [500, 0.5, 3, 5], "broken": [8192, 1, 3, 3]}.items():
        assert study_rows(table, study)[["n2", "lam", "seed", "replicate"]].max().tolist() == expected
    assert verdicts()["mine"]["command"] == "rcgdm verify mine profile=full n2=500 seed=3 --config-dir lab"


def test_a_run_with_overrides_is_kept_apart_and_named_everywhere(shell):
    shell("verify shift_target out=out")
    [plain] = [v for v in records() if v["study"] == "shift_target"]
    said = shell("verify shift_target ambient=1 out=out").stdout
    first, second = (v for v in records() if v["study"] == "shift_target")
    assert first == plain and plain["meets"] and not plain["overrides"]
    assert (second["overrides"], second["meets"]) == (["ambient=1"], [])
    for text in (
        said,
        *(Path("out", name).read_text() for name in ("report.html", "verdicts.md", "verdicts.tex")),
    ):
        assert "with ambient=1" in text
    assert set(study_rows(Store("out").read(), "shift_target")["ambient"]) == {0}


@pytest.mark.parametrize("words", ["seeds=5", "seed=1", "ambient=0", "score=gaussian", "threads=1"])
def test_other_replicates_or_an_override_that_changes_nothing_replace_the_verdict(shell, words):
    write_study()
    shell(f"{VERIFY} mine")
    shell(f"{VERIFY} mine {words}")
    assert [v["overrides"] for v in records()] == [[]]


def test_a_config_of_the_users_in_place_of_ours_is_an_override(shell):
    Path("lab/reward").mkdir(parents=True)
    Path("lab/reward/ridge.yaml").write_text("_target_: rcgdm.rewards.linear.Ridge\nlam: 7.0")
    shell(f"{VERIFY} support_time")
    assert "reward/ridge.yaml" in verdicts()["support_time"]["overrides"][0]


@pytest.mark.parametrize("overrides", [["d=4"], ["D=4", "+x.y=[1, 'a/b:c']"], ["note=é#@ +"]])
def test_a_label_is_a_safe_name_that_keeps_its_overrides(overrides):
    label = labels.label("mine", overrides)
    assert not set(label) & set(" :/\\*?") and labels.overrides_in(label) == sorted(overrides)
    assert label.lower() != labels.label("mine", [word.swapcase() for word in overrides]).lower()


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


@pytest.mark.parametrize(
    ("claim", "control", "kind", "reason", "shown"),
    [
        ({}, {}, "test", "controlled", 1),
        ({"case": "A"}, {"of_case": ["A", "B"]}, "test", "controlled", 1),
        ({"case": "C"}, {"of_case": "A"}, "untested", "no control", 0),
        ({}, {"claim": "y"}, "untested", "no control", 0),
        ({}, {"metric": "2 * shift"}, "untested", "no control", 0),
        ({}, {"exponent": 2}, "untested", "control passed", 1),
        ({"kind": "identity"}, {}, "identity", "by construction", 1),
        ({"schedules_own": True}, {}, "identity", "schedule", 1),
    ],
)
def test_only_a_violated_control_of_its_own_makes_a_test(shell, claim, control, kind, reason, shown):
    write_study(claim=claim, controls=["broken"])
    write_study("broken", {"exponent": 1} | control, control=True)
    said = shell(f"{VERIFY} mine", status=int(reason == "control passed")).stdout
    mine = verdicts()["mine"]
    assert (mine["kind"], mine["kind_reason"], len(mine["own_controls"])) == (kind, reason, shown)
    assert ("True by construction" in said) == (reason in ("by construction", "schedule"))


@pytest.mark.parametrize("other", [{"d": 3}, {"nu": 1}, {"labels": "preference", "seeds": 16}])
def test_a_control_in_another_world_or_with_another_learner_vouches_for_nothing(shell, other):
    sizes = {"sweep": {"n2": {"start": 256, "stop": 4096}}}
    write_study(**LABELS, controls=["broken"])
    write_study("broken", RATE, control=True, settings=LABELS["settings"] | other | {"lam": 1e6}, **sizes)
    shell(f"{VERIFY} mine")
    assert verdicts()["broken"]["verdict"] == "violated"
    assert (verdicts()["mine"]["kind"], verdicts()["mine"]["kind_reason"]) == ("untested", "other control")


def test_a_fault_is_put_into_each_curve_and_into_the_users_own_method(shell):
    few = {"name": "few", "title": "too few labels", "derive": {"starve_n2": "ceil(sqrt(n2))"}}
    study = LABELS | {"sweep": {"n2": SIZES, "d": [2, 3]}, "claim": RATE | {"by": ["d"], "exponent": -0.4}}
    write_study(**study, faults=[few])
    said = " ".join(shell(f"{VERIFY} mine").stdout.split())
    claims = [v for v in records() if not v["control"]]
    assert [[own["group"] for own in v["own_controls"]] for v in claims] == [[{"d": 2}], [{"d": 3}]]
    assert (
        "Shown: claim x with reward=ridge for n2 = 1000 to 10¹¹ at d = 2" in said and "caught: 2 of 2" in said
    )

    class Mine(Ridge):
        pass

    found = sims.verify("mine", reward=Mine(), config_dir="lab", out="out")
    assert set(found["kind"]) == {"test"} and all("Mine" in own["reward"] for own in found["learner"])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"name": "few"}, "two faults"), ({"cases": ["x", "y"]}, "case y"), ({"variable": "n1"}, "no claim")],
)
def test_a_mistake_in_a_fault_is_refused(shell, changes, cause):
    write_study(faults=[{"name": "few", "title": ""}, {"name": "other", "title": ""} | changes])
    assert cause in shell(f"{VERIFY} mine", status=2).stderr


def test_a_fault_that_replaces_an_override_stays_with_the_overridden_run(shell):
    write_study(**LABELS, faults=[{"name": "heavy", "title": "a penalty", "derive": {"lam": "n2^0.7"}}])
    shell(f"{VERIFY} mine lam=2")
    assert [v["overrides"] for v in records()] == [["lam=2"]] * 2


def test_a_fault_that_does_not_suit_the_users_settings_is_left_out(shell):
    write_study(**LABELS, faults=[{"name": "few", "title": "few", "derive": {"starve_n2": "n2 / 1000"}}])
    assert "mine-few is left out" in shell(f"{VERIFY} mine n2=500,1e4,1e5,1e6,1e7").stderr
    assert [v["kind"] for v in records()] == ["untested"]


@pytest.mark.parametrize("word", ["process=ve", "a=null", "denoise=true"])
def test_the_papers_claims_are_about_its_own_algorithm(shell, word):
    assert "plain Algorithm 1" in shell(f"verify labels {word} out=out", status=2).stderr


def test_a_fault_that_does_not_show_in_a_users_method_leaves_it_untested_and_is_no_alarm(shell):
    write_study(**LABELS, faults=[{"name": "heavy", "title": "a penalty", "derive": {"lam": "n2^0.7"}}])
    found = sims.verify("mine", reward=Ridge(lam=2), config_dir="lab", out="out")
    assert found["kind_reason"].tolist() == ["control passed", "control"]
    shell(f"{VERIFY} mine reward.lam=2")


@pytest.mark.parametrize(
    "words",
    [
        "bound_reward lam=1e18 seeds=32",
        "latent_dimension lam=1e15",
        "kernel_shift starve_n1=1e14 seeds=8",
        "subspace_noisy +derive.starve_n1=n1/1024 seeds=4",
        "subspace +derive.starve_n1=n1/64 n1=1024,2048,4096,8192,16384",
        "bound_support score=frozen seeds=4",
    ],
)
def test_no_test_passes_that_has_learned_nothing(shell, words):
    found = sims.verify(*words.split(), out="out").query("not control and kind != 'identity'")
    assert set(found["verdict"]) <= {"inconclusive", "violated"}


def test_a_law_that_is_not_rough_vouches_for_no_minimax_rate(shell):
    study = yaml.safe_load(
        (Path(__file__).parents[2] / "conf/study/foundations/density_rates.yaml").read_bytes()
    )
    [fault], claim = study["faults"], study["claims"][0] | {"mark": "derived", "theorem": ""}
    design = {
        "settings": study["settings"],
        "derive": study["derive"],
        "paths": {"rough": study["paths"]["rough"]},
    }
    write_study(**design, sweep={}, claims=[claim], faults=[fault | {"paths": {}}])
    rough, smooth = (
        sims.verify("mine", *words, config_dir="lab", out="out").iloc[0]
        for words in ([], ["latent.amplitude=0"])
    )
    assert (rough["kind"], smooth["kind"], smooth["kind_reason"]) == ("test", "untested", "control passed")


def test_another_packs_control_of_the_same_number_makes_no_test(shell):
    write_study(**LABELS | {"claim": RATE | {"claim": 1}}, controls=["labels-few"])
    shell(f"{VERIFY} mine")
    assert verdicts()["labels-few"]["verdict"] == "violated"
    assert (verdicts()["mine"]["pack"], verdicts()["mine"]["kind"]) == ("user", "untested")


def test_packs_keep_their_names_and_numbers_apart(shell):
    write_study("theirs/shift_target", {"claim": 3, "headline": True})
    write_study("shift_target", {"claim": 3, "exponent": 3, "headline": True})
    shell("verify shift_target out=out")
    shell(f"{VERIFY} theirs shift_target")
    found = {v["pack"]: v["verdict"] for v in records() if v["study"] == "shift_target"}
    assert found == {"rcgdm": "tight", "theirs": "tight", "user": "slack"}
    plots = {path.stem for path in Path("out/plots").glob("*.png")}
    assert {"claim_03", "theirs_claim_03", "user_claim_03"} <= plots and "headline" not in plots


def test_studies_are_chosen_by_name_pack_tag_or_claim(shell):
    write_study("theirs/labels", {"claim": 1}, tags=["linear"])
    Path("lab/study/theirs/pack.yaml").write_text("by_default: false")
    studies = all_studies(["lab"])

    def chosen(*words):
        return {study.address for study in select(words, studies)}

    assert {"labels", "labels-few"} <= chosen("1") < chosen("linear") < chosen() < chosen("all")
    assert "theirs/labels" in chosen("all") - chosen()
    assert chosen("labels-few") == chosen("rcgdm/labels-few") == {"labels-few"}
    assert chosen("theirs") == chosen("theirs/1") == chosen("theirs/labels") == {"theirs/labels"}
    assert "theirs/labels" in shell("verify --list --config-dir lab").stdout


@pytest.mark.parametrize(
    ("folder", "pack", "cause"),
    [
        ("rcgdm", "", "rename its folder"),
        ("theirs", "sources: {a: A paper}", "needs a source"),
        ("theirs", "marks: {read: We read it.}", "not one of read"),
        ("theirs", "title: [", "pack.yaml"),
        ("theirs", "colour: red", "colour"),
        ("theirs", "title: a\ntitle: b", "title is given twice"),
    ],
)
def test_a_bad_pack_is_refused(shell, folder, pack, cause):
    write_study(f"{folder}/mine")
    Path(f"lab/study/{folder}/pack.yaml").write_text(pack)
    assert cause in shell(f"{VERIFY} mine", status=2).stderr


def test_a_bound_is_judged_on_each_path_and_a_false_one_is_violated_on_its_own(shell):
    paths = {"labels": {"sweep": {"n2": SIZES}}, "target": {"sweep": {"a": [64, 128, 256, 512, 1024]}}}
    claim = {"metric": "e1", "variable": None, "exponent": None, "along": {"labels": "n2", "target": "a"}}
    write_study(claim=claim | {"bound": "sqrt(a / n2)"}, settings={"seeds": 128}, sweep={}, paths=paths)
    shell(f"{VERIFY} mine", status=1)
    assert {v["variable"]: v["verdict"] for v in records()} == {"n2": "tight", "a": "violated"}
    assert records()[1]["slope"] == pytest.approx(0.5, abs=0.02)
    rows = study_rows(Store("out").read(), "mine").query("a == 1024")
    assert records()[1]["ratio"] == pytest.approx(rows["e1"].mean() / (1024 / 8192) ** 0.5)


def test_a_formula_may_use_the_target(shell):
    write_study(derive={"n2": "a^2", "lam": "n2 / 1e6"})
    shell(f"{VERIFY} mine")
    rows = shell.rows("out")
    assert (rows["n2"] == rows["a"] ** 2).all() and rows["lam"].tolist() == pytest.approx(rows["n2"] / 1e6)


def test_methods_are_compared_on_paired_replicates(shell):
    write_study(**LABELS)
    said = shell(f"{VERIFY} mine reward.lam=1,1000").stdout
    first, second = records()
    means = shell.rows("out").query("starve_n2 == 1").pivot_table("e1", "n2", "reward.lam")
    assert first["comparison"] is None and second["group"] == {"reward.lam": 1000}
    assert second["comparison"]["paired"] and second["comparison"]["outcome"] == "higher"
    assert second["comparison"]["ratio"]["value"] == pytest.approx((means[1000] / means[1]).prod() ** 0.2)
    assert "Against reward.lam = 1" in said and "The methods compared" in Path("out/report.html").read_text()


def test_another_method_takes_those_of_the_studys_options_that_it_has():
    def planned(overrides, **fields):
        study = all_studies()["labels"].model_copy(update=fields)
        with composer() as compose:
            return [s.columns for s in StudyRun.of(study, compose, "quick", overrides).settings]

    found = planned(["score=matched,gaussian"], settings={"score": "matched", "score.iterations": 3})
    assert {(s["score"], s.get("score.iterations")) for s in found} == {("matched", 3), ("gaussian", None)}
    steps = {"settings": {"sampler": "exponential"}, "sweep": {"sampler.steps": [7, 9]}}
    found = planned(["sampler=heun"], **steps)
    assert [(s["sampler"], s["sampler.steps"]) for s in found] == [("heun", 7), ("heun", 9)]
    with pytest.raises(InputError, match="needs an option steps"):
        planned(["sampler=exact"], **steps)


def test_the_quick_profile_lists_what_it_leaves_to_the_full_one(shell):
    paths = {"near": {}, "far": {"quick": False, "settings": {"d": 4}}}
    bound = {"variable": None, "exponent": None, "bound": "a^2", "along": {"near": "a", "far": "2 * a"}}
    write_study("theirs/paths", bound, paths=paths)
    write_study("theirs/slow", quick=False, controls=["broken"])
    write_study("theirs/broken", {"exponent": 1}, control=True)
    assert "profile=full: theirs/slow, theirs/paths (far)." in shell(f"{VERIFY} theirs").stderr
    assert [(v["study"], v["variable"]) for v in records()] == [("paths", "a")]
    shell(f"{VERIFY} theirs/slow")
    assert set(verdicts()) == {"paths", "slow", "broken"}
    assert "Left" not in shell(f"{VERIFY} theirs profile=full").stderr
    assert len(records()) == 4


def test_a_study_about_its_own_part_takes_another_only_by_name(shell):
    write_study("theirs/open")
    write_study("theirs/own", keeps=["score"])
    assert "theirs/own" in shell(f"{VERIFY} theirs score=oracle").stderr
    assert set(verdicts()) == {"open"}
    shell(f"{VERIFY} theirs/own score=oracle")
    assert set(verdicts()) == {"open", "own"}


@pytest.mark.parametrize(("factor", "verdict"), [(2, "holds"), (1.001, "inconclusive"), (0.5, "violated")])
def test_a_known_constant_is_judged_by_the_level_whatever_the_slope(shell, factor, verdict):
    claim = {"metric": "e1", "exponent": None, "bound": "sigma"}
    write_study(claim=claim, settings={"seeds": 64})
    shell(f"{VERIFY} mine", status=1)  # e1 grows with a, so with an unknown constant this is violated
    largest = shell.rows("out").query("starve_n2 == 1").groupby("a")["e1"].mean().max() / 0.1
    write_study(claim=claim | {"constant": float(factor * largest)}, settings={"seeds": 64})
    shell(f"{VERIFY} mine", status=int(verdict == "violated"))
    assert verdicts()["mine"]["verdict"] == verdict


def test_python_takes_live_parts_and_a_measure_that_declares_nothing(shell):
    def halved(trial):
        return {"half": np.full(trial.setting.seeds, trial.setting.n2**-0.5)}

    write_study(**LABELS | {"claim": RATE | {"metric": "half * sigma"}})
    options = {"config_dir": "lab", "out": "out", "reward": [Ridge(lam=1), Ridge(lam=2)]}
    with pytest.raises(InputError, match="half"):
        sims.verify("mine", **options)
    frame = sims.verify("mine", measures=[halved], **options)
    assert frame[["pack", "kind", "verdict"]].values.tolist() == [["user", "untested", "inconclusive"]] * 2
    assert frame["reason"].str.contains("hardly depends on the data.*alone would be tight").all()
    assert set(frame.columns) == set(records()[0])
    assert [group["reward"] for group in frame["group"]] == ["Ridge(lam=1.0)", "Ridge(lam=2.0)"]


def test_a_launcher_that_a_config_names_is_used(shell, monkeypatch):
    write_study()
    Path("lab/experiment").mkdir()
    Path("lab/experiment/far.yaml").write_text(
        "# @package _global_\ndefaults: [{override /hydra/launcher: joblib}]\nout: there"
    )
    kinds = []
    monkeypatch.setattr(Launcher, "launch", lambda self, jobs, store: kinds.append(self.kind))
    shell("verify mine +experiment=far --config-dir lab", status=1)
    assert kinds == ["JoblibLauncher"]
    [verdict] = json.loads(Path("there/verdicts.json").read_bytes())
    assert (verdict["verdict"], verdict["overrides"]) == ("inconclusive", [])


def test_any_study_may_name_the_launcher_but_two_may_not_disagree(shell, monkeypatch):
    write_study()
    for name in ("joblib", "submitit_local"):
        write_study(name, settings={"seeds": 4, "hydra/launcher": name})
    kinds = []
    monkeypatch.setattr(Launcher, "launch", lambda self, jobs, store: kinds.append(self.kind))
    assert "different launchers" in shell(f"{VERIFY} joblib submitit_local", status=2).stderr
    shell(f"{VERIFY} mine joblib hydra.launcher.n_jobs=2", status=1)
    shell(f"{VERIFY} joblib submitit_local hydra/launcher=basic", status=1)
    assert kinds == ["JoblibLauncher", "BasicLauncher"]


def test_a_listed_study_that_is_no_control_runs_too_and_makes_no_test(shell):
    write_study(controls=["unmarked"])
    write_study("unmarked", {"exponent": 1})
    shell(f"{VERIFY} mine", status=1)
    assert (verdicts()["unmarked"]["verdict"], verdicts()["mine"]["kind_reason"]) == (
        "violated",
        "no control",
    )


def test_where_and_by_may_name_what_only_the_rows_know(shell):
    write_study(claim={"where": {"status": "ok", "replicate": [1, 2, 3]}, "by": ["device", "d"]})
    shell(f"{VERIFY} mine")
    [verdict] = records()
    assert (verdict["verdict"], verdict["group"]) == ("tight", {"d": 16, "device": "cpu"})
    kept = shell.rows("out").query("replicate > 0")
    assert verdict["points"]["mean"] == pytest.approx(kept.groupby("a")["shift"].mean().tolist())


def test_no_claim_can_drop_its_failed_runs(shell):
    class Unlucky(Ridge):
        def fit(self, labels, d, streams):
            if 1 in streams.replicates:
                raise ArithmeticError
            return super().fit(labels, d, streams)

    write_study(claim={"where": {"status": "ok"}})
    found = sims.verify("mine", reward=Unlucky(), config_dir="lab", out="out")
    assert found["verdict"].tolist() == ["inconclusive"]


def test_the_manuals_pack_runs_as_it_is_written(shell):
    page = (Path(__file__).parents[2] / "docs/studies.md").read_text("utf-8")
    for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, "utf-8")
    shell(re.search(r"rcgdm (verify notes .*)", page)[1] + " out=out")
    claims = [v for v in records() if not v["control"]]
    assert {v["verdict"] for v in claims} <= {"tight", "holds", "slack"}
    reasons = [(1, "controlled"), *[(2, "no control")] * 2, *[(3, "by construction")] * 2]
    assert [(v["claim"], v["kind_reason"]) for v in claims] == reasons


def test_the_packages_studies_can_be_rehearsed_and_planned(tmp_path):
    with composer() as compose:
        runs = [StudyRun.of(study, compose, "quick") for study in all_studies().values()]
        assert all(len(run.rehearsal()) >= len(run.study.claims) for run in runs)
        settings = [s for run in runs for s in (*run.settings, *run.check_settings)]
    planned = {(job.setting.id, a) for job in plan(settings, Store(tmp_path)) for a in job.targets}
    assert planned == {(s.id, a) for s in settings for a in s.a}
