"""Users' configs, schedules and Hydra's own settings do what they say, or are refused."""

import functools
import json
import os
from pathlib import Path

import pytest
import yaml

import sims
from rcgdm.errors import InputError
from sims.cli import Parser
from sims.sweeps import machine
from sims.sweeps.compose import composer, user_paths
from sims.sweeps.launch import Launcher
from sims.sweeps.record import read_records

pytestmark = pytest.mark.usefixtures("shell")


def experiment(**config):
    return "# @package _global_\n" + yaml.dump(config)


def test_a_users_config_takes_the_place_of_ours_and_says_so(shell, lab):
    lab.write({"reward/ridge.yaml": "_target_: rcgdm.rewards.linear.Ridge\nlam: 1.0e6"})
    assert "your reward/ridge.yaml" in shell("run -cd lab").stderr
    assert set(shell.rows("outputs/run")["reward.lam"]) == {1e6}
    lab.write({"config.yaml": "n2: 5"})
    assert "--config-name" in shell("run -cd lab", status=2).stderr


def test_each_experiment_gets_its_own_grid_and_folder(shell, lab):
    one = {"mode": "MULTIRUN", "sweeper": {"params": {"n2": "100,200", "score": "gaussian,oracle"}}}
    two = {"mode": "MULTIRUN", "sweeper": {"params": {"n1": "1000,2000,4000"}}}
    lab.write({"experiment/one.yaml": experiment(sigma=0.5, hydra=one)})
    lab.write({"experiment/two.yaml": experiment(sigma=2.0, out="own", hydra=two)})
    shell("run -m +experiment=one,two seeds=1 -cd lab")
    first, second = shell.rows("outputs/run"), shell.rows("own")
    assert (len(first), set(first.n2), set(first.n1), set(first.sigma)) == (4, {100, 200}, {65536}, {0.5})
    assert (second.n1.tolist(), set(second.n2), set(second.sigma)) == ([1000, 2000, 4000], {8192}, {2})


def test_each_experiment_gets_its_own_launcher(lab):
    from sims.api.run import planned

    lab.write({"experiment/here.yaml": experiment(n2=1)})
    lab.write({"experiment/there.yaml": experiment(n2=2, defaults=[{"override /hydra/launcher": "joblib"}])})
    sweeps = planned(["+experiment=here,there"], {}, lab, "config", multirun=True)
    assert [(s.settings[0].n2, s.launcher.kind) for s in sweeps] == [
        (1, "BasicLauncher"),
        (2, "JoblibLauncher"),
    ]
    with composer(user_paths(lab)) as compose:
        assert Launcher.chosen(compose, ["+experiment=there"]).kind == "JoblibLauncher"


@pytest.mark.parametrize(
    ("words", "folders"),
    [
        ("-m n2=1,2 out=o/n${n2}", ["o/n1", "o/n2"]),
        ("-m n2=1,2 hydra.sweep.dir=swept", ["swept"]),
        ("-m n2=1,2 hydra.sweep.dir=logs out=rows", ["rows"]),
        ("hydra.run.dir=single", ["single"]),
        ("out=${hydra:runtime.cwd}/here", ["here"]),
        ("-m score=gaussian,oracle out=${hydra:runtime.choices.score}", ["gaussian", "oracle"]),
    ],
)
def test_rows_go_where_they_are_sent(shell, words, folders):
    shell(f"run seeds=1 {words}")
    assert sorted(str(path.parent) for path in Path().rglob("runs.csv")) == folders


def test_a_subfolder_that_is_named_like_a_setting_is_no_group(shell):
    shell("run -cd . out=out")
    Path("out/notes.yaml").write_text("a: 1")
    shell("run -m -cd . out=out n2=64 hydra/launcher=joblib hydra.launcher.n_jobs=2")
    assert len(shell.rows("out")) == 10


def test_a_time_in_the_folders_name_is_one_moment(shell):
    shell("run -m score=gaussian,oracle seeds=1 out=${now:%S-%f}")
    assert len(os.listdir()) == 1


@pytest.mark.parametrize(
    ("sweep", "values"),
    [
        ("sort(range(500,1500,400),reverse=true)", [1300, 900, 500]),
        ("sort(sweep=range(1500,500,-400))", [700, 1100, 1500]),
        ("sort(range(0.5,1.5,0.4),reverse=true)", [1.3, 0.9, 0.5]),
        ("int(sort(range(1,4),reverse=true))", [3, 2, 1]),
        ("sort(3,1,2)", [1, 2, 3]),
    ],
)
def test_sorting_keeps_a_sweeps_values(sweep, values):
    assert sims.run(f"sigma={sweep}", seeds=1).sigma.tolist() == pytest.approx(values)


