"""Which files a corpus path stands for, and their bytes."""

import os
import stat
from pathlib import Path
from typing import NoReturn

from harness._problems import InvalidInputError, nearest
from harness.corpus.yaml.limits import MAX_FILE_BYTES

_SUFFIXES = (".yaml", ".yml")


def corpus_files(folder: Path) -> list[Path]:
    """Sorted by relative path. Hidden names are skipped: they are workflows, and editors' lock files."""
    found = []
    visited = {folder.resolve()}
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=_refuse):
        for name in sorted(subfolders):
            subfolders.remove(name)
            if not name.startswith(".") and (real := Path(parent, name).resolve()) not in visited:
                visited.add(real)
                subfolders.append(name)
        found += [Path(parent, name) for name in names if name.lower().endswith(_SUFFIXES) and name[0] != "."]
    if not found:
        raise InvalidInputError.about(folder, "the folder has no *.yaml or *.yml file")
    return sorted(found, key=lambda path: os.fsencode(path.as_posix()))


def refuse_special_file(path: Path) -> None:
    """A pipe may be named as the corpus, but one that merely lies in a folder would be waited on for ever."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        _refuse(error, path)
    if not stat.S_ISREG(mode):
        raise InvalidInputError.about(path, "not a regular file", "move it out of the folder, or rename it")


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            size = os.fstat(file.fileno()).st_size
            data = b"" if size > MAX_FILE_BYTES else file.read(size + 1 if size else MAX_FILE_BYTES + 1)
    except OSError as error:
        _refuse(error, path)
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise InvalidInputError.about(path, f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB", "split it")
    return data


def _refuse(error: OSError, path: Path | None = None) -> NoReturn:
    path = path or Path(error.filename)
    if not isinstance(error, FileNotFoundError):
        raise InvalidInputError.about(path, f"cannot be read: {error.strerror}") from None
    if path.is_symlink():
        raise InvalidInputError.about(path, f'the link to "{path.readlink()}" leads nowhere') from None
    similar = nearest(path.name, sorted(sibling.name for sibling in path.parent.glob("*") if sibling != path))
    hint = f'did you mean "{path.with_name(similar)}"?' if similar else ""
    raise InvalidInputError.about(path, "no such file or folder", hint) from None
