"""Whatever a client sends, only `BodyError` escapes, and stripping changes nothing but the reasoning."""

import json
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from harness.corpus.load import load_corpus
from harness.policy import BodyError, Dialect, Model, Proposal, Tuning, prepare, read_body
from harness.support.files import shipped
from tests.policy.builders import new_policy, request
from tests.policy.wire.bodies import APIS, RESPONSES, body
from tests.policy.wire.cases import CASES, without_notes
from tests.support import without_signed


def places(value):
    """Every (container, key) within a JSON value."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    return [place for key in keys for place in [(value, key), *places(value[key])]]


_PLACES = [place for _, sent, _ in CASES.values() for place in places(sent)]
_KEYS = sorted({key for _, key in _PLACES if isinstance(key, str)})
_KINDS = sorted({parent[key] for parent, key in _PLACES if key in ("type", "role")})
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | st.sampled_from(_KINDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(_KEYS), inner, max_size=3),
    max_leaves=6,
)


def items_of(api):
    histories = [sent["input" if api == RESPONSES else "messages"] for kind, sent, _ in CASES.values() if kind == api]
    return st.sampled_from([item for history in histories if isinstance(history, list) for item in history[1:]])


def apart_from_reasoning(facts):
    """The other notes say where the blocks lie, and what they weigh."""
    kept = without_notes(facts, "needs", "held", "uploads", "history", "system_hash")
    return replace(kept, reasoning=(), latest_reasoning=0)


def check(api, sent, chosen=-1):
    """Strips the blocks whose bits are set in `chosen`. Returns whether the body could be read."""
    original = json.dumps(sent)
    try:
        facts = read_body(api, sent)
    except BodyError:
        assert json.dumps(sent) == original
        return False
    blocks = [block for place, block in enumerate(facts.reasoning) if chosen >> place & 1]
    left = read_body(api, without_signed(api, sent, blocks))
    assert json.dumps(sent) == original
    gone = {block.digest for block in blocks}
    assert [block.digest for block in left.reasoning] == [b.digest for b in facts.reasoning if b.digest not in gone]
    assert apart_from_reasoning(left) == apart_from_reasoning(facts)
    return True


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=60)
@given(value=JSON)
def test_arbitrary_json(api, value):
    check(api, value)
    check(api, body(api, value))


@pytest.mark.parametrize("api", APIS)
@settings(max_examples=80)
@given(data=st.data(), value=JSON, chosen=st.integers(-1, 15))
def test_valid_items_in_any_order_and_then_with_one_part_changed(api, data, value, chosen):
    sent = json.loads(json.dumps(body(api, *data.draw(st.lists(items_of(api), min_size=2, max_size=8)))))
    assert check(api, sent, chosen)
    parts = places(sent)
    parent, key = parts[data.draw(st.integers(0, len(parts) - 1))]
    parent[key] = value
    check(api, sent, chosen)


@pytest.mark.parametrize("api", APIS)
def test_every_part_of_every_case_as_every_json_type(api):
    for sent in [json.loads(json.dumps(sent)) for kind, sent, _ in CASES.values() if kind == api]:
        assert check(api, sent)
        for parent, key in places(sent):
            original = parent[key]
            for parent[key] in (None, True, 1, "", "\ud800", [], [1], [{}], {}, {"id": []}):
                check(api, sent)
            parent[key] = original


@pytest.mark.parametrize("name", ["held-state", "removable-state", "issuers"])
def test_every_part_of_the_corpus_s_requests_and_responses_as_every_json_type(name):
    models = {dialect: Model(dialect=dialect) for dialect in get_args(Dialect)}
    policy = new_policy(models=models, tuning=Tuning(unknown_reasoning="strip"))

    def serve(api, sent, answer, model):
        try:
            facts = read_body(api, sent)
        except BodyError:
            return
        decision = policy.decide(request(facts=facts, candidates=[model]), Proposal(model=model))
        original = json.dumps(sent)
        if not decision.rejected:
            read_body(api, prepare(api, sent, decision))
            policy.record_response(decision, api, answer)
        assert json.dumps(sent) == original

    steps = [step for one in load_corpus(shipped("corpus") / f"{name}.yaml").scenarios() for step in one.steps]
    for text in sorted({json.dumps([step.request.api, step.request.body, step.response or {}]) for step in steps}):
        api, sent, answer = json.loads(text)
        own = {"openai-chat": ("mistral", "gemini", "kimi"), "gemini": ("gemini",)}.get(api, (api.partition("-")[0],))
        for parent, key in places(sent) + places(answer):
            original = parent[key]
            for parent[key] in (None, 1, "", "\ud800", [1], [{}], {"id": []}):
                for model in own:
                    serve(api, sent, answer, model)
            parent[key] = original