NESTED = """
from rcgdm.rewards.linear import Ridge

class Scale:
    def __init__(self, times=1, plus=0, spare=0):
        self.times, self.plus, self.spare = times, plus, spare

class Scaled:
    linear, uses_rows = True, False

    def __init__(self, scale, lam=1.0):
        self.scale, self.lam = scale, lam

    def fit(self, labels, d, streams):
        scale = self.scale() if callable(self.scale) else self.scale
        reward = Ridge(lam=self.lam).fit(labels, d, streams)
        reward.theta[:] *= scale.times + scale.plus
        return reward
"""
EXACT = {"d": 2, "D": 4, "nu": 0.01, "n2": 10**9, "seeds": 1}


def scales(rows):
    """A fit that is k times too large misses by 1 − 1/k."""
    return (1 / (1 - rows.E1 / rows.a)).round().tolist()


@pytest.fixture
def nested(lab):
    config = "_target_: nested.Scaled\nscale: {_target_: nested.Scale, _partial_: true, times: 1, plus: 0}"
    lab.write({"nested.py": NESTED, "reward/mine.yaml": config})
    return lambda *words: sims.run("reward=mine", *words, config_dir=lab, **EXACT)


@pytest.mark.parametrize(
    ("words", "times", "plus"),
    [
        ("reward.scale={times:2} reward.scale={plus:3}", 2, 3),
        ("reward.scale={times:2} reward.scale.times=4 reward.scale={plus:3}", 4, 3),
        ("reward.scale={times:2} reward.scale.times=4 reward.scale={times:3}", 3, 0),
        ("reward.scale.times=4 reward.scale={times:2} reward.scale.times=5", 5, 0),
    ],
)
def test_mappings_merge_as_hydra_shows_them(shell, nested, words, times, plus):
    shown = yaml.safe_load(shell(f"run reward=mine -cd lab {words} --cfg job").stdout)["reward"]["scale"]
    assert (shown["times"], shown["plus"]) == (times, plus)
    assert scales(nested(*words.split())) == [times + plus]


@pytest.mark.parametrize("word", ["reward.scale.times=2,3", "reward.scale={times:2},{times:3}"])
def test_an_option_at_any_depth_is_swept_and_is_a_column(nested, word):
    rows = nested(word)
    assert rows["reward.scale.times"].tolist() == scales(rows) == [2, 3]
    assert set(rows["reward.scale"]) == {"nested.Scale"}
    assert scales(nested("+derive.reward.scale.plus='reward.scale.times^2'", word)) == [6, 12]


@pytest.mark.parametrize("scale", ["Scale", "Scale()", "partial(Scale, plus=0)"])
def test_so_is_an_option_inside_an_object(scale):
    cell = {"__name__": "__main__", "partial": functools.partial}
    exec(f"{NESTED}\nmine = Scaled({scale})", cell)
    rows = sims.run(reward=cell["mine"], reward__scale__times=[2, 3], **EXACT)
    assert rows["reward.scale.times"].tolist() == scales(rows) == [2, 3]
    assert rows["reward.scale"].nunique() == 1


def test_a_nested_option_keeps_the_id_that_it_had(nested, lab):
    with composer(user_paths(lab)) as compose:
        setting = compose.setting({"reward": "mine"})
    assert setting.id == "s27bfbc21f570c9c"  # as release 0.2.0 gave it


def test_an_option_that_a_part_has_needs_no_plus(shell, nested):
    rows = nested("reward.lam=2", "reward.scale.spare=1,2")
    assert rows[["reward.lam", "reward.scale.spare"]].to_numpy().tolist() == [[2, 1], [2, 2]]
    assert nested("+reward.lam=2", "+reward.scale.spare=1,2").written.tolist() == rows.written.tolist()
    assert "lam: 2" in shell("run reward=mine reward.lam=2 -cd lab --cfg job").stdout
    with pytest.raises(InputError, match="colour"):
        nested("reward.colour=2")


def test_a_sweep_records_its_axes_and_formulas(shell):
    shell("run -m n1=1e3,1e6 score=gaussian,oracle +derive.t0=2/n1 seeds=1 out=out")
    shell("run n1=1e3 t0=0.002 nu=0.125 seeds=1 out=out")  # a cell of the first sweep
    first, second = (record.grids for record in read_records("out"))
    follows = {"nu": "1/sqrt(D)", "reward.lam": "${lam}", "t0": "2/n1"}
    assert [(grid.axes, grid.formulas, len(grid.cells)) for grid in first] == [(["score", "n1"], follows, 4)]
    assert [(grid.axes, grid.formulas) for grid in second] == [([], {"reward.lam": "${lam}"})]
    formulas = shell.rows("out").formulas.map(json.loads)
    assert formulas.map(len).tolist() == [2, 1, 1, 1]
    assert all(follows in own for own in formulas)


