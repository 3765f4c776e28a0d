"""`report.html`: one file that needs no network and no scripts."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from sims.analysis.verdict import Record
from sims.report import glossary, mathematics
from sims.studies import kinds, outcome, summary, wording

KEY_PICTURE = "how_to_read"  # three made-up curves and their verdicts
SHORT_TABLE = 16  # a table of more verdicts starts folded, so that the page opens with the theorems


def page(verdicts: Sequence[Record], plots: Mapping[str, bytes]) -> str:
    """`plots` holds PNG files by their stems."""
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = jinja.from_string(files("sims.report").joinpath("page.html.j2").read_text("utf-8"))
    pictures = {name: own for name, own in summary.pictures(verdicts).items() if name != "headline"}

    def anchor(verdict: Record) -> str:
        """The name of the plot that shows a verdict, which is also the id of its place in the page."""
        return next(name for name, own in pictures.items() if any(verdict is other for other in own))

    return template.render(
        sections=summary.sections(verdicts),
        images={name: base64.b64encode(png).decode() for name, png in plots.items()},
        anchor=anchor,
        key_picture=KEY_PICTURE,
        short_table=SHORT_TABLE,
        summary=summary,
        wording=wording,
        kinds=kinds,
        outcome=outcome,
        zip=zip,
        glossary=glossary,
        math=mathematics,
    )
