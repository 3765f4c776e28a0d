"""Runs docs/extending.md as it is written."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from sims.sweeps.store import Store

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")
NETWORK, SAMPLER, MEASURE, COMPARE, OWN_STUDY, PACKAGE_STUDY = re.findall(r"```sh\nrcgdm (.*)\n```", PAGE)


@pytest.fixture
def lab(shell):
    for name, text in re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", PAGE, re.DOTALL):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def edit(name, old, new):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new), encoding="utf-8")


def verdicts():
    return {v["study"]: v for v in json.loads(Path("outputs/quick/verdicts.json").read_bytes())}


@pytest.mark.parametrize("name", ["mynet", "midpoint", "spread"])
def test_an_example_is_short(lab, name):
    assert len(Path(f"lab/{name}.py").read_text(encoding="utf-8").splitlines()) < 20


def test_the_network_does_about_as_well_as_the_papers_alone_or_in_a_stack(shell, lab):
    shell.spawn(NETWORK)
    rows = Store("outputs/run").read().set_index(["score", "replicate"])
    assert rows.subopt["mine"].mean() == pytest.approx(rows.subopt["subspace"].mean(), abs=0.06)
    shell.spawn(f"{NETWORK} score=mine seeds=1 out=alone")
    assert Store("alone").read().subopt[0] == pytest.approx(rows.subopt["mine", 0], abs=2e-3)


def test_the_sampler_has_an_exact_law_and_its_order(shell, lab):
    shell.spawn(SAMPLER)
    rows = Store("outputs/run").read().query("sampler == 'midpoint'")
    assert (rows.subopt_se == 0).all()
    kl = rows.groupby("sampler.steps").kl.mean()
    assert np.log2(kl[80] / kl[160]) == pytest.approx(4, abs=0.2)  # KL is the square of an error of order 2


def test_the_measure_gives_the_spread_that_the_theory_does(shell, lab):
    shell.spawn(MEASURE)
    means = Store("outputs/run").read().groupby("t0")[["spread", "true_spread"]].mean()
    h = -np.expm1(-means.index.to_numpy())
    assert means.true_spread.to_numpy() == pytest.approx(15 + 1 / 65, rel=0.02)  # d − 1, and ν²/(1 + ν²)
    assert means.spread.to_numpy() == pytest.approx((1 - h) * (15 + 1 / 65) + 64 * h, rel=0.02)


def test_an_edit_recomputes_the_rows_of_its_own_learner_alone(shell, lab):
    def run():
        shell.spawn(COMPARE)
        return Store("outputs/run").read().groupby("reward").agg({"e1": "mean", "written": "max"})

    first = run()
    assert first.e1["mine"] < first.e1["ridge"] / 5
    edit("lab/monomials.py", "z[..., i] * z[..., j]", "z[..., i]")
    second = run()
    assert second.e1["mine"] > 5 * first.e1["mine"]
    assert second.written["ridge"] == first.written["ridge"]


def test_the_claim_passes_and_a_new_exponent_costs_no_run(shell, lab):
    shell.spawn(OWN_STUDY)
    assert verdicts()["bent_labels"]["verdict"] in ("tight", "holds")
    assert verdicts()["bent_control"]["verdict"] == "violated"
    jobs = shell.jobs("outputs/quick")
    edit("lab/study/bent_labels.yaml", "-1/2", "-1")
    shell.spawn(OWN_STUDY, status=1)
    assert verdicts()["bent_labels"]["verdict"] == "violated"
    assert shell.jobs("outputs/quick") == jobs


def test_a_learner_runs_through_the_packages_study_and_again_once_edited(shell, lab):
    shell.spawn(PACKAGE_STUDY)
    before = Store("outputs/quick").read()
    assert set(before.reward[before.studies.str.match("labels@.*reward=mine")]) == {"mine"}
    assert -0.8 < verdicts()["labels"]["slope"] < -0.3
    assert "reward=mine" in verdicts()["labels-few"]["command"]
    edit("lab/mine.py", "self.lam *", "2 * self.lam *")
    shell.spawn(PACKAGE_STUDY)
    after = Store("outputs/quick").read()
    assert ((after.e1 != before.e1) == (before.reward == "mine")).all()
