import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from rcgdm.errors import InputError
from sims.measures.standard import COLUMNS
from sims.sweeps import jobfiles
from sims.sweeps.store import Store, study_rows

FORMAT_1 = Path(__file__).parent / "store_format_1"  # never regenerate it: it stands for users' old results
ORDER = dict.fromkeys(["world", "labels", "reward", "score", "d", "D", "alpha", "n1", "n2"], 1)


def write(store, name, replicates, *, source="h1", status="ok", e1=1.0, setting="s1", options=None, **extra):
    rows = {"a": 4.0, "e1": e1, "status": status, **extra}
    rows = {column: [value] * len(replicates) for column, value in rows.items()} | {"replicate": replicates}
    record = {"setting": setting, "source": source, "device": "cpu"}
    store.write(f"{setting}-{name}", ORDER | (options or {}), record, rows)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "out")


def test_newer_code_displaces_all_of_a_cells_older_rows(store):
    write(store, "z", [0, 1, 2], source="old")
    write(store, "z", [0], source="old", setting="s2")
    write(store, "a", [0, 1], source="new", e1=2.0)
    assert store.read()[["setting", "e1"]].to_numpy().tolist() == [["s1", 2], ["s1", 2], ["s2", 1]]
    assert len(store.read(["s2"])) == 1


def test_a_success_displaces_a_failure_in_either_order(store):
    write(store, "a", [0], status="failed: early")
    write(store, "b", [0, 1])
    write(store, "c", [1, 2], status="failed: late")
    assert store.read().status.tolist() == ["ok", "ok", "failed: late"]


def test_the_index_changes_no_table_and_spares_the_files(store, monkeypatch):
    kinds = [
        {"options": {"score.steps": None, "score.flag": True}, "e1": np.nan},
        {"options": {"score.steps": 300, "score.times": "[1]"}, "chi2": np.inf},
        {"options": {"score.times": None, "score.width": 8, "n1": 10**16 - 1}, "histogram": "{}"},
        {"options": {"score.flag": False, "score.width": 0.5}, "status": "failed: x"},
    ]
    for number, kind in enumerate(kinds):
        write(store, "a", [0, 1], setting=f"s{number}", **kind)
        partly_indexed = store.publish()
        indexed = store.read()
        (store.jobs / jobfiles.INDEX).unlink()
        for table in (partly_indexed, indexed):
            assert table.to_csv() == store.read().to_csv()
        store.publish()
    monkeypatch.setattr(jobfiles, "load_job", None)
    assert len(store.read()) == 8


@pytest.mark.parametrize("keep", [0, 0.01, 0.5, 0.99])
def test_a_truncated_index_is_ignored(store, keep):
    write(store, "a", [0, 1])
    table, index = store.publish(), store.jobs / jobfiles.INDEX
    index.write_bytes(index.read_bytes()[: int(keep * index.stat().st_size)])
    assert_frame_equal(store.read(), table)


@pytest.mark.parametrize(
    "damage",
    [
        lambda job: [],
        lambda job: job | {"rows": None},
        lambda job: job | {"record": {}},
        lambda job: job | {"rows": job["rows"] | {"e1": [1.0]}},
    ],
)
def test_a_malformed_file_is_skipped_even_once_indexed(store, damage):
    write(store, "a", [0, 1])
    write(store, "b", [2])
    store.publish()
    path = store.jobs / "s1-a.json"
    path.write_text(json.dumps(damage(json.loads(path.read_bytes()))))
    assert store.read().replicate.tolist() == [0, 1, 2]  # runs.csv still has them
    store.table.unlink()
    assert store.read().replicate.tolist() == [2]


def test_a_newer_format_is_refused_before_any_work(shell):
    shell("run out=out")
    Path("out/jobs/s0-0.json").write_text('{"format": 2}')
    before = shell.files()
    assert "upgrade" in shell("run n2=64 out=out", status=2).stderr
    assert shell.files() == before


def test_an_archive_alone_can_be_read(store, tmp_path):
    write(store, "a", [0, 1, 2], e1=np.pi)
    store.enrol("mine", "full", [("s1", 4.0, 2)])
    store.archive(tmp_path / "results")
    rows = study_rows(Store(tmp_path / "results").read(), "mine")
    assert rows.e1.tolist() == [3.141593] * 2
    path = tmp_path / "results/runs.csv.gz"
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="damaged"):
        Store(tmp_path / "results").read()


def test_format_1_still_opens_and_can_be_added_to(shell):
    shutil.copytree(FORMAT_1, "old")
    expected = shell.rows("old").fillna({"studies": ""})
    assert set(expected.status.str[:6]) == {"ok", "failed"}
    shell("run seed=99 out=old")
    for table in (Store("old").read().query("seed != 99"), Store(FORMAT_1 / "archive").read()):
        table = table.set_index(["setting", "a", "replicate"])
        wanted = expected.set_index(table.index.names).loc[table.index]
        assert_frame_equal(table[wanted.columns], wanted, check_dtype=False, rtol=1e-6, atol=0)
    assert len(Store("old").read()) == len(expected) + 5
    assert Path("old/runs.kept-1.csv").read_bytes() == (FORMAT_1 / "runs.csv").read_bytes()


def test_an_older_stores_nested_options_become_columns(store):
    network = json.dumps({"_target_": "nets.Net", "_partial_": True, "width": 8, "norm": {"eps": 0.5}})
    write(store, "a", [0], options={"score.network": network})
    write(store, "a", [0], options={"score.network": "nets.Net", "score.network.width": 16}, setting="s2")
    table = store.read().filter(like="score.")
    assert table.fillna(0).to_dict("list") == {
        "score.network": ["nets.Net"] * 2,
        "score.network.norm.eps": [0.5, 0],
        "score.network.width": [8, 16],
    }


def test_an_older_stores_note_of_the_current_code_still_counts(store):
    write(store, "a", [0], source="old")
    write(store, "b", [0], source="new")
    note = {"format": 1, "sources": [["s1", 4.0, "old"]], "measures": []}
    (store.folder / ".current.json").write_text(json.dumps(note))
    assert store.read().source.tolist() == ["old"]


def test_settings_added_since_format_1_do_not_part_new_rows_from_old(shell):
    shutil.copytree(FORMAT_1, "old")
    before = Store("old").read()
    assert "set aside 2 rows" in shell("run n1=1000 seeds=2 out=old").stderr
    after = Store("old").read()
    assert sorted(after.setting) == sorted(before.setting)
    assert set(after.starve_n1) == {1}


def test_the_manual_explains_every_column(shell):
    shell("run details=true")
    docs = Path(__file__).parents[2] / "docs"
    pages = ("results", "sweeps", "measures", "foundations")
    manual = "".join((docs / f"{page}.md").read_text("utf-8") for page in pages)
    columns = {
        name.removesuffix("_se") for name in [*Store("outputs/run").read(), *COLUMNS] if "." not in name
    }
    assert {name for name in columns if f"`{name}`" not in manual} == set()
