"""`rcgdm design`, as a user runs it."""

import errno
import os
import re
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rcgdm.files import write_ours
from sims.plots.trust import plot_trust

DESIGN = "design table.csv --reward yield -n 4 --candidates 256 --no-plot --out out.csv"


@pytest.fixture
def table(shell):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "name": [f"S{k}" for k in range(40)],
            "heat (°C)": rng.uniform(20, 90, 40).round(2),
            "days": rng.integers(1, 30, 40),
            "flask": rng.choice(["=1+1", "007"], 40),
        }
    )
    table["yield"] = (table["heat (°C)"] / 10 + table["days"] / 10 + 0.2 * rng.normal(size=40)).round(3)
    table.to_csv("table.csv", index=False)
    return table


def test_the_designs_and_the_account(shell, table):
    table.assign(purity=2 * table["yield"] + np.arange(40) % 3 / 5, cost=1.5).to_csv("table.csv", index=False)
    options = (
        "--reward YIELD --fix Days=28 'flask==1+1' --bound 'heat (°C)=:100' --ignore cost --minimize -n 5"
    )
    said = shell(f"design table.csv {options} --target -5e1 --out new/out.csv").stdout
    designs = pd.read_csv("new/out.csv")
    assert list(designs) == ["heat (°C)", "days", "flask", "purity", "predicted_reward", "uncertainty"]
    assert len(designs) == 5 and set(designs["days"]) == {28} and set(designs["flask"]) == {"'=1+1"}
    lines = {" ".join(line.split()) for line in said.splitlines()}
    assert {
        "days input: integer, fixed at 28",
        "cost ignored (as asked)",
        "yield reward, to minimise, on a linear scale",
    } <= lines
    for phrase in ("Held-out error", "off_support", "'purity' follows the reward", "-50 is out of reach"):
        assert phrase in said
    assert Path("new/out-trust.png").read_bytes().startswith(b"\x89PNG")


def test_a_table_as_people_save_it_gives_the_same_designs(shell, table):
    shell(DESIGN)
    clean = Path("out.csv").read_bytes()
    assert pd.read_csv("out.csv")["predicted_reward"].min() > table["yield"].quantile(0.9)
    saved = table.rename(columns={"yield": "Yield"}).to_csv(index=False, sep=";", decimal=",")
    Path("table.csv").write_text("Trials;;;;\n\n" + saved.replace("\nS7;", "\n;;;;\nS7;"), "utf-8-sig")
    shell(DESIGN)
    assert Path("out.csv").read_bytes() == clean


def test_names_that_the_terminal_cannot_show_and_typeset_minus_signs(shell, table):
    table.assign(days=[f"\u2212{days}" for days in table["days"]]).to_csv("table.csv", index=False)
    assert "heat (\\xb0C)" in shell.spawn(DESIGN, env={"PYTHONIOENCODING": "ascii"}).stdout
    assert pd.read_csv("out.csv")["days"].between(-29, -1).all()


