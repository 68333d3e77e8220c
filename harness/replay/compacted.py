"""What a compacted request must still hold, judged from the providers' reading of it before and after."""

import json
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby, takewhile

from harness.providers.apis import parts_of
from harness.providers.limits import prompt_tokens
from harness.providers.parts import Api, Json, Part, listed, of_kind, string
from harness.replay.failures import Failure, Invariant, broken
from harness.support.text import quoted

_STARTS_AT = 0.92
_REPLY = ("reasoning", "text", "call")
_LOADED_TOOLS = ("tool_search_call", "tool_search_output", "tool_reference")


class Original:
    """A request as its client sent it. A long one is slow to read, so that is done once, and only if need be."""

    def __init__(self, api: Api, body: Json) -> None:
        self.api = api
        self.body = body

    @cached_property
    def parts(self) -> list[Part]:
        return parts_of(self.api, self.body)

    @cached_property
    def most_tokens(self) -> int:
        """The highest estimate of the request's size that a router can make."""
        return len(json.dumps(self.body)) // 4

    def may_be_compacted(self, budget_tokens: int | None) -> bool:
        return budget_tokens is not None and self.most_tokens >= budget_tokens * _STARTS_AT


def of_compaction(original: Original, sent: Json, budget_tokens: int) -> list[Failure]:
    return [broken(Invariant.COMPACTION_KEEPS, loss) for loss in _losses(original, sent, budget_tokens)]


def _losses(original: Original, sent: Json, budget_tokens: int) -> Iterator[str]:
    before = original.parts
    after = parts_of(original.api, sent)
    newest = _newest_round(before)
    kept = {(part.kind, part.text) for part in after}
    if original.may_be_compacted(budget_tokens):
        asked = [part for part in of_kind(before, "user") if part.text]
        protected = [*of_kind(before, "system"), *asked[:1], *asked[-1:], *newest]
    else:
        protected = of_kind(before, "user", "text", "call", "result")
    for part in protected:
        if (part.kind, part.text) not in kept:
            yield f"the {part.kind} part {quoted(part.text)} is lost or changed"
    if _loaded_tools(sent) < _loaded_tools(original.body):
        yield "a loaded tool is lost"
    if _unanswered(after) != _unanswered(before):
        yield "a call is parted from its result"
    needed = set(map(id, of_kind((*newest, *_last_reasoned_replies(before)), "call")))
    has_spare_round = len(of_kind(after, "call")) > len(needed) + _loaded_tools(sent)
    if (tokens := prompt_tokens(after)) > budget_tokens and has_spare_round:
        yield f"{tokens} tokens are sent against a budget of {budget_tokens}, although older rounds could go"


def _newest_round(parts: list[Part]) -> list[Part]:
    """The model's last reply, and its last result."""
    spoken = of_kind(parts, "user", "text", "call", "result")
    reply = list[Part]()
    for part in reversed(spoken):
        if part.kind in ("text", "call"):
            reply.append(part)
        elif reply:
            break
    return [*reply, *of_kind(spoken, "result")[-1:]] if of_kind(reply, "call") else reply


def _last_reasoned_replies(parts: list[Part]) -> list[Part]:
    """The open turn's last reply with reasoning, and its last with a signature. A provider may insist on either."""
    spoken = of_kind(reversed(parts), "user", "result", *_REPLY)
    replies = (list(reply) for is_reply, reply in groupby(spoken, lambda part: part.kind in _REPLY) if is_reply)
    open_turn = takewhile(lambda reply: of_kind(reply, "call"), replies)
    reasoned = [reply for reply in open_turn if of_kind(reply, "reasoning")]
    signed = [reply for reply in reasoned if any(part.token for part in of_kind(reply, "reasoning"))]
    return [part for reply in (*reasoned[:1], *signed[:1]) for part in reply]


def _unanswered(parts: list[Part]) -> int:
    return len(of_kind(parts, "call")) - sum(not part.interim for part in of_kind(parts, "result"))


def _loaded_tools(body: Json) -> int:
    blocks = [block for message in listed(body, "messages") for block in listed(message, "content")]
    inner = [
        one for block in blocks for one in (*listed(block, "content"), *listed(block, "content", "tool_references"))
    ]
    return sum(string(one, "type") in _LOADED_TOOLS for one in (*listed(body, "input"), *inner))
