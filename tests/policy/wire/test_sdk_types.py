"""Walks the installed SDKs' types. When a release adds one that the library does not know, a test here fails."""

import json
import re
from functools import cache
from typing import Literal, Required

import anthropic.types as messages
import anthropic.types.beta as beta_messages
import openai.types.beta as beta_responses
import pytest
from google.genai import types as gemini
from openai.types import chat, responses
from typing_extensions import TypedDict

from harness.policy import Proposal, read_body
from harness.policy.identity import digest
from harness.policy.wire import format_of
from tests.policy.builders import new_policy, request
from tests.policy.wire.bodies import ANTHROPIC, CHAT, GEMINI, RESPONSES
from tests.policy.wire.sdk_types import samples

LEAF = "files/TEVBRg+AAAAAAA"
"""Passes for an id, for base64, and for a file of Gemini's."""


class GeminiBody(TypedDict, total=False):
    """The SDK has no type for the body as it is sent."""

    contents: Required[list[gemini.Content]]
    systemInstruction: gemini.Content
    tools: list[gemini.Tool]
    toolConfig: gemini.ToolConfig
    generationConfig: gemini.GenerationConfig
    modelArmorConfig: gemini.ModelArmorConfig
    generationOutputConfig: gemini.GenerationOutputConfig
    cacheControl: gemini.RequestCacheControl
    cachedContent: str
    continuationToken: str


REQUESTS = {
    CHAT: [chat.completion_create_params.CompletionCreateParamsBase],
    RESPONSES: [kinds.response_create_params.ResponseCreateParamsBase for kinds in (responses, beta_responses)],
    ANTHROPIC: [kinds.message_create_params.MessageCreateParamsBase for kinds in (messages, beta_messages)],
    GEMINI: [GeminiBody],
}
RESPONSE_TYPES = {
    CHAT: [chat.ChatCompletion, chat.ChatCompletionChunk],
    RESPONSES: [responses.Response, beta_responses.BetaResponse, responses.ResponseStreamEvent],
    ANTHROPIC: [messages.Message, beta_messages.BetaMessage, beta_messages.BetaRawMessageStreamEvent],
    GEMINI: [gemini.Candidate],
}

LOOKS_OPAQUE = re.compile(
    r"(?<!call)(?<!tool_use)_ids?$|encrypted\w*$|[sS]ignature$|[tT]oken$|fingerprint$|container$|Uri$|StoreNames$|Content$"
)
TIES_NOTHING = {
    "only pairs two items": r"\.(caller_id|tool_id|approval_request_id)$",
    "is the client's own": r"\.(video_id|tab_id|download_id|user_id|continuation_id)$|[aA]uth.*[tT]oken$",
    "is the same for every account": r"\.skills\[anthropic\]\.skill_id$",
    "is sent as a header": r"^\.(user_profile_id|workspace_id)$",
    "only asks why a cache missed": r"\.comparison_response_id$|\.diagnostics\.previous_message_id$",
    "only says where a text came from": r"\.(annotations|citations)\[\w+\]\.(file|container)_id$",
    "is a piece of a word": r"logprobs\.token$",
    "goes with its hosted call": r"\[file_search_call\]\.results\.file_id$",
    "no response puts there": r"^\.system\[text\]\.citations|^\.systemInstruction.*Signature$",
    "is a proof of consent, which no response issues": r"\.voiceConsentSignature\.signature$",
    "is in a bucket": r"\.gcsUri$",
}
LOOKS_LIKE_MEDIA = re.compile(
    r"(?<!source\[text\])\.data$|(image|audio|file)_(url|data)$|image_url\.url$|\[image\]\.url$"
)
# The readers take any tool, and any part that has no `type`, so these are the ones whose fields have been looked at.
TOOLS = {
    CHAT: "custom function",
    RESPONSES: """
        apply_patch clock code_interpreter computer computer_use_preview custom file_search function image_generation
        local_shell mcp namespace programmatic_tool_calling shell tool_search video_read web_search web_search_preview
    """,
    ANTHROPIC: """
        advisor bash browser_toolset code_execution computer computer_toolset custom mcp_toolset memory text_editor
        tool_search_tool_bm25 tool_search_tool_regex wait web_fetch web_search
    """,
    GEMINI: """
        codeExecution computerUse enterpriseWebSearch exaAiSearch fileSearch functionDeclarations googleMaps
        googleSearch googleSearchRetrieval mcpServers parallelAiSearch retrieval urlContext
    """,
}
GEMINI_PARTS = """
    audioMetadata audioTranscription codeExecutionResult documentMetadata executableCode fileData functionCall
    functionResponse imageMetadata inlineData mediaProcessing mediaResolution partMetadata speechMetadata
    spreadsheetMetadata text thought thoughtSignature toolCall toolResponse videoMetadata
"""


