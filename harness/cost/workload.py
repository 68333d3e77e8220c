"""The sessions of a run. They wait in a temporary file, so that any number of them fit in memory."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from typing import IO

import msgspec

from harness.cost.sessions import Session


class Workload:
    def __init__(self, sessions: Iterable[Session], spool: IO[bytes]) -> None:
        self._spool = spool
        self._places: list[tuple[float, int, int]] = []
        """Each session's start, and its offset and length in the file."""
        self.requests = 0
        digest = sha256()
        for session in sessions:
            data = msgspec.msgpack.encode(session)
            self._places.append((session.start, spool.tell(), len(data)))
            spool.write(data)
            digest.update(data)
            self.requests += len(session.requests)
        self._places.sort()
        self.sha256 = digest.hexdigest()

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[Session]:
        """In the order in which they begin."""
        for _, offset, length in self._places:
            self._spool.seek(offset)
            yield msgspec.msgpack.decode(self._spool.read(length), type=Session)
