import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import chi

from sims.analysis.verdict import judge
from sims.cli import main
from sims.plots import claim, style
from sims.plots.gallery import RECIPES
from sims.studies.labels import labels_of
from sims.studies.packs import all_studies
from sims.studies.records import load_verdicts
from sims.sweeps import store
from sims.sweeps.store import Store

# Every figure's studies, with networks that are barely trained unless a test is about them.
RUNS = [
    "figure_simulation figure_guidance n1=512 d=2 D=8 score.steps=2 sampler.steps=2 samples=32 seeds=2",
    "figure_theory figure_guidance_theory d=2 D=8",
    "figure_terms_n1 figure_terms_n2 figure_terms_a",
    "figure_labels n2=512,1024,2048 seeds=3",
    "figure_euler sampler.eta=0.01,0.02,0.04",
    "figure_exponential sampler.steps=160,320,640",
    "figure_improvements seeds=1",
    "foundations/sampler_cost sampler=exponential,heun",
    "shift_collapse",
    "holder_subopt n1=64,128 pool=2048 seeds=2",
    "figure_stopping n1=1e4,1e6 t0=0.001,0.01 seeds=2",
    "kernel_schedule kernel_best n1=1e4,1e6 seeds=2",
    "holder_shift holder_coverage a=0.5,1 n2=64 pool=2048 seeds=2",
]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """As results are committed: the compressed table and the verdicts alone."""
    live, folder = (tmp_path_factory.mktemp(name) for name in ("live", "results"))
    for words in RUNS:
        assert main(["verify", *words.split(), f"out={live}"]) == 0
    Store(live).archive(folder)
    shutil.copy(live / "verdicts.json", folder)
    return folder


@pytest.fixture(scope="module")
def table(results):
    return Store(results).read()


def study_rows(table, study):
    """The rows of the study's one run, which has overrides."""
    return store.study_rows(table, labels_of(table, study)[0])


def curves(axes):
    return {line.get_label(): line.get_xydata() for line in axes.lines}


def test_all_is_drawn_from_stored_rows_without_torch_and_the_same_twice(shell, results, monkeypatch):
    Path("blocked").mkdir()
    Path("blocked/torch.py").write_text("raise ImportError('figures must not need torch')")
    Path("matplotlibrc").write_text("lines.linewidth: 9\nsavefig.facecolor: red")
    other = shell.start(f"figures {results} --out b", env={"PYTHONPATH": "blocked", "SOURCE_DATE_EPOCH": "1"})
    said = shell(f"figures {results} --out a").stdout
    assert not shell.finish(other).stderr
    first, second = ({path.name: path.read_bytes() for path in Path(out).glob("[!.]*")} for out in "ab")
    assert [name for name in first if first[name] != second[name]] == []
    claims = [f"claim_{k:02}" for k in (2, 12, 14, 15, 16, 18)]
    pictures = {
        f"{name}.{kind}"
        for name in [*RECIPES, "controls", "rcgdm_controls", "foundations_claim_01", *claims]
        for kind in ("pdf", "png")
    }
    assert set(first) == pictures | {"captions.md", "verdicts.md", "verdicts.tex"}
    assert f"{results} (profile quick)" in said and "claim_01" in said and "rcgdm verify all" in said
    assert "claim no match" in first["captions.md"].decode()


def test_part_of_the_results_gives_some_figures_and_the_command_for_the_rest(shell):
    shell("verify figure_terms_a figure_labels n2=512 seeds=2 out=part")
    command = shlex.split(shell("figures part --out figures").stdout.splitlines()[-1])
    assert {path.name for path in Path("figures").glob("[!.]*")} == {
        "labels.pdf",
        "labels.png",
        "captions.md",
    }
    assert command[:2] == ["rcgdm", "verify"] and command[-2:] == ["out=part", "profile=quick"]
    assert {"figure_terms_n1", "labels"} <= set(command[2:-2]) <= all_studies().keys() - {"figure_terms_a"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("nowhere --out new", "not a folder"),
        (". --out new", "no study's results"),
        ("{results} --out file/new", "not a folder"),
        ("{results}", "--out"),
    ],
)
def test_bad_input_writes_nothing(shell, results, words, cause):
    Path("file").touch()
    assert cause in shell("figures " + words.format(results=results), status=2).stderr
    assert list(shell.files()) == [Path("file")]


def test_the_theory_curves_are_the_closed_forms(table):
    panels = RECIPES["simulation"].drawing(table).figure.axes
    (a, reward), (_, shift), (_, distance) = (axes.lines[-1].get_xydata().T for axes in panels)
    kept = 1 / (1 + 1 / 8)
    np.testing.assert_allclose(reward, np.exp(-0.005) * kept * a + 5 * 6 * np.expm1(-0.01), atol=1e-4)
    np.testing.assert_allclose(shift, 2 - kept + (kept * a) ** 2, rtol=1e-4)
    np.testing.assert_allclose(distance, np.sqrt(-np.expm1(-0.01)) * chi(6).mean(), rtol=1e-5)


@pytest.mark.parametrize("name", ["simulation", "simulation_histograms", "guidance"])
def test_the_theory_of_another_world_is_left_out(table, name):
    def legend(rows):
        return " ".join(text.get_text() for text in RECIPES[name].drawing(rows).figure.legends[0].get_texts())

    assert "true score" in legend(table)
    assert "true score" not in legend(table.assign(D=table["D"] + (table["score"] == "oracle")))


def test_the_terms_that_are_drawn_add_up_to_the_reward_that_is_drawn(table):
    rewards = curves(RECIPES["simulation"].drawing(table).figure.axes[0])
    for axes in RECIPES["simulation_terms"].drawing(table).figure.axes:
        a, reward = rewards[axes.get_title()].T
        lost = sum(line[:, 1] for label, line in curves(axes).items() if label.startswith("$E_"))
        np.testing.assert_allclose(a - lost, reward, atol=1e-3)