def bodies_of(api, kinds):
    """By path. Each block is put in a message of the model's, which may hold any."""
    found = {path: body for kind in kinds for path, body in samples(kind, LEAF) if not path.endswith(".role")}
    for path, body in found.items():
        if api == RESPONSES:
            body.setdefault("input", [])
        elif api == GEMINI:
            body["contents"] = [{**entry, "role": "model"} for entry in body["contents"]]
        elif api == ANTHROPIC and path.startswith(".messages.content"):
            body["messages"] = [{**entry, "role": "assistant"} for entry in body["messages"]]
        elif api == ANTHROPIC:
            body["messages"] = [{"content": [], **entry} for entry in body["messages"]]
    return found


@cache
def requests(api):
    return bodies_of(api, REQUESTS[api])


def unknown_in(api, bodies):
    return {name for body in bodies.values() for name in read_body(api, body).unknown_items}


def is_tied(api, body):
    facts = read_body(api, body)
    return digest(LEAF) in (*facts.held, *facts.uploads) or hash(LEAF) in [text for _, text, *_ in facts.places]


def untied_in(api, bodies):
    return [
        path
        for path, body in bodies.items()
        if LOOKS_OPAQUE.search(path) and "=" not in path and not is_tied(api, body)
    ]


@pytest.mark.parametrize("api", REQUESTS)
def test_every_item_block_and_part_of_a_request_is_known(api):
    assert len(requests(api)) > 100
    assert unknown_in(api, requests(api)) == set()


def test_every_field_that_looks_opaque_binds_or_is_removed_or_has_a_reason_not_to():
    untied = [path for api in REQUESTS for path in untied_in(api, requests(api))]
    assert [path for path in untied if not any(re.search(one, path) for one in TIES_NOTHING.values())] == []
    assert [reason for reason, one in TIES_NOTHING.items() if not any(re.search(one, path) for path in untied)] == []


@pytest.mark.parametrize("api", REQUESTS)
def test_no_media_is_counted_as_text(api):
    # A web search names its images by their addresses, and Gemini's system prompt holds only text.
    holds_no_media = re.compile(r"\[web_search_call\]|^\.systemInstruction")
    paths = [path for path in requests(api) if LOOKS_LIKE_MEDIA.search(path) and not holds_no_media.search(path)]
    heavy = {path: json.loads(json.dumps(requests(api)[path]).replace(LEAF, "A" * 40_000)) for path in paths}
    assert heavy
    assert [path for path, body in heavy.items() if read_body(api, body).prompt_tokens > 1000] == []


@pytest.mark.parametrize("api", REQUESTS)
def test_every_tool_has_been_looked_at(api):
    named = (re.match(r"\.tools\[(\w+?)(_\d[\d_]+)?\]", path) for path in requests(api))
    untyped = [field.alias for field in gemini.Tool.model_fields.values()]
    assert sorted(untyped if api == GEMINI else {found[1] for found in named if found}) == TOOLS[api].split()


def test_every_kind_of_gemini_part_has_been_looked_at():
    assert sorted(field.alias for field in gemini.Part.model_fields.values()) == GEMINI_PARTS.split()


@pytest.mark.parametrize("api", RESPONSE_TYPES)
def test_every_output_item_block_and_event_is_known(api):
    decision = (policy := new_policy()).decide(request(), Proposal(model="small"))
    payloads = [one for kind in RESPONSE_TYPES[api] for _, one in samples(kind, LEAF)]
    warnings, unknown = set(), set()
    for payload in [{"candidates": [one]} for one in payloads] if api == GEMINI else payloads:
        warnings.update(policy.record_response(decision, api, payload))
        unknown.update(item.value for item in format_of(api).parse_response(payload, {}) if item.kind == "unknown")
    assert len(payloads) > 50
    assert (warnings, unknown) == (set(), set())


class Scent(TypedDict, total=False):
    type: Required[Literal["scent"]]
    vial_id: str


class NextRelease(TypedDict):
    input: list[Scent]


def test_the_walk_notices_a_new_type_and_its_state():
    bodies = bodies_of(RESPONSES, [NextRelease])
    assert unknown_in(RESPONSES, bodies) == {"scent"}
    assert untied_in(RESPONSES, bodies) == [".input[scent].vial_id"]
