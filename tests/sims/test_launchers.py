"""Ray and SLURM need daemons, so scripts/clusters.sh tests those."""

import pickle
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from omegaconf import OmegaConf
from pandas.testing import assert_frame_equal

from rcgdm.errors import InputError
from sims.sweeps.compose import composer
from sims.sweeps.execute import execute
from sims.sweeps.launch import Worker, share_out
from sims.sweeps.plan import fitting_at_once, plan
from sims.sweeps.store import Store

JOBLIB, SUBMITIT = "hydra/launcher=joblib hydra.launcher.n_jobs=2", "hydra/launcher=submitit_local"
NEURAL = "score=subspace score.steps=20 d=2 D=6 n1=256 samples=32 sampler.steps=4"
no_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


def planned(folder, *overrides, **options):
    with composer() as compose:
        return plan([compose.setting({}, overrides)], Store(folder), **options)


@pytest.mark.parametrize(
    ("command", "launcher"),
    [
        (f"run -m {NEURAL} n2=64,128 a=1,2 seeds=2", JOBLIB),
        ("run -m n2=range(64,96) a=1,2 seeds=2", SUBMITIT),
        ("verify support_time", JOBLIB),
        ("verify support_time", SUBMITIT),
    ],
    ids=["run-joblib", "run-submitit", "verify-joblib", "verify-submitit"],
)
def test_a_launcher_gives_the_rows_of_a_serial_run(shell, faulty, command, launcher):
    shell(f"{command} {faulty} out=serial")
    shell.spawn(f"{command} {faulty} {launcher} out=launched", env={"OMP_NUM_THREADS": "2"})
    assert_frame_equal(shell.rows("launched"), shell.rows("serial"), check_exact=True)
    assert not list(Path("launched").rglob("tasks-*"))


def test_tasks_hold_each_job_once_and_are_worth_launching(tmp_path):
    [job] = planned(tmp_path)
    cheap = [replace(job, name=str(number)) for number in range(1000)]
    costly = [replace(job, cheap=False) for job in cheap]
    for jobs, most, count in [(cheap[:5], 9, 1), (cheap[:64], 9, 4), (costly[:5], 9, 5), (costly, 9, 9)]:
        tasks = share_out(jobs, most)
        assert len(tasks) == count
        assert sorted(job.name for task in tasks for job in task) == sorted(job.name for job in jobs)


def test_a_worker_needs_the_submitters_folder_and_code(tmp_path):
    worker, config = Worker(Store(tmp_path), tmp_path, ()), OmegaConf.create({"task": 0})
    with pytest.raises(RuntimeError, match="cannot see"):
        worker(config)
    (tmp_path / "0.pickle").write_bytes(pickle.dumps([replace(*planned(tmp_path), source="other")]))
    with pytest.raises(RuntimeError, match="code"):
        worker(config)
    assert Store(tmp_path).read().empty


def test_a_requeued_task_skips_the_jobs_that_it_stored(tmp_path):
    first, second = planned(tmp_path, "seeds=300")
    store = Store(tmp_path)
    execute([first], store)
    written = store.read().written.tolist()
    (tmp_path / "0.pickle").write_bytes(pickle.dumps([first, second]))
    Worker(store, tmp_path, ())(OmegaConf.create({"task": 0}))
    assert store.read().written[:150].tolist() == written
    assert len(store.read()) == 300


@no_gpu
def test_only_the_workers_need_the_gpu(tmp_path):
    overrides = [*NEURAL.split(), "device=cuda", "seeds=16"]
    with pytest.raises(InputError, match="no GPU"):
        planned(tmp_path, *overrides)
    jobs = planned(tmp_path, *overrides, elsewhere=True)
    assert [len(job.replicates) for job in jobs] == [16]
    execute(jobs, Store(tmp_path))
    assert Store(tmp_path).read().status.str.contains("no GPU").all()


@no_gpu
@pytest.mark.parametrize(("planner_has_gpu", "device"), [(True, "cpu"), (False, "cuda")])
def test_the_device_column_is_the_workers(tmp_path, monkeypatch, planner_has_gpu, device):
    monkeypatch.setattr("rcgdm.networks.has_usable_gpu", lambda device="cuda": planner_has_gpu)
    jobs = planned(tmp_path, *NEURAL.split(), "seeds=1", elsewhere=True)
    monkeypatch.setattr("rcgdm.networks.has_usable_gpu", lambda device="cuda": not planner_has_gpu)
    monkeypatch.setattr("rcgdm.networks.gpu_memory", lambda device: 2**34)
    execute(jobs, Store(tmp_path))
    assert Store(tmp_path).read().device.tolist() == [device]


@pytest.fixture
def card(monkeypatch):
    def insert(gibibytes):
        monkeypatch.setattr("rcgdm.networks.has_usable_gpu", lambda device="cuda": True)
        monkeypatch.setattr("rcgdm.networks.gpu_memory", lambda device: int(gibibytes * 2**30))

    return insert


@pytest.mark.parametrize("gibibytes", [2, 8, 80])
def test_stacks_fill_the_card_and_no_more(tmp_path, card, gibibytes):
    card(gibibytes)
    wide = "score=dense score.width=2048 score.batch=4096 n1=256 samples=64 seeds=256 device=cuda:1"
    jobs = planned(tmp_path, *wide.split())
    weights, activations = 4 * 4 * 2048**2, 4 * 2 * 2048 * 4096  # by hand, for the hidden layers alone
    largest = max(len(job.replicates) for job in jobs)
    assert 0.2 < largest * (weights + activations) / (gibibytes * 2**30) < 0.85
    assert fitting_at_once(jobs, 2**40) == 1


def test_a_network_too_large_for_the_card_is_refused(tmp_path, card):
    card(1)
    with pytest.raises(InputError, match=r"on the GPU, which can spare 0\.8 GiB"):
        planned(tmp_path, "score=dense", "score.width=4096", "score.depth=8", "device=cuda")
