"""Whatever goes wrong, no finished row is lost or doubled, and a rerun gives an unbroken run's table."""

import json
import os
import random
import resource
import signal
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

from sims.sweeps.store import Store

SWEEP = "run -m n2=range(100,112) seeds=3 d=2 D=4"
LABELS = "verify labels d=2 D=4 seeds=16 n2=1024,4096,16384,65536,262144"


@pytest.fixture
def sweep(faulty):
    return f"{SWEEP} {faulty}"


def assert_resumes(shell, line, rounding=0.0):
    finished = Store("out").read().query("status == 'ok'")
    assert f"{len(finished)} of them reused" in shell(f"{line} out=out").stdout
    shell(f"{line} out=unbroken")
    assert_frame_equal(shell.rows("out"), shell.rows("unbroken"), rtol=rounding, atol=rounding)
    assert set(finished.written) <= set(Store("out").read().written)


def verdict():
    return next(v for v in json.loads(Path("out/verdicts.json").read_bytes()) if v["study"] == "labels")


def test_kills_at_random_moments(shell, sweep):
    chance, kept = random.Random(0), set()
    for stored in (1, 5, 12):  # the last falls around the writing of runs.csv
        process = shell.start(f"{sweep} out=out", env={"FAULT": "slow 0"})
        shell.wait_until(lambda: len(shell.jobs("out")) >= stored)  # noqa: B023
        shell.wait_until(lambda: chance.random() < 0.3)
        process.kill()
        process.communicate()
        assert kept <= shell.jobs("out")
        kept = shell.jobs("out")
    assert_resumes(shell, sweep)
    assert len(shell.jobs("out")) == 12


def test_a_killed_worker_leaves_no_verdict_resting_on_its_rows(shell, faulty):
    line = f"{LABELS} {faulty} out=out"
    launched = f"{line} hydra/launcher=joblib hydra.launcher.n_jobs=2"
    message = shell.spawn(launched, status=1, env={"FAULT": "die 16384"}).stderr
    assert "rows: missing" in message
    assert "again to retry" in message
    assert verdict()["verdict"] == "inconclusive"
    kept = shell.jobs("out")
    shell(line)
    assert kept < shell.jobs("out")
    shell(f"{LABELS} {faulty} out=unbroken")
    assert_frame_equal(shell.rows("out"), shell.rows("unbroken"), check_exact=True)
    assert Path("out/verdicts.json").read_bytes() == Path("unbroken/verdicts.json").read_bytes()


@pytest.mark.parametrize(("room", "stored"), [(1000, 1), (10_000, 12)], ids=["for a job", "for the table"])
def test_no_room(shell, sweep, room, stored):
    shell(f"{sweep} n2=100 out=out")
    table = Path("out/runs.csv").read_bytes()
    result = shell.spawn(
        f"{sweep} hydra.sweep.dir=hydra out=out",
        status=1,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        before=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert "again to resume" in result.stderr
    assert len(shell.jobs("out")) == stored
    assert Path("out/runs.csv").read_bytes() == table
    assert not list(Path("out").rglob("*.tmp"))
    assert_resumes(shell, sweep)


@pytest.mark.parametrize("keep", [0, 0.999])
@pytest.mark.parametrize("name", ["a job", "the table"])
def test_truncated_files(shell, name, keep):
    shell(f"{SWEEP} out=out")
    path = min(shell.jobs("out")) if name == "a job" else Path("out/runs.csv")
    os.truncate(path, int(keep * path.stat().st_size))
    assert len(Store("out").read()) == 36
    assert_resumes(shell, SWEEP)


@pytest.mark.parametrize(
    ("fault", "cause"), [("diverge", "failed: "), ("raise", "no luck (faulty_learner.py")]
)
def test_one_bad_replicate_fails_alone_and_is_retried(shell, sweep, monkeypatch, fault, cause):
    monkeypatch.setenv("FAULT", f"{fault} 105")
    message = shell(f"{sweep} out=out", status=1).stderr
    assert cause in message
    assert "once the cause is gone" in message  # until then, the same seed meets the same fault
    [failed] = shell.rows("out").query("status != 'ok'").to_dict("records")
    assert (failed["n2"], failed["replicate"]) == (105, 1)
    assert cause in failed["status"]
    assert shell.rows("out").subopt.count() == 35
    monkeypatch.delenv("FAULT")
    assert_resumes(shell, sweep, rounding=1e-12)  # it is retried in a stack of its own


def test_a_failed_row_makes_its_verdict_inconclusive(shell, faulty, monkeypatch):
    monkeypatch.setenv("FAULT", "diverge 4096")
    shell(f"verify shift_target n2=4096 {faulty} out=out", status=1)
    [failed] = [v for v in json.loads(Path("out/verdicts.json").read_bytes()) if not v["control"]]
    assert failed["verdict"] == "inconclusive"


def test_a_diverging_network_is_a_failed_row(shell):
    network = "score=dense score.width=8 score.steps=20 d=2 D=4 n1=256 samples=16 sampler.steps=4 seeds=2"
    shell(f"run -m {network} score.rate=1e-3,1e30 out=out", status=1)
    rows = shell.rows("out")
    assert ((rows.status == "ok") == (rows["score.rate"] < 1)).all()
    assert (rows.subopt.notna() == (rows.status == "ok")).all()


def test_two_sweeps_at_once_in_one_folder(shell, sweep):
    halves = [f"{sweep} n2=range({ends}) out=out" for ends in ("100,108", "104,112")]
    for process in [shell.start(half, env={"FAULT": "meet 0"}) for half in halves]:
        shell.finish(process)
    assert len(shell.jobs("out")) == 16  # both made the four settings that they share
    shell(f"{sweep} out=unbroken")
    assert_frame_equal(shell.rows("out"), shell.rows("unbroken"), check_exact=True)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize(
    "launcher", ["", "hydra/launcher=joblib hydra.launcher.n_jobs=2", "hydra/launcher=submitit_local"]
)
def test_ctrl_c_does_not_wait_for_a_long_job(shell, sweep, launcher):
    process = shell.start(f"{sweep} {launcher} out=out", env={"FAULT": "hang 105"})
    shell.wait_until(lambda: any(Path().glob("hanging-*")) and shell.jobs("out"))
    process.send_signal(signal.SIGINT)  # to the submitter alone, as on a cluster
    assert "again to resume" in shell.finish(process, status=130).stderr
    [worker] = Path().glob("hanging-*")
    shell.wait_until(lambda: not is_running(worker.name.partition("-")[2]))
    assert 0 < len(shell.rows("out")) < 36
    assert_resumes(shell, sweep)
