"""A file's bytes, or why they cannot be had."""

import os
from pathlib import Path
from typing import NoReturn

from harness.documents.limits import MAX_FILE_BYTES
from harness.support.problems import InvalidInputError, nearest


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            size = os.fstat(file.fileno()).st_size
            expected = size or MAX_FILE_BYTES
            data = b"" if size > MAX_FILE_BYTES else file.read(expected + 1)
    except OSError as error:
        refuse(error, path)
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise InvalidInputError.about(path, f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB", "split it")
    return data


def refuse(error: OSError, path: Path | None = None) -> NoReturn:
    path = path or Path(error.filename)
    if not isinstance(error, FileNotFoundError):
        raise InvalidInputError.about(path, f"cannot be read: {error.strerror}") from None
    if path.is_symlink():
        raise InvalidInputError.about(path, f'the link to "{path.readlink()}" leads nowhere') from None
    similar = nearest(path.name, sorted(sibling.name for sibling in path.parent.glob("*") if sibling != path))
    hint = f'did you mean "{path.with_name(similar)}"?' if similar else ""
    raise InvalidInputError.about(path, "no such file or folder", hint) from None