def test_a_schedule(shell):
    shell("run -m n1=1e3,1e6 +derive.t0=0.02*n1^(-1/3) seeds=1")
    assert shell.rows("outputs/run").t0.tolist() == [0.002, 0.0002]
    assert "2 of them reused" in shell("""run -m n1=1e3,1e6 "+derive.t0='0.02*n1^(-1/3)'" seeds=1""").stdout
    assert "1 of them reused" in shell("run n1=1e3 t0=0.002 seeds=1").stdout


def test_formulas_may_use_each_other_interpolations_and_the_target():
    derive = {"t0": "nu/reward.lam", "lam": "10*a", "D": "4*d"}
    rows = sims.run(d=100, a=[1, 2], derive=derive, seeds=1)
    assert rows[["D", "lam", "t0"]].to_numpy().tolist() == [[400, 10, 0.005], [400, 20, 0.0025]]


def test_a_value_displaces_a_configs_formula(lab):
    lab.write({"experiment/mine.yaml": experiment(derive={"t0": "1/n2"})})
    for given, t0 in (({}, 0.1), ({"t0": 0.5}, 0.5), ({"derive": {"t0": "2/n2"}}, 0.2)):
        assert sims.run("+experiment=mine", n2=10, seeds=1, config_dir=lab, **given).t0.item() == t0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("+derive.t0=1/colour", "colour"),
        ("+derive.colour=1/n1", "colour"),
        ("+derive.t0=1/ambient", "finite"),
        ("+derive.n2=n1/3", "n2=21845.3"),
        ("+derive.n1=n2 +derive.n2=n1", "from each other"),
        ("+derive.t0=1/n1 t0=0.1", "both given and derived"),
        ("shift=2", "coverage"),
        ("sigam=2", "did you mean sigma"),
        ("study=labels", "rcgdm verify"),
        ("device=gpu", "cuda:1"),
        ("a=true", "no flag"),
        ("sampler=ddim sampler.steps=true", "no flag"),
        ("reward.lam=true", "no flag"),
        ("out=[a]", "one folder"),
        ("a=[1,false]", "no flag"),
        ("-m sigma=0.1,true", "no flag"),
        ("out=", "empty"),
        ("out=null", "empty"),
        ("""'out=" "'""", "empty"),
        ("""'out=${oc.env:NO_SUCH_VARIABLE,""}'""", "empty"),
        ("score.widht=8", "score.widht"),
        ("-m world.colour=1,2", "colour"),
        ("-cd . -cd ..", "more than once"),
        ("-sc install=bash", "-sc"),
    ],
)
def test_refusals(shell, words, cause):
    assert cause in shell(f"run {words}", status=2).stderr
    assert not shell.files()


def test_no_repeated_option_is_dropped():
    parser = Parser()
    parser.add_argument("--one", "-o", default=1, type=int)
    parser.add_argument_group().add_argument("--many", nargs="+", default=["z"])
    parser.add_argument("words", nargs="*")
    for _ in range(2):
        parsed = parser.parse_intermixed_args(["w", "-o", "2", "--many", "a", "--one=2", "--many", "b", "c"])
        assert vars(parsed) == {"one": 2, "many": ["a", "b", "c"], "words": ["w"]}
    with pytest.raises(InputError, match="more than once"):
        parser.parse_args(["--one", "1", "-o", "2"])


def test_the_help_explains_every_setting(shell):
    text = shell("run --help").stdout
    with composer() as compose:
        names = set(type(compose.setting({})).model_fields) - {"paths", "conditioned"}
    assert {name for name in names if f"  {name}=" not in text and f"  {name}: " not in text} == set()
    assert "study" not in text
    assert "joblib" in shell("run --hydra-help").stdout


@pytest.mark.parametrize("launcher", ["", "-m hydra/launcher=joblib hydra.launcher.n_jobs=2"])
def test_a_learners_log_is_shown(shell, lab, launcher):
    learner = (
        "import logging\nfrom rcgdm.rewards.linear import Ridge\n"
        "class Loud(Ridge):\n    def fit(self, *given):\n"
        "        logging.getLogger(__name__).info('fitting')\n        return super().fit(*given)\n"
    )
    lab.write({"loud.py": learner, "reward/loud.yaml": "_target_: loud.Loud"})
    stderr = shell.spawn(f"run reward=loud -cd lab {launcher}").stderr
    assert [line for line in stderr.splitlines() if "INFO" in line] == ["[loud][INFO] fitting"]


def test_what_the_machine_cannot_hold_is_refused(shell, monkeypatch):
    assert 2**27 < machine.memory() < os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    monkeypatch.setattr(machine, "memory", lambda: 2**29)
    for launcher in ("basic", "joblib"):
        message = shell(f"run -m labels=preference n2=2e6 hydra/launcher={launcher}", status=2).stderr
        assert "can spare 0.5 GiB" in message
    assert not shell.files()
