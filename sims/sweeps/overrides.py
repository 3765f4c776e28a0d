"""Reading Hydra's overrides, such as `n2=64` and `d=2,4`, and the grid that they span."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString

from rcgdm.errors import InputError
from sims.sweeps.hydra_internals import parser

PLACEMENT = ("out", "device", "threads")  # where work runs, and not what it is
MAX_SETTINGS = 100_000

Plain = dict[str, str]  # overrides with one value, as typed, by key
Axes = dict[str, list[Any]]  # the values of the overrides that sweep, by key


def parse_overrides(lines: Sequence[str], loader: ConfigLoader | None = None) -> tuple[Plain, Axes]:
    """As in Hydra, the last override of a key wins, unless it is a mapping, which merges."""
    latest: dict[str, Override] = {}
    for override in parser(loader, MAX_SETTINGS + 1).parse_overrides([*map(_formula_quoted, lines)]):
        key = override.key_or_group
        if key in latest and isinstance(override.value(), dict):
            latest = {f"{key}.{len(latest)}" if name == key else name: own for name, own in latest.items()}
        latest.pop(key, None)
        latest[key] = override
    plain = {key: str(own.input_line) for key, own in latest.items() if not own.is_sweep_override()}
    axes = {own.get_key_element(): _swept_values(own) for own in latest.values() if own.is_sweep_override()}
    return plain, axes


def _formula_quoted(line: str) -> str:
    """The shell has removed the quotes of `+derive.t0='n1^(-1/3)'`, and Hydra's grammar needs them."""
    match = re.fullmatch(r"(\+*derive\.[\w.]+)=([^'\"].*[()^].*)", line)
    return f"{match[1]}={text_of(match[2])}" if match else line


def _swept_values(override: Override) -> list[Any]:
    if override.is_interval_sweep():
        raise InputError(f"{override.input_line} is not a grid: list the values, or use range().")
    values = [_unquoted(value) for value in itertools.islice(override.sweep_iterator(), MAX_SETTINGS + 1)]
    check_axis(override.key_or_group, values)
    return values


def check_axis(key: str, values: Sequence[Any]) -> None:
    if key in PLACEMENT or is_for_hydra(key):
        raise InputError(f"{key} cannot be swept: give it one value.")
    if key.startswith("measure."):
        raise InputError(
            f"{key} cannot be swept, as a measure is no setting: give each variant its own file."
        )
    if not values:
        raise InputError(f"{key} is swept over no values.")


def _unquoted(value: Any) -> Any:
    if isinstance(value, list):
        return [_unquoted(item) for item in value]
    if isinstance(value, dict):
        return {key: _unquoted(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def key_of(line: str) -> str:
    return line.partition("=")[0].lstrip("+~")


def value_of(line: str) -> Any:
    return _unquoted(OverridesParser.create().parse_override(line).value())


def text_of(value: Any) -> str:
    """A value as an override spells it."""
    match value:
        case None:
            return "null"
        case str() if not re.fullmatch(r"[A-Za-z_]\w*", value, re.ASCII) or value_of(f"x={value}") != value:
            return QuotedString(value, Quote.single).with_quotes()
        case list() | tuple():
            return "[" + ",".join(map(text_of, value)) + "]"
        case dict():
            return "{" + ",".join(f"{key}:{text_of(item)}" for key, item in value.items()) + "}"
        case bool():
            return str(value).lower()
    return str(value)


def is_for_hydra(key: str) -> bool:
    return key.lstrip("+~").startswith(("hydra.", "hydra/"))


def grid(axes: Mapping[str, Sequence[Any]]) -> Iterator[dict[str, Any]]:
    if math.prod(map(len, axes.values())) > MAX_SETTINGS:
        raise InputError(f"A sweep is limited to {MAX_SETTINGS:,} settings.")
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
