"""Writing a file so that a reader, or a crash, sees all of it or none of it."""

import os
import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes | str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None  # name the file, and not its draft
    finally:
        draft.unlink(missing_ok=True)


def would_overwrite(output: Path, source: Path) -> bool:
    """Also through a link, or through a folder that writing would create, as in `new/../source`."""
    return output.resolve().exists() and source.exists() and output.resolve().samefile(source)
