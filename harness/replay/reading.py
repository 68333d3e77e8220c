"""The grader's own reading of a turn. It goes through the emulators' readers, and never the library's."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from harness.policy import Message
from harness.providers.apis import parts_of, reply_parts
from harness.providers.issued import key_of
from harness.providers.parts import Api, Json, Part, held, of_kind, string
from harness.targets import Turn, WireRequest

Ending = Literal["closed", "call", "result", "followup"]

_STANDS_FOR_HISTORY = ("previous_response_id", "conversation", "thread", "item_reference")


class Reading(Struct, frozen=True, kw_only=True):
    ending: Ending
    is_running: bool = False
    """Whether a call is still open, whatever has been said since."""
    last_call: str = ""
    reasoning: Sequence[str] = ()
    held: Sequence[str] = ()
    files: Sequence[str] = ()
    prefixes: Sequence[int] = ()
    """Hashes of the history as it has grown since before its last reply. It is empty if a server holds a part."""

    @property
    def tool_loop(self) -> bool:
        return self.ending != "closed" or self.is_running


def read_turn(turn: Turn) -> Reading:
    if turn.request is None:
        return Reading(ending=ending_of_messages(turn.messages))
    return read_parts(parts_of(turn.request.api, turn.request.body))


def read_parts(parts: list[Part]) -> Reading:
    on_servers = of_kind(parts, "held")
    return Reading(
        ending=_ending(parts),
        is_running=_is_running(parts),
        last_call=next((call_key(part) for part in reversed(parts) if part.kind == "call"), ""),
        reasoning=_signed(parts),
        held=list(map(key_of, on_servers)),
        files=list(map(key_of, of_kind(parts, "file"))),
        prefixes=() if any(part.text in _STANDS_FOR_HISTORY for part in on_servers) else _prefixes(parts),
    )


def call_key(call: Part) -> str:
    return f"{call.id} {call.text}"


def issued_in(api: Api, response: Json) -> list[str]:
    parts = [
        *reply_parts(api, response),
        *held("id", string(response, "id")),
        *held("id", string(response, "container", "id")),
        *held("id", string(response, "stop_details", "resumption", "token")),
        *held("id", string(response, "stop_details", "fallback_credit_token")),
    ]
    return [
        call_key(part) if part.kind == "call" else key_of(part) for part in of_kind(parts, "call", "reasoning", "held")
    ]


def reasoning_in(request: WireRequest, body: Json) -> list[str]:
    return _signed(parts_of(request.api, body))


def ending_of_messages(messages: Sequence[Message]) -> Ending:
    spoken = (message for message in reversed(messages) if message.role not in ("system", "developer"))
    last = next(spoken, None)
    before = next(spoken, None)
    if last is None:
        return "closed"
    if last.role == "user":
        return "followup" if before and before.role == "tool" else "closed"
    if last.role == "tool":
        return "result"
    return "call" if last.tool_call_id else "closed"


def _ending(parts: list[Part]) -> Ending:
    """A loop is open until the model has answered its last result, however much the user has added."""
    spoken = [part for part in of_kind(parts, "call", "result", "text") if part.kind != "text" or not part.interim]
    if not spoken:
        return "closed"
    kinds = {part.kind for part in spoken if part.message == spoken[-1].message}
    interrupted = any(part.message > spoken[-1].message for part in of_kind(parts, "user"))
    if "result" in kinds:
        return "followup" if interrupted else "result"
    return "call" if "call" in kinds and not interrupted else "closed"


def _is_running(parts: list[Part]) -> bool:
    running = {part.id: part.interim for part in of_kind(parts, "call", "result")}
    spoken = of_kind(parts, "text", "call", "server_call", "server_result")
    newest = [part for part in spoken if part.message == spoken[-1].message and part.id and part.at]
    answered = {part.id for part in of_kind(newest, "server_result")}
    is_paused = bool(newest) and newest[-1] is parts[-1] and parts[-1].kind == "server_result"
    return any(running.values()) or is_paused or any(part.id not in answered for part in of_kind(newest, "server_call"))


def _signed(parts: list[Part]) -> list[str]:
    """A scripted turn counts only the reasoning that is signed or encrypted."""
    return [key_of(part) for part in of_kind(parts, "reasoning") if part.token and not part.interim]


def _prefixes(parts: list[Part]) -> list[int]:
    prefixes = []
    rolling = 0
    is_replying = False
    for part in of_kind(parts, "user", "text", "call", "result"):
        if part.kind in ("text", "call") and not is_replying:
            prefixes = [rolling]
        is_replying = part.kind in ("text", "call")
        # A client may clear an old result's text.
        rolling = hash((rolling, part.kind, part.id, "" if part.kind == "result" else part.text))
        prefixes.append(rolling)
    return prefixes
