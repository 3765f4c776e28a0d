"""A hash of the code that simulates a setting, which decides whether its stored rows are still good."""

import ast
import functools
import hashlib
import importlib.machinery
import importlib.util
import sysconfig
from pathlib import Path

LIBRARIES = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "purelib", "platlib")]


@functools.cache
def source_hash(classes: tuple[str, ...]) -> str:
    """Covers the experiment, the given classes' modules, and all that they import, except libraries."""
    own = {"rcgdm", "sims", *(name.partition(".")[0] for name in classes)}
    pending, seen, digests = ["sims.lab.experiment", *classes], set(), {}
    while pending:
        name = pending.pop()
        if name in seen:
            continue
        seen.add(name)
        top = name.partition(".")[0]
        if top not in own and _is_library(top):
            continue
        if (found := _module(name)) is None:
            pending += name.rpartition(".")[:1] if "." in name else []  # a name inside a module
        else:
            digests[name], imported = found
            pending += imported
    return "h" + hashlib.sha256(repr(sorted(digests.items())).encode()).hexdigest()[:15]


def _find(name: str) -> importlib.machinery.ModuleSpec | None:
    """Like importlib's find_spec, but without importing the parents."""
    parent, _, child = name.rpartition(".")
    if not parent:
        return importlib.util.find_spec(name) if name.isidentifier() and name != "__main__" else None
    package = _find(parent)
    if package is None or package.submodule_search_locations is None:
        return None
    return importlib.machinery.PathFinder.find_spec(child, list(package.submodule_search_locations))


@functools.cache
def _is_library(top: str) -> bool:
    spec = _find(top)
    if spec is None or spec.origin in ("built-in", "frozen"):
        return True
    path = Path(spec.origin or next(iter(spec.submodule_search_locations or []))).resolve()
    return "site-packages" in path.parts or any(path.is_relative_to(folder) for folder in LIBRARIES)


@functools.cache
def _module(name: str) -> tuple[str, list[str]] | None:
    """The digest of a module's file, and the names that it imports."""
    spec = _find(name)
    if spec is None or not spec.has_location or spec.origin is None:
        return None
    content, imported = Path(spec.origin).read_bytes(), []
    package = name if spec.submodule_search_locations is not None else name.rpartition(".")[0]
    for node in ast.walk(ast.parse(content)) if spec.origin.endswith(".py") else ():
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            imported += [f"{base}.{alias.name}" for alias in node.names]
    return hashlib.sha256(content).hexdigest(), imported
