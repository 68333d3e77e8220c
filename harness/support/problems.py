"""Bad input, with its position."""

import difflib
import json
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from harness.support.text import printable

_MAX_CHOICES_SHOWN = 40


class Position(NamedTuple):
    line: int = 1
    column: int = 1


class Problem(NamedTuple):
    position: Position
    message: str
    hint: str = ""


class InvalidInputError(Exception):
    """Problems that the user must mend, by file. The exit status is 2."""

    def __init__(self, problems: dict[str, list[Problem]]) -> None:
        super().__init__(problems)
        self.problems = problems

    @classmethod
    def about(cls, path: object, message: str, hint: str = "") -> "InvalidInputError":
        """A problem with a whole file or folder. It gets the first line, so that every problem parses alike."""
        return cls({str(path): [Problem(Position(), message, hint)]})

    def __str__(self) -> str:
        lines = []
        for path, problems in self.problems.items():
            for (line, column), message, hint in problems:
                lines.append(printable(f"{path}:{line}:{column}: {message}" + (f" ({hint})" if hint else "")))
        return "\n".join(lines)


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a slip for."""
    folded = {choice.casefold(): choice for choice in choices}
    matches = difflib.get_close_matches(unicodedata.normalize("NFKC", word[:200]).casefold(), folded, n=1)
    return folded[matches[0]] if matches else None


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A hint that names the nearest choice, or else lists them."""
    names = list(choices)
    if match := nearest(word, names):
        return f'did you mean "{match}"?'
    if not names:
        return ""
    more = ", ..." if len(names) > _MAX_CHOICES_SHOWN else ""
    return f"choose from {', '.join(names[:_MAX_CHOICES_SHOWN])}{more}"


def json_cause(error: json.JSONDecodeError) -> str:
    """Some of `json`'s messages end in "at", for a position to follow. A problem gives its position first."""
    return re.sub(" at$", " here", error.msg)
