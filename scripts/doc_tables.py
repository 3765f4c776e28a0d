"""Rewrites the tables of the README and of the manual from results/verdicts.json."""

import re
from pathlib import Path

from sims.report.exports import markdown_outcome, markdown_text
from sims.studies import summary, wording
from sims.studies.records import load_verdicts
from sims.studies.study import PAPER

ROOT = Path(__file__).parent.parent


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def outcome(section):
    return markdown_outcome(section)


def claims_table(section):
    rows = []
    for name, claim in section.claims.items():
        cells = [dict.fromkeys(v[field] for v in claim) for field in ("mark", "kind")]
        studies = ", ".join(dict.fromkeys(f"`{v['study']}`" for v in claim))
        rows.append([name, markdown_text(claim[0]["statement"]), *map(", ".join, cells), studies])
    return table(["Claim", "Statement", "Mark", "Kind", "Studies"], rows)


def network_rates(section):
    rows = []
    for v in (*section.claims["25"], *section.claims["26"]):
        if v["kind"] != "identity":
            checks = [
                f"×{check['ratio']['value']:.2f}" if check["ratio"] else "" for check in v["checks"].values()
            ]
            line = summary.Line.of(v)
            about = [str(v["claim"]), f"`{v['learner'].get('score', 'hats')}`", markdown_text(line.rate)]
            rows.append(
                [*about, line.predicted, line.measured, f"{line.verdict}, {v['kind']}", ", ".join(checks)]
            )
    return table(
        ["Claim", "Score", "Rate", "Predicted", "Measured [95%]", "Verdict", "Starved, converged"], rows
    )


def reward_rates(section):
    verdicts = [v for v in section.claims["10"] if set(v["group"]) == {"alpha", "d"}]
    learners, rows = list(dict.fromkeys(v["case"] for v in verdicts)), []
    for cell, own in summary.grouped(verdicts, wording.cell).items():
        results = {v["case"]: f"{wording.measured(v)} {v['verdict']}" for v in own}
        rows.append(
            [cell, wording.number(own[0]["predicted"]), *(results.get(name, "") for name in learners)]
        )
    return table(["Cell", "Predicted", *learners], rows)


def refreshed(page):
    """Makes anew what stands between `<!-- NAME -->`, or `<!-- NAME PACK -->`, and `<!-- end -->`."""
    sections = {s.pack: s for s in summary.sections(load_verdicts(ROOT / "results")) if not s.overrides}
    makers = {maker.__name__: maker for maker in (outcome, claims_table, network_rates, reward_rates)}

    def made(match):
        return f"{match[1]}\n{makers[match[2]](sections[match[3] or PAPER])}\n<!-- end -->"

    return re.sub(r"(<!-- (\w+)(?: (\w+))? -->)\n.*?<!-- end -->", made, page, flags=re.DOTALL)


PAGES = [ROOT / "README.md", ROOT / "docs/theory.md", ROOT / "docs/foundations.md"]

if __name__ == "__main__":
    for path in PAGES:
        path.write_text(refreshed(path.read_text("utf-8")), "utf-8")
