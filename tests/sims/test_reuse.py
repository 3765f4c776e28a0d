"""However a user's code reaches a number, an edit to it gives the new value, and never a crash."""

import importlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sims
from sims.sweeps import modules
from sims.sweeps.record import changed_code
from sims.sweeps.store import Store

SMALL = {"d": 2, "D": 4, "a": 1, "seeds": 1, "out": "out"}
VALUE = "def value(trial):\n    return 1.0 * trial.label\n"
CALL = "class M:\n    def __call__(self, trial):\n        {}\n        return {{'q': {}(trial)}}\n"
SOURCES = "str(pathlib.Path(__file__).parents[1] / 'src')"
# The measure's file, the file that holds VALUE, and whether the code can be followed.
ROUTES = {
    "a registry": (
        f"ALL = []\n@ALL.append\n{VALUE}" + CALL.format("", "ALL[0]"),
        "mm.py",
        True,
    ),
    "a name in a string": ("import far\n" + CALL.format("", "getattr(far, 'val' + 'ue')"), "far.py", True),
    "a cached helper": (
        "import functools, far\n@functools.cache\ndef pick(): return far.value\n" + CALL.format("", "pick()"),
        "far.py",
        True,
    ),
    "a late import": (CALL.format("from far import value", "value"), "far.py", True),
    "a folder without __init__": (
        "from bare import far\n" + CALL.format("", "far.value"),
        "bare/far.py",
        True,
    ),
    "an optional import": (
        "try: import no_such_module\nexcept ImportError: import far\n" + CALL.format("", "far.value"),
        "far.py",
        True,
    ),
    "sys.path.insert": (
        f"import sys, pathlib\nsys.path.insert(0, {SOURCES})\nimport far\n" + CALL.format("", "far.value"),
        "../src/far.py",
        True,
    ),
    "site, and a late import": (
        f"import site, pathlib\nsite.addsitedir({SOURCES})\n" + CALL.format("import far", "far.value"),
        "../src/far.py",
        True,
    ),
    "sys.path, in a function": (
        "import sys, pathlib\n" + CALL.format(f"sys.path.append({SOURCES}); import far", "far.value"),
        "../src/far.py",
        True,
    ),
    "importlib": (
        "import importlib\n" + CALL.format("", "importlib.import_module('f' + 'ar').value"),
        "far.py",
        True,
    ),
    "Hydra's lookup": (
        "from hydra import utils\n" + CALL.format("", "utils.get_method('far.value')"),
        "far.py",
        True,
    ),
    "pydoc": ("from pydoc import locate\n" + CALL.format("", "locate('far.value')"), "far.py", True),
    "a pickle": ("import pickle\n" + CALL.format("", r"pickle.loads(b'cfar\nvalue\n.')"), "far.py", True),
    "a library's own lookup": (
        "import logging.config as c\n" + CALL.format("", "c.BaseConfigurator({}).resolve('far.value')"),
        "far.py",
        True,
    ),
    "a star": ("from pack import *\n" + CALL.format("", "far.value"), "pack/far.py", True),
    "a path": (
        "import runpy\n" + CALL.format("", "runpy.run_path('src/far.py')['value']"),
        "../src/far.py",
        False,
    ),
}


def measure(lab, route):
    code, file, _ = ROUTES[route]
    lab.write({file: VALUE} | {"mm.py": code, "measure/m.yaml": "_target_: mm.M"})
    lab.write({"pack/__init__.py": "__all__ = ['far']"})
    return file


@pytest.mark.parametrize("route", ROUTES)
def test_an_edited_measure_gives_its_new_value(shell, lab, monkeypatch, route):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    file, before = measure(lab, route), list(sys.path)
    line = "run measures=[m] d=2 D=4 a=1 seeds=1 out=out -cd lab"
    shell(line)
    again = shell(line)
    assert ("1 of them reused" in again.stdout) == ROUTES[route][2] != ("nothing is reused" in again.stderr)
    assert shell.rows("out").q.item() == 1
    lab.edit(file, "1.0", "2.0")
    shell(line)
    assert shell.rows("out").q.item() == 2
    assert ("1 of them reused" in shell(line).stdout) == ROUTES[route][2]
    lab.edit(file, "2.0", "1.0")
    assert ("1 of them reused" in shell(line).stdout) == ROUTES[route][2]
    assert shell.rows("out").q.item() == 1
    assert sys.path == before
    assert not {"mm", "far"} & sys.modules.keys()


