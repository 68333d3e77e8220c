"""What the backends have issued, and one backend's view of it while it handles one request."""

import base64
import hashlib
from collections.abc import Sequence
from itertools import count

from msgspec import Struct

from harness.providers.parts import Backend, Json, Part, RefusalError

_ALPHABET = bytes.maketrans(b"+/", b"Xy")


class Issue(Struct):
    backend: str
    boundary: str
    part: Part
    """The part as it was issued."""
    after: str = ""
    """The reasoning that came last before it: in the request for a signature, and in the response for an item."""
    depth: int = 0
    """How many signed blocks its request held."""
    prefix: str = ""
    history: tuple[Part, ...] | None = None
    """The history that a stored response or conversation stands for."""
    is_stored: bool = False
    items: list[Json] = []
    """The items that the server lists under this id."""
    whole: Json = {}
    """The object that the server returns for this id."""


def key_of(part: Part) -> str:
    """A client may re-encode a signature in the other base64 alphabet, or drop its padding."""
    return part.token.replace("-", "+").replace("_", "/").rstrip("=") or f"{part.kind} {part.text}"


class Issued:
    def __init__(self, seed: str) -> None:
        self.by_key: dict[str, Issue] = {}
        self.seed = seed
        self._serials = count()

    def find(self, part: Part) -> Issue | None:
        return self.by_key.get(key_of(part))

    def rekey(self) -> None:
        """Makes all the reasoning that was issued so far unreadable to every backend."""
        for issue in self.by_key.values():
            if issue.part.kind == "reasoning":
                issue.boundary = ""

    def random(self, size: int) -> bytes:
        return hashlib.shake_128(f"{self.seed} {next(self._serials)}".encode(errors="replace")).digest(size)


class BackendContext:
    def __init__(self, issued: Issued, name: str, backend: Backend) -> None:
        self.issued = issued
        self.name = name
        self.backend = backend
        self.boundary = backend.boundary or name
        self.lost: list[Part] = []
        """The parts that the backend could not use, although it answers."""

    def owns(self, part: Part) -> bool:
        issue = self.issued.find(part)
        return issue is not None and issue.boundary == self.boundary

    def verify(self, part: Part, refusal: RefusalError | None, *, unknown_passes: bool = False) -> None:
        """Refuses another boundary's part, or notes it as lost. `refusal` is None where no source shows one."""
        issue = self.issued.find(part)
        is_readable = issue.boundary == self.boundary if issue else unknown_passes
        if is_readable:
            return
        if refusal and not (issue and self.backend.foreign_state == "drop"):
            raise refusal
        self.lost.append(part)

    def register(self, part: Part) -> Issue:
        issue = self.issued.by_key[key_of(part)] = Issue(self.name, self.boundary, part)
        return issue

    def first_void(self, blocks: Sequence[Part]) -> Part | None:
        """The first block that Anthropic's chain rule voids.

        A client may drop blocks from the front or the back. If it drops one from the middle, or puts one back, the
        blocks after that are void.
        """
        for place, block in enumerate(blocks[1:], 1):
            issue = self.issued.find(block)
            if issue and (issue.after != key_of(blocks[place - 1]) or issue.depth < place):
                return block
        return None

    def signature(self) -> str:
        # A signature always has padding, and both characters in which base64's two alphabets differ.
        return base64.b64encode(b"\x12\xa4\x02\xfb\xff\xfe" + self.issued.random(67)).decode()

    def serial(self, prefix: str = "", length: int = 24) -> str:
        return prefix + base64.b64encode(self.issued.random(length)).translate(_ALPHABET).decode()[:length]

    def call_id(self, name: str, place: int, prefix: str, length: int = 24) -> str:
        if self.backend.call_ids == "numbered":
            return f"functions.{name}:{place}"
        return self.serial(prefix, 70 - len(prefix) if self.backend.call_ids == "long" else length)

    @property
    def makes_own_call_ids(self) -> bool:
        """A compatible backend with ids of its own style does not refuse them."""
        return self.backend.call_ids != "native"
