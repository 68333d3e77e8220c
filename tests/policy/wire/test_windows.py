"""A request is refused for its size only where the provider would refuse it."""

import pytest

from harness.policy import Model, UnservedError
from tests.policy.wire.bodies import ANTHROPIC, CHAT, GEMINI, RESPONSES, body, by, function_call, function_output, user
from tests.policy.wire.door import Door

FOUR_MEGABYTES = "QUJD" * 1_000_000


def is_served(api, sent, dialect=None):
    model = Model(context_window=200_000, dialect=dialect)
    try:
        Door(api, a=model, b=model).send("a", sent)
    except UnservedError as error:
        if "context" not in error.decision.excluded.values():
            raise
        return False
    return True


def asking(api, tokens, **options):
    """With 32,000 tokens of output."""
    if api == GEMINI:
        return body(api, by("user", {"text": "word" * tokens}), generationConfig={"maxOutputTokens": 32_000})
    return body(
        api, user("word" * tokens), **{"max_output_tokens" if api == RESPONSES else "max_tokens": 32_000}, **options
    )


@pytest.mark.parametrize(("api", "dialect"), [(ANTHROPIC, None), (GEMINI, None), (CHAT, "anthropic"), (CHAT, "gemini")])
def test_claude_and_gemini_limit_only_the_input(api, dialect):
    assert [is_served(api, asking(api, tokens), dialect) for tokens in (170_000, 201_000)] == [True, False]


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
def test_any_other_window_holds_the_output_too(api):
    assert [is_served(api, asking(api, tokens)) for tokens in (160_000, 170_000)] == [True, False]


def test_a_history_that_may_be_truncated_always_fits():
    sent = [asking(RESPONSES, 300_000, truncation=mode) for mode in ("auto", "disabled")]
    assert [is_served(RESPONSES, one) for one in sent] == [True, False]


def _result(output):
    return body(RESPONSES, user(), function_call("c"), function_output("c", output))


def _video(output):
    return body(RESPONSES, user(), {"type": "video_read_call_output", "call_id": "c", "output": output})


_SKILL = {"type": "inline", "name": "n", "source": {"type": "base64", "data": FOUR_MEGABYTES}}
MEDIA = {
    "a tool's audio": _result([{"type": "input_audio", "audio_url": FOUR_MEGABYTES}]),
    "a video's audio": _video({"audio": {"audio_url": FOUR_MEGABYTES}}),
    "a video's frames": _video({"frames": [{"image_url": FOUR_MEGABYTES}]}),
    "an inline skill": body(RESPONSES, user(), tools=[{"type": "shell", "environment": {"skills": [_SKILL]}}]),
}


@pytest.mark.parametrize("name", MEDIA)
def test_media_takes_no_room_where_as_much_text_would(name):
    assert [is_served(RESPONSES, sent) for sent in (MEDIA[name], _result(FOUR_MEGABYTES))] == [True, False]
