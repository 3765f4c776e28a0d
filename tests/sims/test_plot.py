import itertools
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sims
from rcgdm.errors import InputError
from sims.cli import main
from sims.plots import style
from sims.plots.wording import wrap

pytestmark = pytest.mark.filterwarnings("error")
SIZES = [2**k for k in range(6, 12)]


def sweep(**axes):
    axes = {"n2": SIZES, "seed": range(4)} | axes
    table = pd.DataFrame(itertools.product(*axes.values()), columns=list(axes))
    noise = np.random.default_rng(0).lognormal(0, 0.1, len(table))
    return table.assign(e1=noise / np.sqrt(table.n2 + 1), subopt=100 + noise)


def legend(figure):
    return [text.get_text() for text in figure.legends[0].texts]


def test_the_means_and_student_s_intervals_are_drawn():
    table = sweep()
    (axes,) = sims.plot(table, x="n2", y="subopt").axes
    runs = table.groupby("n2").subopt
    np.testing.assert_allclose(axes.lines[0].get_xydata(), np.c_[SIZES, runs.mean()])
    ends = np.array(axes.collections[0].get_segments())[:, :, 1]
    np.testing.assert_allclose(ends.T, stats.t.interval(0.95, 3, runs.mean(), runs.sem()))


@pytest.mark.parametrize(
    ("sizes", "y", "scales"),
    [
        (SIZES, "e1", ("log", "log")),
        (SIZES, "subopt", ("log", "linear")),
        (SIZES, "e1 - 0.05", ("log", "linear")),
        ([10, 20, 30, 40, 50], "e1", ("linear", "linear")),
        ([0, 1, 10, 100, 1000], "subopt", ("symlog", "linear")),
    ],
)
def test_the_scales_follow_the_data(sizes, y, scales):
    (axes,) = sims.plot(sweep(n2=sizes), x="n2", y=y).axes
    assert (axes.get_xscale(), axes.get_yscale()) == scales


def test_a_panel_for_each_metric_and_a_curve_for_each_setting_in_the_paper_s_symbols():
    table = sweep(d=[2, 4]).assign(width=lambda t: 8 * t.d, lr=0.1)
    figure = sims.plot(table, x="n2", y=["e1", "subopt"])
    assert [axes.get_ylabel() for axes in figure.axes] == [style.label("e1"), style.label("subopt")]
    assert figure.axes[0].get_xlabel() == "labels $n_2$" and legend(figure) == ["$d$ = 2", "$d$ = 4"]
    assert [line.get_color() for line in figure.axes[0].lines] == [style.color("d", d) for d in (2, 4)]
    figure = sims.plot(table.rename(columns={"n2": "n", "subopt": "loss"}), x="n", y="e1", panel="d")
    assert [axes.get_title() for axes in figure.axes] == ["d = 2", "d = 4"]
    assert figure.axes[0].get_ylim() == figure.axes[1].get_ylim()


def test_names_on_the_x_axis():
    (axes,) = sims.plot(sweep(method=["ridge", "knn"]), x="method", y="e1", where={"n2": 64}).axes
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["ridge", "knn"] and len(axes.lines) == 1


@pytest.mark.parametrize("options", [{}, {"legend": "right"}, {"size": (5, 5), "title": "a long title " * 9}])
def test_nothing_is_clipped(options):
    long = r"a very long name, with $5 in it and \oops$, " * 2
    table = sweep(method=[f"{long}{k}" for k in range(3)]).rename(columns={"e1": long})
    figure = sims.plot(table, x="n2", y=long, **options)
    figure.draw_without_rendering()
    (left, bottom), (right, top) = figure.get_tightbbox().get_points()
    assert min(left, bottom) >= 0 and right <= figure.get_figwidth() and top <= figure.get_figheight()
    assert not figure.legends[0].get_window_extent().overlaps(figure.axes[0].get_tightbbox())


def test_the_user_sets_labels_and_size_and_keeps_their_settings(tmp_path):
    before = dict(mpl.rcParams)
    figure = sims.plot(
        sweep(method=["a", "b"]),
        x="n2",
        y="e1",
        xlabel="$m$",
        ylabel="risk",
        labels={"a": "ours"},
        size=(4, 3),
    )
    figure.savefig(tmp_path / "mine.pdf")
    assert (figure.axes[0].get_xlabel(), figure.axes[0].get_ylabel()) == ("$m$", "risk")
    assert legend(figure) == ["ours", "b"] and tuple(figure.get_size_inches()) == (4, 3)
    assert dict(mpl.rcParams) == before and b"/Type3" not in (tmp_path / "mine.pdf").read_bytes()


def test_versions_of_the_code_get_curves_of_their_own():
    table = sweep().rename(columns={"seed": "replicate"}).assign(status="ok", setting="s", format=1)
    table["source"] = np.where(table.n2 < 500, "h1", "h2")
    assert legend(sims.plot(table, x="n2", y="e1")) == ["source = h1", "source = h2"]
    assert len(sims.plot(table, x="n2", y="e1", ignore="source").axes[0].lines) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"y": "e1 - 1", "yscale": "log"}, "log axis cannot show"),
        ({"y": "log(-e1)"}, "nothing to draw"),
        ({"title": r"$\oops$"}, "cannot be drawn"),
        ({"size": (0, 2)}, "inches"),
        ({"ylabel": ["a", "b"]}, "one for each"),
        ({"by": "subopt", "panel": "e1"}, "too many"),
        ({"out": "figure.bmp"}, "must end in"),
    ],
)
def test_a_refusal_names_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        sims.plot(sweep(d=[1, 2]), **{"x": "n2", "y": "e1"} | options)


def test_the_command_draws_a_folder_of_the_first_release(tmp_path, capsys):
    store, out = Path(__file__).with_name("store_format_1"), tmp_path / "new" / "figure.svg"
    words = ["plot", str(store), "--x", "n1", "--y", "e1", "e3", "--label", "e3=leak", "--out", str(out)]
    assert main(words) == 0 and b"leak" in out.read_bytes()
    assert "code that has since changed" in capsys.readouterr().err


def test_methods_share_a_panel_and_a_setting_stays_on_one_line():
    table = sweep(dataset=["a rather long name", "b", "c"], lr=[0.1, 0.2], method=["ours", "theirs"])
    figure = sims.plot(table.drop(columns="subopt"), x="n2", y="e1")
    assert {name.split(",")[0] for name in legend(figure)} == {"ours", "theirs"}
    assert wrap("a long name, lr = 0.1", 18) == "a long name,\nlr = 0.1"


def test_no_option_is_dropped(tmp_path, capsys):
    sweep(d=[2, 4]).to_csv(tmp_path / "t.csv", index=False)

    def complaint(options, table=tmp_path / "t.csv"):
        main(
            ["plot", "--out", str(tmp_path / "t.png"), "--x", "n2", "--y", "e1", *options.split(), str(table)]
        )
        return capsys.readouterr().err

    assert "two names" in complaint("--label e1=a e1=b")
    assert "not both" in complaint("--overlay --no-overlay")
    assert "more than once" in complaint("--x d")
    assert "nothing called 'e2' to" in complaint("--by d --label e2=a d=b 2=c")
    assert "--sheet" in complaint("--sheet runs", tmp_path)