@pytest.mark.parametrize("lookup", ["get_method, _args_: [far.value]", "get_static_method, path: far.value"])
def test_an_option_may_pick_the_function(lab, lookup):
    code = CALL.format("", "self.f") + "    def __init__(self, f): self.f = f"
    lab.write({"mm.py": code, "measure/m.yaml": f"_target_: mm.M\nf: {{_target_: hydra.utils.{lookup}}}"})
    for value in (1.0, 2.0):
        lab.write({"far.py": VALUE.replace("1.0", str(value))})
        assert sims.run(measures="m", config_dir=lab, **SMALL).q.item() == value


def test_a_lookup_depends_on_a_module_that_another_part_imported_first(lab):
    measure(lab, "importlib")
    lab.write({"nn.py": "import far\n" + CALL.format("", "far.value").replace("'q'", "'r'")})
    lab.write({"measure/n.yaml": "_target_: nn.M"})
    sims.run(measures=["n", "m"], config_dir=lab, **SMALL)
    lab.edit("far.py", "1.0", "2.0")
    assert sims.run(measures="m", config_dir=lab, **SMALL).q.item() == 2


def test_a_live_part_keeps_its_module_while_a_named_one_runs(lab, monkeypatch):
    measure(lab, "a late import")
    lab.write({"theirs.py": "import pickle\ndef r(trial): return {'r': pickle.dumps(r)[:1] and trial.label}"})
    monkeypatch.syspath_prepend(lab)
    rows = sims.run(measures=["m", importlib.import_module("theirs").r], config_dir=lab, **SMALL)
    assert (rows.q.item(), rows.r.item()) == (1, 1)


def test_a_copy_of_the_code_has_its_own_imports(lab):
    measure(lab, "a pickle")
    sims.run(measures="m", config_dir=lab, **SMALL)
    Path(shutil.copytree(lab, "copy"), "far.py").write_text(VALUE.replace("1.0", "2.00"))
    assert sims.run(measures="m", config_dir="copy", **SMALL).q.item() == 2


def test_a_file_that_is_edited_while_its_job_runs_is_run_again(lab):
    measure(lab, "a pickle")
    edit = "    import pathlib; file = pathlib.Path(__file__)\n"
    edit += f"    file.write_text({VALUE.replace('1.0', '2.0')!r})\n    return"
    lab.edit("far.py", "    return", edit)
    assert [sims.run(measures="m", config_dir=lab, **SMALL).q.item() for _ in range(2)] == [1, 2]


@pytest.mark.parametrize("route", ["a late import", "sys.path.insert", "importlib"])
def test_a_copy_that_the_user_imported_is_not_what_runs(lab, monkeypatch, route):
    file = measure(lab, route)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(Path(lab, file).parent)
        theirs = importlib.import_module("far")
    try:
        lab.edit(file, "1.0", "2.0")
        assert sims.run(measures="m", config_dir=lab, **SMALL).q.item() == 2
        assert sys.modules["far"] is theirs
    finally:
        del sys.modules["far"]


@pytest.mark.parametrize("route", ["sys.path.insert", "importlib"])
def test_a_worker_agrees_on_the_code(shell, lab, route):
    file = measure(lab, route)
    for value in (1, 2):
        shell.spawn("run -m measures=[m] a=1 seeds=1 -cd lab hydra/launcher=joblib hydra.launcher.n_jobs=2")
        assert shell.rows("outputs/run").q.item() == value
        lab.write({file: VALUE.replace("1.0", "2.0")})


def test_a_module_is_imported_once_until_it_is_edited(lab):
    lab.write({"mm.py": f"open('log', 'a').write('.')\n{VALUE}" + CALL.format("", "value")})
    lab.write({"measure/m.yaml": "_target_: mm.M"})
    for seed in (0, 1):
        sims.run(measures="m", config_dir=lab, seed=seed, **SMALL)
    assert Path("log").read_text() == "."


@pytest.mark.parametrize("folder", ["lib/python3/dist-packages", "target"])
def test_an_installed_library_is_neither_hashed_nor_loaded_again(lab, monkeypatch, folder):
    once = "import sys\nassert not hasattr(sys, 'once')\nsys.once = True\n" + VALUE
    lab.write({f"{folder}/once/__init__.py": once, "target/once-1.dist-info/RECORD": "once/__init__.py,,\n"})
    lab.write({"mm.py": "import once\n" + CALL.format("", "once.value"), "measure/m.yaml": "_target_: mm.M"})
    monkeypatch.syspath_prepend(Path(lab, folder))
    try:
        importlib.import_module("once")
        first = sims.run(measures="m", config_dir=lab, **SMALL)
        lab.append(f"{folder}/once/__init__.py", "x = 1")
        assert first.equals(sims.run(measures="m", config_dir=lab, **SMALL))
        assert first.q.item() == 1
    finally:
        del sys.modules["once"], sys.once
    assert not modules.is_library("mine", f"{lab}/target/mine.py")


