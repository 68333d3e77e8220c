"""Starting another interpreter like this one."""

import os
import sys


def import_path() -> str:
    """For a child interpreter's PYTHONPATH, so that it imports what this one does."""
    return os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100 - symlinks must stay
