"""Rewrites the tables of the README and of docs/theory.md from results/verdicts.json."""

import re
from pathlib import Path

from sims.report import summary
from sims.report.exports import markdown_text
from sims.report.verdicts import load_verdicts

ROOT = Path(__file__).parent.parent


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def verdict_table(verdicts):
    lines = (line for part in summary.table(verdicts)["Claims"] for line in part)
    rows = [list(map(markdown_text, line.cells)) for line in lines]
    return f"{summary.overall(verdicts)}\n\n{table(summary.HEADINGS, rows)}"


def claims_table(verdicts):
    rows = []
    for first, *_ in summary.parts(v for v in verdicts if not v["control"]):
        text = markdown_text(first["statement"] + f" ({first['case']})" * bool(first["case"]))
        exponent = first["exponent"] if isinstance(first["exponent"], str) else f"{first['exponent']:g}"
        rate = f"`{first['metric']}` against `{first['variable']}`"
        rows.append([str(first["claim"]), text, rate, f"`{exponent}`", first["mark"], f"`{first['study']}`"])
    return table(["Claim", "Statement", "Rate", "Exponent", "Mark", "Study"], rows)


def reward_rates(verdicts):
    rows = []
    for cell, own in summary.grouped(summary.claims(verdicts)["10"], summary.cell).items():
        by_learner = {v["case"]: f"{summary.measured(v)} {v['verdict']}" for v in own}
        rows.append([cell, summary.number(own[0]["predicted"]), *by_learner.values()])
    return table(["Cell", "Predicted", *by_learner], rows)


def refreshed(page):
    """The page, with what stands between `<!-- NAME -->` and `<!-- end -->` made anew."""
    verdicts = load_verdicts(ROOT / "results")
    makers = {maker.__name__: maker for maker in (verdict_table, claims_table, reward_rates)}
    pattern = re.compile(r"<!-- (\w+) -->\n.*?<!-- end -->", re.DOTALL)
    return pattern.sub(lambda m: f"<!-- {m[1]} -->\n{makers[m[1]](verdicts)}\n<!-- end -->", page)


PAGES = [ROOT / "README.md", ROOT / "docs/theory.md"]

if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text("utf-8")), "utf-8")
