"""`sims.run`: keywords, live objects, notebooks, and the state of the caller's process."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

import sims
from rcgdm.errors import InputError
from rcgdm.rewards.linear import Ridge
from rcgdm.samplers import Exponential
from rcgdm.scores.gaussian import GaussianClass
from sims.sweeps.store import Store

pytestmark = pytest.mark.usefixtures("shell")
PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
SMALL = {"d": 2, "D": 4, "seeds": 2}


class Shrunk:
    """A plain class, with no help from pydantic."""

    linear, uses_rows = True, False

    def __init__(self, factor):
        self.factor = factor

    def fit(self, labels, d, streams):
        reward = Ridge().fit(labels, d, streams)
        reward.theta[:] *= self.factor
        return reward


def notebook(*cells):
    """Runs the cells in IPython, in a process of its own, and returns what they printed."""
    driver = (
        "import json, sys\n"
        "from IPython.core.interactiveshell import InteractiveShell\n"
        "for cell in json.load(sys.stdin):\n"
        "    InteractiveShell.instance(colors='nocolor', xmode='Plain').run_cell(cell).raise_error()\n"
    )
    done = subprocess.run(
        [sys.executable, "-c", driver], input=json.dumps(cells), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_gives_the_command_lines_rows_and_shares_its_store(shell):
    rows = sims.run(
        n2=2 ** np.arange(8, 11), a=(1, 2), nu=[None, np.float32(0.5)], seeds=3, out=Path("é (1)")
    )
    assert len(rows) == 36
    line = """run -m n2=256,512,1024 a=1,2 nu=null,0.5 seeds=3 "out='é (1)'" """
    assert "36 of them reused" in shell(line).stdout
    keys = ["n2", "nu", "a", "replicate"]
    assert_frame_equal(
        *(table.sort_values(keys, ignore_index=True) for table in (rows, Store("é (1)").read())),
        check_dtype=False,
    )
    assert len(sims.run("n2=256,512", seeds=1, out="é (1)")) == 2  # only what was asked for


def test_live_parts_give_the_rows_of_their_names():
    named = sims.run(sampler="exponential", sampler__steps=[4, 8], reward__lam=3, **SMALL)
    live = sims.run(sampler=[Exponential(steps=4), Exponential(steps=8)], reward=Ridge(lam=3), **SMALL)
    swept = sims.run(sampler=Exponential(), sampler__steps=[4, 8], reward=Ridge(lam=3), **SMALL)
    assert live.subopt.tolist() == named.subopt.tolist()
    assert live["sampler.steps"].tolist() == [4, 4, 8, 8]
    assert_frame_equal(swept, live)  # the very rows, with their times of writing


def test_a_live_part_brings_the_defaults_of_its_class():
    assert sims.run(score=GaussianClass(), **SMALL).sampler.tolist() == ["exact"] * 2


def test_names_and_objects_share_an_axis_and_an_objects_later_changes_count():
    mine = Shrunk(1.0)
    rows = sims.run(reward=["ridge", mine], **SMALL)
    assert rows.reward.tolist() == ["ridge", "ridge", "Shrunk", "Shrunk"]
    assert rows.e1[:2].tolist() == rows.e1[2:].tolist()
    mine.factor = 0.5
    assert sims.run(reward=mine, **SMALL).e1.min() > 100 * rows.e1.max()
    assert sims.run(reward=mine, derive={"reward.factor": "d/2"}, **SMALL).e1.tolist() == rows.e1[:2].tolist()


def test_objects_that_differ_only_in_code_are_different_settings():
    def made(factor):
        class Hidden(Shrunk):
            def __init__(self):
                pass

        Hidden.factor = factor
        return Hidden()

    rows = sims.run(reward=[made(1.0), made(0.5)], **SMALL)
    assert rows.reward.nunique() == rows.groupby("reward").e1.mean().nunique() == 2


def test_a_parts_own_cache_is_no_edit():
    calls = []

    class Counting(Shrunk):
        def fit(self, labels, d, streams):
            calls.append(labels.n)
            return super().fit(labels, d, streams)

    for _ in range(2):
        sims.run(reward=Counting(1.0), **SMALL)
    assert len(calls) == 1


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"n2": []}, "no values"),
        ({"n2": range(10**12)}, "limited"),
        ({"n2": object()}, "only a part or a measure"),
        ({"reward": Ridge}, r"Ridge\(\)"),
        ({"reward": object()}, "fit"),
        ({"reward": Shrunk(1), "reward__size": 2}, "reward.size"),
        ({"reward": Ridge(), "reward__lam": -1}, "reward.lam"),
        ({"out": ["a", "b"]}, "cannot be swept"),
        ({"shift": 2}, "coverage"),
        ({"launcher": "nothing"}, "basic"),
        ({"derive": "n1"}, "maps settings"),
    ],
)
def test_bad_input_raises_and_touches_nothing(shell, keywords, cause):
    with pytest.raises(InputError, match=cause):
        sims.run(**keywords)
    assert not shell.files()


def test_a_part_that_exits_fails_its_rows_and_not_the_process():
    class Quitter(Shrunk):
        def fit(self, labels, d, streams):
            sys.exit(3)

    assert sims.run(reward=Quitter(1), **SMALL).status.str.contains("SystemExit").all()


CELL = """
class Mine(Ridge):
    def fit(self, labels, d, streams):
        reward = super().fit(labels, d, streams)
        reward.theta[:] *= scale()
        return reward
