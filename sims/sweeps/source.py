"""The rule for reuse: a row, or a measure, depends on the whole of each file that its code imports.

Its hash covers the files that import statements and options name. Each job notes which others it really
imported, and an edit to one of those renews the hash. Where nothing shows what runs, the hash is made unique.
"""

import importlib.util
import re
import sys
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from rcgdm.errors import InputError
from sims import IMPORTED_AT
from sims.lab.settings import Part, Setting
from sims.schema import PARTS
from sims.sweeps import modules, record
from sims.sweeps.modules import OURS, Module

EVERY_ROW = ("sims.lab.experiment", "sims.measures.standard")
DOTTED_NAME = re.compile(r"[^\W\d]\w*(\.\w+)+")
OPAQUE = "{} runs code that cannot be followed, as runpy and exec do"

_imported = modules.Imported()
_observing = threading.Lock()
_first_read: dict[str, Module | None] = {}  # the modules that cannot be imported afresh


class Sources:
    """The hashes for some settings, from one reading of the files. A worker is given `renewed`."""

    def __init__(self, settings: Sequence[Setting], renewed: dict[str, str] | None = None) -> None:
        self.paths = tuple(dict.fromkeys(path for setting in settings for path in setting.paths))
        self.renewed = renewed or {}  # the hashes that have given way to others
        self.files: dict[str, list[str]] = {}  # those behind each source, and each version of a measure
        self.doubts: set[str] = set()  # why something cannot be reused
        self._users: dict[str, Module] = {}  # by path
        self._watched: dict[str, set[str]] = {}  # for code that is not all ours: the packages that it names
        self._in_memory, self._on_disk = set[str](), set[str]()  # the packages that parts use in each way
        self._hashes: dict[tuple, str] = {}
        self._out = settings[0].out if settings else ""
        with modules.importable(self.paths):
            self._common = _closure(EVERY_ROW)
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
        digests = {path: module.digest for path, module in self._users.items()}
        # A live part keeps the user's own modules, unless a named one may need them as they are on disk.
        spared = set() if any(m.looks_up for m in self._users.values()) else self._in_memory - self._on_disk
        swapped = _imported.in_place(digests, spared) if self._watched else nullcontext()
        with modules.importable(self.paths), swapped:
            try:
                yield
            finally:
                with _observing:
                    self._reaching_further()

    def note_imports(self, versions: Iterable[str], folder: Path) -> None:
        """While `loaded`: stores the files that these versions may have run, but that their hashes lack."""
        with _observing:
            for version in self._reaching_further().intersection(versions):
                if files := {p: own for p, own in _imported.files.items() if p not in self.files[version]}:
                    record.write_imports(folder, version, record.Imports(list(self.paths), files))

    def _reaching_further(self) -> set[str]:
        """The versions that may use modules beyond their hash: all, if nothing shows whose such a one is."""
        if not self._watched:
            return set()
        _imported.observe()
        looking = {path for path, module in self._users.items() if module.looks_up}
        known = {
            version
            for version, named in self._watched.items()
            if named & _imported.unforeseen or looking.intersection(self.files[version])
        }
        _imported.is_explained |= bool(known)
        return known if _imported.is_explained else set(self._watched)

    def _hash(self, prefix: str, parts: Sequence[Part], common: dict[str, Module]) -> str:
        names = tuple(n for part in parts for n in (part.files if part.is_live else _named_in(part.config)))
        own = tuple(str(part.config.get("_target_")).partition(".")[0] for part in parts)
        key = (prefix, names, own, tuple(part.fingerprint for part in parts))
        if key not in self._hashes:
            tops = {name.partition(".")[0] for name in names}.difference(OURS)
            found = _closure(names, own) | common
            doubts = {*map(self._doubt_about, tops), *map(_doubt, found, found.values())} - {""}
            digests = sorted((name, module.digest) for name, module in found.items())
            plain = prefix + modules.digest(repr([key[3], digests]).encode())
            if plain not in self.renewed:
                self.renewed[plain] = prefix + uuid.uuid4().hex[:15] if doubts else self._current(plain)
            self._hashes[key] = version = self.renewed[plain]
            self.files[version] = [module.path for module in found.values()]
            users = {module.path: module for name, module in found.items() if _is_users(name, module)}
            imported = {name.partition(".")[0] for module in users.values() for name in module.imports}
            self._users |= users
            self._watched |= {version: tops | imported} if tops else {}
            self._in_memory |= {name.partition(".")[0] for part in parts for name in part.in_memory}
            self._on_disk |= {name.partition(".")[0] for name in found}
            self.doubts |= doubts
        return self._hashes[key]

    def _current(self, version: str) -> str:
        """The first in a line of versions whose jobs imported no file that has changed since."""
        while noted := record.read_imports(self._out, version):
            now = {path: modules.read(path) for own in noted for path in own.files}
            digests = {path: now[path].digest for path in sorted(now)}
            if all(own.paths == list(self.paths) and own.files.items() <= digests.items() for own in noted):
                break
            for path, module in now.items():
                modules.drop_stale_bytecode(path)
                self.doubts |= {OPAQUE.format(path)} if module.is_opaque and module.digest else set()
            after = modules.digest(repr([version, self.paths, digests]).encode())
            version = version[: -len(after)] + after
        return version

    def _doubt_about(self, top: str) -> str:
        """A config may name a class in a notebook, as `__main__.Net`, or a file that is hidden."""
        spec = modules.find(top)
        for folder in self.paths[:1]:
            theirs = Path(folder, f"{top}.py")
            if theirs.exists() and spec and not (spec.has_location and theirs.samefile(str(spec.origin))):
                raise InputError(f"{theirs} is hidden by the module {top} of {spec.origin}: rename it.")
        return f"a config names {top}, which has no file" if top in sys.modules and not spec else ""


def _closure(names: Sequence[str], own: Sequence[str] = ()) -> dict[str, Module]:
    """The modules that define these names and all that those import.

    Libraries are left out, but a part's `own` package counts even when it is installed.
    """
    pending, seen, found = list(names), set(), {}
    while pending:
        name = pending.pop()
        top, parent = name.partition(".")[0], name.rpartition(".")[0]
        if name in seen or (top not in (*OURS, *own) and _is_library(top)):
            continue
        seen.add(name)
        spec = modules.find(name)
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
    return found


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
        return OPAQUE.format(module.path)
    if name not in sys.modules or (is_users and name in modules.reloadable()):
        return ""
    if name not in _first_read:
        _first_read[name] = None if modules.edited_since(IMPORTED_AT, module.path) else module
    if _first_read[name] != module and name.partition(".")[0] in OURS:
        raise InputError(
            f"{module.path} was edited while rcgdm was loaded: start Python, or the command, again."
        )
    return "" if _first_read[name] == module else f"{module.path} has changed since Python loaded it"


def _named_in(config: Any) -> Iterator[str]:
    """Every text in a config that could name a class or a function, whatever looks it up."""
    if isinstance(config, dict | list):
        for value in config.values() if isinstance(config, dict) else config:
            yield from _named_in(value)
    elif isinstance(config, str) and DOTTED_NAME.fullmatch(config):
        yield config
