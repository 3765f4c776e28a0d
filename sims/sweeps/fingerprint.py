"""A digest of a live object: its state, its code, and everything that the code refers to.

A class from a notebook has no file, so this reads what is in memory, which is what will run. Whatever it
cannot read with certainty leaves a doubt, and the object's rows are then computed again.
"""

import copyreg
import dis
import functools
import hashlib
import inspect
import itertools
import pickle
import re
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, MappingProxyType, MethodType, ModuleType, WrapperDescriptorType
from typing import Any

import numpy as np
from pydantic import BaseModel

from sims.sweeps.modules import OURS, RUNS_FILES, is_compiled, is_library, location

PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes)
CACHED = type(functools.cache(print))
# What pickle cannot take apart, with the attributes that it consists of.
WRAPPERS = {
    MethodType: ("__func__", "__self__"),
    property: ("fget", "fset"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    functools.cached_property: ("func",),
    CACHED: ("__wrapped__",),
}
LOOKUPS = {"globals", "eval", "exec", "__globals__", "__subclasses__", "_getframe", "currentframe"}
LOOKUPS |= {"environ", "getenv", "import_module", "__import__", "pkgutil", "pydoc", "hydra"}
# What Python and its libraries keep about a class or a module, as opposed to what its author put there.
NOTES = re.compile(
    r"_abc_|__(annotat|dataclass_|pydantic_)|__(doc|dict|weakref|module|firstlineno|slotnames|orig_bases"
    r"|parameters|type_params|signature|private_attributes|warningregistry"
    r"|builtins|spec|loader|file|cached|path)__"
)


class Fingerprint:
    def __init__(self, value: Any) -> None:
        self.files: set[str] = set()  # modules that are not read here: ours, and those imported on demand
        self.in_memory: set[str] = set()  # the user's modules that were read here
        self.doubt = ""
        self.digest = self._digest(value, {})

    def _digest(self, value: Any, seen: dict[int, tuple[int, Any]]) -> str:
        """Objects may refer to each other in circles. `seen` keeps each, so its address stays its own."""
        pending, digest = [value], hashlib.sha256()
        while pending:
            value = pending.pop()
            if type(value) in PLAIN:
                digest.update(hashlib.sha256(value).digest() if type(value) is bytes else _text(value))
            elif id(value) in seen:
                pending.append(f"seen {seen[id(value)][0]}")
            elif type(value) in (set, frozenset):  # it has no order, so each member is digested alone
                members = (ascii(v) if type(v) in PLAIN else self._digest(v, dict(seen)) for v in value)
                pending.append(("set", *sorted(members)))
            else:
                if type(value) not in (tuple, CodeType):  # Python shares equal constants at will
                    seen[id(value)] = len(seen), value
                try:
                    contents = list(self._contents(value))
                except Exception:  # any class may run its own code here
                    contents, self.doubt = [], f"it refers to a {type(value).__name__}, which cannot be read"
                pending += [*reversed(contents), len(contents)]
        return digest.hexdigest()[:32]

    def _contents(self, value: Any) -> Iterator[Any]:
        """What an object consists of, one level down."""
        if type(value) in (list, tuple):
            yield from (type(value).__name__, *value)
        elif type(value) in (dict, MappingProxyType):
            yield from ("dict", *value.items())
        elif isinstance(value, CodeType):
            yield value.co_argcount, value.co_kwonlyargcount, value.co_varnames, value.co_names
            yield value.co_flags & 0xFFF, value.co_exceptiontable
            for step in dis.get_instructions(value):  # by value, as a docstring moves the constants
                yield step.opcode, value.co_consts[step.arg or 0] if step.opcode in dis.hasconst else step.arg
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, type):
            yield from self._class(value)
        elif isinstance(value, ModuleType):
            yield value.__name__
            if self._is_users(value.__name__) or sys.modules.get(value.__name__) is not value:
                yield {name: member for name, member in vars(value).items() if not NOTES.match(name)}
        else:
            if isinstance(value, CACHED):
                value.cache_clear()  # what it holds cannot be read, and may come from older code
            yield type(value), *_state(value)
            if inspect.isroutine(value):  # a compiled one is known by its name and its file
                self._is_users(str(getattr(value, "__module__", None) or "builtins"))
            if self._is_users(str(type(value).__module__)):
                yield getattr(value, "__dict__", None)  # its class may leave attributes out of its state

    def _function(self, function: FunctionType) -> Iterator[Any]:
        code, module = function.__code__, str(function.__globals__.get("__name__"))
        contents = (cell.cell_contents for cell in function.__closure__ or ())
        cells = dict(zip(code.co_freevars, contents, strict=True))
        is_there = getattr(sys.modules.get(module), "__dict__", None) is function.__globals__
        if not self._is_users(module) and is_there:
            yield function.__name__, module, code.co_qualname, cells  # a decorator's hold the user's function
            return
        steps = list(_steps(code))
        yield function.__name__, code, function.__defaults__, function.__kwdefaults__, vars(function)
        yield _reads(steps, cells, "DEREF"), _reads(steps, function.__globals__, "LOAD_GLOBAL", "LOAD_NAME")
        names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        used = {step.argval for step in steps if step.opcode in dis.hasname}
        if used & {"eval", "query"}:  # as in frame.query("x > @LIMIT")
            words = re.findall(r"\w+", " ".join(s.argval for s in steps if isinstance(s.argval, str)))
            yield {word: function.__globals__[word] for word in words if word in function.__globals__}
        by_name = LOOKUPS & (names | used - {"eval"}) or {"sys", "modules"} <= used
        if by_name or RUNS_FILES.search(" ".join(used)):
            self.doubt = f"{function.__name__} looks something up by name as it runs"
        for level, members, step in zip(steps, steps[1:], steps[2:], strict=False):
            if step.opname == "IMPORT_NAME":
                self.files |= {step.argval, *(f"{step.argval}.{name}" for name in members.argval or ())}
                top = step.argval.partition(".")[0]
                if level.argval or (top in sys.modules and self._is_users(top)):
                    self.doubt = f"{function.__name__} imports a module of yours as it runs"

    def _class(self, kind: type) -> Iterator[Any]:
        name = kind.__module__ if isinstance(kind.__module__, str) else "builtins"
        yield name, kind.__name__
        # A class that type() made may claim a library's module, which then does not know it.
        is_known = getattr(sys.modules.get(name), kind.__name__, None) is kind
        is_native = any(isinstance(member, WrapperDescriptorType) for member in vars(kind).values())
        if self._is_users(name) or not (is_known or is_native):
            yield kind.__bases__, type(kind)
            yield {name: member for name, member in sorted(vars(kind).items()) if not NOTES.match(name)}
            if issubclass(kind, BaseModel):
                fields = kind.model_fields | kind.__private_attributes__
                yield {name: (field.default, field.default_factory) for name, field in fields.items()}

    def _is_users(self, name: str) -> bool:
        """Also notes the module, under the way in which its changes are noticed."""
        top = name.partition(".")[0]
        path = location(sys.modules[top]) if top in sys.modules else None
        if top in OURS or (path and not is_library(top, path) and is_compiled(sys.modules.get(name))):
            self.files.add(name)
            return False
        if top in sys.builtin_module_names or top.startswith("_cython_"):
            return False
        if path and top != "__main__" and is_library(top, path):
            return False
        self.in_memory.add(name)
        return True


