"""Promises that the reference makes with "never" or "only", and that no other test holds."""

import msgspec

from harness.policy import Guard, Identity, MemoryStore, Policy, Proposal, Request, Role, read_body
from tests.policy.wires import CALL, CHAT, HELLO, RESPONSES, Wires, ok, said, sse, status, streams


class SpyStore(MemoryStore):
    """It keeps each key and value that is written, by the name of its kind."""

    def __init__(self):
        super().__init__()
        self.written = {}

    def update(self, kind, key, change):
        value = super().update(kind, key, change)
        if value is not None:
            self.written.setdefault(kind.__struct_config__.tag, []).append((key, value))
        return value


def test_a_guard_stores_no_message_no_signature_and_no_key():
    store = SpyStore()
    wires = Wires(Guard, store=store)
    fields = {"proposal": "a", "headers": {"x-session-id": "s1"}, "client_keys": {"a": "SECRET-key"}}
    question = {"role": "user", "content": "SECRET question"}
    thought = {"type": "thinking", "thinking": "SECRET thought", "signature": "SECRETsignature0"}
    answer = said(content="SECRET answer", tool_calls=[CALL], thinking_blocks=[thought])
    wires.serve({"a": ok(answer)}, {"messages": [question]}, **fields)
    result = {"role": "tool", "tool_call_id": CALL["id"], "content": "SECRET result"}
    loop = [question, answer["choices"][0]["message"], result, {"role": "user", "content": "SECRET follow-up"}]
    wires.serve({"a": status(500, "SECRET error")}, {"messages": loop}, **fields)
    assert set(store.written) >= {"session.v1", "issuer.v1", "prompt.v1", "rests.v1", "unserved.v1"}
    assert b"SECRET" not in msgspec.json.encode(store.written)


def test_the_policy_writes_only_records_and_issuers():
    store = SpyStore()
    policy = Policy(store=store)
    facts = read_body(CHAT, {"messages": [HELLO]})
    request = Request(identity=Identity(session="s1", conversation="main"), facts=facts, candidates=["a"])
    decision = policy.decide(request, Proposal(model="a"))
    policy.commit(decision)
    policy.record_response(decision, CHAT, said(tool_calls=[CALL]))
    policy.record_outcome(decision, "progress")
    assert set(store.written) == {"session.v1", "issuer.v1"}


def test_a_role_does_not_move_a_request_that_names_a_stored_response():
    wires = Wires(Guard, roles={"worker": Role(models=["a"]), "reviewer": Role(models=["b"])})
    response = ok({"id": "resp_9f8e7d6c5b4a", "object": "response", "status": "completed", "output": []})
    wires.serve({"a": response}, api=RESPONSES, role="worker")
    body = {"input": [HELLO], "previous_response_id": "resp_9f8e7d6c5b4a"}
    wires.serve({"a": response}, body, api=RESPONSES, role="reviewer")
    assert wires.asked == "a"
    assert wires.sent[0].decision.final_role == "worker"


def test_a_stream_that_began_before_a_named_wait_does_not_end_it():
    wires = Wires(Guard)
    chunks = sse({"choices": [{"delta": {"content": "Done."}}]}, "[DONE]")
    older = wires.guard.serve(CHAT, {}, {"messages": [HELLO]}, streams(chunks), proposal="a")
    wires.serve({"a": status(429, retry_after=60)}, proposal="a")
    assert list(older.body) == chunks
    wires.serve({}, proposal="a")
    assert wires.asked == "b"
