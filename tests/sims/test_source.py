"""Which edits make a row stale: those to code that can change it, and no others."""

import importlib
import sys
import textwrap
from pathlib import Path

import pytest

import sims
from rcgdm.errors import InputError
from sims.sweeps.compose import composer, user_paths
from sims.sweeps.fingerprint import Fingerprint
from sims.sweeps.source import Sources

SCALED = """
from rcgdm.rewards.linear import Ridge

SCALE = 1.0

class Scaled(Ridge):
    def fit(self, labels, d, streams):
        reward = super().fit(labels, d, streams)
        reward.theta[:] *= SCALE
        return reward
"""
MEASURE = "\nclass Spread:\n    def __call__(self, trial):\n        return {'spread': 1}\n"


def source(lab):
    with composer(user_paths(lab)) as compose:
        setting = compose.setting({"reward": "mine"})
    return Sources([setting]).of(setting)


@pytest.mark.parametrize("edited", ["__init__.py", "learner.py", "sub/helper.py", "starred.py", "late.py"])
def test_the_hash_follows_every_kind_of_import(lab, edited):
    learner = "from .sub import helper\nfrom theirs.starred import *\ndef f():\n    import theirs.late\n"
    lab.write({f"theirs/{name}.py": "" for name in ("__init__", "sub/helper", "starred", "late", "unused")})
    lab.write({"theirs/learner.py": learner, "reward/mine.yaml": "_target_: theirs.learner.Learner"})
    before = source(lab)
    lab.append("theirs/unused.py", "x = 1\n")
    assert source(lab) == before
    lab.append(f"theirs/{edited}", "x = 1\n")
    assert source(lab) != before


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("SCALE = 1.0", "# A comment.\n\n\nSCALE = (1.00)  # and another", False),
        ("from rcgdm", '"""A docstring."""\nfrom rcgdm', False),
        ("(Ridge):\n", '(Ridge):\n    """Of a class."""\n', False),
        ("streams):\n", 'streams):\n        """Of a method."""\n', False),
        ("return reward\n", f"return reward\n{MEASURE}", True),
        ("SCALE = 1.0", "SCALE = 2.0", True),
        ("SCALE = 1.0", "SCALE = 1.0\nNAME = 'text'", True),
    ],
)
def test_only_code_counts(lab, old, new, matters):
    lab.write({"scaled.py": SCALED, "reward/mine.yaml": "_target_: scaled.Scaled"})
    before = source(lab)
    lab.edit("scaled.py", old, new)
    assert (source(lab) != before) == matters


@pytest.mark.parametrize(
    "nested",
    ["{_target_: inner.Net, _partial_: true}", "[{_target_: hydra.utils.get_class, path: inner.Net}]"],
)
def test_a_nested_target_counts(lab, nested):
    lab.write(
        {"inner.py": "class Net: size = 1", "reward/mine.yaml": f"_target_: outer.A\nnetwork: {nested}"}
    )
    before = source(lab)
    lab.edit("inner.py", "1", "2")
    assert source(lab) != before


def test_a_part_chosen_by_name_runs_as_its_file_is_now(lab, monkeypatch):
    def error():
        return sims.run(reward="mine", config_dir=lab, seeds=1).e1.item()

    lab.write({"scaled.py": SCALED, "reward/mine.yaml": "_target_: scaled.Scaled"})
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    monkeypatch.syspath_prepend(lab)
    theirs = importlib.import_module("scaled")
    theirs.SCALE = 3.0  # in no file, so it must not reach rows that are filed under the file's hash
    first = error()
    assert first == sims.run(seeds=1).e1.item()
    lab.edit("scaled.py", "1.0", "2.0")  # the same size, and perhaps the same second
    assert error() > 100 * first
    assert sys.modules["scaled"] is theirs
    assert theirs.SCALE == 3.0