def test_text_stays_text_in_a_workbook(shell, table):
    book = openpyxl.Workbook()
    for row in [["=name", *table.columns[1:]], *table.assign(name=["@x", "-y"] * 20).to_numpy().tolist()]:
        book.active.append(row)
    for cell in (cell for row in book.active for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save("table.xlsx")
    shell(DESIGN.replace(".csv", ".xlsx") + " --fix flask=007")
    header, *rows = openpyxl.load_workbook("out.xlsx").active
    assert (header[0].value, header[0].data_type) == ("=name", "s")
    assert {(row[3].value, *(cell.data_type for cell in row)) for row in rows} == {("007", *"snnsnn")}


def test_empty_rewards_and_a_second_table_are_the_same_unlabelled_data(shell, table):
    table.assign(**{"yield": table["yield"][:30]}).to_csv("table.csv", index=False)
    shell(DESIGN)
    together = Path("out.csv").read_bytes()
    table[:30].to_csv("table.csv", index=False)
    table[30:][["flask", "days", "heat (°C)"]].rename(columns=str.upper).to_csv("more.csv", index=False)
    shell(f"{DESIGN} --unlabeled more.csv")
    assert Path("out.csv").read_bytes() == together


def test_a_mistyped_row_and_unused_rewards_are_warned_of(shell, table):
    table.assign(rest=30 - table["days"] + 9 * (table.index == 3)).to_csv("table.csv", index=False)
    pd.read_csv("table.csv")[10:15].to_csv("more.csv", index=False)
    said = shell(f"{DESIGN} --unlabeled more.csv").stdout
    assert "Warning: The rows keep days + rest = 30, except line 5," in said
    assert "Warning: The rewards in more.csv are not used" in said and "give it a --role" in said


def test_what_the_user_can_run(shell, table):
    impurity = table["heat (°C)"] / 20 + 0.05 * np.random.default_rng(1).normal(size=40)
    table.assign(impurity=impurity.round(2)).to_csv("table.csv", index=False)
    shell(f"{DESIGN} --role impurity=outcome --levels days=7,14 --require 'impurity<=3' \"flask!='007'\"")
    designs = pd.read_csv("out.csv")
    assert set(designs["days"]) <= {7, 14} and set(designs["flask"]) == {"'=1+1"}
    assert 55 < designs["heat (°C)"].max() < 60 and designs["predicted_impurity"].max() < 3

    listed = "".join(f"{'vial' if k == 90 else '007'},{k}.125,item {k},9\n" for k in range(20, 91, 10))
    Path("list.csv").write_text("Flask,heat (°C),name,price\n" + listed)
    shell(f"{DESIGN} --ignore impurity --fix days=5 --choose-from list.csv")
    designs = pd.read_csv("out.csv")
    assert designs["heat (°C)"].tolist() == [90.125, 80.125, 70.125, 60.125]
    assert designs["name"].tolist() == ["item 90", "item 80", "item 70", "item 60"] and "price" not in designs


def test_the_designs_can_be_appended_with_their_results(shell, table):
    table = table.assign(flask=np.where(table["flask"] == "007", "-OH", "żytni"))
    table["yield"] += table["flask"] == "-OH"
    table.to_csv("table.csv", index=False, encoding="cp1250")
    shell(f"{DESIGN} --encoding cp1250")
    first = pd.read_csv("out.csv", encoding="cp1250").assign(**{"yield": 12.0})
    assert set(first["flask"]) == {"'-OH"}

    first.to_csv("out.csv", index=False)
    assert "has changed since" in shell(DESIGN, status=2).stderr
    pd.concat([table, first]).to_csv("table.csv", index=False, encoding="cp1250")
    said = shell(DESIGN.replace("out.csv", "next.csv") + " --fix flask=żytni").stdout
    assert "ignored (an earlier run's output)" in said
    assert set(pd.read_csv("next.csv", encoding="cp1250")["flask"]) == {"żytni"}


def test_preferences(shell, table):
    rng, names = np.random.default_rng(0), table.sort_values("yield", ascending=False)["name"].to_numpy()
    pairs = pd.DataFrame([names[np.sort(rng.choice(40, 2, replace=False))] for _ in range(100)])
    pairs.set_axis(["Winner", "Loser"], axis=1).to_csv("pairs.csv", index=False)
    line = DESIGN.replace("--reward yield", "--preferences pairs.csv --id name --ignore yield")
    assert "held-out pairs wrongly" in shell(line).stdout
    assert pd.read_csv("out.csv")["heat (°C)"].min() > table["heat (°C)"].quantile(0.75)
    Path("pairs.csv").write_text("winner,loser\nS1,S2\nS3,S99\n")
    assert "line 3 has 'S99'" in shell(line, status=2).stderr


def test_a_useless_model_says_so(shell, table):
    table.assign(**{"yield": np.random.default_rng(1).normal(size=40)}).to_csv("table.csv", index=False)
    assert "no better than a constant" in shell(DESIGN).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out table.csv", "is an input"),
        ("--out link.csv", "is an input"),
        ("--out missing/../table.csv", "is an input"),
        ("--unlabeled out.csv", "is an input"),
        ("--out .", "is a folder"),
        ("--out table.csv/out.csv", "is a file"),
        ("--out out.doc", "must end in .csv"),
        ("--reward yeild", "did you mean 'yield'"),
        ("--reward name", "line 2 has 'S0'"),
        ("--ignore yield", "is the reward"),
        ("--fix days", "COL=VALUE"),
        ("--fix days=many", "not a number"),
        ("--fix days=1 Days=2", "given twice"),
        ("--bound days=5", "LOW:HIGH"),
        ("--bound days=9:3", "No integer lies between 9 and 3"),
        ("--role days=date", "must be one of"),
        ("--levels days=1,x", "not a number"),
        ("--choose-from out.csv", "is an input"),
        ("--require 'days <'", "neither a formula"),
        ("--reward yield --reward days", "more than once"),
        ("--id name", "go together"),
        ("-n 0", "n cannot be 0"),
        ("-n 100000000", "10000"),
        ("--target nan", "finite"),
    ],
)
def test_bad_input_changes_no_file(shell, table, options, message):
    write_ours(Path("out.csv"), "earlier designs")
    os.link("table.csv", "link.csv")
    before = shell.files()
    usual = re.sub(rf" {options.split()[0]} \S+", "", DESIGN)  # an option may be given only once
    assert message in shell(f"{usual} {options}", status=2).stderr
    assert shell.files() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[:9], "Too few rows"),
        (lambda table: table.assign(**{"yield": 2}), "'yield' is constant"),
        (lambda table: table.assign(days=[3, "three", *table["days"][2:]]), "line 3 has 'three'"),
        (lambda table: table.assign(days=table["days"][1:]), "line 2 is empty"),
    ],
)
def test_a_bad_table_names_its_cause(shell, table, change, message):
    change(table).to_csv("table.csv", index=False)
    assert message in shell(DESIGN, status=2).stderr


