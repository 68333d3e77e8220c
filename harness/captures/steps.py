"""Writes a conversation's requests as steps, each as what it adds to an earlier one. Expectations come later."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import UNSET

from harness.captures.conversations import Link
from harness.captures.exchange import CapturedExchange
from harness.corpus.steps.messages import ScriptedRequest
from harness.corpus.steps.turn import TurnExpectation, TurnStep
from harness.providers.apis import HISTORY_FIELD
from harness.providers.parts import Api

_MIN_PAUSE_SECONDS = 300
"""A shorter pause is left out, since any pause needs a target that honours the clock."""


def steps_of(conversation: Sequence[Link]) -> Iterator[TurnStep]:
    """Each step expects the model that its request went to."""
    ids = {link.exchange: f"request-{number}" for number, link in enumerate(conversation, 1)}
    needed = {link.parent for link in conversation if link.carries_state}
    newest: dict[Api, CapturedExchange] = {}
    before = conversation[0].exchange
    for exchange, parent, *_ in conversation:
        base = parent if parent and parent.api == exchange.api else newest.get(exchange.api)
        pause = round(exchange.time - before.time) if exchange.time and before.time else 0
        response = exchange.response if exchange in needed else None
        yield TurnStep(
            id=ids[exchange],
            **_identity_fields(exchange, conversation[0].exchange),
            advance_seconds=pause if pause >= _MIN_PAUSE_SECONDS else 0,
            request=_request(exchange, base, ids),
            response=response or UNSET,
            proposal=exchange.model,
            dispatch="ok" if exchange.succeeded else "failed",
            expected=TurnExpectation(category="baseline", model=exchange.model),
        )
        newest[exchange.api] = before = exchange


def _identity_fields(exchange: CapturedExchange, first: CapturedExchange) -> dict[str, Any]:
    """A step states its session and its conversation only where they differ from those of the first request."""
    identity = exchange.identity
    if not identity.session:
        return {"missing_identity": True}
    own = {name: getattr(identity, name) for name in ("session", "conversation")}
    changed = {name: value for name, value in own.items() if value != getattr(first.identity, name)}
    return changed | {"agent": identity.agent or ""}


def _request(
    exchange: CapturedExchange, base: CapturedExchange | None, ids: dict[CapturedExchange, str]
) -> ScriptedRequest:
    whole = ScriptedRequest(api=exchange.api, body=exchange.body)
    field = HISTORY_FIELD[exchange.api]
    if not base or not isinstance(history := exchange.body.get(field), list):
        return whole
    earlier = ScriptedRequest(api=base.api, body=base.body).entries
    pairs = enumerate(zip(earlier, history, strict=False))
    shared = next((index for index, (old, new) in pairs if old != new), min(len(earlier), len(history)))
    changed = {
        name: value for name in base.body | exchange.body if (value := exchange.body.get(name)) != base.body.get(name)
    }
    if not shared and len(changed) >= len(exchange.body):
        return whole
    return ScriptedRequest(
        api=exchange.api,
        continues=ids[base],
        keeps=UNSET if shared == len(earlier) else shared,
        body=changed | {field: history[shared:]},
    )
