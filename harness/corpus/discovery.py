"""Which files a corpus path stands for."""

import os
import stat
from pathlib import Path

from harness.documents.files import refuse
from harness.support.problems import InvalidInputError

_SUFFIXES = (".yaml", ".yml")


def corpus_files(folder: Path) -> list[Path]:
    """Sorted by relative path. Hidden names are skipped: they are workflows, and editors' lock files."""
    found = []
    visited = {folder.resolve()}
    for parent, subfolders, names in os.walk(folder, followlinks=True, onerror=refuse):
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
        refuse(error, path)
    if not stat.S_ISREG(mode):
        raise InvalidInputError.about(path, "not a regular file", "move it out of the folder, or rename it")
