"""Seeing a sweep through: its plan, its jobs, its table, and what went wrong."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from rcgdm.errors import InputError
from rcgdm.files import refuse_foreign
from sims.lab.settings import Setting
from sims.sweeps import migrations
from sims.sweeps.compose import Point
from sims.sweeps.hydra_internals import own_state
from sims.sweeps.launch import Launcher
from sims.sweeps.machine import environment_restored
from sims.sweeps.plan import plan
from sims.sweeps.progress import progress
from sims.sweeps.record import Grid, SweepRecord, changed_code, record_of, write_record
from sims.sweeps.source import Sources
from sims.sweeps.store import Store
from sims.sweeps.versions import VERSIONED_ROW, current_measures, is_current, outcome_name
from sims.sweeps.wanted import wanted_rows


class Sweep:
    """Settings that share a folder and a launcher. Making one refuses what it can, before any work."""

    def __init__(self, settings: Sequence[Setting], launcher: Launcher | None = None) -> None:
        self.settings, self.launcher = list(settings), launcher or Launcher()
        folders = sorted({setting.out for setting in settings})
        if len(folders) > 1:
            raise InputError(
                f"These settings need one folder, but out is both {folders[0]} and {folders[1]}."
            )
        self.store = Store(folders[0])
        self._stored, self._before = self.store.stored(), self.store.records()
        self.store.check_writable(self._stored)
        with environment_restored(), own_state():
            self.sources = Sources(settings)
            elsewhere = self.launcher.elsewhere
            self.jobs = plan(
                settings, self.store, elsewhere=elsewhere, sources=self.sources, stored=self._stored
            )
        migrations.allow_replacing(self.store.folder)
        refuse_foreign([self.store.columns])
        self._record = _record(settings, self.sources)
        for setting in settings:
            code = self.store.code.setdefault(setting.id, set())
            code.update([self.sources.of(setting)], self.sources.of_measures(setting))
        self.table: pd.DataFrame | None = None
        self._rows: pd.DataFrame | None = None
        self._stopped_by: Exception | None = None

    def run(self) -> None:
        """Runs the jobs. If a worker dies, the rows that it owed are simply absent from the store."""
        self.store.jobs.mkdir(parents=True, exist_ok=True)
        write_record(self.store.folder, self._record)
        try:
            with environment_restored(), own_state(), progress(self.jobs, self.store):
                self.launcher.launch(self.jobs, self.store)
        except (KeyboardInterrupt, InputError):
            with suppress(OSError, InputError):
                self.publish()
            raise
        except OSError:
            raise
        except Exception as error:
            self._stopped_by = error

    def publish(self) -> pd.DataFrame:
        """Writes `runs.csv`, and returns the folder's whole table."""
        write_record(self.store.folder, self._record)  # so that it is the last to have asked, even now
        self.table, self._rows = self.store.publish(), None
        return self.table

    def rows(self, settings: Sequence[Setting] | None = None) -> pd.DataFrame:
        """The rows of the sweep, or of some of its settings. Until it is published, all are `missing`."""
        if settings is not None:
            return wanted_rows(settings, self.table, self.sources)
        if self._rows is None:
            self._rows = self.rows(self.settings)
        return self._rows

    @property
    def computed(self) -> int:
        """How many rows were not simply reused."""
        return sum(len(job.replicates) * len(job.targets) for job in self.jobs)

    def report(self) -> bool:
        """Prints what was set aside, and each cause of failure once. Returns whether any row failed."""
        statuses = self.rows()["status"]
        causes = statuses[statuses != "ok"].value_counts()
        notes = [f"nothing is reused where {doubt}." for doubt in sorted(self.sources.doubts)]
        if count := self._set_aside():
            notes.append(
                f"set aside {count} rows, or further measures in them, which other code made. They are "
                "kept, and come back with their code. To see them: "
                f"from sims.sweeps.store import Store; Store({str(self.store.folder)!r}).set_aside()"
            )
        if self.table is not None and (changed := changed_code(self.table, self.store.folder)):
            notes.append(f"in {self.store.table}, {changed}")
        if self._stopped_by:
            cause = " ".join(f"{type(self._stopped_by).__name__}: {self._stopped_by}".split())[:400]
            notes.append(f"the sweep stopped early: {cause}")
        notes += [f"{count} of {len(statuses)} rows: {cause}" for cause, count in causes.head(10).items()]
        if not causes.empty:
            notes.append("once the cause is gone, run the same command again to retry them.")
        for note in notes:
            print(f"rcgdm: {note}", file=sys.stderr)
        return not causes.empty

    def _set_aside(self) -> int:
        """How many rows the table showed before this sweep, and no longer shows as they were."""
        if self.table is None or self._stored.empty:
            return 0
        before = self._stored[is_current(self._stored, self._before) & (self._stored["status"] == "ok")]
        shown = " ".join(self.table.get("measure_sources", pd.Series()).dropna().unique())
        gone = [v for v in current_measures(self._stored, self._before) if v.rpartition("#")[2] not in shown]
        whole = before[(before[list(map(outcome_name, gone))] != "ok").all(axis=1)]
        return len(before) - len(whole[VERSIONED_ROW].merge(self.table[VERSIONED_ROW]))


def _record(settings: Sequence[Setting], sources: Sources) -> SweepRecord:
    cells: dict[tuple, list] = defaultdict(list)
    for setting in settings:
        origin = setting._origin if isinstance(setting, Point) else ((), ())
        cells[origin] += [(setting.id, a, sources.of(setting)) for a in setting.a]
    grids = [Grid(list(axes), dict(formulas), own) for (axes, formulas), own in cells.items()]
    measures = dict.fromkeys(version for setting in settings for version in sources.of_measures(setting))
    return record_of(grids, list(measures), sources.files)