def test_a_table_that_is_too_wide_is_refused_as_it_is_read_but_empty_cells_do_not_count(shell, table):
    Path("table.csv").write_text(table.to_csv(index=False).replace("\n", ",x" * 2100 + "\n"), "utf-8")
    assert "table.csv: there are 2,105 columns" in shell(DESIGN, status=2).stderr
    Path("table.csv").write_text(table[:9].to_csv(index=False).replace("\n", "," * 2100 + "\n"), "utf-8")
    assert "Too few rows" in shell(DESIGN, status=2).stderr


def test_a_failed_write_leaves_the_earlier_designs(shell, table, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_ours(Path("out.csv"), "earlier designs")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space left" in shell(DESIGN, status=1).stderr
    assert Path("out.csv").read_text() == "earlier designs"


def test_the_plot_draws_each_measure_against_the_target():
    trust = pd.DataFrame({"target": [2, 1], "predicted": [3, 4], "shift": [5, 6], "off_support": [7, 8]})
    figure = plot_trust(trust.assign(uncertainty=0.1), 1.5, 0.3, "cost in $", None)
    curves = [axes.lines[0].get_xydata().tolist() for axes in figure.axes]
    assert curves == [[[1, 4], [2, 3]], [[1, 6], [2, 5]], [[1, 8], [2, 7]]]


@pytest.mark.parametrize(
    "edit", [lambda text: text.replace("\n", ",74.1,cloudy\n", 2), lambda text: text + "mean,72\n", str.upper]
)
def test_only_our_own_bytes_are_replaced(shell, table, edit):
    line = DESIGN.replace("--no-plot", "--fix days=5")
    shell(line)
    shell(line)
    Path("out.csv").write_text(edit(Path("out.csv").read_text("utf-8")), "utf-8")
    before = shell.files()
    assert "out.csv has changed" in shell(line, status=2).stderr and shell.files() == before


def test_a_picture_of_the_user_s_own_stays(shell, table):
    Path("out-trust.png").write_bytes(b"\x89PNG mine")
    before = shell.files()
    assert "out-trust.png" in shell(DESIGN.replace(" --no-plot", ""), status=2).stderr
    assert shell.files() == before


def test_a_small_space_is_ranked_whole_and_a_wild_reward_is_named_by_its_line(shell, table):
    table["heat (°C)"] = table["heat (°C)"].round()
    table.loc[17, "yield"] *= 100
    table.to_csv("table.csv", index=False)
    said = shell(DESIGN.replace(" --no-plot", "")).stdout
    assert "the diffusion model was not needed" in said and "The reward in line 19," in said
    assert pd.read_csv("out.csv")["predicted_reward"].max() < 13
    assert Path("out-trust.png").read_bytes().startswith(b"\x89PNG")
