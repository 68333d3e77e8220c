"""Every id of something that a provider stores is found, wherever a request may name it.

The proxy checks only the ids that are found, so one that is missed lets a tenant read what another has stored.
"""

import re
from functools import cache

import anthropic.types as messages
import anthropic.types.beta as beta_messages
import openai.types as openai
import pytest
from google.genai import types as gemini
from openai.types import containers, conversations, responses
from openai.types.beta import response_compact_params as beta_compact_params
from openai.types.beta.responses import input_token_count_params as beta_count_params
from typing_extensions import TypedDict

from harness.policy import BodyError, read_body
from harness.policy.wire import unwrapped
from harness.policy.wire.resources import stored_ids_in
from tests.policy.wire.bodies import ANTHROPIC, CHAT, GEMINI, RESPONSES, assistant, body, by, user
from tests.policy.wire.door import Door
from tests.policy.wire.sdk_types import samples
from tests.policy.wire.test_sdk_types import LEAF, REQUESTS, bodies_of, is_tied

COUNTS_AND_COMPACTIONS = {
    RESPONSES: [
        responses.input_token_count_params.InputTokenCountParams,
        responses.response_compact_params.ResponseCompactParams,
        beta_count_params.InputTokenCountParams,
        beta_compact_params.ResponseCompactParams,
    ],
    ANTHROPIC: [kinds.message_count_tokens_params.MessageCountTokensParams for kinds in (messages, beta_messages)],
}


class GeminiEmbedding(TypedDict):
    content: gemini.Content


class GeminiEmbeddings(TypedDict):
    requests: list[GeminiEmbedding]


WITHOUT_A_HISTORY = [
    openai.container_create_params.ContainerCreateParams,
    openai.embedding_create_params.EmbeddingCreateParams,
    containers.file_create_params.FileCreateParams,
    conversations.conversation_create_params.ConversationCreateParams,
    conversations.conversation_update_params.ConversationUpdateParams,
    conversations.item_create_params.ItemCreateParams,
    GeminiEmbedding,
    GeminiEmbeddings,
]

LOOKS_LIKE_AN_ID = re.compile(
    r"([._]ids?|Ids?|[uU]ris?|\.container|\.conversation|cachedContent|[sS]tores?(Names?)?|\.engine|Corp(us|ora)"
    r"|Secret(Version)?|Account|(Template|Resource)Name|\.voice)$"
)
NAMES_NOTHING_STORED = {
    "only pairs two entries of a history": (
        r"\.(call_id|tool_call_id|tool_use_id|caller_id|tool_id|approval_request_id)$"
        r"|(tool_calls\[\w+\]|tool_use\]|safety_checks|\.parts\.\w+)\.id$"
    ),
    "is of an item that brings its own content, and clients make such ids up": (
        r"^\.(input|items)\[(?!item_reference|reasoning\]|(web_search|file_search|code_interpreter|image_generation|mcp)"
        r"_call\])\w+\]\.id$"
    ),
    "is the client's own": r"\.(video_id|tab_id|download_id|user_id|continuation_id)$",
    "is sent as a header": r"^\.(user_profile_id|workspace_id)$",
    "is the same for every account": r"\.skills\[anthropic\]\.skill_id$",
    "says where a text came from, and may be a shared store's file": (
        r"\.(annotations|citations)\[\w+\]\.(file|container)_id$|\[file_search_call\]\.results\.file_id$"
    ),
    "is in a bucket, which belongs to no project of the provider's": r"\.gcsUri$",
    "is stored only if it begins with voice_, which has a test of its own": r"\.voice$",
}
ONLY_ASKS_WHY_A_CACHE_MISSED = re.compile(r"\.comparison_response_id$|\.diagnostics\.previous_message_id$")


def with_ids(bodies):
    return {path: sent for path, sent in bodies.items() if LOOKS_LIKE_AN_ID.search(path) and "=" not in path}


@cache
def requests(api):
    return with_ids(bodies_of(api, REQUESTS[api] + COUNTS_AND_COMPACTIONS.get(api, [])))


@cache
def other_requests():
    return with_ids({path: sent for kind in WITHOUT_A_HISTORY for path, sent in samples(kind, LEAF)})


def is_excused(path):
    return any(re.search(pattern, path) for pattern in NAMES_NOTHING_STORED.values())


