"""A file names the environment variable that holds a key, and never the key."""

import os
import re
from collections.abc import Iterator

from harness.documents.flaw import Flaw
from harness.documents.positions import Path

_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*|[A-Za-z_]\w{0,29}", re.ASCII)
"""A long name in mixed case is more likely a key that was pasted in, which must not be shown."""


def secret(variable: str) -> str:
    return os.environ.get(variable, "").strip() if variable else ""


def secret_flaws(path: Path, variable: str, *, must_be_set: bool) -> Iterator[Flaw]:
    if not variable:
        return
    if not _VARIABLE.fullmatch(variable):
        yield Flaw(path, f"{path[-1]} must be the name of an environment variable", "such as MY_KEY, without a $")
    elif must_be_set and not secret(variable):
        yield Flaw(path, f"the environment variable {variable} is not set", f"export {variable}=...")
    elif must_be_set and not (secret(variable).isascii() and secret(variable).isprintable()):
        yield Flaw(path, f"the environment variable {variable} holds a character that no key has")
