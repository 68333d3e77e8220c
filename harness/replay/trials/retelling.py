"""Tells an imported conversation as a live one, so that a gateway can play it.

What stays is its shape: which request goes on from which answer, under which ids, and what each answer issued.
"""

from typing import NamedTuple

from msgspec.structs import replace

from harness.corpus.model import Scenario, World
from harness.corpus.steps.live import MAX_RESULT_TOKENS, LiveStep
from harness.corpus.steps.turn import TurnStep
from harness.policy import Config
from harness.providers.apis import STORES_HISTORY, parts_of, reply_parts
from harness.providers.limits import prompt_tokens
from harness.providers.parts import Api, Backend, Json, Part, Reply, of_kind, string
from harness.replay.stage import Stage

_OF_A_REPLY = ("text", "call", "reasoning")
_MAX_CALLS = 64


class _Request(NamedTuple):
    step: TurnStep
    body: Json
    before: tuple[str, ...]
    """What was said before the last reply."""
    reply: list[Part]
    added: list[Part]
    """Since that reply."""

    @property
    def said(self) -> tuple[str, ...]:
        return self.before + _said(self.reply + self.added)


def retold(scenario: Scenario, apis: tuple[Api, ...]) -> Scenario | None:
    """None unless it is imported, and all that its servers hold is stored responses and uploads.

    A capture has the API of the backends' side, so a gateway that translates is asked in the first that it serves.
    """
    steps = [step for step in scenario.steps if isinstance(step, TurnStep) and step.request]
    if not scenario.imported or len(steps) < len(scenario.steps):
        return None
    stage = Stage(scenario)
    requests = [_request(step, stage) for step in steps]
    spoken = [(step.request.api, request) for step, request in zip(steps, requests, strict=True) if step.request]
    held = {part.text for api, request in spoken for part in of_kind(parts_of(api, request.body), "held")}
    api = spoken[0][0] if spoken[0][0] in apis else apis[0]
    if held - ({"previous_response_id"} if api == STORES_HISTORY else set()):
        return None
    parents = [_parent(request, requests[:place]) for place, request in enumerate(requests)]
    replies = {parent.step.id: one.reply for one, parent in zip(requests, parents, strict=True) if parent and one.reply}
    live = tuple(_live(one, parent, replies) for one, parent in zip(requests, parents, strict=True))
    world = World(api=api, client="identified", backends={"any": Backend()})
    return replace(scenario, config=Config(), steps=live, world=world)


def _said(parts: list[Part]) -> tuple[str, ...]:
    return tuple(part.text for part in of_kind(parts, "user", "text", "call"))


def _request(step: TurnStep, stage: Stage) -> _Request:
    assert step.request
    body = stage.body(step.request)
    parts = of_kind(parts_of(step.request.api, body), "user", "result", "file", *_OF_A_REPLY)
    start = end = max((place + 1 for place, part in enumerate(parts) if part.kind in _OF_A_REPLY), default=0)
    while start and parts[start - 1].kind in _OF_A_REPLY:
        start -= 1
    return _Request(step, body, _said(parts[:start]), parts[start:end], parts[end:])


def _parent(request: _Request, earlier: list[_Request]) -> _Request | None:
    """A client may have rewritten its history, so one that matches none goes on from the last answer with state."""
    answered = [one for one in reversed(earlier) if one.step.dispatch == "ok"]
    if stored := string(request.body, "previous_response_id"):
        matching = [one for one in answered if string(one.step.response or {}, "id") == stored]
    elif request.reply:
        matching = [one for one in answered if one.said == request.before]
    else:
        return None
    return next(iter(matching or [one for one in answered if one.step.response]), None)


def _live(request: _Request, parent: _Request | None, replies: dict[str, list[Part]]) -> LiveStep:
    step = request.step
    results = of_kind(request.added, "result")
    assert step.request
    reply = reply_parts(step.request.api, step.response) if step.response else replies.get(step.id, [])
    calls = min(len(of_kind(reply, "call")), _MAX_CALLS)
    return LiveStep(
        id=step.id,
        thread=step.id,
        after=parent.step.id if parent else "",
        session=step.session,
        conversation=step.conversation,
        agent=step.agent,
        says="Go on." if of_kind(request.added, "user") else (),
        attaches=bool(of_kind(request.added, "file")),
        result_tokens=min(prompt_tokens(results) // max(len(results), 1), MAX_RESULT_TOKENS),
        stream=request.body.get("stream") is True,
        stored=bool(request.body.get("previous_response_id")),
        reply=Reply(
            reasons=bool(of_kind(reply, "reasoning")),
            calls=calls,
            text="Let me look." if calls and of_kind(reply, "text") else "",
        ),
    )
