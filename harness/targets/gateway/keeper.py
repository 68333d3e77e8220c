"""Runs a command until its own stdin ends, and then ends all that the command started: `keeper.py KIND COMMAND...`.

nginx makes itself a daemon unless told not to, and so leaves its process group. On Linux this process adopts such
orphans. It also outlives a harness that is killed, and still cleans up.

A `server` goes on while any of its processes runs. A `task` is over when the command itself exits. All that the command
writes goes to stdout, so stderr holds only what this process has to say.
"""

import ctypes
import os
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


def _server_has_ended(process: subprocess.Popen[bytes]) -> bool:
    status = process.poll()
    return bool(status) or (status == 0 and not _descendants())


def _task_has_ended(process: subprocess.Popen[bytes]) -> bool:
    """It reaps the adopted orphans too, since a task may wait for a daemon of its own to be gone."""
    while process.returncode is None:
        pid, status = os.waitpid(-1, os.WNOHANG)
        if not pid:
            return False
        if pid == process.pid:
            code = os.waitstatus_to_exitcode(status)
            process.returncode = code if code >= 0 else 128 - code  # A shell reports a signal in this way.
    return True


def _end_descendants() -> None:
    # The last pass is for what was started during the one before it.
    for end in (psutil.Process.terminate, psutil.Process.kill, psutil.Process.kill):
        for descendant in (left := _descendants()):
            with suppress(psutil.Error):
                end(descendant)
        psutil.wait_procs(left, timeout=_GRACE_SECONDS)


def _keep(kind: str, command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    is_task = kind == "task"
    try:
        # A script that cleans up with `kill 0` must not end its keeper.
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, start_new_session=is_task
        )
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")
    has_ended = _task_has_ended if is_task else _server_has_ended
    while not select.select([sys.stdin], [], [], 0.1)[0]:
        if has_ended(process):
            break
    _end_descendants()
    return process.returncode or 0


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1], sys.argv[2:]))