def _text(value: Any) -> bytes:
    return (hex(value) if type(value) is int else ascii(value)).encode() + b"\0"


def _reads(steps: list[dis.Instruction], values: dict[str, Any], *loads: str) -> dict[str, Any]:
    """The variables that code loads. A list that it only appends to, as a log of calls, is never read."""
    return {
        name: values[name]
        for step, after in itertools.pairwise(steps)
        if step.opname.endswith(loads) and (name := step.argval) in values
        if not (type(values[name]) is list and after.opcode in dis.hasname and after.argval == "append")
    }


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _steps(inner)


def _state(value: Any) -> Iterator[Any]:
    """The contents of any other object, mostly as pickle would take it apart."""
    torch = sys.modules.get("torch")
    if type(value) in WRAPPERS:
        yield [getattr(value, name) for name in WRAPPERS[type(value)]]
    elif type(value) is np.ndarray:
        yield str(value.dtype), value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()
    elif torch and isinstance(value, torch.Tensor):  # its pickle holds an address in memory
        dense = value.detach().cpu().to_dense().flatten().contiguous()
        yield str(value.dtype), tuple(value.shape), value.requires_grad, dense.view(torch.uint8).numpy()
    elif isinstance(value, BaseModel):  # neither where it runs matters, nor whether a default was spelled out
        options = {name: option for name, option in vars(value).items() if name != "device"}
        yield options, value.__pydantic_private__, value.__pydantic_extra__
    else:
        attributes = getattr(value, "__dict__", {})  # first, as a partial's pickle shows whether it was read
        reduce = copyreg.dispatch_table.get(type(value))  # type: ignore[call-overload]
        recipe = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(recipe, str) and "__wrapped__" not in attributes:
            pickle.dumps(value)  # which raises unless a module holds this very object under that name
        for item in [recipe] if isinstance(recipe, str) else recipe:
            yield list(item) if isinstance(item, Iterator) else item
        yield attributes.get("__wrapped__")  # pickle may know a wrapper by its name alone
