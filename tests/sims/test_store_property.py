"""A store under any mix of runs, kills, damage and edits to code or files, against a model of it.

The learner scales its fit by a number in its file, and the measure returns one from its own. So each row
shows by its values which code made it, whatever its hashes say.
"""

import functools
import os
import tempfile
import uuid
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import sims
from rcgdm.errors import InputError
from sims.sweeps.compose import composer, user_paths
from sims.sweeps.jobfiles import JobFiles, load_job
from sims.sweeps.store import Store
from sims.sweeps.sweep import Sweep

LEARNER = """
from rcgdm.rewards.linear import Ridge

class Scaled(Ridge):  # {comment}
    def fit(self, labels, d, streams):
        reward = super().fit(labels, d, streams)
        reward.theta[:] *= {version}
        return reward
"""
# Ways for a measure to reach the function that gives its number, which is in a file of its own.
MEASURES = {
    "plainly": "from numbers_of_mine import number",
    "by a name": "import numbers_of_mine\nnumber = getattr(numbers_of_mine, 'num' + 'ber')",
    "by a registry": "from numbers_of_mine import REGISTRY\nnumber = REGISTRY[0]",
    "through a cache": "import functools, numbers_of_mine\nnumber = functools.cache(numbers_of_mine.number)",
    "by sys.path": "import sys\nsys.path.insert(0, __file__[:-8] + 'src')\nfrom far_numbers import number",
    "by a pickle": "import pickle\nnumber = pickle.loads(b'cnumbers_of_mine\\nnumber\\n.')",
    "by importlib": "import importlib\nnumber = importlib.import_module('numbers_of_mine').number",
}
MEASURE = "\ndef mark(trial):\n    return {'mark': [number(None)] * len(trial.label)}"
NUMBER = "def number(trial):\n    return {version}\nREGISTRY = [number]"
TABLE_EDITS = {
    "notes": lambda table: table.assign(notes="mine"),
    "values": lambda table: table.assign(E1=-99.0),
    "fewer rows": lambda table: table[1:],
    "more rows": lambda table: pd.concat([table, table[:1].assign(replicate=99)]),
}
SIZES = [10**6, 10**7, 10**8, 10**9, 10**10]
REQUESTS = st.fixed_dictionaries(
    {
        "n2": st.sampled_from([SIZES, SIZES[:2], SIZES[1:4], SIZES[4:]]),
        "seeds": st.sampled_from([1, 2, 4]),
        "measures": st.sampled_from([[], ["mark"]]),
    }
)


@functools.cache
def setting(n2, *measures):
    """Composing is the slow part of a run, and does not depend on the code."""
    with tempfile.TemporaryDirectory() as lab:
        for name, target in {
            "reward/mine": "scaled.Scaled",
            "measure/mark": "marks.mark\n_partial_: true",
        }.items():
            Path(lab, name).parent.mkdir()
            Path(lab, f"{name}.yaml").write_text(f"_target_: {target}")
        with composer(user_paths(lab)) as compose:
            return compose.setting(
                {"reward": "mine", "d": 2, "D": 4, "nu": 0.01, "n2": n2, "measures": measures}
            )


def rows_in(table):
    """Each row as (n2, replicate, the learner's version). A fit k times too large misses by 1 − 1/k."""
    return list(zip(table.n2, table.replicate, (1 / (1 - table.E1 / table.a)).round(), strict=True))


