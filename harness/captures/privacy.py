"""Takes what is private out of a body, and leaves what routing depends on: its shape, and which values are equal."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from harness.captures import fields
from harness.documents.events import MAX_DEPTH
from harness.policy import Identity
from harness.providers.gemini import FILES, is_signature
from harness.providers.parts import Json
from harness.support.credentials import holds_credential, redacted
from harness.support.text import encodable

_DEEPEST = MAX_DEPTH - 8
"""A body lies six levels down in a corpus file."""
_WORD = re.compile(r"[\w.+/-]{1,80}", re.ASCII)
_MEDIA_KIND = re.compile(r"(application|audio|image|text|video)/")
_ID_PREFIX = re.compile(
    r"(call|cntr|container|conv|ctc|fc|file|mcptoolu|msg|openai|resp|rs|skill|srvtoolu|toolu|voice|vs|ws)[_-]|files/"
)
_FILES_HOST = "generativelanguage.googleapis.com"
_COUNTED_ID = re.compile(r".{0,8}|.*[\W_]\d{1,4}", re.DOTALL)
"""Many conversations share an id such as `call_0`, so a router must not take its placeholder for unique."""
_INJECTED = re.compile(r"<(system-reminder|environment_details)>")
_SIGNED_ID = "__thought__"


class Scrubber:
    """Keeps the text, and takes out only credentials."""

    def __init__(self) -> None:
        self._given: dict[tuple[str, str], int] = {}
        self._counts = Counter[str]()
        self._stored_ids = frozenset[str]()

    def request(self, body: Json, stored_ids: Iterable[str] = ()) -> Json:
        """`stored_ids` are what the policy found in the body. They bind it, so they stay wherever they are."""
        self._stored_ids = frozenset(stored_ids)
        return {name: value for name, value in self._body(body).items() if value is not None}

    def response(self, whole: Json) -> Json:
        return self.request({name: value for name, value in whole.items() if name in fields.OF_A_RESPONSE})

    def identity(self, identity: Identity) -> Identity:
        session, conversation, agent = (
            value and self._id(value) for value in (identity.session, identity.conversation, identity.agent)
        )
        return Identity(session=session, conversation=conversation, agent=agent)

    def _id(self, text: str) -> str:
        return encodable(text)

    def _body(self, body: Json) -> Json:
        kept: Json = self._kept(body, "", _DEEPEST)
        return kept

    def _kept(self, value: Any, field: str, depth: int) -> Any:
        if not depth:
            raise RecursionError
        if isinstance(value, dict):
            kept: Json = {}
            for name, inner in value.items():
                if holds_credential(value, name, field):
                    kept |= self._only_stored_ids(name, inner, depth - 1)
                else:
                    kept[encodable(name)] = self._kept(inner, name, depth - 1)
            return kept
        if isinstance(value, list):
            return [self._kept(inner, field, depth - 1) for inner in value]
        if isinstance(value, str):
            # A signature may have a credential's form, and must stay unlike the others.
            is_signature_field = field in fields.SIGNATURES and field != "data"
            return encodable(value if is_signature_field else redacted(value))
        return value

    def _only_stored_ids(self, name: str, value: Any, depth: int) -> Json:
        """What stays of a field that is left out: nothing, or the way to each stored id in it."""
        if not self._stored_ids or not (found := self._stored_ids_in(value, name, depth)):
            return {}
        is_known = name in fields.IDS or name in fields.AROUND_IDS or name in fields.TEXT
        return {name if is_known else f"field-{self._number('field', name)}": found}

    def _stored_ids_in(self, value: Any, field: str, depth: int) -> Any:
        if isinstance(value, str) and field in fields.IDS and value.strip() in self._stored_ids:
            return self._hidden_id(value)
        if isinstance(value, list) and depth > 0:
            return [found for inner in value if (found := self._stored_ids_in(inner, field, depth - 1))]
        kept: Json = {}
        if isinstance(value, dict) and depth > 0:
            for name, inner in value.items():
                kept |= self._only_stored_ids(name, inner, depth - 1)
        return kept

    def _hidden_id(self, text: str) -> str:
        """A placeholder that keeps what routers read from an id's form."""
        number = self._number("id", text)
        stem = f"id-{number}" if _COUNTED_ID.fullmatch(text) else f"id{number:07}"
        if _FILES_HOST in text.lower():
            return FILES + stem
        prefix = _ID_PREFIX.match(text)
        return prefix[0] + stem if prefix else stem

    def _number(self, kind: str, original: str) -> int:
        if (kind, original) not in self._given:
            self._counts[kind] += 1
            self._given[kind, original] = self._counts[kind]
        return self._given[kind, original]


