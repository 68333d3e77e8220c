"""What the tests of targets share. They run with a temporary folder as the current one."""

import fcntl
import json
import os
import shlex
import sys
import time
from pathlib import Path

from jsonschema import Draft202012Validator

from harness.support.files import shipped
from tests.support import code_blocks, write

ROOT = Path(__file__).parents[2]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT)}


def validator(name):
    return Draft202012Validator(json.loads((shipped("schemas") / f"{name}.schema.json").read_bytes()))


def unruly(*arguments):
    return "exec:" + shlex.join([sys.executable, "-I", "-S", str(ROOT / "tests/targets/unruly.py"), *arguments])


def variant(folder, source=""):
    """The manual's Python router, and a subclass of it with this body."""
    (example,) = code_blocks("docs/reference/targets.md", "python")
    write(folder, f"import os\n{example}\nclass Variant(Router):\n    {source or 'pass'}\n", "variant.py")
    return "python:variant:Variant"


def eventually(condition):
    for _ in range(1000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def all_gone(folder):
    """Whether the unruly target and all of its children have ended."""
    with (folder / "alive").open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
