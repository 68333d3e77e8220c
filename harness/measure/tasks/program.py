"""Runs a session's program once, for one arm."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from harness.measure.outcomes import ENDLESS_TASK, Outcome, Play, TaskRun
from harness.measure.plan import Plan, part_name
from harness.measure.sessions import PLAN_FOLDER
from harness.measure.tasks.environment import environment_for, own_keys
from harness.measure.tasks.meter import Meter
from harness.measure.tasks.relay import Relay
from harness.proxy.hiding import without_secrets
from harness.targets import TargetError
from harness.targets.gateway.process import Kept, kept, with_our_python

_MAX_LINE_LENGTH = 500


async def run_task(
    plan: Plan, plan_folder: Path, arms_keys: list[str], play: Play, command: tuple[str, ...], meter: Meter
) -> Outcome:
    """Raises `TargetError` or `CappedError`, and the task then has no outcome."""
    keys = [*arms_keys, *own_keys()]
    words = [word.replace(PLAN_FOLDER, str(plan_folder.absolute())) for word in with_our_python(command)]
    relay = Relay(meter, keys)
    async with relay.listening() as url, _fresh_folder() as folder:
        with kept("task", words, folder, environment_for(plan, keys, folder, url, relay.key)) as program:
            run = await _finished(program, relay, plan.task_timeout_seconds)
            if cause := program.why_it_never_ran():
                raise TargetError(f"{part_name('session', play.session)} failed to start: {cause}")
    solved = run.status == 0
    lasting_errors = meter.lasting_errors()
    run = replace(
        run,
        output=() if solved else tuple(_for_showing(line, keys) for line in run.output),
        moves_in_loops=meter.moves_in_loops(),
        failed_requests=meter.failed_requests(),
        unanswered_requests=len(lasting_errors),
    )
    error = _error(run, lasting_errors, plan.task_timeout_seconds)
    return Outcome(
        **play._asdict(), turn=0, solved=solved, error=error, exchanges=meter.exchanges(), history=[], task=run
    )


@asynccontextmanager
async def _fresh_folder() -> AsyncIterator[Path]:
    directory = TemporaryDirectory(prefix="routing-harness-task-", ignore_cleanup_errors=True)
    with directory as name:
        yield Path(name)
        # Removing a task's packages may take seconds, and other plays are being timed meanwhile.
        await asyncio.to_thread(directory.cleanup)


async def _finished(program: Kept, relay: Relay, max_seconds: float) -> TaskRun:
    began = time.monotonic()
    await relay.serve_until(lambda: program.status() is not None or time.monotonic() - began > max_seconds)
    status = program.status()
    seconds = round(time.monotonic() - began, 6)
    # A program may take seconds to end, and other plays must not wait for that.
    output = await asyncio.to_thread(program.last_words)
    return TaskRun(status=status, seconds=seconds, output=tuple(output))


def _error(run: TaskRun, lasting_errors: list[str], max_seconds: float) -> str:
    """A failed request is the error only if it may be why the task is unsolved."""
    if run.status == 0:
        return ""
    if lasting_errors:
        return lasting_errors[0]
    return f"{ENDLESS_TASK} {max_seconds:g} s" if run.status is None else ""


def _for_showing(line: str, keys: list[str]) -> str:
    """A program may have read a key from a file."""
    return without_secrets(line.encode(), keys).decode()[:_MAX_LINE_LENGTH]
