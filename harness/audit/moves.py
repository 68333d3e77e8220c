"""The events that the explorer strings together, and the step that each one becomes."""

from typing import Any, NamedTuple

from harness.corpus.steps.messages import ScriptedMessage
from harness.corpus.steps.turn import TurnExpectation, TurnStep

MODELS = ("small", "large")
IDLE_SECONDS = 600

_UNKNOWN = TurnExpectation(category="baseline")
_MESSAGE_EVENTS = ("human", "call", "result", "answer", "provider-state")


class Move(NamedTuple):
    event: str
    proposal: str = ""
    """Empty for the model that did not serve last."""

    @property
    def name(self) -> str:
        return f"{self.event}-{self.proposal}" if self.proposal else self.event


MOVES = (
    *(Move(event, model) for event in _MESSAGE_EVENTS for model in MODELS),
    *map(Move, ("owner-removed", "failed-dispatch", "idle-gap", "other-conversation")),
)


class Walk(NamedTuple):
    """The moves so far, as steps."""

    moves: tuple[Move, ...] = ()
    steps: tuple[TurnStep, ...] = ()
    open_call: str = ""
    response_id: str = ""
    idle: int = 0
    served_by: str = ""
    """The model that last served the main conversation, which only a replay can tell."""

    def then(self, move: Move) -> "Walk":
        walk = self._replace(moves=(*self.moves, move))
        if move.event == "idle-gap":
            return walk._replace(idle=self.idle + IDLE_SECONDS)
        number = len(walk.moves)
        proposal = move.proposal or next(model for model in MODELS if model != self.served_by)
        fields: dict[str, Any] = {"scores": {model: 0.95 if model == proposal else 0.05 for model in MODELS}}
        if move.event == "other-conversation":
            fields |= {"conversation": "other", "append_messages": (_say("user", "Start something else."),)}
        elif move.event in _MESSAGE_EVENTS:
            call = self.open_call or f"call-{number}"
            walk = walk._replace(
                open_call=f"call-{number}" if move.event == "call" else "",
                response_id=f"response-{number}" if move.event == "provider-state" else "",
            )
            messages = _messages_of(move.event, walk.open_call or call, is_open=bool(self.open_call))
            fields |= {"append_messages": messages, "previous_response_id": walk.response_id}
        else:
            # The last request is sent again, with a system message, which neither opens nor closes a loop.
            fields |= {"append_messages": (_say("system", "Try again."),), "previous_response_id": self.response_id}
            fields |= {"dispatch": "failed"} if move.event == "failed-dispatch" else {"scores": {proposal: 0.95}}
        step = TurnStep(id=f"{number}-{move.name}", advance_seconds=self.idle, expected=_UNKNOWN, **fields)
        return walk._replace(steps=(*self.steps, step), idle=0)


def _say(role: Any, text: str, call: str = "") -> ScriptedMessage:
    return ScriptedMessage(role=role, text=text, tool_call_id=call)


def _messages_of(event: str, call: str, *, is_open: bool) -> tuple[ScriptedMessage, ...]:
    calling = _say("assistant", "Run the tests.", call)
    if event == "call":
        return (calling,)
    if event == "result":
        result = _say("tool", "One test fails.", call)
        return (result,) if is_open else (calling, result)
    return (_say("assistant", "That is done."),) if event == "answer" else (_say("user", "Go on."),)
