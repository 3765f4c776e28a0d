import os
import shutil
import threading
from pathlib import Path

import pytest
import yaml
from pandas.testing import assert_frame_equal

from sims.api import overview
from sims.sweeps import execute
from sims.sweeps.compose import composer
from sims.sweeps.plan import plan
from sims.sweeps.store import Store

ROOT = Path(__file__).parents[2]
NEURAL = "score=subspace score.steps=20 score.width=8 d=2 D=6 n1=256 n2=64 samples=32 sampler.steps=4"
HOLDER = "world=holder score=gaussian n1=256 n2=64 pool=8192 samples=32"

# Each is bad for `run` and for `verify`, with a word that the message must hold.
BAD = {
    "d=100": "d=100",
    "n2=0": "n2=0",
    "n1=1.5": "n1=1.5",
    "t0=10": "t0=10",
    "sigma=-1": "sigma=-1",
    "nu=nan": "finite",
    "penalty=inf": "finite",
    "colour=1": "colour",
    "world=flat": "linear",
    "n2==3": "key=value",
    "n2=${nothing}": "nothing",
    "score=subspace sampler=exact": "no exact law",
    "labels=preference reward=ridge": "cannot learn",
    "score=subspace score.width=0": "score.width=0",
    "D=100000": "4096",
    "score=subspace n1=1e12": "limited",
    "seeds=1e6 a=[1,2,3,4,5,6]": "limited",
    "--config-dir nowhere": "nowhere",
    "reward=absent -cd lab": "absent_module",
    "reward=broken -cd lab": "broken_module.py, line 1",
    "reward=garbled -cd lab": "garbled.yaml",
    "hydra/launcher=nothing": "basic",
    "--colour": "--colour",
    "out=file": "not a folder",
    "out=file/below": "not a folder",
    "out=theirs": "would replace it",
    "out=": "empty",
    "-m out=a,b": "cannot be swept",
    "-m n2=interval(1,2)": "not a grid",
}
BAD_RUNS = {
    "n2=64,128": "add -m",
    "-m n2=64,128,0": "n2=0",
    "-m score=gaussian,subspace n1=1e12": "limited",
    "-m n1=range(100,1000) n2=range(100,1000)": "limited",
    "--cfg job colour=1": "colour",
    "--config-name nothing": "nothing",
}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        *(
            (f"{command} {w}", cause)
            for command in ("run", "verify shift_target")
            for w, cause in BAD.items()
        ),
        *((f"run {words}", cause) for words, cause in BAD_RUNS.items()),
    ],
)
def test_bad_input_is_one_sentence_and_touches_nothing(shell, line, cause):
    for name, text in {
        "file": "mine",
        "theirs/runs.csv": "a,b\n1,2\n",
        "lab/reward/absent.yaml": "_target_: absent_module.Learner",
        "lab/reward/broken.yaml": "_target_: broken_module.Learner",
        "lab/broken_module.py": "def (:",
        "lab/reward/garbled.yaml": "a: [",
    }.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    before = shell.files()
    [message] = shell(line, status=2).stderr.splitlines()
    assert cause in message
    assert shell.files() == before


def test_a_sweep_has_a_row_for_each_setting_target_and_replicate(shell):
    shell("run -m n1=1e3,1e6 n2=64 d=2,4 D=8 a=[1,2] coverage=1,0.5 seeds=3")
    rows = shell.rows("outputs/run")
    assert len(rows) == len(rows.drop_duplicates(["n1", "d", "coverage", "a", "replicate"])) == 48
    assert set(rows.n1) == {1000, 10**6}
    assert (rows.status == "ok").all()
    assert rows.subopt.nunique() == 48


def test_an_override_that_replaces_another_says_so(shell):
    assert "n2=128 replaces n2=64" in shell("run n2=64 n2=128 seeds=1").stderr
    assert shell.rows("outputs/run").n2.tolist() == [128]


def test_a_sweep_prints_standard_errors_and_leaves_a_picture(shell):
    printed = shell("run -m n2=64,256 D=32,64,128 seeds=4").stdout
    errors = shell.rows("outputs/run").query("n2 == 64 and D == 32").e1
    assert f"{errors.mean():.6g} ± {errors.std() / 2:.2g}" in printed
    assert Path("outputs/run/sweep.png").read_bytes().startswith(b"\x89PNG")
    assert overview.swept(shell.rows("outputs/run"), typed=[]) == ["D", "n2"]  # and not ν, which follows D
    shell("run -m score=gaussian,oracle")  # it may replace its own picture


