"""Files that ship with the package, and writing a file whole or not at all."""

import os
import shutil
from pathlib import Path


def shipped(folder: str) -> Path:
    """`corpus` or `schemas`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parent
    installed = package / "_data" / folder
    return installed if installed.is_dir() else package.parent / folder


def portable_corpus() -> Path:
    return Path(__file__).parent / "portable"


def write_atomically(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():
        # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        path.write_bytes(content)
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
