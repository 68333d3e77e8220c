"""A guard before two models of two boundaries. No request has ids, so only what was recorded can tie it."""

import json

from harness.policy import Guard, Model
from tests.policy.wire.bodies import GEMINI, Exchange, body, by, response, user


class Door:
    def __init__(self, api, tuning=None, **models):
        self.api, self.guard = api, Guard({"a": Model(), "b": Model(), **models}, tuning=tuning)
        self.question = by("user", {"text": "Go on."}) if api == GEMINI else user()

    def ask(self, proposal, *items, answer=None, **options):
        """The attempt that served the question and the items after it."""
        return self.send(proposal, body(self.api, self.question, *items, **options), answer)

    def send(self, proposal, sent, answer=None, **fields):
        attempts = []

        def backend(attempt):
            attempts.append(attempt)
            return answer or response(self.api, Exchange(says="Fine."))

        served = self.guard.serve(self.api, {}, sent, backend, proposal=proposal, **fields)
        if not isinstance(served, dict):
            list(served)
        (attempt,) = attempts
        return attempt

    def servers(self, *items, **options):
        """Who serves it when `b` is proposed, and then when `a` is."""
        return [self.ask(proposal, *items, **options).model for proposal in "ba"]


def stream(*events):
    return iter([f"data: {json.dumps(event)}\n\n".encode() for event in events])


def message_stream(*events):
    """Of Anthropic's."""
    start = {"type": "message_start", "message": {"id": "msg_9", "role": "assistant", "content": []}}
    return stream(start, *events, {"type": "message_stop"})