def missed_in(api, bodies):
    return [path for path, sent in bodies.items() if LEAF not in read_body(api, sent).stored_ids]


def in_snake_case(value):
    if isinstance(value, dict):
        return {re.sub("[A-Z]", r"_\g<0>", name).lower(): in_snake_case(inner) for name, inner in value.items()}
    return [in_snake_case(inner) for inner in value] if isinstance(value, list) else value


@pytest.mark.parametrize("api", REQUESTS)
def test_every_id_in_a_request_is_found_or_has_a_reason_not_to_be(api):
    assert [path for path in missed_in(api, requests(api)) if not is_excused(path)] == []


def test_every_id_in_a_request_without_a_history_is_found_or_has_a_reason_not_to_be():
    missed = [path for path, sent in other_requests().items() if LEAF not in stored_ids_in(sent)]
    assert len(other_requests()) > len(missed)
    assert [path for path in missed if not is_excused(path)] == []


def test_every_reason_is_needed():
    missed = [path for api in REQUESTS for path in missed_in(api, requests(api))]
    reasons = NAMES_NOTHING_STORED.items()
    assert [reason for reason, pattern in reasons if not any(re.search(pattern, path) for path in missed)] == []


@pytest.mark.parametrize("api", REQUESTS)
def test_every_id_that_is_found_binds_the_request_or_can_be_removed(api):
    found = {path: sent for path, sent in requests(api).items() if LEAF in read_body(api, sent).stored_ids}
    untied = [path for path, sent in found.items() if not is_tied(api, sent)]
    assert untied == [path for path in found if ONLY_ASKS_WHY_A_CACHE_MISSED.search(path)]


EMPTY = {"contents": []}
GEMINI_FORMS = {
    "snake case": in_snake_case,
    "Code Assist's envelope": lambda sent: {"request": sent},
    "Code Assist's envelope beside contents": lambda sent: {**EMPTY, "request": sent},
    "a count's envelope": lambda sent: {"generateContentRequest": sent},
    "a count's envelope beside contents": lambda sent: {**EMPTY, "generateContentRequest": sent},
    "the same in snake case": lambda sent: in_snake_case({**EMPTY, "generateContentRequest": sent}),
    "contents beside an envelope": lambda sent: {**sent, "generateContentRequest": EMPTY},
    "two envelopes": lambda sent: {"request": EMPTY, "generateContentRequest": sent},
    "an envelope in an envelope": lambda sent: {"request": {**EMPTY, "generateContentRequest": sent}},
}


@pytest.mark.parametrize("form", GEMINI_FORMS.values(), ids=GEMINI_FORMS)
def test_gemini_s_ids_are_found_and_bind_in_every_form_of_a_body(form):
    bodies = {path: form(sent) for path, sent in requests(GEMINI).items() if not is_excused(path)}
    assert missed_in(GEMINI, bodies) == []
    assert all(is_tied(GEMINI, sent) for sent in bodies.values())


def test_an_edited_count_goes_back_into_its_envelope():
    inner, rewrap = unwrapped(GEMINI, {"generateContentRequest": EMPTY})
    assert (inner, rewrap({"contents": [{}]})) == (EMPTY, {"generateContentRequest": {"contents": [{}]}})


