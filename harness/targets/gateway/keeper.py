"""Runs a command until its own stdin ends, and then ends all that the command started.

nginx makes itself a daemon unless told not to, and so leaves its process group. On Linux this process adopts such
orphans. It also outlives a harness that is killed, and still cleans up.
"""

import ctypes
import select
import subprocess
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 3


def _descendants() -> list[psutil.Process]:
    """Those that have ended are reaped."""
    return psutil.wait_procs(psutil.Process().children(recursive=True), timeout=0)[1]


def _keep(command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        if (status := process.poll()) or (status == 0 and not _descendants()):
            break
    for end in (psutil.Process.terminate, psutil.Process.kill):
        for descendant in (left := _descendants()):
            with suppress(psutil.Error):
                end(descendant)
        psutil.wait_procs(left, timeout=_GRACE_SECONDS)
    return process.returncode or 0


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1:]))
