"""The official SDKs take the emulators for Bedrock, Vertex and Azure. Each is given made-up credentials."""

import anthropic
import openai
import pytest
from google import genai
from google.genai import errors, types
from google.oauth2.credentials import Credentials

from harness.providers.emulator import FaultScript
from harness.providers.errors import wording_of
from tests import sdks

KEY = "made-up-secret"
ARN = "arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-v1:0"


def bedrock(url, key=KEY):
    keys = {"aws_access_key": "MADEUP", "aws_secret_key": key, "aws_session_token": "made-up-session"}
    return anthropic.AnthropicBedrock(base_url=url, aws_region="eu-west-1", max_retries=0, **keys)


def bedrock_with_a_bearer(url, key=KEY):
    return anthropic.AnthropicBedrock(base_url=url, aws_region="eu-west-1", api_key=key, max_retries=0)


def vertex(url, key=KEY):
    place = {"project_id": "acme", "region": "global"}
    return anthropic.AnthropicVertex(base_url=f"{url}/v1", access_token=key, max_retries=0, **place)


def vertex_gemini(url, key=KEY):
    place = {"project": "acme", "location": "global", "http_options": types.HttpOptions(base_url=url)}
    return genai.Client(vertexai=True, credentials=Credentials(key), **place)


def azure(url, key=KEY):
    return openai.AzureOpenAI(azure_endpoint=url, api_key=key, api_version="2025-04-01-preview", max_retries=0)


def azure_v1(url, key=KEY):
    return openai.OpenAI(base_url=f"{url}/openai/v1", api_key=key, max_retries=0)


LOOPS = [
    (sdks.messages, bedrock),
    (sdks.messages, bedrock_with_a_bearer),
    (sdks.messages, vertex),
    (sdks.gemini, vertex_gemini),
    (sdks.chat, azure),
    (sdks.responses, azure),
    (sdks.chat, azure_v1),
    (sdks.responses, azure_v1),
]
every_loop = pytest.mark.parametrize(("loop", "connect"), LOOPS, ids=lambda function: function.__name__)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture
def url(server):
    return server.url("east", key=KEY)


@every_loop
@streamed_or_not
def test_a_tool_loop_with_reasoning(url, providers, loop, connect, stream):
    assert loop(url, url, stream, connect).startswith("Done with ")
    _, second = providers.take_journal()
    assert {part.kind for part in second.history if part.issuer == "east"} >= {"reasoning", "call"}
    assert second.response.is_stream == stream


@every_loop
@streamed_or_not
def test_a_refusal_is_the_sdks_own_error(url, server, loop, connect, stream):
    with pytest.raises(sdks.REFUSALS[loop], match=r"signature|encrypted content"):
        loop(url, server.url("west"), stream, connect)


@every_loop
def test_another_key_is_refused(url, loop, connect):
    with pytest.raises((anthropic.APIStatusError, openai.APIStatusError, errors.ClientError)) as raised:
        loop(url, url, False, lambda url: connect(url, "another"))
    status = raised.value.code if loop is sdks.gemini else raised.value.status_code
    assert status == (403 if connect in (bedrock, bedrock_with_a_bearer) else 401)


@pytest.mark.parametrize(("connect", "model"), [(bedrock, ARN), (vertex, "claude@20250929")])
def test_the_journal_shows_what_anthropics_own_sdk_sends(url, providers, connect, model):
    options = {"model": model, "max_tokens": 9, "messages": [sdks.ASK], "betas": ["one", "two"], "stream": True}
    for client in (connect(url), anthropic.Anthropic(base_url=url, api_key=KEY)):
        with client:
            list(client.beta.messages.create(**options))
    wrapped, plain = providers.take_journal()
    assert wrapped.body == plain.body
    for name in ("anthropic-beta", "anthropic-version"):
        assert wrapped.headers[name] == plain.headers[name]


@pytest.mark.parametrize("connect", [bedrock, vertex])
def test_claude_counts_tokens(url, connect):
    thinking = {"type": "enabled", "budget_tokens": 2048}
    with connect(url) as client:
        assert client.messages.count_tokens(model="agent", messages=[sdks.ASK], thinking=thinking).input_tokens == 3


def test_gemini_counts_tokens(url):
    with vertex_gemini(url) as client:
        assert client.models.count_tokens(model="agent", contents=sdks.ASK["content"]).total_tokens == 3


@pytest.mark.parametrize(
    ("loop", "connect", "failure", "error", "words"),
    [
        (sdks.messages, bedrock, "429", anthropic.RateLimitError, '{"message":"Rate limit'),
        (sdks.messages, bedrock, "overloaded", anthropic.APIStatusError, "503"),
        (sdks.messages, bedrock, "stream_error", anthropic.APIStatusError, "serviceUnavailableException"),
        (sdks.messages, bedrock, "error_after_opening", anthropic.APIStatusError, "serviceUnavailableException"),
        (sdks.messages, bedrock, "error_after_output", anthropic.APIStatusError, "serviceUnavailableException"),
        (sdks.messages, vertex, "429", anthropic.RateLimitError, r'\[{"error".*RESOURCE_EXHAUSTED'),
        (sdks.messages, vertex, "error_after_opening", anthropic.APIStatusError, "overloaded_error"),
        (sdks.gemini, vertex_gemini, "429", errors.ClientError, "RESOURCE_EXHAUSTED"),
        (sdks.chat, azure, "429", openai.RateLimitError, "Rate limit"),
    ],
)
def test_a_failure_on_cue(url, providers, loop, connect, failure, error, words):
    providers.script = FaultScript(failures={"east": failure})
    with pytest.raises(error, match=words):
        loop(url, url, True, connect)


def test_bedrock_throttles_inside_a_stream(url, providers):
    wording = wording_of("rate_limit", "anthropic-messages")
    providers.script = FaultScript(failures={"east": "stream_error"}, wording=wording)
    with pytest.raises(anthropic.APIStatusError, match=r"Rate limit reached.*throttlingException"):
        sdks.messages(url, url, True, bedrock)
