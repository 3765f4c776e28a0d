"""No file of a user's is replaced, and no row is lost."""

import errno
import fcntl
import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from rcgdm.errors import InputError
from rcgdm.files import refuse_foreign, write_atomically, write_ours
from sims.sweeps.store import Store

FORMAT_1 = Path(__file__).parent / "store_format_1"
RUN = "run d=2 D=4 a=0.333333333333 out=out"


def test_the_guard_knows_our_files_by_their_content(tmp_path):
    path = tmp_path / "new/figure é.png"
    refuse_foreign([path])
    for content in ("one", "two"):
        write_ours(path, content)
        refuse_foreign([path])
    path.write_text("theirs")
    with pytest.raises(InputError, match="has changed"):
        refuse_foreign([path])
    with pytest.raises(InputError, match="has changed"):
        write_ours(path, "three")
    with pytest.raises(InputError, match="not known as"):
        refuse_foreign([path.rename(path.with_name("other.png"))])


def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "file").write_text("mine")
    for name in ("pipe", ".", "file/below/out.csv"):
        with pytest.raises(InputError, match="choose another out"):
            write_ours(tmp_path / name, "ours")


@pytest.mark.parametrize("failing", ["open", "mkdir", "unlink"])
@pytest.mark.parametrize("write", [write_ours, write_atomically])
def test_a_write_error_names_the_output(tmp_path, monkeypatch, write, failing):
    def refuse(path, *arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system", str(path))

    monkeypatch.setattr(Path, failing, refuse)
    with pytest.raises(OSError, match="Read-only") as error:
        write(tmp_path / "out.csv", "ours")
    assert error.value.filename == str(tmp_path / "out.csv")


@pytest.mark.parametrize("name", ["runs.csv", "columns.json", "sweep.png"])
@pytest.mark.parametrize("beside_jobs", [False, True])
def test_a_users_own_file_is_kept(shell, name, beside_jobs):
    Path("out/jobs" if beside_jobs else "out").mkdir(parents=True)
    Path("out", name).write_text("world,score\nmine,1\n")
    before = shell.files()
    assert name in shell(f"{RUN} -m n2=64,128", status=2).stderr
    assert shell.files() == before


def saved(change=lambda table: table, **options):
    return lambda path: change(pd.read_csv(path)).to_csv(path, index=False, **options)


def appended(text):
    return lambda path: path.write_bytes(path.read_bytes() + text)


EDITS = {
    "a column of notes": saved(lambda table: table.assign(notes=["look here", *[None] * 4])),
    "rounded": saved(lambda table: table.assign(subopt=table.subopt.round(2))),
    "a cell emptied": saved(lambda table: table.assign(subopt=table.subopt[1:])),
    "a setting changed": saved(lambda table: table.assign(n2=7)),
    "a status changed": saved(lambda table: table.assign(status="outlier")),
    "a row deleted": saved(lambda table: table[1:]),
    "a column deleted": saved(lambda table: table.drop(columns="e1")),
    "sorted": saved(lambda table: table.sort_values("e1")[table.columns[::-1]]),
    "saved by a spreadsheet": saved(float_format="%.15g", lineterminator="\r\n", encoding="utf-8-sig"),
    "saved with semicolons": saved(sep=";"),
    "saved with decimal commas": saved(sep=";", decimal=","),
    "saved by Windows": saved(lambda table: table.assign(note="café"), encoding="cp1252"),
    "saved as UTF-16": saved(sep="\t", encoding="utf-16"),
    "saved with old line ends": saved(lineterminator="\r"),
    "a title": lambda path: path.write_text("# my runs\n" + path.read_text()),
    "all rounded": saved(lambda table: table.round(4)),
    "the source deleted": saved(lambda table: table.drop(columns="source")),
    "zeros after a crash": lambda path: path.write_bytes(b"\0" * 4000),
    "cut in a line": lambda path: os.truncate(path, path.stat().st_size - 200),
    "cut in the header": lambda path: os.truncate(path, 30),
}
ADDITIONS = {
    "a replicate": saved(lambda table: pd.concat([table, table[:1].assign(replicate=9, subopt=99.0)])),
    "a copy of a row": saved(lambda table: pd.concat([table, table[:1].assign(n2=7)])),
    "a remark": appended(b"my own line\n"),
    "a remark with no line end": appended(b"my own line"),
    "a longer line": appended(b"1," * 200 + b"\n"),
    "another table": lambda path: path.write_text("x,y\n1,2\n"),
    "no table": lambda path: path.write_bytes(b"\xff\0" * 99),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_table_is_kept_and_is_never_a_result(shell, edit):
    shell(RUN)
    table, jobs, ours = Path("out/runs.csv"), shell.jobs("out"), Store("out").read()
    EDITS[edit](table)
    theirs = table.read_bytes()
    assert_frame_equal(Store("out").read(), ours)
    assert "kept as out/runs.kept-1.csv" in shell(RUN).stderr
    assert "kept" not in shell(RUN).stderr
    assert Path("out/runs.kept-1.csv").read_bytes() == theirs
    assert (table.read_text(), shell.jobs("out")) == (ours.to_csv(index=False), jobs)


def test_a_kept_table_stays(shell):
    for note in ("one", "two", "three"):
        shell(RUN)
        saved(lambda table: table.assign(notes=note))(Path("out/runs.csv"))  # noqa: B023
    assert [pd.read_csv(f"out/runs.kept-{k}.csv").notes[0] for k in (1, 2)] == ["one", "two"]


@pytest.mark.parametrize("edit", ADDITIONS)
def test_a_table_with_rows_of_its_own_stops_a_run(shell, edit):
    shell(RUN)
    ADDITIONS[edit](Path("out/runs.csv"))
    before = shell.files()
    assert "rows that out/jobs lacks" in shell(f"{RUN} seeds=16", status=2).stderr
    assert shell.files() == before
    assert len(Store("out").read()) == 5


@pytest.mark.parametrize("name", ["columns.json", "sweep.png"])
def test_any_other_edited_output_stops_a_run(shell, name):
    shell(f"{RUN} -m n2=64,128")
    appended(b" ")(Path("out", name))
    before = shell.files()
    assert f"{name} has changed" in shell(f"{RUN} -m n2=64,256", status=2).stderr
    assert shell.files() == before


def test_a_copy_without_the_hidden_files_resumes_and_keeps_every_file(shell):
    shell(f"{RUN} -m n2=64,128")
    shutil.copytree("out", "copy", ignore=shutil.ignore_patterns(".*"))
    before = shell.files("copy")
    assert "10 of them reused" in shell(f"{RUN} -m n2=64,128,256 out=copy").stdout
    assert set(before.values()) <= set(shell.files("copy").values())


def test_verify_resumes_in_a_store_of_the_first_release_and_keeps_every_file(shell):
    shutil.copytree(FORMAT_1, "out")
    shutil.copy(FORMAT_1.with_name("verdicts_format_1.json"), "out/verdicts.json")
    shutil.copy("out/studies/control_stopping.json", "out/studies/shift_target.json")
    Path("out/plots").mkdir()
    for name in ("report.html", "plots/claim_03.png", "plots/mine.png"):
        Path("out", name).write_text(f"an old {name}")
    before, old = shell.files("out"), json.loads(Path("out/verdicts.json").read_bytes())
    shell(RUN)
    assert Path("out/report.html").read_text() == "an old report.html"
    for _ in range(2):
        shell("verify shift_target out=out")
    assert set(before.values()) <= set(shell.files("out").values())
    assert Path("out/plots/mine.png").exists()
    assert not list(Path("out/studies").glob("*.kept-*"))
    assert not shell.rows("out").studies.str.contains("kept").any()
    assert {v["study"] for v in old} <= {
        v["study"] for v in json.loads(Path("out/verdicts.json").read_bytes())
    }


@pytest.mark.parametrize(
    "damage",
    [os.unlink, lambda path: os.truncate(path, 100), lambda path: path.write_bytes(b"\xff\0" * 99)],
    ids=["deleted", "truncated", "garbled"],
)
def test_rows_that_only_our_table_holds_come_back(shell, damage):
    shell(f"{RUN} seed=1")
    before = Store("out").read()
    for path in Path("out/jobs").iterdir():
        damage(path)
    assert_frame_equal(Store("out").read(), before, check_dtype=False, check_exact=True)
    shell(f"{RUN} seed=99")
    Path("out/runs.csv").unlink()  # they are in job files again
    after = Store("out").read().query("seed != 99")[before.columns].reset_index(drop=True)
    assert_frame_equal(after, before, check_dtype=False, check_exact=True)


def test_no_row_is_taken_from_a_table_without_a_digest(shell):
    shutil.copytree(FORMAT_1, "out")
    min(shell.jobs("out")).unlink()
    before = shell.files()
    assert "rows that out/jobs lacks" in shell(RUN, status=2).stderr
    assert shell.files() == before


def test_rows_are_set_aside_by_an_edit_and_come_back_with_their_code(shell, lab):
    lab.write(
        {
            "mine.py": "from rcgdm.rewards.linear import Ridge\nX = 1\n",
            "reward/mine.yaml": "_target_: mine.Ridge",
        }
    )
    line = f"{RUN} reward=mine -cd lab"
    shell(f"{line} seeds=32")
    table = Path("out/runs.csv").read_bytes()
    lab.append("mine.py", "# A comment.\n")
    assert "set aside" not in shell(f"{line} seeds=2").stderr
    assert Path("out/runs.csv").read_bytes() == table

    lab.edit("mine.py", "X = 1", "X = 2")
    message = shell(f"{line} seeds=2").stderr
    assert "set aside 32 rows" in message
    assert "Store('out').set_aside()" in message
    assert (len(Store("out").read()), len(Store("out").set_aside())) == (2, 32)

    lab.edit("mine.py", "X = 2", "X = 1")
    assert "32 of them reused" in shell(f"{line} seeds=32").stdout
    shell(f"{RUN} seed=1")  # a later command does not undo that
    assert len(Store("out").read()) == 37


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS, errno.EINVAL, errno.EIO, 524])
def test_a_file_system_without_locks(shell, monkeypatch, number):
    def no_locks(*arguments):
        raise OSError(number, "No locks here")

    shell(f"{RUN} seeds=1")
    monkeypatch.setattr(fcntl, "flock", no_locks)
    shell(RUN)
    assert len(shell.rows("out")) == 5
