"""Runs docs/extending.md as it is written."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from sims.sweeps.store import Store

PAGE = (Path(__file__).parents[2] / "docs/extending.md").read_text(encoding="utf-8")
COMMANDS = re.findall(r"```sh\nrcgdm (.*)\n```", PAGE)
NETWORK, SAMPLER, PROCESS, STEER, MEASURE, SUPPORT, COMPARE, OWN_STUDY, PACKAGE_STUDY = COMMANDS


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


@pytest.mark.parametrize("name", ["mynet", "midpoint", "spread", "cosine", "nudge", "helix", "triangle"])
def test_an_example_is_short_together_with_its_config(lab, name):
    assert sum(len(path.read_bytes().splitlines()) for path in Path("lab").rglob(f"{name}.*")) < 20


def test_the_network_does_about_as_well_as_the_papers_alone_or_beside_others(shell, lab):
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


def test_the_sampler_is_refused_under_a_process_that_it_does_not_know(shell, lab):
    assert "any_process" in shell.spawn("run sampler=midpoint process=ve --config-dir lab", status=2).stderr


def test_the_process_gives_the_true_law_at_the_samplers_order(shell, lab):
    shell.spawn(PROCESS)
    kl = Store("outputs/run").read().groupby(["process", "sampler.steps"]).kl.mean()
    for process in ("cosine", "flow"):
        assert kl[process, 40] < min(0.02, kl[process, 20] / 8)


def test_the_way_to_steer_misses_the_law_that_conditioning_reaches(shell, lab):
    shell.spawn(STEER)
    rows = Store("outputs/run").read()
    means = rows.groupby("steer")[["sliced", "sliced_floor", "evaluations"]].mean()
    assert means.sliced["condition"] < 2 * means.sliced_floor["condition"]
    assert means.sliced["nudge"] > 5 * means.sliced_floor["nudge"]
    assert set(rows.sampler[rows.steer == "nudge"]) == {"exponential"} and means.evaluations["nudge"] == 40


def test_a_kernel_learns_the_helix_and_a_gaussian_does_not(shell, lab):
    shell.spawn(SUPPORT)
    means = Store("outputs/run").read().groupby(["support", "score"])[["off_support", "sliced"]].mean()
    three_normals = 2 * np.sqrt(2 / np.pi)  # their mean length
    for support in ("helix", "flat"):
        assert means.off_support[support, "kernel"] == pytest.approx(0.1 * three_normals, rel=0.03)
    assert (means.loc["helix", "gaussian"] > 2 * means.loc["helix", "kernel"]).all()


def test_a_networks_width_is_an_axis_and_its_weights_and_losses_are_saved(shell, lab):
    import pandas as pd
    import torch

    line = "run -m score=mine score.network.width=8,16 score.steps=60 d=2 D=4 a=null n1=512 seeds=2"
    shell(f"{line} --config-dir lab")
    before = Store("outputs/run").read()
    shell(f"{line} save_models=true --config-dir lab")
    rows = Store("outputs/run").read()
    assert (rows.status == "ok").all() and not rows.conditioned.any() and rows.e3.equals(before.e3)
    assert rows.model.nunique() == 4
    for width, folder in zip(rows["score.network.width"], rows.model, strict=True):
        assert torch.load(f"outputs/run/{folder}/score.pt")["layers.0.weight"].shape == (width, 6)
        losses = pd.read_csv(f"outputs/run/{folder}/score_loss.csv").loss
        assert len(losses) == 60 and losses[-10:].mean() < losses[:10].mean()
    assert "4 of them reused" in shell(f"{line} save_models=true --config-dir lab").stdout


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
    assert verdicts()["bent_labels-few"]["verdict"] == "violated"
    jobs = shell.jobs("outputs/quick")
    edit("lab/study/bent_labels.yaml", "-1/2", "-1")
    shell.spawn(OWN_STUDY, status=1)
    assert verdicts()["bent_labels"]["verdict"] == "violated"
    assert shell.jobs("outputs/quick") == jobs


def test_a_learner_runs_through_the_packages_study_and_again_once_edited(shell, lab):
    shell.spawn(PACKAGE_STUDY)
    before = Store("outputs/quick").read()
    assert -0.8 < verdicts()["labels"]["slope"] < -0.3
    assert "reward=mine" in verdicts()["labels-few"]["command"]
    edit("lab/mine.py", "self.lam *", "2 * self.lam *")
    shell.spawn(PACKAGE_STUDY)
    after = Store("outputs/quick").read()
    assert (after.e1 != before.e1).all()
