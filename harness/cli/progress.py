"""A progress bar for long runs on a terminal. A short or redirected run never imports rich."""

import sys
import threading
from typing import Self

_PATIENCE_SECONDS = 0.7
_REFRESH_SECONDS = 0.1


class Progress:
    def __init__(self, label: str) -> None:
        self._label = label
        self._done = 0
        self._total: int | None = None
        self._finished = threading.Event()
        self._painter = threading.Thread(target=self._paint, daemon=True)

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._painter.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        if self._painter.is_alive():
            self._painter.join()

    def begin(self, label: str, total: int | None) -> None:
        self._label, self._done, self._total = label, 0, total

    def advance(self) -> None:
        self._done += 1

    def _paint(self) -> None:
        if self._finished.wait(_PATIENCE_SECONDS):
            return
        from rich import console, progress

        with progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=console.Console(stderr=True),
            transient=True,
            auto_refresh=False,
            redirect_stdout=False,
        ) as bar:
            task = bar.add_task(self._label, total=None)
            while True:
                bar.update(task, description=self._label, completed=self._done, total=self._total, refresh=True)
                if self._finished.wait(_REFRESH_SECONDS):
                    return
