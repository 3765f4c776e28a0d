"""Python modules as they are on disk: whose they are, what they import, and importing them afresh."""

import ast
import functools
import hashlib
import importlib.machinery
import importlib.util
import os
import re
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

OURS = ("rcgdm", "sims")
# rcgdm itself runs on these, so they are libraries wherever they lie.
NEEDED = {"numpy", "scipy", "pandas", "torch", "matplotlib", "pydantic", "hydra", "omegaconf", "yaml"}
NEEDED |= {"PIL", "rich", "dateutil", "__mp_main__", "_remote_module_non_scriptable"}  # the last is torch's
UNKNOWN = "unknown"  # in place of a digest, and equal to none
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
# These run code that never enters sys.modules, so nothing shows which files they ran.
RUNS_FILES = re.compile(r"\b(spec_from_\w+|SourceFileLoader|run_path|run_module)\b|(?<![\w.])exec\(")
# These may take a module that another part has imported already, which leaves no trace either.
LOOKS_UP = re.compile(
    r"\b(importlib|__import__|pkgutil|pydoc|hydra|pickle|joblib|torch\.load|sys\.modules)\b"
)


class Module(NamedTuple):
    path: str
    digest: str  # of its code, without comments, docstrings or layout
    imports: tuple[str, ...] = ()  # a relative one starts with its dots
    looks_up: bool = False
    is_opaque: bool = False  # it may run code that cannot be seen


def is_library(name: str, path: str | None) -> bool:
    """Whether a module is Python's own or an installed one. `path` is its file or its folder."""
    if name.partition(".")[0] in NEEDED or path in (None, "built-in", "frozen"):
        return True
    return str(path).startswith("<frozen") or _is_installed(str(path))


@functools.cache
def _is_installed(path: str) -> bool:
    file = Path(path).resolve()
    if {"site-packages", "dist-packages"} & {*file.parts} or file.is_relative_to(STANDARD_LIBRARY):
        return True
    return any(part.name in _installed_in(part.parent) for part in (file, *file.parents))


@functools.cache
def _installed_in(folder: Path) -> set[str]:
    """The packages that pip has put in a folder, as with --target."""
    lines = (line for record in folder.glob("*.dist-info/RECORD") for line in record.read_bytes().split())
    return {re.split("[/,]", os.fsdecode(line))[0] for line in lines}


def location(module: ModuleType) -> str | None:
    return vars(module).get("__file__") or next(iter(vars(module).get("__path__", ())), None)


def is_compiled(module: ModuleType | None) -> bool:
    return bool(module and str(location(module)).endswith(tuple(importlib.machinery.EXTENSION_SUFFIXES)))


def find(name: str) -> importlib.machinery.ModuleSpec | None:
    """Where a fresh process would find a module. Nothing is imported."""
    parent, _, child = name.rpartition(".")
    if parent:
        package = find(parent)
        if package is None or package.submodule_search_locations is None:
            return None
        return importlib.machinery.PathFinder.find_spec(child, list(package.submodule_search_locations))
    if name in OURS:
        return importlib.util.find_spec(name)
    if not name.isidentifier() or name == "__main__":
        return None
    return next(filter(None, (finder.find_spec(name, None) for finder in sys.meta_path)), None)


def read(path: str) -> Module:
    try:
        return _parsed(path, Path(path).read_bytes())
    except (OSError, SyntaxError, ValueError):  # it lies in a zip file, or importing it will say why
        return Module(path, "", is_opaque=True)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:15]


@functools.lru_cache(maxsize=4096)
def _parsed(path: str, content: bytes) -> Module:
    if not path.endswith(".py"):
        return Module(path, digest(content))
    tree, imports = ast.parse(content, path), []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            imports += [base + alias.name for alias in node.names]
    code = ast.unparse(tree)  # unlike ast.dump, this gives the same text under each version of Python
    looks_up, is_opaque = bool(LOOKS_UP.search(code)), bool(RUNS_FILES.search(code))
    return Module(path, digest(code.encode()), tuple(imports), looks_up, is_opaque)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """Every statement, at any depth. On the way, those that do nothing, such as docstrings, are removed."""
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        if block := getattr(node, field, None):
            block[:] = [child for child in block if not _does_nothing(child)]
            for child in block:
                yield child
                yield from _statements(child)


def _does_nothing(node: ast.AST) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


@contextmanager
def importable(paths: Sequence[str]) -> Iterator[None]:
    before = list(sys.path)
    sys.path += [path for path in dict.fromkeys(paths) if path not in before]
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path[:] = before


def reloadable(spared: Iterable[str] = ()) -> dict[str, ModuleType]:
    """The user's modules in this process. Python cannot load a package with compiled code twice."""
    loaded = {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}
    tops = {name for name in loaded if "." not in name and not is_library(name, location(loaded[name]))}
    users = {name: module for name, module in loaded.items() if name.partition(".")[0] in tops}
    compiled = (name.partition(".")[0] for name in users if is_compiled(users[name]))
    fixed = {*OURS, "__main__", *spared, *compiled}
    return {name: module for name, module in users.items() if name.partition(".")[0] not in fixed}


class Imported:
    """The user's modules as rcgdm imported them. They are kept until a file changes, and never shared.

    The user may have imported an older version of a module, or changed it in memory.
    """

    def __init__(self) -> None:
        self.place: tuple[list[str], set[str]] = [], set()  # sys.path, and the packages that were spared
        self.extended: list[str] = []  # sys.path as the modules left it
        self.modules: dict[str, ModuleType] = {}
        self.files: dict[str, str] = {}  # the digest of each module's file, as it was imported
        self.unforeseen: set[str] = set()  # the packages with a module that was in no hash
        self.is_explained = True  # whether some part is known to have led to those

    @contextmanager
    def in_place(self, foreseen: Mapping[str, str], spared: set[str]) -> Iterator[None]:
        """Within this, importing a user's module gives the code that its file holds now, unless spared."""
        for path in (*self.files, *foreseen):
            drop_stale_bytecode(path)
        place = list(sys.path), spared
        if place != self.place or any(read(path).digest != old for path, old in self.files.items()):
            self.extended, self.modules, self.files = [], {}, {}
            self.unforeseen, self.is_explained = set(), True
        theirs = {name: sys.modules.pop(name) for name in reloadable(spared)}
        sys.modules.update(self.modules)
        self.place, sys.path[:] = place, self.extended or sys.path
        self._foreseen, self._started = foreseen, time.time()
        try:
            yield
        finally:
            self.modules = {name: sys.modules.pop(name) for name in reloadable(spared)}
            self.extended, sys.path[:] = list(sys.path), place[0]
            sys.modules.update(theirs)

    def observe(self) -> None:
        """Notes the files that have really been imported. One that may have changed since gets no digest."""
        for name, module in reloadable(self.place[1]).items():
            if (path := vars(module).get("__file__")) and path not in self.files:
                if path in self._foreseen:
                    self.files[path] = self._foreseen[path]
                    continue
                self.unforeseen, self.is_explained = self.unforeseen | {name.partition(".")[0]}, False
                file = read(path)
                self.files[path] = (
                    UNKNOWN if file.is_opaque or edited_since(self._started, path) else file.digest
                )


def edited_since(moment: float, path: str) -> bool:
    return moment < os.stat(path).st_mtime < time.time()


def drop_stale_bytecode(path: str) -> None:
    """Python trusts its cache after an edit that keeps a file's size and falls within the same second."""
    with suppress(OSError):
        cache = importlib.util.cache_from_source(path)
        if os.stat(path).st_ctime_ns >= os.stat(cache).st_mtime_ns:
            os.unlink(cache)