def test_a_histogram_is_centred_on_its_mean_reward(table):
    axes = RECIPES["simulation_histograms"].drawing(table).figure.axes[0]
    ridges = (patch.get_data() for patch in axes.patches if patch.get_fill())
    centres = [np.average(r.edges[1:] + r.edges[:-1], weights=r.values - r.baseline) / 2 for r in ridges]
    rows = study_rows(table, "figure_simulation").query("score == 'subspace' and a == 0")
    assert centres[:2] == pytest.approx([0, -rows["subopt"].mean()], abs=0.3)


def test_both_solvers_have_order_one(table):
    lines = curves(RECIPES["solvers"].drawing(table).figure.axes[0])
    assert [np.polyfit(*np.log(line).T, 1)[0] for line in lines.values()] == pytest.approx([-1] * 3, abs=0.03)


@pytest.mark.parametrize(("score", "least"), [("gaussian", 100), ("subspace", 10)])
def test_the_improvements_reach_their_targets(table, score, least):
    errors = study_rows(table, "figure_improvements").set_index(["score", "denoise", "correct"])["subopt"]
    before, after = abs(errors[score, False, False]), abs(errors[score, True, True])
    assert before / after > least
    assert f"from {before:.3g} to {after:.2g}" in RECIPES["improvements"].drawing(table).caption


def test_a_caption_follows_its_rows_and_names_their_overrides(shell):
    def drawn():
        figure, caption = RECIPES["shift_collapse"].drawing(Store("out").read())
        return figure.get_suptitle(), caption

    shell("verify shift_collapse lam=1e6 seeds=4 out=out", status=1)
    title, caption = drawn()
    assert "with lam=1e6" in title and "with lam=1e6" in caption and "do not follow" in caption
    shell("verify shift_collapse out=out")
    title, caption = drawn()
    assert not title and "lam=" not in caption and "They collapse" in caption


def test_no_curve_averages_two_versions_of_the_code_or_two_methods(table):
    recipe, own = RECIPES["shift_collapse"], table["studies"].str.contains("shift_collapse")
    assert not recipe.lacking(table)
    assert recipe.lacking(table.assign(source=table["source"].mask(own & (table["a"] == 0), "newer")))
    compared = table["studies"].str.replace("shift_collapse", "shift_collapse@score=gaussian,matched")
    assert recipe.lacking(table.assign(studies=compared))


@pytest.mark.parametrize("name", ["labels.png", "claim_02.pdf", "captions.md", "verdicts.tex"])
def test_a_users_own_file_is_refused_before_anything_is_drawn(shell, results, name):
    Path(name).write_text("mine")
    assert name in shell(f"figures {results} --out .", status=2).stderr
    assert shell.files() == {Path(name): b"mine"}


def test_figures_are_drawn_again_unless_the_user_replaced_one(shell):
    shell("verify figure_labels n2=512 seeds=2 out=part")
    for _ in range(2):
        shell("figures part --out figures")
    Figure().savefig("figures/labels.png", dpi=200)
    assert "labels.png" in shell("figures part --out figures", status=2).stderr


@pytest.mark.parametrize("name", RECIPES)
@pytest.mark.filterwarnings("error")
def test_a_single_surviving_run_is_drawn_and_the_failures_are_counted(table, name):
    survivors = [study_rows(table, study).index[-1] for study in RECIPES[name].studies]
    figure, caption = RECIPES[name].drawing(table.assign(status=table["status"][survivors]))
    assert style.render(figure, "png") and "Failed runs are left out" in caption


@pytest.fixture(scope="module")
def named(results):
    """Verdicts on the two named rates, each measured 0.01 steeper than predicted."""
    n, replicate = np.tile(4.0 ** np.arange(3, 9), 3), np.repeat(np.arange(3), 6)
    base = load_verdicts(results)[0]

    def verdict(number, p, **group):
        alongside = judge(n, n**p / 2, replicate, p) if number == 12 else None
        fields = {"claim": number, "metric": f"e{number // 12 + 1}", "group": group, "alongside": alongside}
        return base | judge(n, n ** (p - 0.01), replicate, p) | fields

    cells = pd.MultiIndex.from_product([[0.5, 1.0, 2.0], [1, 2, 4]])
    tenth = [verdict(10, -alpha / (2 * alpha + d), alpha=alpha, d=d) for alpha, d in cells]
    return json.loads(json.dumps(tenth + [verdict(12, -2 / (3 * (d + 6)), d=d) for d in (1, 2)]))


def test_the_headline_puts_each_cell_at_its_predicted_and_measured_exponent(named):
    tenth, _ = claim.picture("headline", named).axes
    points = [line for line in tenth.lines if len(line.get_xdata()) == 1]
    expected = [[v["predicted"], v["predicted"] - 0.01] for v in named[:9]]
    np.testing.assert_allclose(sorted(line.get_xydata()[0].tolist() for line in points), sorted(expected))
    assert {line.get_color() for line in points} == {style.color("d", d) for d in (1, 2, 4)}


def test_a_claim_with_many_cells_gets_a_panel_for_each_alpha_and_nothing_is_cut_off(named):
    figure = claim.plot(named)
    assert [len(legend.get_texts()) for legend in figure.legends] == [4, 4, 4, 4]
    assert "true score" in [text.get_text() for text in figure.legends[-1].get_texts()]
    style.render(figure, "png")
    box = figure.get_tightbbox()
    assert box.min.min() >= 0 and (box.max <= figure.get_size_inches()).all()
