"""What each column of a table of results is: a setting, a measure or a record.

The name alone decides, so a `runs.csv` of any release explains itself, in any order of its columns.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

# Each part also has options, such as score.width.
PARTS = ("world", "latent", "reward", "score", "sampler", "support", "process", "steer")
SETTINGS = (
    *("world", "labels", "latent", "reward", "score", "sampler", "support", "process", "steer"),
    *("n1", "n2", "d", "D", "sigma", "nu", "t0", "T", "penalty", "alpha", "coverage", "lam", "ambient"),
    *("samples", "pool", "guidance", "denoise", "correct", "details", "starve_n1", "starve_n2"),
    *("conditioned", "seed", "a"),
)
RECORDS = (
    *("replicate", "status", "measure_failures", "setting", "studies", "formulas", "source"),
    *("measure_sources", "written", "device", "versions", "format"),
)
# Settings that the first release lacked. A row without one was made at this value.
ADDED_LATER = {"support": "flat", "starve_n1": 1, "starve_n2": 1}
ADDED_LATER |= {"process": "ou", "steer": "condition", "conditioned": True}

CELL = ["setting", "a"]  # the replicates of one cell differ only in their random numbers
ROW = [*CELL, "replicate"]


class Roles(NamedTuple):
    settings: list[str]
    measures: list[str]
    records: list[str]


def is_ours(columns: Iterable[str]) -> bool:
    """Whether these are the columns of a table that rcgdm made."""
    return {"replicate", "status", "setting"} <= set(columns)


def is_setting(name: str) -> bool:
    return name in SETTINGS or name.partition(".")[0] in PARTS


def is_option(name: str) -> bool:
    """Such as score.width."""
    return "." in name and is_setting(name)


def option_columns(name: str, value: Any) -> dict[str, Any]:
    """An option as a table shows it. Its own options are columns too, and its column names its class."""
    if not isinstance(value, dict) or not value:
        return {name: json.dumps(value) if isinstance(value, list | dict) else value}
    columns = {name: value["_target_"]} if "_target_" in value else {}
    for key in (key for key in value if key not in ("_target_", "_partial_")):
        columns |= option_columns(f"{name}.{key}", value[key])
    return columns


def roles(columns: Iterable[str]) -> Roles:
    names = list(columns)
    return Roles(
        settings=[name for name in names if is_setting(name)],
        measures=[name for name in names if not is_setting(name) and name not in RECORDS],
        records=[name for name in names if name in RECORDS],
    )
