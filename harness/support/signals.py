"""A cancelled CI job sends SIGTERM, and a closed terminal SIGHUP. Neither may leave a target's process behind."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn


class _Signalled(KeyboardInterrupt):
    pass


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Makes SIGTERM and SIGHUP act as Ctrl-C does, unless they are already handled or, as under nohup, ignored."""
    with _surviving_finalizers(), ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for name in ("SIGTERM", "SIGHUP"):
                if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
                    earlier_handler = signal.signal(number, _interrupt)
                    restore.callback(signal.signal, number, earlier_handler)
        yield


@contextmanager
def _surviving_finalizers() -> Iterator[None]:
    """Python drops an interrupt that arrives in a `__del__` or a weak reference's callback. This raises it again."""
    earlier_hook = sys.unraisablehook

    def hook(dropped: "sys.UnraisableHookArgs") -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            _raise_at_next_call(dropped.exc_value)
        else:
            earlier_hook(dropped)

    sys.unraisablehook = hook
    try:
        yield
    finally:
        sys.unraisablehook = earlier_hook


def _raise_at_next_call(interruption: KeyboardInterrupt) -> None:
    """A profiler raises it, since a new signal would be handled inside the hook. Python then removes the profiler."""

    def profiler(frame: object, event: str, argument: object) -> None:
        if event in ("call", "c_call"):
            raise interruption

    sys.setprofile(profiler)


def exit_status(interruption: KeyboardInterrupt) -> int:
    return 128 + int(interruption.args[0] if isinstance(interruption, _Signalled) else signal.SIGINT)


def _interrupt(number: int, _: object) -> NoReturn:
    raise _Signalled(number)
