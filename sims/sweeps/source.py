"""The rule for reuse: a row, or a measure, depends on the whole of each file that its code imports.

Where that cannot be followed, its hash is made unique, so that it is computed again.
"""

import importlib
import importlib.util
import os
import sys
import time
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rcgdm.errors import InputError
from sims import IMPORTED_AT
from sims.lab.settings import Part, Setting
from sims.schema import PARTS
from sims.sweeps import modules
from sims.sweeps.fingerprint import Fingerprint
from sims.sweeps.modules import OURS, Module

EVERY_ROW = ("sims.lab.experiment", "sims.measures.standard")
LOOKUPS = ("hydra.utils.get_class", "hydra.utils.get_method", "hydra.utils.get_object")

_imported = modules.Imported()
_first_read: dict[str, Module | None] = {}  # the modules that cannot be imported afresh


class Sources:
    """The hashes for some settings, from one reading of the files. A worker gets its submitter's `salt`."""

    def __init__(self, settings: Iterable[Setting], salt: str | None = None) -> None:
        settings = list(settings)
        self.paths = tuple(dict.fromkeys(path for setting in settings for path in setting.paths))
        self.salt = salt or uuid.uuid4().hex
        self.files: dict[str, list[str]] = {}  # those behind each source, and each version of a measure
        self.doubts: set[str] = set()  # why something cannot be reused
        self._users: dict[str, Module] = {}
        self._hashes: dict[tuple, str] = {}
        with modules.importable(self.paths):
            self._common = _closure(EVERY_ROW)[0]
            for setting in settings:
                self.of(setting)
                self.of_measures(setting)

    def of(self, setting: Setting) -> str:
        return self._hash("h", [getattr(setting, group) for group in PARTS], self._common)

    def of_measures(self, setting: Setting) -> dict[str, Part]:
        """Each further measure by its version: its name, and a hash of its code and options."""
        return {self._hash(f"{part.name}#", [part], {}): part for part in setting.measures}

    @contextmanager
    def loaded(self) -> Iterator[None]:
        """Within this, a part that is built by name has the code that was hashed."""
        with modules.importable(self.paths), _imported.in_place(self._users):
            yield

    def _hash(self, prefix: str, parts: Sequence[Part], common: dict[str, Module]) -> str:
        names = tuple(n for part in parts for n in (part.files if part.is_live else _targets(part.config)))
        own = tuple(str(part.config.get("_target_")).partition(".")[0] for part in parts)
        key = (prefix, names, own, tuple(part.fingerprint for part in parts))
        if key not in self._hashes:
            found = self._followed(names, own) | common
            in_memory = [Fingerprint(_in_memory(name)) for name in names if _is_fileless(name)]
            doubts = {*(each.doubt for each in in_memory), *map(_doubt, found, found.values())} - {""}
            digests = sorted((name, module.digest) for name, module in found.items())
            code = self.salt if doubts else (digests, [each.digest for each in in_memory])
            self._hashes[key] = prefix + modules.digest(repr([key[3], code]).encode())
            self.files[self._hashes[key]] = [module.path for module in found.values()]
            self.doubts |= doubts
        return self._hashes[key]

    def _followed(self, names: Sequence[str], own: Sequence[str]) -> dict[str, Module]:
        """The modules behind these names, also in folders that they add to `sys.path`."""
        for name in names:
            self._refuse_hidden(name.partition(".")[0])
        found, is_whole = _closure(names, own)
        self._users |= (users := {n: module for n, module in found.items() if _is_users(n, module)})
        if users and (not is_whole or any(module.extends_path for module in users.values())):
            with self.loaded():
                for name in users:
                    if any(f"{target}.".startswith(f"{name}.") for target in names):
                        with suppress(Exception, SystemExit):  # building the part will report it
                            importlib.import_module(name)
                found = _closure(names, own)[0]
            self._users |= {name: module for name, module in found.items() if _is_users(name, module)}
            if (found.keys() - users.keys()) & modules.reloadable().keys():
                _imported.forget()  # it took the user's own copy of a module that was found only now
        if any(module.is_opaque for module in users.values()):  # it may load any module of the user's
            _imported.forget()
            paths = {name: str(modules.location(module)) for name, module in modules.reloadable().items()}
            self._users |= {n: modules.read(path) for n, path in paths.items() if path.startswith(self.paths)}
        return found

    def _refuse_hidden(self, top: str) -> None:
        spec = modules.find(top)
        for folder in self.paths[:1]:
            theirs = Path(folder, f"{top}.py")
            if theirs.exists() and spec and not (spec.has_location and theirs.samefile(str(spec.origin))):
                raise InputError(f"{theirs} is hidden by the module {top} of {spec.origin}: rename it.")


def _closure(names: Sequence[str], own: Sequence[str] = ()) -> tuple[dict[str, Module], bool]:
    """The modules that define these names and all that those import, and whether every import was found.

    Libraries are left out, but a part's `own` package counts even when it is installed.
    """
    pending, seen, found, is_whole = list(names), set(), {}, True
    while pending:
        name = pending.pop()
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in seen or (top not in (*OURS, *own) and _is_library(top)):
            continue
        seen.add(name)
        spec = modules.find(name)
        is_whole &= bool(spec or parent)
        if spec and spec.has_location and spec.origin:
            found[name] = modules.read(spec.origin)
            package = parent if spec.submodule_search_locations is None else name
            for imported in found[name].imports:
                with suppress(ImportError):  # a relative import outside a package
                    if top not in OURS or imported.partition(".")[0] in (*OURS, ""):
                        pending.append(importlib.util.resolve_name(imported, package))
        # The parent defines a name that is no module. A user's package also runs its __init__.py.
        if parent and (name not in found or top not in OURS):
            pending.append(parent)
    return found, is_whole


def _is_library(top: str) -> bool:
    if top in modules.NEEDED or (spec := modules.find(top)) is None:
        return top in modules.NEEDED
    return modules.is_library(top, spec.origin or next(iter(spec.submodule_search_locations or []), None))


def _is_users(name: str, module: Module) -> bool:
    return name.partition(".")[0] not in OURS and not modules.is_library(name, module.path)


def _doubt(name: str, module: Module) -> str:
    """Why the code that runs may not be what the module's digest stands for."""
    is_users = _is_users(name, module)
    if is_users and module.is_opaque:
        return f"{module.path} loads code in a way that cannot be followed, as importlib does"
    if name not in sys.modules or (is_users and name in modules.reloadable()):
        return ""
    if name not in _first_read:
        _first_read[name] = None if IMPORTED_AT < os.stat(module.path).st_mtime < time.time() else module
    if _first_read[name] != module and name.partition(".")[0] in OURS:
        raise InputError(
            f"{module.path} was edited while rcgdm was loaded: start Python, or the command, again."
        )
    return "" if _first_read[name] == module else f"{module.path} has changed since Python loaded it"


def _targets(config: Any) -> Iterator[str]:
    """The classes and functions that a config names, at any depth."""
    if isinstance(config, dict):
        if "_target_" in config:
            yield str(config.get("path") if config["_target_"] in LOOKUPS else config["_target_"])
        config = list(config.values())
    for value in config if isinstance(config, list) else ():
        yield from _targets(value)


def _is_fileless(name: str) -> bool:
    """Such as `__main__.Net`, which a config may name for a class in a notebook."""
    top = name.partition(".")[0]
    return top in sys.modules and modules.find(top) is None


def _in_memory(name: str) -> Any:
    top, *attributes = name.split(".")
    value: Any = sys.modules[top]
    for attribute in attributes:
        value = getattr(value, attribute, None)
    return value
