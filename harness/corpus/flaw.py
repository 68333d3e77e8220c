"""A problem with a value whose position has not been looked up yet."""

from typing import NamedTuple

from harness.corpus.yaml.positions import Path


class Flaw(NamedTuple):
    path: Path
    message: str
    hint: str = ""
    at_key: bool = False

    def under(self, *prefix: str | int) -> "Flaw":
        return self._replace(path=(*prefix, *self.path))