def test_numpy_may_lie_anywhere(shell, lab):
    installed = Path(np.__file__).parent
    for folder in installed.parent.glob("numpy*"):
        if folder.suffix != ".dist-info":
            shutil.copytree(folder, Path("elsewhere", folder.name), ignore=shutil.ignore_patterns("tests"))
    lab.write(
        {"mm.py": f"import numpy\n{VALUE}" + CALL.format("", "value"), "measure/m.yaml": "_target_: mm.M"}
    )
    line, env = "run measures=[m] seeds=1 -cd lab", {"PYTHONPATH": os.path.abspath("elsewhere")}
    shell.spawn(line, env=env)
    assert "1 of them reused" in shell.spawn(line, env=env).stdout


@pytest.mark.parametrize("route", ["a late import", "a pickle"])
def test_a_table_says_when_its_code_has_changed(shell, lab, route):
    def note():
        return changed_code(Store("out").read(), "out")

    measure(lab, route)
    shell("run -m n2=64,128 measures=[m] seeds=1 out=out -cd lab")
    assert "has since changed" not in shell("run n2=256 seeds=1 out=out").stderr
    lab.append("far.py", "# A comment.\n")
    assert note() is None
    lab.edit("far.py", "1.0", "2.0")
    assert "2 of 3 rows come from code that has since changed (far.py)" in note()
    assert note() in shell("run n2=256 seeds=1 out=out").stderr
    shell("run n2=64 measures=[m] seeds=1 out=out -cd lab")
    assert note() is None  # the old values are no longer shown
    Path(lab, "far.py").unlink()
    assert "(far.py)" in note()


def test_a_verdict_says_when_its_code_has_changed(shell, lab):
    def outdated(line):
        shell(f"verify {line} out=out --config-dir lab")
        verdicts = json.loads(Path("out/verdicts.json").read_bytes())
        found = {(v["study"], *v["outdated"]) for v in verdicts if "outdated" in v}
        for page in ("report.html", "verdicts.md"):
            assert ("has since changed" in Path("out", page).read_text("utf-8")) == bool(found)
        return found

    lab.write({"mine.py": "from rcgdm.rewards.linear import Ridge\nX = 1"})
    lab.write({"reward/mine.yaml": "_target_: mine.Ridge"})
    assert not outdated("shift_target reward=mine")
    lab.edit("mine.py", "1", "2")
    assert outdated("support_time") == {("shift_target", "mine.py")}
    assert not outdated("shift_target reward=mine")


PREAMBLE = """
import collections, dataclasses, enum, functools, logging, pathlib, sys, threading, types, typing
import numpy as np, pandas as pd, scipy.interpolate, scipy.stats
from copy import deepcopy
"""
# What a cell defines, with 1.0 to be edited; how a measure gets that number; and whether it can be reused.
GLOBALS = {
    "a data frame": ("G = pd.DataFrame({'k': [1.0, 5], 's': ['a', 'b']})", "G.k[0]", True),
    "a query": ("G = pd.DataFrame({'k': [1, 2]}); K = 1.0", "G.query('k == @K').k.item()", True),
    "a series": ("G = pd.Series([1.0], pd.to_datetime(['2020-01-01']))", "G.iloc[0]", True),
    "a law": ("from scipy.stats import norm; K = 1.0", "norm.cdf(0) * 2 * K", True),
    "a frozen law": ("G = scipy.stats.norm(1.0)", "G.mean()", True),
    "a random generator": ("G = np.random.default_rng(0); K = 1.0", "K + 0 * deepcopy(G).random()", True),
    "a spline": ("G = scipy.interpolate.CubicSpline([0, 1], [1.0, 0])", "G(0)", True),
    "a masked array": ("G = np.ma.array([1.0, 5], mask=[0, 1])", "G.sum()", True),
    "a vectorised function": ("G = np.vectorize(lambda x: 1.0)", "G(0)", True),
    "an enumeration": ("class G(enum.Enum): A = 1.0", "G.A.value", True),
    "a named tuple": ("class G(typing.NamedTuple): k: float = 1.0", "G().k", True),
    "a frozen data class": ("@dataclasses.dataclass(frozen=True)\nclass G: k: float = 1.0", "G().k", True),
    "slots": ("class C: __slots__ = ['k']\nG = C(); G.k = 1.0", "G.k", True),
    "a generic class": ("class G(typing.Generic[typing.AnyStr]): k = 1.0", "G.k", True),
    "a default dictionary": ("G = collections.defaultdict(lambda: 1.0)", "G.default_factory()", True),
    "a logger and a path": ("G = logging.getLogger('g'), pathlib.Path('1.0')", "float(G[1].name)", True),
    "a registry": ("G = {}\ndef add(f): G[f.__name__] = f\n@add\ndef k(): return 1.0", "G['k']()", True),
    "a cached helper": ("K = 1.0\nif 'G' not in dir(): G = functools.cache(lambda: K)", "G()", True),
    "single dispatch": (
        "G = functools.singledispatch(lambda x: 0)\nG.register(int, lambda x: 1.0)",
        "G(0)",
        False,
    ),
    "a state that leaves it out": (
        "class C:\n def __getstate__(s): return {}\nG = C(); G.k = 1.0",
        "G.k",
        True,
    ),
    "a module made in memory": ("G = types.ModuleType('json'); G.k = 1.0", "G.k", True),
    "an empty cell": (
        "def make():\n def f(): return 1.0 or late\n return f\n late = 0\nG = make()",
        "G()",
        False,
    ),
    "a lock": ("G = threading.Lock(); K = 1.0", "K + G.locked()", False),
    "a thread's own data": ("class C(threading.local): k = 1.0\nG = C()", "G.k", False),
    "a generator": ("G = (1.0 for _ in range(9))", "next(G)", False),
    "globals()": ("def k(): return 1.0", "globals()['k']()", False),
    "subclasses": (
        "if 'G' not in dir(): G = type('G', (), {})\nclass C(G): k = 1.0",
        "G.__subclasses__()[-1].k",
        False,
    ),
    "pandas' eval": ("K = 1.0", "pd.eval('K * 1')", True),
    "a ufunc of a library": ("from scipy.special import expit; K = 1.0", "2 * K * expit(0)", True),
    "a ufunc of the user's": ("G = np.frompyfunc(lambda x: 1.0, 1, 1)", "G(0)", False),
    "a wrapped special method": (
        "class G: __getitem__ = functools.partialmethod(lambda s, k, i: k, 1.0)",
        "G()[0]",
        True,
    ),
    "a special attribute": ("class G: __scale__ = 1.0", "G.__scale__", True),
    "a log that is read": ("G = [1.0]", "G.append(0) or G.pop() + G[0]", True),
    "a log of calls": ("G = []; K = 1.0", "G.append(0) or K", True),
    "the environment": ("import os; os.environ['KK'] = '1.0'", "float(os.getenv('KK'))", False),
    "eval": ("K = 1.0", "eval('K')", False),
}