class StoreMachine(RuleBasedStateMachine):
    @initialize(request=REQUESTS)
    def start(self, request):
        self.temporary = tempfile.TemporaryDirectory()
        self.lab, self.store = Path(self.temporary.name), Store(Path(self.temporary.name, "out"))
        self.in_jobs = {}  # the rows that each whole job file holds
        self.in_table = set()  # those of runs.csv, while it is as we wrote it
        self.in_edited_table = None  # or else those that it has now
        self.users_files = set()  # the contents of every file that the user has written
        self.edit_learner(1, "")
        self.edit_measure(1, "plainly")
        self.run(request)

    def teardown(self):
        if hasattr(self, "temporary"):
            self.temporary.cleanup()

    @property
    def kept(self):
        return self.in_table.union(*self.in_jobs.values())

    @property
    def must_stop(self):
        if self.store.columns.exists() and self.store.columns.read_bytes() in self.users_files:
            return True
        return self.in_edited_table is not None and not (self.kept and self.in_edited_table <= self.kept)

    def plan(self, request):
        here = {"out": str(self.store.folder), "paths": (str(self.lab),), "seeds": request["seeds"]}
        chosen = (setting(n2, *request["measures"]) for n2 in request["n2"])
        settings = [each.model_copy(update=here) for each in chosen]
        if self.must_stop:
            with pytest.raises(InputError, match="move it"):
                Sweep(settings)
            for path in (self.store.table, self.store.columns):
                if path.exists() and path.read_bytes() in self.users_files:
                    path.rename(self.lab / f"moved-{uuid.uuid4()}")
            self.in_edited_table = None
        sweep = Sweep(settings)
        if not request["measures"]:  # exactly the rows that the store lacks are computed
            wanted = {(n2, r, self.version) for n2 in request["n2"] for r in range(request["seeds"])}
            assert {row for job in sweep.jobs for row in self.made_by(job)} == wanted - self.kept
        return sweep

    def made_by(self, job):
        return {(job.setting.n2, replicate, self.version) for replicate in job.replicates}

    @rule(request=REQUESTS)
    def run(self, request):
        sweep, before = self.plan(request), self.kept
        sweep.run()
        sweep.publish()
        rows = sweep.rows()
        assert rows_in(rows) == [
            (n2, r, self.version) for n2 in request["n2"] for r in range(request["seeds"])
        ]
        if request["measures"]:
            assert set(rows.mark) == {self.mark}
        self.in_jobs |= {f"{job.name}.json": self.made_by(job) for job in sweep.jobs}
        for path in self.store.jobs.glob("*.json"):
            if path.name not in self.in_jobs:  # written back from runs.csv
                rows = load_job(path)
                self.in_jobs[path.name] = set(rows_in(JobFiles.of([("", rows)]).table()))
        self.in_table, self.in_edited_table = set(rows_in(pd.read_csv(self.store.table))), None
        assert before <= self.kept

    @rule(request=REQUESTS, finished=st.integers(0, 3))
    def kill_a_run(self, request, finished):
        sweep = self.plan(request)
        sweep.jobs = sweep.jobs[:finished]
        sweep.run()
        (self.store.jobs / ".draft.tmp").write_text('{"format": 1, "sett')
        self.in_jobs |= {f"{job.name}.json": self.made_by(job) for job in sweep.jobs}

    @rule(version=st.sampled_from([1, 2, 3]), comment=st.sampled_from(["", "why"]))
    def edit_learner(self, version, comment):
        self.version = version
        (self.lab / "scaled.py").write_text(LEARNER.format(version=version, comment=comment))

    @rule(version=st.sampled_from([1, 2]), route=st.sampled_from(list(MEASURES)))
    def edit_measure(self, version, route):
        self.mark = version
        (self.lab / "src").mkdir(exist_ok=True)
        (self.lab / "marks.py").write_text(MEASURES[route] + MEASURE)
        for name in ("numbers_of_mine.py", "src/far_numbers.py"):
            (self.lab / name).write_text(NUMBER.format(version=version))

    @rule(route=st.sampled_from(list(MEASURES)))
    def edit_the_measure_between_runs(self, route):
        for version in (1, 2):
            self.edit_measure(version, route)
            self.run({"n2": SIZES[4:], "seeds": 1, "measures": ["mark"]})

    @precondition(lambda self: self.in_table)
    @rule(edit=st.sampled_from(list(TABLE_EDITS)), request=REQUESTS)
    def edit_the_table_and_run(self, edit, request):
        self.edit_the_table(edit)
        self.run(request)

    @precondition(lambda self: any(self.in_jobs.values()))
    @rule(which=st.integers(0, 99), how=st.sampled_from(["truncate", "delete", "delete all"]))
    def damage_jobs(self, which, how):
        names = [name for name, rows in self.in_jobs.items() if rows]
        names.sort(key=lambda name: sorted(self.in_jobs[name]))
        for name in names if how == "delete all" else [names[which % len(names)]]:
            self.in_jobs[name] = set()
            if how == "truncate":
                os.truncate(self.store.jobs / name, 200)
            else:
                (self.store.jobs / name).unlink()

    @precondition(lambda self: self.in_table)
    @rule(edit=st.sampled_from(list(TABLE_EDITS)))
    def edit_the_table(self, edit):
        table = pd.read_csv(self.store.table)
        table["row"] = rows_in(table)
        table = TABLE_EDITS[edit](table)
        self.in_table = set()
        self.in_edited_table = {*table.pop("row"), *["a row by hand"] * (edit == "more rows")}
        self.write_as_user(self.store.table, table.to_csv(index=False).encode())

    @precondition(lambda self: self.in_table)
    @rule(lines=st.integers(1, 3))
    def cut_the_table(self, lines):
        kept = self.store.table.read_bytes().splitlines(keepends=True)[: min(lines, len(self.in_table))]
        self.write_as_user(self.store.table, b"".join(kept))
        self.in_table, self.in_edited_table = set(), set(rows_in(pd.read_csv(self.store.table)))

    @rule(text=st.sampled_from([b"my notes", b'{"settings": ["world", "labels", "mine"]}']))
    def replace_the_list_of_columns(self, text):
        if not self.store.columns.exists() or self.store.columns.read_bytes() not in self.users_files:
            self.write_as_user(self.store.columns, text)

    def write_as_user(self, path, content):
        path.write_bytes(content)
        self.users_files.add(content)

    @rule(pattern=st.sampled_from(["jobs/.index.npz", "sweeps/*.json", "sweeps/imports/*.json"]))
    def garble_a_note(self, pattern):
        for path in self.store.folder.glob(pattern):
            path.write_bytes(b"\0garbled")

    @invariant()
    def no_file_of_the_users_is_lost(self):
        paths = (path for folder in (self.lab, self.store.folder) for path in folder.iterdir())
        assert self.users_files <= {path.read_bytes() for path in paths if path.is_file()}

    @invariant()
    def no_row_is_lost_or_doubled(self):
        stored = self.store.stored()
        assert sorted(rows_in(stored) if len(stored) else []) == sorted(self.kept)

    @invariant()
    def a_table_shows_one_version_of_each_cell_and_measure(self):
        table = self.store.read()
        if table.empty:
            assert not self.kept
            return
        versions = {(n2, version) for n2, _, version in rows_in(table)}
        assert sorted(n2 for n2, _ in versions) == sorted({n2 for n2, _, _ in self.kept})
        assert set(rows_in(table)) == {row for row in self.kept if (row[0], row[2]) in versions}
        assert table.get("mark", pd.Series()).nunique() <= 1

    @invariant()
    def no_verdict_mixes_sources(self):
        table = self.store.read()
        if table.source.nunique() < 2:
            return
        try:
            verdicts = sims.rates(table, x="n2", y="e1", exponent=-0.5)
        except InputError:
            return
        assert verdicts.sizes.max() <= table.groupby("source").n2.nunique().max()


TestStore = StoreMachine.TestCase
TestStore.settings = settings(
    max_examples=int(os.environ.get("STORE_EXAMPLES", 10)),
    stateful_step_count=15,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
