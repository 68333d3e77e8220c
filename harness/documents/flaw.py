"""A flaw names a value that breaks a file's format, by its path. Placed at a line and column, it is a problem."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.documents.positions import Path, Positions
from harness.support.problems import Problem


class Flaw(NamedTuple):
    path: Path
    message: str
    hint: str = ""
    at_key: bool = False

    def under(self, *prefix: str | int) -> "Flaw":
        return self._replace(path=(*prefix, *self.path))


def placed(text: bytes, flaws: Sequence[Flaw]) -> list[Problem]:
    if not flaws:
        return []
    positions = Positions(text, [flaw.path for flaw in flaws])
    return [Problem(positions.of(flaw.path, key=flaw.at_key), flaw.message, flaw.hint) for flaw in flaws]
