"""Keeps the garbage collector from walking a large corpus again and again. Corpora and rows have no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 1_000_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    thresholds = gc.get_threshold()
    gc.set_threshold(_RARELY)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