"""


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_a_class_from_a_cell_is_reused_until_it_or_what_it_refers_to_changes(launcher):
    options = "hydra__launcher__n_jobs=2" if launcher == "joblib" else ""
    run = (
        f"rows = sims.run(reward=Mine(), d=2, D=4, seeds=1, launcher='{launcher}', {options})\n"
        "print('row', rows.e1.item(), rows.written.item())"
    )
    start = "import sims\nfrom rcgdm.rewards.linear import Ridge\nSCALE = 1\ndef scale(): return SCALE"
    start += " * one()\nimport functools\n@functools.cache\ndef one(): return 1"
    cells = [start, CELL, run, f"# Again.\n{CELL}", run, "SCALE = 2", run, CELL.replace("*=", "/="), run]
    printed = notebook(*cells, CELL, "SCALE = 1", run)
    first, again, doubled, halved, back = (
        tuple(map(float, row)) for row in re.findall(r"row (\S+) (\S+)", printed)
    )
    assert first == again == back
    assert 100 * first[0] < halved[0] != doubled[0] > 100 * first[0]


STATE = """
import logging, os, sys
import hydra, matplotlib, numpy, torch
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf
from threadpoolctl import threadpool_info

torch.set_num_threads(3)
logging.basicConfig(filename="mine.log", filemode="w", level=logging.ERROR)
hydra.initialize_config_dir(os.getcwd(), version_base="1.2")
OmegaConf.register_new_resolver("now", lambda pattern: "mine", replace=True)
pools = {pool["filepath"] for pool in threadpool_info()}

def state():
    root = logging.getLogger()
    return [
        dict(os.environ), os.getcwd(), list(sys.path), list(sys.argv), dict(matplotlib.rcParams),
        torch.get_num_threads(), [p["num_threads"] for p in threadpool_info() if p["filepath"] in pools],
        root.level, list(root.handlers), root.handlers[0].stream.closed,
        GlobalHydra.instance().hydra, hydra.version.getbase(), OmegaConf.create({"a": "${now:x}"}).a,
        torch.get_rng_state().tolist(), numpy.random.get_state()[1].tolist(),
    ]

before = state()
"""


def test_the_process_is_left_as_it_was(lab):
    network = "score='dense', score__steps=2, score__width=4, sampler__steps=2, samples=8, n1=64, d=2, D=4"
    notebook(
        STATE,
        f"import sims\nsims.run({network}, seeds=1, config_dir='lab')\nassert state() == before",
        "sims.run(n2=9, launcher='joblib', hydra__launcher__n_jobs=1)\nassert state() == before",
        "try: sims.run(colour=1)\nexcept ValueError: assert state() == before",
    )


def test_a_library_that_a_job_first_imports_gets_its_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    notebook(
        "import sims, sys\ndef late(_):\n    import torch\n    return {'late': [torch.get_num_threads()]}",
        "assert sims.run(measures=[late], seeds=1).late.item() == 1",
        "assert sys.modules['torch'].get_num_threads() == 2",
    )


def test_the_manuals_notebook_runs_and_ends_in_a_figure():
    cells = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    check = (
        "assert (rows.status == 'ok').all() and figure.axes[0].lines\nassert len(figure._repr_png_()) > 5000"
    )
    notebook(*cells, check, "assert rows.groupby('sampler').source.nunique().max() == 1")
