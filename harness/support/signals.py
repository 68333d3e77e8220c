"""A cancelled CI job sends SIGTERM, and a closed terminal SIGHUP. Neither may leave a target's process behind."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn


class _Signalled(KeyboardInterrupt):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Makes them act as Ctrl-C does. One that is ignored, as under nohup, or already handled is left alone."""
    with ExitStack() as restore:
        for name in ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ():
            if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                restore.callback(signal.signal, number, signal.signal(number, _interrupt))
        yield


def exit_status(interruption: KeyboardInterrupt) -> int:
    return 128 + int(interruption.args[0] if isinstance(interruption, _Signalled) else signal.SIGINT)


def _interrupt(number: int, _: object) -> NoReturn:
    raise _Signalled(number)
