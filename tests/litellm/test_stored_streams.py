"""The streams that an earlier release left waiting in Redis."""

import json
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.litellm._streams import OpenStreams, _key, _Streams
from harness.policy import Request, read_body
from tests.policy.builders import who
from tests.policy.wire.bodies import ANTHROPIC, Exchange, conversation
from tests.stored.values import contains, stored, upgraded


def test_they_open_whole(shared_redis):
    streams = upgraded(shared_redis).store.load(_Streams, _key(who()))
    assert contains(json.loads(msgspec.json.encode(streams)), stored("litellm-streams.v1"))


def test_the_request_that_follows_commits_them(shared_redis):
    policy = upgraded(shared_redis)
    facts = read_body(ANTHROPIC, conversation(ANTHROPIC, [Exchange()] * 4))
    assert policy.recall(who()).owner == "small"
    OpenStreams(policy).commit_answered(Request(identity=who(), facts=facts, candidates=["small"]))
    assert (policy.recall(who()).owner, policy.recall(who()).turn_count) == ("large", 4)
    assert policy.store.load(_Streams, _key(who())).waiting == ()


def test_facts_that_were_stored_with_their_marks_are_migrated_whole():
    text = (Path(__file__).parents[1] / "stored/litellm-streams.v1.json").read_text()
    (stream,) = msgspec.json.decode(text, type=_Streams).waiting
    answer = {"role": "assistant", "content": "Hello.", "reasoning_content": "A greeting."}
    body = {"messages": [{"role": "user", "content": "Hi."}, answer, {"role": "user", "content": "More."}]}
    never_stored = {"places": [], "opening": "", "first_turn": "", "signatures_are_extensions": False}
    assert stream.as_decision()._ticket.unread == replace(read_body("openai-chat", body), **never_stored)
