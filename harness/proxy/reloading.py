"""Reads the proxy's file and its keys again, while it runs."""

import asyncio

from harness.proxy.needless import read_runnable
from harness.proxy.setup import Lasting, Setup, set_up
from harness.proxy.telemetry import crash_report
from harness.support.problems import InvalidInputError

_FIXED = ("host", "port", "store", "store_env")


async def reload(running: Setup, lasting: Lasting) -> Setup:
    """The setup for the next request. If anything is wrong, it is the one that is running, and stderr says why."""
    telemetry = lasting.telemetry
    try:
        file, warnings = await asyncio.to_thread(read_runnable, lasting.path)
        if changed := [field for field in _FIXED if getattr(file, field) != getattr(running.file, field)]:
            raise OSError(f"a new {' and '.join(changed)} needs a restart")
        setup = await set_up(file, lasting, running)
    except (InvalidInputError, OSError) as error:
        cause = str(error)
    except Exception as error:
        cause = crash_report(error)
    else:
        telemetry.metrics.reload_failed.set(0)
        telemetry.tell(f"reloaded {lasting.path}, in front of {', '.join(file.backends)}\n{warnings}".rstrip())
        return setup
    telemetry.metrics.reload_failed.set(1)
    telemetry.tell(f"{lasting.path} was not reloaded, and nothing has changed:\n{cause}")
    return running
