import json

import pytest

from harness.policy import CLIENTS, Client, Identity, PolicyError, read_identity

API = "openai-responses"


def ids(session, conversation=None, **others):
    return Identity(session=session, conversation=conversation or session, **others)


@pytest.mark.parametrize(
    ("headers", "body", "expected"),
    [
        ({"X-Claude-Code-Session-Id": " s "}, {}, ids("s")),
        (
            {"x-claude-code-session-id": "s", "x-claude-code-agent-id": "b", "x-claude-code-parent-agent-id": "a"},
            {},
            ids("s", agent="b", parent="a"),
        ),
        (
            {"x-claude-code-session-id": "s", "x-claude-code-request-class": "auxiliary"},
            {},
            ids("s", agent="auxiliary"),
        ),
        ({"x-claude-code-session-id": "s", "x-claude-code-agent-id": "a"}, {}, ids("s", agent="a", parent="s")),
        ({"x-claude-code-session-id": "s", "x-claude-code-request-class": "main"}, {}, ids("s")),
        ({}, {"metadata": {"user_id": json.dumps({"device_id": "d", "session_id": "s"})}}, ids("s")),
        ({}, {"metadata": {"user_id": f"user_{'a' * 64}_account__session_s-1"}}, ids("s-1")),
        ({"session-id": "s", "thread-id": "t", "x-codex-parent-thread-id": "p"}, {}, ids("s", "t", parent="p")),
        (
            {"session_id": "s", "thread_id": "t", "x-openai-subagent": "review"},
            {},
            ids("s", "t", agent="review", parent="s"),
        ),
        ({}, {"client_metadata": {"thread_id": "t"}, "prompt_cache_key": "tree"}, ids("t")),
        ({"x-codex-turn-metadata": '{"session_id": "s", "thread_id": "t", "turn_id": "1"}'}, {}, ids("s", "t")),
        ({"x-session-affinity": "ses_2", "x-parent-session-id": "ses_1"}, {}, ids("ses_2", parent="ses_1")),
        ({"x-opencode-session": "s"}, {}, ids("s")),
        ({"x-session-id": "s", "x-conversation-id": "c", "x-agent-id": "a"}, {}, ids("s", "c", agent="a")),
        ({"X-Task-ID": "t"}, {}, ids("t")),
        ({"X-Roo-Task-ID": "t"}, {}, ids("t")),
        ({}, {"session_id": "t"}, ids("t")),
        ({}, {"request": {"session_id": "s"}}, ids("s")),
        ({}, {"conversation": {"id": "conv_1"}}, ids("conv_1")),
        ({}, {"prompt_cache_key": "agents-sdk:run:1"}, ids("agents-sdk:run:1")),
        ({"X-Initiator": "agent"}, {"prompt_cache_key": "c:gpt"}, ids("c")),
    ],
)
def test_a_known_client_is_read(headers, body, expected):
    assert read_identity(API, headers, body) == expected


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"x-client-request-id": "1", "x-codex-installation-id": "2", "VScode-SessionId": "3"}, {}),
        ({"x-claude-code-prompt-id": "1", "x-opencode-request": "2", "x-parent-session-id": "3"}, {}),
        ({}, {"user": "u", "metadata": {"user_id": "u"}}),
        ({}, {"user": "u", "prompt_cache_key": "u"}),
        ({"x-session-id": " "}, {"metadata": {"user_id": '{"device_id": "d"}'}, "session_id": 7}),
        ({"x-codex-turn-metadata": "[" * 5000}, {"metadata": [], "conversation": {"id": {}}}),
    ],
)
def test_no_id_of_a_user_or_a_request_stands_for_a_conversation(headers, body):
    assert read_identity(API, headers, body, tenant="acme") == Identity(tenant="acme")


def test_the_table_can_be_extended():
    clients = (Client(name="Ours", session=["X-Ticket"], agent=["$.meta.worker"]), *CLIENTS)
    found = read_identity(API, {"x-ticket": "7", "x-session-id": "s"}, {"meta": {"worker": "w"}}, clients=clients)
    assert found == ids("7", agent="w")


def test_an_unknown_api_is_refused():
    with pytest.raises(PolicyError, match="api"):
        read_identity("openai", {}, {})