FILE = {"type": "input_file", "file_id": "file_1"}
DOCUMENT = {"type": "document", "source": {"type": "file", "file_id": "file_1"}}
SEARCH = {"type": "file_search", "vector_store_ids": ["vs_1"]}
SKILLS = {"skills": [{"type": "custom", "skill_id": "skill_1"}]}
ODD_ADDRESS = "https://GenerativeLanguage.googleapis.com:443/v1beta/files/1"
UNTYPED = {
    "a variable with a field's name": (RESPONSES, [], {"prompt": {"variables": {"parameters": FILE}}}, "file_1"),
    "instructions as items": (RESPONSES, [], {"instructions": [{"role": "system", "content": [FILE]}]}, "file_1"),
    "a tool in a namespace": (RESPONSES, [], {"tools": [{"type": "namespace", "tools": [SEARCH]}]}, "vs_1"),
    "an allowed tool": (RESPONSES, [], {"tool_choice": {"type": "allowed_tools", "tools": [SEARCH]}}, "vs_1"),
    "an unknown part": (RESPONSES, [user([{**FILE, "type": "computer_screenshot"}])], {}, "file_1"),
    "an unknown item": (RESPONSES, [{"type": "note", "content": [FILE]}], {}, "file_1"),
    "a system prompt": (ANTHROPIC, [], {"system": [DOCUMENT]}, "file_1"),
    "an unknown block": (ANTHROPIC, [user([{**DOCUMENT, "type": "video"}])], {}, "file_1"),
    "a skill without a type": (ANTHROPIC, [], {"container": {"skills": [{"skill_id": "skill_1"}]}}, "skill_1"),
    "Mistral's file": (CHAT, [user([{**FILE, "type": "file"}])], {}, "file_1"),
    "another API's part": (CHAT, [user([DOCUMENT])], {}, "file_1"),
    "a gateway's search": (CHAT, [], {"tools": [SEARCH]}, "vs_1"),
    "a gateway's stores": (CHAT, [], {"vector_store_ids": ["vs_1"]}, "vs_1"),
    "a gateway's skill": (CHAT, [], {"container": SKILLS}, "skill_1"),
    "a gateway's cache": (CHAT, [], {"cachedContent": "cachedContents/1"}, "cachedContents/1"),
    "OpenAI's voice": (CHAT, [], {"audio": {"voice": "voice_1"}}, "voice_1"),
    "Gemini's voice": (
        GEMINI,
        [],
        {"generationConfig": {"speechConfig": {"voiceConfig": {"voice": "voice_1"}}}},
        "voice_1",
    ),
    "one part for a list": (
        GEMINI,
        [],
        {"system_instruction": {"parts": {"file_data": {"file_uri": "files/1"}}}},
        "files/1",
    ),
    "a respelled address": (GEMINI, [by("user", {"fileData": {"fileUri": ODD_ADDRESS}})], {}, ODD_ADDRESS),
}


@pytest.mark.parametrize(("api", "items", "fields", "name"), UNTYPED.values(), ids=UNTYPED)
def test_an_id_where_the_sdks_have_no_type_for_it(api, items, fields, name):
    assert read_body(api, body(api, *items, **fields)).stored_ids == (name,)
    door = Door(api)
    door.ask("a", *items, **fields)
    later = [by("model", {"text": "Yes."}), door.question] if api == GEMINI else [assistant(), user()]
    assert door.servers(*items, *later, **fields) == ["a", "a"]


def test_only_gemini_has_an_envelope():
    sent = {"": {"input": "Hello"}, "previous_response_id": "resp_1"}
    assert read_body(RESPONSES, sent).stored_ids == ("resp_1",)
    with pytest.raises(BodyError):
        read_body(CHAT, {"": {"messages": []}})


def test_an_id_beside_an_envelope():
    assert read_body(GEMINI, {"request": EMPTY, "cachedContent": "c/1"}).stored_ids == ("c/1",)


OWN = {"file_id": "mine", "fileUri": "files/mine", "engine": "mine"}
NO_IDS = {
    "a variable's text": (RESPONSES, {"prompt": {"variables": OWN}}),
    "a schema in a namespace": (RESPONSES, {"tools": [{"type": "namespace", "tools": [{"parameters": OWN}]}]}),
    "a function's schema": (CHAT, {"tools": [{"type": "function", "function": {"parameters": OWN}}]}),
    "a built-in voice": (CHAT, {"audio": {"voice": "alloy"}}),
    "Anthropic's skill": (ANTHROPIC, {"container": {"skills": [{"type": "anthropic", "skill_id": "xlsx"}]}}),
    "labels": (GEMINI, {"labels": OWN}),
    "a declaration": (GEMINI, {"tools": [{"function_declarations": [OWN]}]}),
    "an answer's schema": (GEMINI, {"generationConfig": {"responseJsonSchema": {"default": OWN}}}),
    "a call's arguments": (GEMINI, {"request": {"contents": [by("model", {"functionCall": {"args": OWN}})]}}),
    "a public address": (GEMINI, {"systemInstruction": {"parts": [{"fileData": {"fileUri": "https://a.test/b"}}]}}),
}


@pytest.mark.parametrize(("api", "fields"), NO_IDS.values(), ids=NO_IDS)
def test_what_only_looks_like_an_id(api, fields):
    assert read_body(api, body(api, **fields)).stored_ids == ()


def test_metadata_names_nothing():
    assert stored_ids_in({"metadata": OWN}) == []
