"""Whether a guard's memory stays level once its store is full."""

import gc
import logging
import sys

from harness.policy import Guard, MemoryStore, UnservedError
from tests.perf.figures import Figure
from tests.policy.wires import CALL, CHAT, Clock, sse, status, streams

_REQUESTS = 100_000


def _serve(guard, number):
    """A new conversation of one of many tenants. Some fall back, some get an error, and some leave in mid-stream."""
    call = {"choices": [{"delta": {"tool_calls": [CALL | {"id": f"call_{number:020}"}]}}]}
    answer = streams(sse(call, {"choices": [{"finish_reason": "tool_calls"}], "usage": {"prompt_tokens": 9}}, "[DONE]"))

    def send(attempt):
        is_limited = number % 50 == 0 or (number % 7 == 0 and attempt.model == "a")
        return status(429, retry_after=20) if is_limited else answer(attempt)

    body = {"model": f"model-{number}", "messages": [{"role": "user", "content": f"Task {number}."}]}
    try:
        reply = guard.serve(
            CHAT, {"x-session-id": str(number)}, body, send, proposal=["a", "b"], tenant=str(number % 49)
        )
    except UnservedError:
        return
    if number % 11:
        list(reply.body)


def measure():
    guard, blocks = Guard(["a", "b"], store=MemoryStore(capacity=1000), clock=Clock()), []
    logging.disable(logging.WARNING)
    for number in range(1, _REQUESTS + 1):
        _serve(guard, number)
        if number in (_REQUESTS // 5, _REQUESTS):
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    logging.disable(logging.NOTSET)
    yield Figure("a guard's live objects: after 100,000 requests / after 20,000", blocks[1] / blocks[0], limit=1.02)
