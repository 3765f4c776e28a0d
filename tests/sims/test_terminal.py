from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sims.report.terminal import print_studies, print_verdicts
from sims.studies.claims import StudyClaim
from sims.studies.kinds import with_kinds
from sims.studies.records import load_verdicts
from sims.studies.study import Study

HOSTILE = "[bold]x[/red] \x1b[2J :smile:"
EXAMPLE = load_verdicts(Path(__file__).parents[2] / "results")[0] | {"checks": {}}
EXAMPLE["about_pack"]["topics"] = {}


def verdicts(slopes=(-0.5,), control=False, **claim):
    """One verdict on the exponent −1/2 for each slope, told apart by d."""
    cells = pd.MultiIndex.from_product([range(len(slopes)), 4.0 ** np.arange(3, 9), range(4)])
    rows = cells.to_frame(index=False, name=["d", "n2", "replicate"]).assign(a=1, status="ok")
    rows = rows.assign(e1=rows["n2"] ** np.take(slopes, rows["d"]), setting=rows["n2"])
    fields = {"claim": 1, "statement": "It falls.", "mark": "derived", "by": ["d"], **claim}
    claim = StudyClaim(metric="e1", variable="n2", exponent=-0.5, **fields)
    judged = [verdict for series in claim.series(rows) for verdict in claim.verdicts(series)]
    return with_kinds([EXAMPLE | verdict | {"control": control} for verdict in judged])


def shown(capsys, records, **options):
    print_verdicts(records, **options)
    return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]


def test_a_row_has_the_slopes_the_verdict_and_the_mark_with_the_caveat_under_it(capsys):
    lines = shown(capsys, verdicts([-0.75], caveat="Only for large n."))
    assert lines[3] == "1 e1 vs n2 (d = 0) −0.500 −0.750 (closed form) slack derived"
    assert lines[4] == "Only for large n."
    assert lines[-1] == "The claims. Nothing is shown. Untested: claim 1."


def test_many_passes_share_a_row_and_a_failure_among_them_keeps_its_own(capsys):
    lines = shown(capsys, verdicts([-0.5] * 5 + [-0.52, -0.1]))
    assert lines[3] == "1 e1 vs n2 (6 of 7 values of d) −0.500 within 0.020 of it 6 tight derived"
    assert "(d = 6)" in lines[4] and "violated" in lines[4]
    assert "not this rate" in lines[5]
    assert lines[-1].endswith("Violated: claim 1 (at d = 6). Untested: claim 1 (in part).")


@pytest.mark.parametrize("count", [30, 120])
def test_many_verdicts_fit_a_screen_and_hide_no_alarm(capsys, count):
    [good], last = verdicts(caveat="Mind."), verdicts([0], claim="last")
    many = [*(good | {"claim": number} for number in range(count)), *last]
    lines = shown(capsys, many)
    assert len(lines) <= 56 and any("Claim last" in line and "violated" in line for line in lines)
    assert shown(capsys, many, verbose=True).count("Mind.") == count


def test_findings_and_missed_controls_are_spelled_out(capsys):
    text = " ".join(shown(capsys, verdicts([0], finding="A floor.") + verdicts([-0.5, 0], control=True)))
    assert "finding: A floor." in text
    assert text.count("should have come out violated") == 1
    assert "Controls caught: 1 of 2." in text


def test_users_text_is_neither_markup_nor_control_codes(capsys):
    print_verdicts(verdicts(case=HOSTILE, caveat=HOSTILE))
    print_studies([Study(name="s", title=HOSTILE)])
    text = capsys.readouterr().out
    assert text.count("[bold]x[/red]") == text.count(":smile:") == 3
    assert "\x1b" not in text


def test_a_narrow_terminal_loses_nothing(capsys, monkeypatch):
    for name, value in {"COLUMNS": "80", "FORCE_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    print_verdicts(verdicts(mark="reconstructed", case="a rather long name for a case", caveat="Mind. " * 40))
    text = capsys.readouterr().out
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("Mind.") == 40
    assert "−0.500 (closed form) tight" in text and "reconstructed" in text and "…" not in text


def test_no_verdicts_point_to_the_figures(capsys):
    assert "rcgdm figures" in shown(capsys, [])[0]