class Placeholders(Scrubber):
    """Keeps no text at all. One original gets one placeholder, in every body."""

    def _body(self, body: Json) -> Json:
        return self._object(body, _DEEPEST, by_tool=False)

    def _object(self, value: Json, depth: int, *, by_tool: bool) -> Json:
        if depth <= 0:
            raise RecursionError
        scrubbed: Json = {}
        for name, inner in value.items():
            if inner is None:
                if name == "content":
                    scrubbed[name] = None
            elif name in fields.DATA or (name == "input" and depth < _DEEPEST):
                scrubbed[name] = self._data(inner)
            elif name in fields.SETTINGS:
                if isinstance(inner, int) and not by_tool:
                    scrubbed[name] = inner
            elif replace := self._replacer(name, by_tool=by_tool):
                inner_by_tool = by_tool or (depth < _DEEPEST and _is_written_by_tool(value, name))
                scrubbed[name] = self._replaced(inner, replace, depth - 1, by_tool=inner_by_tool)
            else:
                scrubbed |= self._only_stored_ids(name, inner, depth - 1)
        return scrubbed

    def _replacer(self, name: str, *, by_tool: bool) -> Callable[[str], str] | None:
        if name in fields.TEXT:
            return self._text
        if name in fields.WORDS:
            return self._known_word if by_tool or name in ("role", "status") else self._word
        if name in fields.IDS:
            return self._id
        if name in fields.SIGNATURES:
            return self._hidden_signature
        return self._name if name in fields.NAMES else None

    def _replaced(self, value: Any, replace: Callable[[str], str], depth: int, *, by_tool: bool) -> Any:
        if isinstance(value, dict):
            return self._object(value, depth, by_tool=by_tool)
        if isinstance(value, list):
            return [self._replaced(inner, replace, depth - 1, by_tool=by_tool) for inner in value]
        if isinstance(value, str):
            if value.strip():
                return replace(value)
            return " " if value else ""
        stays = value is None or (isinstance(value, bool) and not by_tool)
        return value if stays else self._number("number", str(value))

    def _text(self, text: str) -> str:
        opening = _INJECTED.match(text)
        return f"{opening[0] if opening else ''}text-{self._number('text', text)}"

    def _word(self, text: str) -> str:
        return text if _WORD.fullmatch(text) else self._text(text)

    def _known_word(self, text: str) -> str:
        if text in fields.KNOWN_WORDS:
            return text
        kind = _MEDIA_KIND.match(text)
        return (kind[0] if kind else "") + self._text(text)

    def _name(self, text: str) -> str:
        return f"tool-{self._number('name', text)}"

    def _id(self, text: str) -> str:
        plain, signed, signature = text.partition(_SIGNED_ID)
        return self._hidden_id(plain) + signed + self._hidden_signature(signature)

    def _hidden_signature(self, text: str) -> str:
        if not is_signature(text):
            return text
        # A client may send a signature back in the other base64 alphabet.
        normalized = text.replace("-", "+").replace("_", "/").rstrip("=")
        return f"seal{self._number('signature', normalized):04}"

    def _data(self, value: Any) -> Any:
        """Equal JSON gets one placeholder, however it was spaced and ordered. JSON in a string stays in a string."""
        parsed = value
        with suppress(ValueError, TypeError):
            parsed = json.loads(value)
        original = json.dumps(parsed, sort_keys=True)
        placeholder = {} if parsed in ({}, "") else {"data": self._number("data", original)}
        return json.dumps(placeholder) if isinstance(value, str) else placeholder


def _is_written_by_tool(parent: Json, name: str) -> bool:
    is_result = parent.get("role") in ("tool", "function") or parent.get("type") in ("tool_result", "mcp_tool_result")
    return name in fields.OF_A_TOOL or (name == "content" and is_result)
