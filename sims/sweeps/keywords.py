"""Python's keyword arguments, read as the overrides and axes of a command line."""

import itertools
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy as np

from rcgdm.errors import InputError
from sims.schema import PARTS
from sims.sweeps.compose import Composer
from sims.sweeps.live import is_live, live_measure, live_part
from sims.sweeps.overrides import MAX_SETTINGS, Axes, Plain, check_axis, key_of, text_of


class Request(NamedTuple):
    plain: Plain
    values: dict[str, Any]  # what no override can spell: live parts, and a list of measures that has one
    axes: Axes


def parse(compose: Composer, words: Sequence[str], keywords: Mapping[str, Any]) -> Request:
    """`words` are Hydra's overrides. In a keyword `__` stands for a dot, and a list of values sweeps."""
    lines, values, axes = list(words), dict[str, Any](), {}
    if not all(isinstance(word, str) for word in words):
        raise InputError("Give settings by keyword, as in n2=[64, 256], or as overrides, as in 'n2=64,256'.")
    for key, value in _spelled_out(keywords):
        if key.lstrip("+") in map(key_of, words):
            raise InputError(f"{key} was given twice.")
        if key == "measures":
            chosen = value if isinstance(value, list) else [] if value is None else [value]
            if any(map(is_live, chosen)):
                values[key] = [live_measure(item) if is_live(item) else item for item in chosen]
            else:
                lines.append(f"measures={text_of(chosen)}")
        elif isinstance(value, list) and not key.lstrip("+").startswith("hydra."):
            check_axis(key.lstrip("+"), value)
            axes[key] = _distinct_parts(value) if key in PARTS else value
        elif is_live(value):
            values[key] = live_part(value) if key in PARTS else value
        else:
            lines.append(f"{key}={text_of(value)}")
    plain, typed_axes = compose.parse(lines)
    request = Request(plain, values, typed_axes | axes)
    keys = {key.lstrip("+") for given in request for key in given}
    for key in sorted(keys):
        if f"derive.{key}" in keys:
            raise InputError(f"{key} is both given and derived: keep one of the two.")
    return request


def _spelled_out(keywords: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for key, value in keywords.items():
        if key == "derive":
            if not isinstance(value, Mapping | None):
                raise InputError("derive maps settings to formulas, as in derive={'t0': 'n1^(-1/3)'}.")
            yield from _spelled_out({f"derive.{name}": formula for name, formula in (value or {}).items()})
        elif key in ("launcher", "hydra__launcher"):
            yield "hydra/launcher", value or "basic"
        else:
            yield key.replace("__", "."), _builtin(value)


def _builtin(value: Any) -> Any:
    """NumPy's numbers, paths, ranges and arrays as Python's own numbers, text and lists."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, range | Iterator | Set):  # one more than the limit is enough to be refused
        return [_builtin(item) for item in itertools.islice(value, MAX_SETTINGS + 1)]
    if hasattr(value, "tolist"):
        return value.tolist()
    if type(value) in (list, tuple):
        return [_builtin(item) for item in value]
    return value


def _distinct_parts(choices: Sequence[Any]) -> list[Any]:
    """Objects that differ only in their code, as two closures do, are told apart by their digests."""
    parts = [live_part(choice) if is_live(choice) else choice for choice in choices]
    versions = {(repr(part.config), part.fingerprint[:8]) for part in parts if is_live(part)}
    alike = Counter(config for config, _ in versions)
    return [
        part.model_copy(update={"name": f"{part.name}#{part.fingerprint[:8]}"})
        if is_live(part) and alike[repr(part.config)] > 1
        else part
        for part in parts
    ]