def test_a_rerun_computes_only_what_is_new(shell):
    shell("run -m n2=1000,2000 a=1 seeds=3 out=grown")
    jobs = shell.jobs("grown")
    assert (
        "6 of them reused" in shell("run -m n2=2e3,1e3 a=1.0 seeds=3 threads=1 device=cpu out=grown").stdout
    )
    assert shell.jobs("grown") == jobs
    wider = "run -m n2=1000,2000,3000 a=1,2 seeds=5"
    assert "30 rows, 6 of them reused" in shell(f"{wider} out=grown").stdout
    shell(f"{wider} out=fresh")
    assert_frame_equal(shell.rows("grown"), shell.rows("fresh"), rtol=1e-12, atol=1e-20)
    assert len(shell.jobs("fresh")) == 3  # swept targets share a model too


@pytest.mark.parametrize("words", ["", NEURAL, HOLDER])
def test_a_seed_gives_the_same_rows(shell, words):
    shell(f"run {words} threads=2 out=together")
    shell(f"run {words} threads=1 out=again")
    assert_frame_equal(shell.rows("together"), shell.rows("again"), check_exact=True)
    for seeds in (1, 5):  # other stacks, which may round otherwise
        shell(f"run {words} seeds={seeds} out=apart")
    assert_frame_equal(shell.rows("together"), shell.rows("apart"), rtol=1e-4, atol=1e-4)
    shell(f"run {words} seeds=1 seed=1 out=other")
    assert shell.rows("other").e1[0] != shell.rows("apart").e1[0]


def test_a_resumed_sweep_keeps_its_stacks(tmp_path):
    store = Store(tmp_path)
    with composer() as compose:
        settings = [compose.setting({"seeds": 13}, ["labels=preference", "n2=64"])]
    *rest, last = plan(settings, store)
    execute.execute([last], store)
    assert [job.replicates for job in plan(settings, store)] == [job.replicates for job in rest]


def test_a_serial_sweep_runs_its_settings_side_by_side(shell, monkeypatch):
    both, experiment = threading.Barrier(2, timeout=120), execute.Experiment
    monkeypatch.setattr(execute, "Experiment", lambda *args: (both.wait(), experiment(*args))[1])
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    shell("run -m n2=64,128")


def test_editing_simulation_code_recomputes_and_editing_analysis_does_not(shell):
    for name, copy in {"rcgdm": "rcgdm", "sims": "sims", "conf": "sims/conf"}.items():
        shutil.copytree(ROOT / name, copy)

    def reused_after_editing(*patterns):
        for path in (path for pattern in patterns for path in Path().glob(pattern)):
            path.write_bytes(path.read_bytes() + b"EDITED = 1\n")
        return "5 of them reused" in shell.spawn("run", env={"PYTHONPATH": os.getcwd()}).stdout

    assert not reused_after_editing()
    assert reused_after_editing(
        *(f"sims/{part}/*.py" for part in ("analysis", "plots", "report", "commands"))
    )
    assert not reused_after_editing("rcgdm/process.py")
    assert len(shell.rows("outputs/run")) == 5


def test_hydras_own_options_run_nothing(shell):
    config = yaml.safe_load(shell("run world=holder --cfg job n2=7").stdout)
    assert (config["d"], config["n2"]) == (2, 7)
    assert "Hydra 1." in shell("run --version").stdout
    assert "labels: preference, real" in shell("run --help").stdout
    assert "sims.conf" in shell.spawn("run --info searchpath").stdout  # which turns on logging for good
    assert not shell.files()


def test_a_config_of_ones_own_can_declare_the_sweep(shell):
    Path("lab").mkdir()
    sweep = {"mode": "MULTIRUN", "sweeper": {"params": {"d": "2,3", "n2": "10,20"}}}
    Path("lab/mine.yaml").write_text(yaml.dump({"defaults": ["config", "_self_"], "D": 9, "hydra": sweep}))
    shell("run --config-dir lab --config-name mine n2=30 seeds=1")
    assert shell.rows("outputs/run")[["d", "D", "n2"]].to_numpy().tolist() == [[2, 9, 30], [3, 9, 30]]


def test_results_land_in_out_even_if_hydra_changes_folder(shell):
    shell("""run -m n2=64,128 hydra.job.chdir=true "out='é (1)'" """)
    assert len(Store("é (1)").read()) == 10