def test_a_live_part_runs_as_it_is_in_memory(lab, monkeypatch):
    def error():
        return sims.run(reward=module.Scaled(), seeds=1).e1.item()

    lab.write({"scaled.py": SCALED})
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(lab)
    module = importlib.import_module("scaled")
    first = error()
    lab.edit("scaled.py", "1.0", "2.0")
    assert error() == first
    importlib.reload(module)
    assert error() > 100 * first


def test_two_folders_may_have_modules_of_one_name(lab):
    errors = []
    for folder, scale in (("one", "1.0"), ("two", "2.0")):
        lab.write({f"{folder}/scaled.py": SCALED.replace("1.0", scale)})
        lab.write({f"{folder}/reward/mine.yaml": "_target_: scaled.Scaled"})
        errors.append(sims.run(reward="mine", config_dir=Path(lab, folder), seeds=1).e1.item())
    assert errors[1] > 100 * errors[0]


def test_a_module_that_an_installed_one_hides_is_refused(lab):
    lab.write({"random.py": SCALED, "reward/mine.yaml": "_target_: random.Scaled"})
    with pytest.raises(InputError, match="hidden"):
        source(lab)


CELL = """
import dataclasses, functools, re
import numpy as np
from rcgdm.options import Options

RATE, UNUSED, TABLE, NAMES = 0.5, 7, np.arange(2000.0), {"x", "y"}
PATTERN = re.compile("a+")

@functools.cache
def helper(x, shift=1, *, power=2):
    return max(x, 0, key=abs) + shift + RATE

def made(factor):
    return lambda x: factor * x

@dataclasses.dataclass
class Inner:
    depth: int = 3

class Model(Options):
    width: int = 16

class Base:
    gain = 4
    @property
    def doubled(self):
        return self.gain * 2
    @staticmethod
    def fixed():
        return [helper(i) for i in range(5)]

class Part(Base):
    def __init__(self, steps):
        self.steps, self._scale, self.me = steps, made(6), self
    @functools.cache
    def __call__(self, x):
        if x:
            return None
        return super().fixed(), TABLE, NAMES, PATTERN, Inner(), Model(), Part

part = Part(20)
"""


def digest(cell):
    namespace = {"__name__": "__main__"}
    exec(textwrap.dedent(cell), namespace)
    fingerprint = Fingerprint(namespace["part"])
    assert not fingerprint.doubt
    return fingerprint.digest


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5, 7", "0.25, 7"),
        ("np.arange(2000.0)", "np.arange(2000.0) + (np.arange(2000) == 1000)"),
        ('"y"', '"z"'),
        ("a+", "b+"),
        ("shift=1", "shift=2"),
        ("power=2", "power=3"),
        ("key=abs", "default=abs"),
        ("+ shift", "- shift"),
        ("made(6)", "made(7)"),
        ("depth: int = 3", "depth: int = 4"),
        ("width: int = 16", "width: int = 17"),
        ("gain = 4", "gain = 4.0"),
        ("gain * 2", "gain * 3"),
        ("range(5)", "range(6)"),
        ("if x:", "if not x:"),
        ("Part(20)", "Part(21)"),
    ],
)
def test_a_fingerprint_notices_all_that_an_object_refers_to(old, new):
    assert old in CELL
    assert digest(CELL.replace(old, new)) != digest(CELL)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.5, 7", "0.5, 8"),
        ("class Base:", "# A comment.\n\n\nclass Base:\n    'A docstring.'"),
        ("(Options):", "(Options):\n    'A docstring.'"),
        ("(self, x):", "(self, x):\n        'A docstring.'"),
        ("(x, 0, key=abs)", "(\n  x,\n  0,  # why\n  key=abs,\n)"),
        ("part = Part(20)", "part = Part(20)\nhelper(3), Model(), __import__('copy').deepcopy(part)"),
    ],
)
def test_a_fingerprint_ignores_what_cannot_change_a_result(old, new):
    assert old in CELL
    assert digest(CELL.replace(old, new)) == digest(CELL)


def test_a_fingerprint_reads_a_networks_weights():
    import torch

    def network(seed):
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            return Fingerprint(torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.SiLU())).digest

    assert network(0) == network(0) != network(1)