@pytest.mark.usefixtures("shell")
@pytest.mark.parametrize("kind", GLOBALS)
def test_whatever_a_cell_refers_to_an_edit_gives_the_new_value(kind, capsys, monkeypatch):
    def run(cell):
        exec(cell, notebook)
        rows, jobs = sims.run(measures=[notebook["q"]], **SMALL), len(os.listdir("out/jobs"))
        return rows.q.item(), jobs

    cell, number, is_certain = GLOBALS[kind]
    monkeypatch.setenv("KK", "")
    notebook = {"__name__": "__main__"}
    first = run(f"{PREAMBLE}{cell}\ndef q(trial): return {{'q': ({number}) * trial.label}}")
    again = run("")
    assert (first[0], again[0]) == (1, 1)
    assert (first == again) == is_certain != ("nothing is reused" in capsys.readouterr().err)
    assert run(cell.replace("1.0", "2.0"))[0] == 2


@pytest.mark.usefixtures("shell")
def test_rows_are_filed_under_the_state_that_made_them():
    weights = np.zeros(1)

    def warm(trial):
        weights[:] += 1
        return {"q": weights.copy()}

    def run(out):
        return sims.run(measures=[warm], **SMALL | {"out": out}).q.item()

    assert [run("one"), run("two")] == [1, 2]
    weights[:] = 0
    assert run("two") == 1


SCRIPT = """
import os, signal, sys, time
import pandas as pd, sims
from rcgdm.rewards.linear import Ridge

TABLE, NAMES = pd.DataFrame({"lam": [2.0]}), {"x", "y", "z"}

class Mine:
    def __init__(self, scale):
        self.scale = scale

    def fit(self, labels, d, streams):
        if labels.n == 66 and NAMES and os.path.exists("interrupt"):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(1)
            raise ArithmeticError
        return Ridge(lam=self.scale * TABLE.lam[0]).fit(labels, d, streams)

signal.signal(signal.SIGINT, signal.default_int_handler)
sims.run(reward=Mine(1.0), n2=[65, 66, 67], d=2, D=4, seeds=1, threads=1, out="out")
"""


@pytest.mark.usefixtures("shell")
def test_an_ordinary_class_resumes_in_a_new_process_after_an_interrupt():
    def run(seed):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        subprocess.run([sys.executable, "-c", SCRIPT], env=environment, capture_output=True)
        return Store("out").read().query("status == 'ok'").written.tolist()

    Path("interrupt").touch()
    first = run("1")
    Path("interrupt").unlink()
    second = run("2")
    assert (len(first), len(second)) == (1, 3)
    assert first[0] in second
