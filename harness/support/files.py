"""Files that ship with the package, and writing a file whole or not at all."""

import os
import re
import shutil
from pathlib import Path


def shipped(folder: str) -> Path:
    """A folder such as `corpus`: inside the package once installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    installed = package / "_data" / folder
    return installed if installed.is_dir() else package.parent / folder


def portable_corpus() -> Path:
    return Path(__file__).parents[1] / "portable"


def is_device(path: Path) -> bool:
    """A pipe, a device or an open descriptor, which must be written to and not replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    found = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", str(path))
    return int(found[1]) if found else {"/dev/stdout": 1, "/dev/stderr": 2}.get(str(path))


def write_atomically(path: Path, content: bytes) -> None:
    if is_device(path):
        # A descriptor may lead to a log that the shell has opened for appending, so it is not opened again.
        descriptor = _descriptor(path)
        with path.open("wb") if descriptor is None else open(descriptor, "wb", closefd=False) as stream:
            stream.write(content)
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


def path_from(folder: Path, written: str) -> Path:
    """A path that a file in `folder` names. As in a shell, the `~` of an unknown user stays as it is."""
    return folder / os.path.expanduser(written)  # noqa: PTH111
