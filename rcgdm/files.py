"""The one rule for files: one is replaced only if its digest shows that it is exactly what rcgdm wrote."""

import hashlib
import itertools
import os
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from rcgdm.errors import InputError

LEDGER = ".rcgdm-files"  # in each folder of outputs: the digest and name of each file that rcgdm wrote there
MOVABLE = b"movable:"  # before the digest of a file that is not ours, but that may be kept under a new name
KEPT = ".kept-"  # in that name


def refuse_foreign(paths: Iterable[Path]) -> None:
    """Raises if writing any of these files would destroy something that rcgdm did not write."""
    for path in paths:
        if path.exists() and not path.is_file():
            what = "is a folder" if path.is_dir() else "is no ordinary file"
            raise InputError(f"{path} {what}, where rcgdm would write a file: choose another out.")
        if blocking := next((parent for parent in path.parents if parent.is_file()), None):
            raise InputError(f"{blocking} is a file, where rcgdm needs a folder: choose another out.")
        if not is_replaceable(path) and not _is_listed(path, MOVABLE):
            history = "has changed since rcgdm wrote it" if was_ours(path) else "is not known as rcgdm's"
            raise InputError(
                f"{path} {history}, and this command would replace it: move it, or choose another out."
            )


def write_ours(path: Path, content: bytes | str) -> None:
    """Writes atomically, and notes in the folder's ledger that this content may be replaced later."""
    content = content.encode() if isinstance(content, str) else content
    with _blaming(path):
        if path.is_file() and path.read_bytes() == content:
            return _note(path, _entry(path, content))
        refuse_foreign([path])  # again, since the work may have taken hours
        # The ledger goes first and only grows, so that after a crash the old and the new file are both ours.
        _note(path, _entry(path, content))
        if not is_replaceable(path):
            names = (path.with_stem(f"{path.stem}{KEPT}{number}") for number in itertools.count(1))
            kept = path.rename(next(name for name in names if not os.path.lexists(name)))
            print(f"rcgdm: {path} may hold your edits, so it is kept as {kept}.", file=sys.stderr)
        write_atomically(path, content)


def write_atomically(path: Path, content: bytes | str) -> None:
    """Whole or not at all, and with no check of what it replaces."""
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with _blaming(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path)
        finally:
            draft.unlink(missing_ok=True)


def allow_moving(path: Path) -> None:
    """Lets `write_ours` keep this file under a new name, where it would otherwise stop."""
    _note(path, MOVABLE + _entry(path, path.read_bytes()))


def is_ours(path: Path) -> bool:
    """Whether the file holds exactly what `write_ours` once put there."""
    return _is_listed(path, b"")


def is_replaceable(path: Path) -> bool:
    return not path.exists() or not path.stat().st_size or is_ours(path)


def was_ours(path: Path) -> bool:
    """Whether the ledger has a file of this name, whatever it holds now."""
    return any(entry.partition(b" ")[2] == os.fsencode(path.name) for entry in _ledger(path))


def would_overwrite(output: Path, source: Path) -> bool:
    """Also through a link, or through a folder that writing would create, as in `new/../source`."""
    return output.resolve().exists() and source.exists() and output.resolve().samefile(source)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Lets one process at a time update a folder's derived files, where the file system has locks.

    Files are replaced atomically, so without a lock the worst case is a table that is out of date.
    """
    with ExitStack() as stack:
        with suppress(OSError, ImportError):
            import fcntl

            fcntl.flock(stack.enter_context((folder / ".lock").open("a")), fcntl.LOCK_EX)
        yield


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """An error names the output, and not its draft or its ledger."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _entry(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest()[:32].encode() + b" " + os.fsencode(path.name)


def _is_listed(path: Path, mark: bytes) -> bool:
    return path.is_file() and mark + _entry(path, path.read_bytes()) in _ledger(path)


def _note(path: Path, entry: bytes) -> None:
    if entry not in _ledger(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_name(LEDGER).open("ab") as ledger:
            ledger.write(b"\n" + entry)


def _ledger(path: Path) -> list[bytes]:
    ledger = path.with_name(LEDGER)
    return ledger.read_bytes().splitlines() if ledger.is_file() else []
