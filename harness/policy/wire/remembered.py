"""Each turn repeats the ids and seals of all before it, so their digests are worked out once."""

from collections import OrderedDict
from collections.abc import Callable


class Remembered(OrderedDict[str, str]):
    """Gives `work_out(text)` for any text. It keeps the newest `most`, and none that is longer than `longest`.

    `lru_cache` bounds only the count, and with a check of the length before it a hit takes twice as long.
    """

    def __init__(self, work_out: Callable[[str], str], *, most: int, longest: int) -> None:
        super().__init__()
        self._work_out, self._most, self._longest = work_out, most, longest

    def __missing__(self, text: str) -> str:
        result = self._work_out(text)
        if len(text) <= self._longest:
            self[text] = result
            if len(self) > self._most:
                self.popitem(last=False)
        return result
