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
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

OURS = ("rcgdm", "sims")
# rcgdm itself runs on these, so they are libraries wherever they lie.
NEEDED = ("numpy", "scipy", "pandas", "torch", "matplotlib", "pydantic", "hydra", "omegaconf", "yaml")
STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()
LOADERS = re.compile(
    r"\b(import_module|__import__|spec_from_\w+|SourceFileLoader|run_path|run_module|pkgutil|hydra\.utils)\b"
    r"|(?<![\w.])exec\("
)


class Module(NamedTuple):
    path: str
    digest: str  # of its code, without comments, docstrings or layout
    imports: tuple[str, ...] = ()  # a relative one starts with its dots
    extends_path: bool = False
    is_opaque: bool = False  # it may load code that no import statement leads to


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
    except (
        OSError,
        SyntaxError,
        ValueError,
    ):  # it lies in a zip file, or importing it will say what is wrong
        return Module(path, "", is_opaque=True)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:15]


@functools.lru_cache(maxsize=4096)
def _parsed(path: str, content: bytes) -> Module:
    if not path.endswith(".py"):
        return Module(path, digest(content))
    tree, imports, functions = ast.parse(content, path), [], []
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            imports += [base + alias.name for alias in node.names]
        elif isinstance(node, ast.FunctionDef):
            functions.append(node)
    code = ast.unparse(tree)  # unlike ast.dump, this gives the same text under each version of Python
    extends_path = "sys.path" in code
    extends_late = extends_path and any("sys.path" in ast.unparse(function) for function in functions)
    is_opaque = extends_late or bool(LOADERS.search(code))
    return Module(path, digest(code.encode()), tuple(imports), extends_path, is_opaque)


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


def reloadable() -> dict[str, ModuleType]:
    """The user's modules in this process. Python cannot load a package with compiled code twice."""
    loaded = {name: module for name, module in list(sys.modules.items()) if isinstance(module, ModuleType)}
    tops = {name for name in loaded if "." not in name and not is_library(name, location(loaded[name]))}
    users = {name: module for name, module in loaded.items() if name.partition(".")[0] in tops}
    fixed = {*OURS, "__main__", *(name.partition(".")[0] for name in users if is_compiled(users[name]))}
    return {name: module for name, module in users.items() if name.partition(".")[0] not in fixed}


class Imported:
    """The user's modules as rcgdm imported them. They are kept until a file changes, and never shared.

    The user may have imported an older version of a module, or changed it in memory.
    """

    def __init__(self) -> None:
        self.files: dict[str, Module] = {}
        self.forget()

    def forget(self) -> None:
        for module in self.files.values():
            _drop_stale_bytecode(module.path)
        self.files = {}
        self.modules: dict[str, ModuleType] = {}
        self.path_before: list[str] = []
        self.path_after: list[str] = []  # the modules may extend sys.path

    @contextmanager
    def in_place(self, files: Mapping[str, Module]) -> Iterator[None]:
        """Within this, importing one of these modules gives the code that its file holds now."""
        files = {name: read(module.path) for name, module in self.files.items()} | dict(files)
        if sys.path != self.path_before or any(files[name] != self.files[name] for name in self.files):
            self.forget()
        for module in files.values():
            _drop_stale_bytecode(module.path)
        tops, theirs = {name.partition(".")[0] for name in files}, reloadable()
        hidden = {name: sys.modules.pop(name) for name in theirs if name.partition(".")[0] in tops}
        sys.modules.update(self.modules)
        self.path_before, sys.path[:] = list(sys.path), self.path_after or sys.path
        try:
            yield
        finally:
            visible = theirs.keys() - hidden.keys()
            self.modules = {n: module for n, module in reloadable().items() if n.split(".")[0] not in visible}
            paths = {name: str(location(module)) for name, module in self.modules.items()}
            self.files = {name: files.get(name) or read(path) for name, path in paths.items()}
            for name in self.modules:
                del sys.modules[name]
            self.path_after, sys.path[:] = list(sys.path), self.path_before
            sys.modules.update(hidden)


def _drop_stale_bytecode(path: str) -> None:
    """Python trusts its cache after an edit that keeps a file's size and falls within the same second."""
    with suppress(OSError):
        cache = importlib.util.cache_from_source(path)
        if os.stat(path).st_ctime_ns >= os.stat(cache).st_mtime_ns:
            os.unlink(cache)
