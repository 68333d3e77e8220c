import pytest
from msgspec.structs import replace

from harness.policy import BodyError, Facts, Message, PolicyError, read_body, read_messages
from tests.policy.wire.bodies import (
    ANTHROPIC,
    APIS,
    CHAT,
    RESPONSES,
    Exchange,
    assistant,
    body,
    chat_call,
    conversation,
    function_call,
    function_output,
    output_message,
    reasoning,
    text,
    thinking,
    user,
)
from tests.policy.wire.cases import CASES, without_notes
from tests.support import without_signed


@pytest.mark.parametrize("name", CASES)
def test_facts(name):
    api, sent, expected = CASES[name]
    expected, facts = dict(expected), read_body(api, sent)
    assert len(facts.reasoning) == expected.pop("blocks", 0)
    assert replace(without_notes(facts), reasoning=()) == Facts(**expected)


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("calls", [["a"], ["a", ""], ["", "a", "b"]])
def test_a_conversation_reads_as_its_neutral_messages_do(api, calls):
    neutral = [Message(role="user")]
    for call in calls:
        neutral += [
            Message(role="assistant", tool_call_id=call),
            Message(role="tool" if call else "user", tool_call_id=call),
        ]
    facts = read_body(api, conversation(api, [Exchange(call_id=call) for call in calls]))
    assert without_notes(facts) == without_notes(read_messages(neutral))


@pytest.mark.parametrize(
    ("api", "sent", "message"),
    [
        (CHAT, [], "$: must be an object"),
        (CHAT, {}, "$.messages: must be a list"),
        (CHAT, body(CHAT, user(), 1), "$.messages[1]: must be an object"),
        (CHAT, body(CHAT, {}), "$.messages[0].role: must be a string"),
        (CHAT, body(CHAT, user([{}])), "$.messages[0].content[0].type: must be a string"),
        (CHAT, body(CHAT, {"role": "tool", "tool_call_id": 7}), "$.messages[0].tool_call_id: must be a string"),
        (CHAT, body(CHAT, assistant(tool_calls=[{"id": 7}])), "$.messages[0].tool_calls[0].id: must be a string"),
        (
            CHAT,
            body(CHAT, assistant(tool_calls=[chat_call("a", 1)])),
            "$.messages[0].tool_calls[0].extra_content.google.thought_signature: must be a string",
        ),
        (RESPONSES, {}, "$.input: must be a string or a list"),
        (RESPONSES, body(RESPONSES, {"type": []}), "$.input[0].type: must be a string"),
        (RESPONSES, body(RESPONSES, function_call(1)), "$.input[0].call_id: must be a string"),
        (RESPONSES, body(RESPONSES, reasoning(1)), "$.input[0].encrypted_content: must be a string"),
        (RESPONSES, body(RESPONSES, conversation=1), "$.conversation: must be a string or an object"),
        (ANTHROPIC, body(ANTHROPIC, user(None)), "$.messages[0].content: must be a string or a list"),
        (
            ANTHROPIC,
            body(ANTHROPIC, user([{"type": "tool_result"}])),
            "$.messages[0].content[0].tool_use_id: must be a string",
        ),
        (ANTHROPIC, body(ANTHROPIC, assistant([thinking(1)])), "$.messages[0].content[0].signature: must be a string"),
        (ANTHROPIC, body(ANTHROPIC, container={"id": 1}), "$.container.id: must be a string"),
    ],
)
def test_a_malformed_body_is_named_by_its_path(api, sent, message):
    with pytest.raises(BodyError) as caught:
        read_body(api, sent)
    assert str(caught.value) == message


def test_an_unknown_api_lists_the_known_ones():
    with pytest.raises(PolicyError, match="'bedrock' is not one of openai-chat"):
        read_body("bedrock", {})


_DETACHED_CALL = {key: value for key, value in function_call("a").items() if key != "id"}
_LATER = [function_output("a"), function_call("b"), function_output("b"), reasoning("kept"), output_message()]


@pytest.mark.parametrize(
    ("api", "before", "after"),
    [
        (CHAT, [assistant(tool_calls=[chat_call("a", "sig")])], [assistant(tool_calls=[chat_call("a")])]),
        (CHAT, [assistant(thinking_blocks=[thinking("sig")])], [assistant()]),
        (CHAT, [assistant(None, thinking_blocks=[thinking("sig")])], []),
        (ANTHROPIC, [assistant([thinking("sig"), thinking("kept"), text()])], [assistant([thinking("kept"), text()])]),
        (ANTHROPIC, [assistant([thinking("sig")])], []),
        (
            RESPONSES,
            [reasoning("sig"), output_message(phase="commentary"), function_call("a"), *_LATER],
            [assistant(type="message", phase="commentary"), _DETACHED_CALL, *_LATER],
        ),
    ],
)
def test_stripping_leaves_nothing_that_the_api_refuses(api, before, after):
    sent = body(api, user(), *before)
    assert without_signed(api, sent, read_body(api, sent).reasoning[:1]) == body(api, user(), *after)


def test_blocks_are_found_after_the_router_has_moved_them():
    blocks = read_body(RESPONSES, body(RESPONSES, reasoning("sig"))).reasoning
    assert without_signed(RESPONSES, body(RESPONSES, user(), reasoning("sig")), blocks) == body(RESPONSES, user())


@pytest.mark.parametrize("padding", range(5))
def test_a_placeholder_is_no_signature_however_it_is_padded(padding):
    part = {"text": "Done.", "thoughtSignature": "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I" + "=" * padding}
    assert read_body("gemini", {"contents": [{"role": "model", "parts": [part]}]}).reasoning == ()
