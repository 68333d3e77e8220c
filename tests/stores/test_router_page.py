"""The examples of the pages on the policy's calls and its stores, as written, against a fake backend."""

import asyncio
import json

import pytest

from harness.policy import Proposal
from tests.policy import builders
from tests.policy.builders import who
from tests.support import code_blocks

IN_PROCESS = code_blocks("docs/reference/calls.md", "python")
REPLICAS, _ = code_blocks("docs/reference/stores.md", "python")

HEADERS = {"X-Session-Id": "s", "X-Conversation-Id": "main"}
QUESTION = [{"role": "user", "content": "Run the tests."}]
THINKING = {"type": "thinking", "thinking": "Use make.", "signature": "signed-by-small"}
LOOP = [
    *QUESTION,
    {"role": "assistant", "content": [THINKING, {"type": "tool_use", "id": "c1", "name": "make", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "ok"}]},
]
NEXT_TASK = [*LOOP, {"role": "assistant", "content": "They pass."}, {"role": "user", "content": "Now refactor."}]


class Router:
    def __init__(self, *examples):
        self.page, self.sent = {}, []
        for example in (*IN_PROCESS, *examples):
            exec(example, self.page)
        self.policy = self.page["policy"]

    def ask(self, messages, prefer, down=()):
        def propose(candidates, may_sample):
            return prefer if prefer in candidates else candidates[0]

        def send(body):
            self.sent.append(body)
            if body["model"] in down:
                raise ConnectionError
            blocks = LOOP[1]["content"] if (body["model"], body["messages"]) == ("small", QUESTION) else []
            starts = [{"type": "content_block_start", "index": n, "content_block": one} for n, one in enumerate(blocks)]
            return iter([{"type": "ping", "text": body["model"]}, *starts])

        status, chunks = self.page["handle"](HEADERS, {"model": "auto", "messages": messages}, propose, send)
        return status, "".join(chunk.get("text", "") if status == 200 else chunk for chunk in chunks)


@pytest.fixture
def router():
    return Router()


def test_a_loop_is_held_and_its_reasoning_stays_behind_on_release(router):
    assert router.ask(QUESTION, "small") == router.ask(LOOP, "large") == (200, "small")
    assert router.ask(NEXT_TASK, "large") == (200, "large")
    assert ["signed-by-small" in json.dumps(body) for body in router.sent] == [False, True, False]


def test_only_the_fallback_that_accepts_becomes_the_owner(router):
    assert router.ask(QUESTION, "small", down=["small", "large"])[0] == 502
    assert router.policy.recall(who()) is None
    assert router.ask(QUESTION, "small", down=["small"]) == router.ask(LOOP, "small") == (200, "large")


def test_a_loop_does_not_fall_back(router):
    router.ask(QUESTION, "small")
    assert router.ask(LOOP, "large", down=["small"])[0] == 503
    assert [body["model"] for body in router.sent] == ["small", "small"]


def test_a_malformed_body_is_the_clients_error(router):
    status, text = router.ask([7], "small")
    assert (status, "$.messages[0]" in text, router.sent) == (400, True, [])


def test_asyncio_and_outcomes(router):
    async def send(decision):
        return [decision]

    dispatch = router.page["dispatch"](builders.request(), lambda _: Proposal(model="small"), send)
    status, (decision,) = asyncio.run(dispatch)
    assert (status, router.page["judge"](decision, tests_pass=True)) == (200, True)
    assert router.policy.recall(who()).outcomes == ("progress",)


def test_replicas_share_a_lock_and_ride_out_an_outage(own_redis, monkeypatch, caplog):
    monkeypatch.setenv("REDIS_URL", own_redis.patient_url)
    first, second = Router(REPLICAS), Router(REPLICAS)
    assert first.ask(QUESTION, "small") == second.ask(LOOP, "large") == (200, "small")
    own_redis.kill()
    assert second.ask(LOOP, "large")[0] == 503
    assert second.ask(NEXT_TASK, "large") == (200, "large")
    assert "signed-by-small" not in json.dumps(second.sent[-1])
    assert "large served a turn that may not be remembered" in caplog.text
