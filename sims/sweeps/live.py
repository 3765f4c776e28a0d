"""Parts and measures that are given as Python objects, and not by the name of a config."""

import copy
import dataclasses
import functools
import inspect
import sys
import uuid
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel, ValidationError

from rcgdm.errors import InputError
from sims.lab.settings import Part, complaint
from sims.sweeps.fingerprint import Fingerprint

SCALARS = (type(None), bool, int, float, str)
MAX_LABEL = 100


def is_live(value: Any) -> bool:
    return not isinstance(value, (*SCALARS, list, tuple, dict))


def live_part(value: Any, salt: str | None = None) -> Part:
    """A copy of the object as it is now. Its attributes are its options, and so become columns.

    If the object cannot be read with certainty, its fingerprint ends in a `salt` that no stored row has.
    """
    if isinstance(value, Part):
        return value
    if inspect.isclass(value):
        raise InputError(f"{value.__name__} is a class: pass an object of it, as in {value.__name__}().")
    try:
        instance = copy.deepcopy(value)
    except Exception as error:
        raise InputError(f"Each job needs a copy of {_name(value)}, which cannot be made: {error}.") from None
    kind = value if inspect.isfunction(value) else type(value)
    options = {name: _option(option) for name, option in _attributes(value).items()}
    fingerprint = Fingerprint(_without_columns(value))
    if kind.__module__ not in {*fingerprint.in_memory, *sys.stdlib_module_names}:
        fingerprint.files.add(kind.__module__)  # as for a part chosen by name, even if it is installed
    if fingerprint.doubt and not salt:
        salt = uuid.uuid4().hex
        print(f"rcgdm: nothing is reused for {_name(value)}, since {fingerprint.doubt}.", file=sys.stderr)
    return Part(
        name=_name(value),
        config={"_target_": f"{kind.__module__}.{kind.__qualname__}", **options},
        instance=instance,
        fingerprint=f"{fingerprint.digest} {salt if fingerprint.doubt else ''}",
        files=tuple(sorted(fingerprint.files)),
        in_memory=tuple(sorted(fingerprint.in_memory)),
    )


def _without_columns(value: Any) -> Any:
    """Plain options are in a setting's id. In its source too, they would cut a sweep into single points."""
    held = getattr(value, "__dict__", {})
    plain = [name for name in _attributes(value) if name in held and type(held[name]) in SCALARS]
    if not plain or (blanked := copy.deepcopy(value)) is value:
        return value
    vars(blanked).update(dict.fromkeys(name for name in plain if name != "device"))
    return blanked


def live_measure(value: Any) -> Part:
    """Its name has its options, so that Moment(k=2) and Moment(k=4) are two measures."""
    return value if isinstance(value, Part) else live_part(value).model_copy(update={"name": describe(value)})


def adjusted(part: Part, group: str, options: Mapping[str, Any]) -> Part:
    """A live part, with the options that a setting changes, such as sampler.steps."""
    changes = {key: value for key, value in options.items() if part.config.get(key, ...) != value}
    if not changes:
        return part
    changed = live_part(_with_options(part.instance, changes, group), salt=part.fingerprint.partition(" ")[2])
    nested = {key: value for key, value in changes.items() if isinstance(value, dict) and "_target_" in value}
    return changed.model_copy(update={"name": part.name, "config": changed.config | nested})


def _with_options(instance: Any, changes: Mapping[str, Any], name: str) -> Any:
    """Builds the object anew, since its constructor may work something out from an option."""
    changes = {key: value for key, value in changes.items() if key != "_target_"}
    held = instance if isinstance(instance, dict) else _attributes(instance)
    for key, value in changes.items():
        if isinstance(value, dict) and "_target_" in value and key in held:
            changes[key] = _with_options(held[key], value, f"{name}.{key}")
    if isinstance(instance, dict):
        return instance | changes
    if inspect.isclass(instance) or isinstance(instance, functools.partial):
        return functools.partial(instance, **changes)
    if isinstance(instance, BaseModel):
        arguments = {key: getattr(instance, key) for key in instance.model_fields_set}
    elif changes.keys() <= (parameters := inspect.signature(type(instance)).parameters.keys()) <= held.keys():
        arguments = {key: held[key] for key in parameters}
    else:
        key = next(iter(changes))
        raise InputError(f"{name}.{key} cannot be set on {_name(instance)}: pass an object that has it.")
    try:
        return type(instance)(**{**arguments, **changes})
    except ValidationError as error:
        raise InputError(complaint(error, f"{name}.")) from None


def describe(value: Any, depth: int = 2) -> str:
    """A short label, the same in every process. What it leaves out is summed up by a digest."""
    if isinstance(value, Part):
        return value.name if value.instance is None or "#" in value.name else describe(value.instance)
    if isinstance(value, SCALARS):
        return repr(value)
    if inspect.isclass(value) or inspect.isroutine(value):
        return _name(value)
    if depth and (label := _spelled_out(value, depth - 1)) and len(label) <= MAX_LABEL:
        return label
    return f"{type(value).__name__}#{Fingerprint(value).digest[:8]}"


def _spelled_out(value: Any, depth: int) -> str | None:
    def listed(*items: Any, **named: Any) -> str:
        pairs = [f"{name}={describe(item, depth)}" for name, item in named.items()]
        return ", ".join([*(describe(item, depth) for item in items), *pairs])

    if isinstance(value, list | tuple):
        return f"[{listed(*value)}]"
    if isinstance(value, dict):
        return f"dict({listed(**{str(key): item for key, item in value.items()})})"
    if isinstance(value, functools.partial):
        return f"{describe(value.func)}({listed(*value.args, **value.keywords)})"
    if attributes := _attributes(value):
        return f"{_name(value)}({listed(**attributes)})"
    return _name(value) if getattr(value, "__dict__", None) == {} else None


def _name(value: Any) -> str:
    if isinstance(value, functools.partial):
        return describe(value)
    name = value.__name__ if inspect.isclass(value) or inspect.isroutine(value) else type(value).__name__
    return f"lambda#{Fingerprint(value).digest[:8]}" if name == "<lambda>" else name


def _attributes(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        names = list(type(value).model_fields)
    elif dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
    else:
        names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    return {name: getattr(value, name) for name in names if not name.startswith("_") and hasattr(value, name)}


def _option(value: Any) -> Any:
    if getattr(value, "shape", None) == ():  # a number of NumPy's or torch's
        value = value.item()
    return value if type(value) in SCALARS else describe(value)
