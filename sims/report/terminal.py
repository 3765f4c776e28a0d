"""Verdicts and studies, as the terminal shows them."""

from sims.analysis.verdict import Record
from sims.sweeps.studies import Study


def print_studies(studies: list[Study]) -> None:
    for study in studies:
        print(f"{study.name:24} {' '.join(study.tags):20} {study.title}")


def print_verdicts(verdicts: list[Record]) -> None:
    for v in verdicts:
        slope = "" if v["slope"] is None else f"{v['slope']:.3f} [{v['low']:.3f}, {v['high']:.3f}]"
        print(
            v["claim"],
            v["study"],
            v["metric"],
            v["variable"],
            v["group"],
            f"{v['predicted']:.3f}",
            slope,
            v["verdict"],
            v["mark"],
        )
