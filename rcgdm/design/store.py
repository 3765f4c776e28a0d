"""Saved models: one safetensors file, with the arrays as tensors and everything else as JSON in its header.

Loading builds only the classes that the code's own annotations name, so a file cannot run anything.
"""

import dataclasses
import json
import typing
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, TypeVar

import numpy as np
import safetensors
import safetensors.numpy

from rcgdm.arrays import Array
from rcgdm.errors import InputError
from rcgdm.files import write_atomically

FORMAT = "rcgdm-model"
VERSION = 3  # raise it with any change to a saved dataclass's fields, and add a step to migrations.py
Stored = TypeVar("Stored")


def save(path: Path, content: Any) -> None:
    tensors: dict[str, Array] = {}

    def plain(item: Any, name: str) -> Any:
        if isinstance(item, np.ndarray):
            tensors[name] = np.ascontiguousarray(item)
            return name
        if dataclasses.is_dataclass(item):
            item = {field.name: getattr(item, field.name) for field in dataclasses.fields(item)}
        if isinstance(item, dict):
            return {key: plain(value, f"{name}/{key}") for key, value in item.items()}
        if isinstance(item, tuple | list):
            return [plain(value, f"{name}/{i}") for i, value in enumerate(item)]
        return item.item() if isinstance(item, np.generic) else item

    header = {"format": FORMAT, "version": str(VERSION), "model": json.dumps(plain(content, ""), default=str)}
    write_atomically(path, safetensors.numpy.save(tensors, header))


def load(path: Path, kind: type[Stored], migrations: dict[int, typing.Callable]) -> Stored:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if header.get("format") != FORMAT:
                raise InputError(f"{path} is not a model saved by rcgdm.")
            if int(header["version"]) > VERSION:
                raise InputError(
                    f"{path} has format version {header['version']}, and this release reads up to {VERSION}: "
                    "upgrade rcgdm."
                )
            model = json.loads(header["model"])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
            for version in range(int(header["version"]), VERSION):
                migrations[version](model, tensors)
            return build(kind, model, tensors)
    except InputError:
        raise
    except (safetensors.SafetensorError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or is not a model saved by rcgdm ({error}).") from None


def build(kind: Any, node: Any, tensors: dict[str, Array]) -> Any:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind == Array:
        return tensors[node]
    if origin in (UnionType, typing.Union) and NoneType in arguments:
        return None if node is None else build(arguments[0], node, tensors)
    if origin is UnionType:  # of dataclasses, which their fields tell apart
        kind = {frozenset(typing.get_type_hints(option)): option for option in arguments}[frozenset(node)]
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        hints = typing.get_type_hints(kind).items()  # a field that the file lacks takes its default
        return kind(**{name: build(hint, node[name], tensors) for name, hint in hints if name in node})
    if origin is tuple:
        return tuple(build(arguments[0], item, tensors) for item in node)
    if origin is dict:
        return {key: build(arguments[1], item, tensors) for key, item in node.items()}
    return node
