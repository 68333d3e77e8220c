"""Two identities share memory exactly when their trimmed ids are the same."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.policy.builders import SpyStore, new_policy, serve, who

# Few characters, and the ones that a key's own syntax would be made of, so that near misses are common.
IDS = st.text("a1:/ \0\ud800", max_size=3)


@pytest.mark.parametrize("scope", ["conversation", "session"])
@given(st.lists(st.tuples(IDS, IDS, IDS), min_size=2, max_size=8))
def test_an_identity_sees_only_its_own_turns(scope, identities):
    policy = new_policy(scope=scope)
    keys = []
    for session, conversation, agent in identities:
        serve(policy, "small", identity=who(session, conversation, agent))
        keys.append((session.strip(), conversation.strip() if scope == "conversation" else "any", agent.strip()))
    for ids, key in zip(identities, keys, strict=True):
        memory = policy.recall(who(*ids))
        assert (memory.turn_count if memory else 0) == (keys.count(key) if key[0] and key[1] else 0)


@pytest.mark.parametrize("text", ["abcdef", "a:b:c:d", "a/b/c/d", "a\0b\0c\0d", "1:a1:b1:c0:"])
def test_every_way_to_cut_one_string_into_ids_has_its_own_record(text):
    policy = new_policy()
    for first, second in itertools.combinations(range(1, len(text) + 1), 2):
        for gap in (0, 1):
            identity = who(text[:first], text[first + gap : second], text[second + gap :])
            if identity.conversation and (identity.agent or not gap):
                assert policy.recall(identity) is None
                serve(policy, "small", identity=identity)


@pytest.mark.parametrize("mode", ["apply", "observe", "bypass"])
@pytest.mark.parametrize("identity", [who(None), who(" \t"), who(conversation=None)])
def test_a_request_without_identity_writes_nothing(identity, mode):
    policy = new_policy(store=SpyStore())
    serve(policy, "small", identity=identity, mode=mode)
    assert policy.store.written == []
    serve(policy, "small", mode=mode)
    assert len(policy.store.written) == 1
