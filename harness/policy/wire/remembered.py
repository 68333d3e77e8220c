"""Each turn repeats the ids and seals of all before it, so their digests are worked out once."""

from collections.abc import Callable

LONGEST_TEXT = 4096
ROOM = 4_000_000
"""In characters. An entry counts as its text, and 200 more for its digest and its place in the table."""


class Remembered(dict[str, str]):
    """Gives `work_out(text)` for any text, and starts anew when it is full. `lru_cache` could bound only the count."""

    def __init__(self, work_out: Callable[[str], str]) -> None:
        self._work_out, self._used = work_out, 0

    def __missing__(self, text: str) -> str:
        result = self._work_out(text)
        if len(text) <= LONGEST_TEXT:
            if self._used >= ROOM:
                self.clear()
                self._used = 0
            self[text] = result
            self._used += len(text) + 200
        return result
