"""Each field of the official SDKs' request types is sent by a shipped scenario, or is excused with a reason."""

from typing import Literal

import pytest
from typing_extensions import TypedDict

from tests.live_fields.excuses import OF_THE_SDKS
from tests.live_fields.sent import bodies
from tests.live_fields.walk import mismatches, unsent


def chat(sent):
    from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

    return unsent([CompletionCreateParamsStreaming], sent)


def responses(sent):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    return unsent([ResponseCreateParamsStreaming], sent)


def messages(sent):
    from anthropic.types import message_create_params as stable
    from anthropic.types.beta import message_create_params as beta

    return unsent([stable.MessageCreateParamsStreaming, beta.MessageCreateParamsStreaming], sent)


def gemini(sent):
    """The SDK has one type for the request's settings and those in `generationConfig`, and none for its tools."""
    from google.genai import types

    class Rest(TypedDict):
        contents: types.Content
        tools: types.Tool

    return unsent([types.GenerateContentConfig, Rest], [body | body.get("generationConfig", {}) for body in sent])


WALKS = {"openai-chat": chat, "openai-responses": responses, "anthropic-messages": messages, "gemini": gemini}


@pytest.mark.parametrize("api", WALKS)
def test_each_field_is_sent_or_excused(api):
    assert mismatches(WALKS[api](bodies()[api]), OF_THE_SDKS[api]) == {}


class Mark(TypedDict):
    ttl: str


class Text(TypedDict):
    type: Literal["text"]
    mark: Mark | None


class Image(TypedDict):
    type: Literal["image_20250101"]
    mark: Mark


class Request(TypedDict):
    top_p: float
    content: str | list[Text | Image]


@pytest.mark.parametrize(
    ("sent", "names"),
    [
        ({"top_p": None}, ["top_p", "content"]),
        ({"topP": 0, "content": "Hello."}, ["content[text]", "content[image]"]),
        (
            {"top_p": 1, "content": [{"type": "text", "mark": {}}, {"type": "image_20250101", "mark": {"ttl": "1h"}}]},
            ["content[text].mark.ttl"],
        ),
    ],
)
def test_the_walk_names_the_outermost_field_that_is_not_sent(sent, names):
    assert list(unsent([Request], [sent])) == names


def test_an_excuse_covers_its_subtree_and_must_be_needed():
    found = mismatches(["tools[shell].skills", "top_p", "top_k"], {"Any reason.": "tools top {top_k,seed}"})
    assert found == {"neither sent nor excused": ["top_p"], "excused needlessly": ["top", "seed"]}
