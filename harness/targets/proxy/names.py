"""Makes up models' names that match patterns."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from string import ascii_letters, digits, punctuation

_FILLERS = ("agent", "x0")
"""An earlier route may take the first."""
_ONE_OF_SEVERAL = re.compile(r"\?|\[!?+\]?+[^\]]*\]")


def names_for(route: str, models: Iterable[str]) -> Iterator[str]:
    """Guesses at names that match the route's pattern: alone, and together with each of the others."""
    for filler in _FILLERS:
        yield _filled(route, filler)
        for model in models:
            yield _filled(model, filler)
            yield _filled(route, _filled(model, filler))
            yield _filled(model, _filled(route, filler))


def _filled(pattern: str, filler: str) -> str:
    return _ONE_OF_SEVERAL.sub(lambda found: _letter_for(found[0]), pattern).replace("*", filler)


def _letter_for(pattern: str) -> str:
    return next((letter for letter in ascii_letters + digits + punctuation if fnmatchcase(letter, pattern)), "")
