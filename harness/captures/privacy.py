"""Takes what is private out of a body, and leaves what routing depends on: its shape, and which values are equal."""

import json
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from harness.captures import fields
from harness.documents.events import MAX_DEPTH
from harness.policy import Identity
from harness.providers.gemini import FILES, is_signature
from harness.providers.parts import Json

_DEEPEST = MAX_DEPTH - 8
"""A body lies six levels down in a corpus file."""
_CREDENTIAL = re.compile(r"authorization|api.?key|(access|auth|bearer|refresh).?token|secret|password|cookie", re.I)
_WORD = re.compile(r"[\w.+/-]{1,80}", re.ASCII)
_ID_PREFIX = re.compile(r"(call|cntr|container|conv|ctc|fc|file|mcptoolu|msg|resp|rs|srvtoolu|toolu|vs|ws)[_-]")
_COUNTED_ID = re.compile(r".{0,8}|.*[\W_]\d{1,4}", re.DOTALL)
"""Such as `call_0`. Many conversations have it, and a router must not take its placeholder for unique."""
_INJECTED = re.compile(r"<(system-reminder|environment_details)>")
_SIGNED_ID = "__thought__"


class Scrubber:
    """Keeps the text, and takes out only credentials."""

    def request(self, body: Json) -> Json:
        return {name: value for name, value in self._object(body, _DEEPEST).items() if value is not None}

    def response(self, whole: Json) -> Json:
        return self.request({name: value for name, value in whole.items() if name in fields.OF_A_RESPONSE})

    def identity(self, identity: Identity) -> Identity:
        session, conversation, agent = (
            value and self._id(value) for value in (identity.session, identity.conversation, identity.agent)
        )
        return Identity(session=session, conversation=conversation, agent=agent)

    def _id(self, text: str) -> str:
        return encodable(text)

    def _object(self, value: Json, depth: int) -> Json:
        return {
            encodable(name): self._kept(inner, depth - 1)
            for name, inner in value.items()
            if name not in ("headers", "extra_headers", "server_url", "mcp_servers")
            and not (isinstance(inner, str) and _CREDENTIAL.search(name))
        }

    def _kept(self, value: Any, depth: int) -> Any:
        if not depth:
            raise RecursionError
        if isinstance(value, dict):
            return self._object(value, depth)
        if isinstance(value, list):
            return [self._kept(inner, depth - 1) for inner in value]
        return encodable(value) if isinstance(value, str) else value


class Placeholders(Scrubber):
    """Keeps no text at all. One original gets one placeholder, in every body."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], int] = {}
        self._counts = Counter[str]()

    def _object(self, value: Json, depth: int) -> Json:
        if depth <= 0:
            raise RecursionError
        scrubbed: Json = {}
        for name, inner in value.items():
            if inner is None:
                scrubbed |= {name: None} if name == "content" else {}
            elif name in fields.DATA or (name == "input" and depth < _DEEPEST):
                scrubbed[name] = self._data(inner)
            elif name in fields.SETTINGS:
                scrubbed |= {name: inner} if isinstance(inner, int) else {}
            elif replace := self._replacer(name):
                scrubbed[name] = self._replaced(inner, replace, depth - 1)
        return scrubbed

    def _replacer(self, name: str) -> Callable[[str], str] | None:
        if name in fields.TEXT:
            return self._text
        if name in fields.WORDS:
            return self._word
        if name in fields.IDS:
            return self._id
        return self._seal if name in fields.SEALS else self._name if name in fields.NAMES else None

    def _replaced(self, value: Any, replace: Callable[[str], str], depth: int) -> Any:
        if isinstance(value, dict):
            return self._object(value, depth)
        if isinstance(value, list):
            return [self._replaced(inner, replace, depth - 1) for inner in value]
        if isinstance(value, str):
            return replace(value) if value.strip() else " " * bool(value)
        return value if value is None or isinstance(value, bool) else self._number("number", str(value))

    def _number(self, kind: str, original: str) -> int:
        if (kind, original) not in self._given:
            self._counts[kind] += 1
            self._given[kind, original] = self._counts[kind]
        return self._given[kind, original]

    def _text(self, text: str) -> str:
        opening = _INJECTED.match(text)
        return f"{opening[0] if opening else ''}text-{self._number('text', text)}"

    def _word(self, text: str) -> str:
        return text if _WORD.fullmatch(text) else self._text(text)

    def _name(self, text: str) -> str:
        return f"tool-{self._number('name', text)}"

    def _id(self, text: str) -> str:
        plain, signed, signature = text.partition(_SIGNED_ID)
        number, prefix = self._number("id", plain), _ID_PREFIX.match(plain)
        stem = f"id-{number}" if _COUNTED_ID.fullmatch(plain) else f"id{number:07}"
        return (FILES if FILES in plain else prefix[0] if prefix else "") + stem + signed + self._seal(signature)

    def _seal(self, text: str) -> str:
        if not is_signature(text):
            return text
        # A client may send it back in the other base64 alphabet.
        return f"seal{self._number('seal', text.replace('-', '+').replace('_', '/').rstrip('=')):04}"

    def _data(self, value: Any) -> Any:
        """Equal however the JSON was spaced and ordered, and still JSON in a string where it was."""
        parsed = value
        with suppress(ValueError, TypeError):
            parsed = json.loads(value)
        original = json.dumps(parsed, sort_keys=True)
        placeholder = {} if parsed in ({}, "") else {"data": self._number("data", original)}
        return json.dumps(placeholder) if isinstance(value, str) else placeholder


def encodable(text: str) -> str:
    """A client that cuts text by length can leave half of a surrogate pair, which YAML cannot hold."""
    return text.encode(errors="replace").decode()
