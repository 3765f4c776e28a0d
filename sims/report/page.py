"""`report.html`: one file that needs no network and no scripts."""

import base64
from collections.abc import Mapping, Sequence
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from sims.analysis.verdict import Record
from sims.report import summary


def page(verdicts: Sequence[Record], plots: Mapping[str, bytes]) -> str:
    """`plots` holds PNG files by their stems."""
    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = jinja.from_string(files("sims.report").joinpath("page.html.j2").read_text("utf-8"))
    images = {name: base64.b64encode(png).decode() for name, png in plots.items()}
    return template.render(summary=summary, verdicts=verdicts, images=images)
