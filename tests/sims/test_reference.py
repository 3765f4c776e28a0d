"""The committed results, against the studies and the pages that quote them."""

import runpy
from pathlib import Path

import pytest

from sims.studies.kinds import with_kinds
from sims.studies.packs import all_studies
from sims.studies.records import load_verdicts
from sims.studies.runs import StudyRun
from sims.sweeps.compose import composer
from sims.sweeps.store import Store

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / "results"


def by_name(verdicts):
    fields = ("pack", "study", "claim", "case", "metric", "variable", "group")
    return {tuple(str(verdict[field]) for field in fields): verdict for verdict in verdicts}


def test_the_committed_verdicts_follow_from_the_committed_rows_and_todays_claims():
    table, stored = Store(RESULTS).read(), by_name(load_verdicts(RESULTS))
    assert (table["status"] == "ok").all()
    assert {v["claim"] for v in stored.values() if v["pack"] == "rcgdm"} >= set(range(1, 25))
    with composer() as compose:
        runs = [StudyRun.of(study, compose, "full", ["seed=2028"]) for study in all_studies().values()]
        judged = by_name(with_kinds([verdict for run in runs for verdict in run.verdicts(table)]))
    assert judged.keys() == stored.keys()
    for name, verdict in stored.items():
        for field in ("verdict", "kind", "predicted", "statement", "mark", "caveat"):
            assert judged[name][field] == verdict[field], name
        assert judged[name]["slope"] == pytest.approx(verdict["slope"], abs=1e-4), name


def test_the_pages_quote_the_committed_verdicts():
    script = runpy.run_path(str(ROOT / "scripts/doc_tables.py"))
    for path in script["PAGES"]:
        page = path.read_text("utf-8")
        assert "<!-- end -->" in page
        assert script["refreshed"](page) == page


def test_the_results_stay_small():
    assert sum(path.stat().st_size for path in RESULTS.iterdir()) < 13_000_000
