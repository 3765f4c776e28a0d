"""Measures beyond the standard ones, in the store."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import sims
from rcgdm.errors import InputError
from sims.sweeps.compose import OUR_CONFIGS, read_yaml
from sims.sweeps.source import Sources
from sims.sweeps.store import Store

SPREAD = """
from rcgdm.options import Options

class Spread(Options):
    scale: float = 1.0

    def __call__(self, trial):
        x = trial.generated.sample(64)
        return {"spread": self.scale * x.var(axis=1).sum(axis=-1)}
"""
CENTRE = """
class Centre:
    columns = ("centre", "centre_note")

    def __call__(self, trial):
        centre = trial.generated.sample(64).mean(axis=(1, 2))
        return {"centre": centre, "centre_note": ["low" if value < 0 else "" for value in centre]}
"""
RUN = "run d=2 D=4 seeds=4 -cd lab out=out"
SMALL = {"d": 2, "D": 4, "seeds": 4, "out": "out"}


@pytest.fixture(autouse=True)
def files(lab):
    lab.write({"spread.py": SPREAD, "measure/spread.yaml": "_target_: spread.Spread\nscale: 1.0"})
    lab.write({"centre.py": CENTRE, "measure/centre.yaml": "_target_: centre.Centre"})


def constant(**columns):
    def measure(trial):
        return {name: np.full(len(trial.generated.sample(2)), value) for name, value in columns.items()}

    measure.__name__ = "_".join(map(str, columns.values()))
    return measure


def test_measures_add_columns_to_the_same_rows(shell):
    shell(RUN)
    plain = Store("out").read()
    assert "spread" in shell(f"{RUN} measures=[spread]").stdout
    spread = Store("out").read()
    shell(f"{RUN} measures=[centre]")
    both = Store("out").read()
    assert_frame_equal(both[plain.columns], plain)
    assert both.spread.tolist() == spread.spread.tolist()
    assert (both.centre_note == "low").tolist() == (both.centre < 0).tolist()
    for measures in ("[]", "[spread]", "[centre,spread]"):
        assert "4 of them reused" in shell(f"{RUN} measures={measures}").stdout
    columns = json.loads(Path("out/columns.json").read_bytes())
    assert {"spread", "centre", "subopt"} < set(columns["measures"])
    assert sorted(name for names in columns.values() for name in names) == sorted(both.columns)


@pytest.mark.parametrize(
    ("file", "old", "new"), [("spread.py", "self.scale", "2.00"), ("measure/spread.yaml", "1.0", "2.0")]
)
def test_an_edited_measure_loses_its_own_values_alone_until_the_edit_is_undone(shell, lab, file, old, new):
    shell(f"{RUN} -m n2=64,128 measures=[spread,centre]")
    before = Store("out").read()
    lab.edit(file, old, new)
    assert "8 of them reused" in shell(f"{RUN} -m n2=64,128 measures=[centre]").stdout
    assert "set aside 8 rows" in shell(f"{RUN} n2=64 seeds=2 measures=[spread]").stderr
    after = Store("out").read()
    assert after.spread[:2].tolist() == pytest.approx(2 * before.spread[:2])
    assert after.spread[2:].isna().all()
    assert_frame_equal(*(table.drop(columns=["spread", "measure_sources"]) for table in (before, after)))
    assert len(Store("out").set_aside()) == 8
    lab.edit(file, new, old)
    assert "4 of them reused" in shell(f"{RUN} n2=64 measures=[spread]").stdout
    assert_frame_equal(Store("out").read(), before)


def test_no_row_depends_on_the_file_of_an_optional_measure():
    files = [read_yaml(path)["_target_"].rpartition(".")[0] for path in OUR_CONFIGS.glob("measure/*.yaml")]
    assert len(files) >= 4
    assert Sources([])._common.keys().isdisjoint(files)


def test_an_option_may_be_overridden_or_follow_a_setting(lab):
    plain = sims.run(n2=[2, 3], measures="spread", config_dir=lab, **SMALL)
    scaled = sims.run(n2=[2, 3], measures="spread", measure__spread__scale="${n2}", config_dir=lab, **SMALL)
    assert scaled.spread.tolist() == pytest.approx(plain.spread * plain.n2)


def test_a_measure_that_cannot_be_taken_says_why(shell, lab):
    lab.edit("centre.py", '"centre": centre,', '"centre": centre * float("nan"),')
    lab.edit("centre.py", "value < 0", "True")
    header, means, note, _ = shell(f"{RUN} measures=[centre]").stdout.splitlines()[1:]
    assert (header.split()[-1], means.split()[-1]) == ("centre", "NaN")
    assert note == "centre, in 4 of 4 rows: low"


def test_a_frame_has_only_the_measures_that_were_asked_for():
    sims.run(measures=[constant(one=1)], **SMALL)
    assert "one" not in sims.run(measures=[constant(two=2)], **SMALL)
    assert Store("out").read()[["one", "two"]].to_numpy().tolist() == [[1, 2]] * 4


def test_a_column_never_mixes_two_measures():
    sims.run(measures=[constant(shared=1)], **SMALL)
    sims.run(measures=[constant(shared=2)], **SMALL | {"seeds": 1})
    assert Store("out").read().shared.fillna(0).tolist() == [2, 0, 0, 0]


@pytest.mark.parametrize("column", ["subopt", "ess", "n2", "status", "score.width", "one", "a@b"])
def test_a_clash_is_refused(shell, column):
    measure = constant(**{column: 2})
    with pytest.raises(InputError, match=column):
        sims.run(measures=[constant(one=1), measure], **SMALL)
    assert (Store("out").read().subopt != 2).all()
    measure.columns, before = [column], shell.files()
    first = constant(one=1)
    first.columns = ["one"]
    with pytest.raises(InputError, match=column):  # and before any work, if the columns are declared
        sims.run(measures=[first, measure], **SMALL)
    assert shell.files() == before


def test_a_measure_that_raises_costs_only_its_own_cells(shell):
    [unlucky] = sims.run(**SMALL).nlargest(1, "e1").replicate
    marks = sims.run(measures=[lambda trial: {"mark": trial.generated.sample(2)[:, 0, 0]}], **SMALL).mark

    def fussy(trial):
        values = trial.generated.sample(2)[:, 0, 0]
        if np.isclose(values, marks[unlucky]).any():
            raise ArithmeticError("no luck")
        return {"fussy": values}

    rows = sims.run(measures=[fussy, constant(one=1)], **SMALL)
    assert rows.fussy.isna().tolist() == (rows.replicate == unlucky).tolist()
    assert "fussy: ArithmeticError: no luck (test_further_measures.py" in rows.status[unlucky]
    assert rows[["subopt", "one"]].notna().all(axis=None)
    table = Store("out").read()
    assert (table.status == "ok").all()
    assert "no luck" in table.measure_failures[unlucky]
    assert "4 of them reused" in shell(RUN).stdout


@pytest.mark.parametrize(("result", "cause"), [(1.0, "a dict of columns"), ({"x": 1.0}, "each replicate")])
def test_a_result_of_the_wrong_shape_says_so(result, cause):
    assert sims.run(measures=[lambda trial: result], **SMALL).status.str.contains(cause).all()


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("measures=[nothing]", "spread"),
        ("measure=spread", r"measures=["),
        ("measure.spread.scale=2", "does not list"),
        ("measures=[spread] measure.spread.size=2", "size"),
        ("-m measures=[spread] measure.spread.scale=1,2", "cannot be swept"),
    ],
)
def test_bad_input_is_refused(shell, words, cause):
    assert cause in shell(f"{RUN} {words}", status=2).stderr
    assert not Path("out").exists()


def test_measures_survive_the_loss_of_the_job_files_and_a_launcher(shell):
    shell.spawn(f"{RUN} -m measures=[spread,centre] hydra/launcher=joblib hydra.launcher.n_jobs=2")
    table = Path("out/runs.csv").read_bytes()
    for path in shell.jobs("out"):
        path.unlink()
    assert "4 of them reused" in shell(f"{RUN} measures=[spread,centre]").stdout
    assert Path("out/runs.csv").read_bytes() == table


def test_no_curve_joins_two_versions_of_a_measure(lab):
    def measured(*sizes):
        return sims.run(n2=sizes, measures=["spread"], config_dir="lab", **SMALL)

    before = measured(64, 256, 1024, 4096, 16384, 65536)
    lab.edit("spread.py", "self.scale * x", "self.scale / 9 * x")
    after = measured(4096, 16384, 65536)
    joined = pd.concat([before[before.n2 < 4096], after])
    assert sims.rates(joined, x="n2", y="spread")["sizes"].tolist() == [3, 3]
    assert sims.rates(joined, x="n2", y="spread", ignore="source")["sizes"].tolist() == [6]
    assert sims.rates(joined, x="n2", y="e1")["sizes"].tolist() == [6]
    [in_the_folder] = sims.rates("out", x="n2", y="spread", exponent=0)["verdict"]
    assert in_the_folder == "inconclusive"
