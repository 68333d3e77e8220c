"""The providers' own SDKs take the emulators for the real thing."""

import anthropic
import openai
import pytest
from google.genai import errors

from harness.providers.emulator import FaultScript
from tests import sdks

every_sdk = pytest.mark.parametrize("loop", sdks.REFUSALS, ids=lambda loop: loop.__name__)
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@every_sdk
@streamed_or_not
def test_a_tool_loop_with_reasoning(server, providers, loop, stream):
    assert loop(server.url("east"), server.url("east"), stream).startswith("Done with ")
    _, second = providers.take_journal()
    assert {(part.kind, part.issuer) for part in second.history if part.issuer} >= {
        ("reasoning", "east"),
        ("call", "east"),
    }


@every_sdk
@streamed_or_not
def test_a_refusal_is_the_sdks_own_error(server, loop, stream):
    with pytest.raises(sdks.REFUSALS[loop], match=r"signature|encrypted content"):
        loop(server.url("east"), server.url("west"), stream)


@pytest.mark.parametrize(
    ("loop", "failure", "error"),
    [
        (sdks.chat, "429", openai.RateLimitError),
        (sdks.chat, "stream_error", openai.APIError),
        (sdks.responses, "500", openai.InternalServerError),
        (sdks.responses, "stream_error", openai.APIError),
        (sdks.responses, "silence", openai.APIConnectionError),
        (sdks.messages, "529", anthropic.OverloadedError),
        (sdks.messages, "stream_error", anthropic.APIStatusError),
        (sdks.gemini, "429", errors.ClientError),
        (sdks.gemini, "stream_error", errors.ServerError),
    ],
)
def test_a_failure_on_cue(server, providers, loop, failure, error):
    providers.script = FaultScript(failures={"east": failure})
    with pytest.raises(error):
        loop(server.url("east"), server.url("east"), stream=True)
