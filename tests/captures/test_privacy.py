"""Nothing private reaches the corpus, and what routing depends on does."""

import json

import pytest

from harness.captures.privacy import Placeholders
from harness.corpus.load import load_corpus
from harness.policy import read_body
from harness.providers.apis import APIS
from tests.captures.traffic import KEY, healthy, imported, incident

EXTRAS = {
    "user": "PRIVATE",
    "seed": 8675309,
    "metadata": {"PRIVATE": "PRIVATE"},
    "PRIVATE_field": {"type": "PRIVATE"},
    "api_key": KEY,
    "extra_headers": {"x-token": KEY},
    "mcp_servers": [{"url": f"https://mcp.example/{KEY}", "authorization_token": KEY}],
    "tools": [
        {"type": "mcp", "authorization": KEY, "headers": {"x-token": KEY}, "server_url": KEY},
        {"name": "PRIVATE", "description": "PRIVATE", "parameters": {"properties": {"PRIVATE": {"enum": [8675309]}}}},
    ],
}


@pytest.mark.parametrize("api", APIS)
def test_no_text_id_signature_host_or_key_is_kept(api, tmp_path):
    log = [*incident(api, session="PRIVATE-1"), *healthy(api, session="PRIVATE-2", stream=True)]
    for line in log:
        line["request"] |= EXTRAS
    text = imported(tmp_path, log)[1].read_text()
    assert text.count("- id: request-") == len(log)
    assert "private" not in text.lower()
    assert "8675309" not in text
    issued = [word for word in json.dumps(log[0]["response"]).split('"') if len(word) > 24 and " " not in word]
    assert issued
    assert [word for word in issued if word in text] == []

    kept = imported(tmp_path, log, "--keep-text")[1].read_text()
    assert "PRIVATE question" in kept
    assert [secret for secret in (KEY, "PRIVATE-cookie", "PRIVATE.example") if secret in kept] == []


def scrubbed_calls(*calls):
    tool_calls = [{"id": call_id, "function": {"name": "read", "arguments": text}} for call_id, text in calls]
    body = Placeholders().request({"messages": [{"role": "assistant", "tool_calls": tool_calls}]})
    return [(call["id"], call["function"]["arguments"]) for call in body["messages"][0]["tool_calls"]]


def test_placeholders_are_equal_just_where_the_originals_are():
    first, respaced, other = scrubbed_calls(
        ("call_abcdefgh", '{"a": 1, "b": 2}'), ("call_abcdefgh", '{"b":2,"a":1}'), ("call_hgfedcba", '{"a": 2}')
    )
    assert first == respaced == ("call_id0000001", '{"data": 1}')
    assert other == ("call_id0000002", '{"data": 2}')


def test_an_id_keeps_what_routers_read_from_its_form():
    originals = ("call_0", "functions.read:12", "srvtoolu_01Abcdefgh", "call_abcdefgh__thought__c2VhbA==")
    scrubbed = [call_id for call_id, _ in scrubbed_calls(*((call_id, "{}") for call_id in originals))]
    assert scrubbed == ["call_id-1", "id-2", "srvtoolu_id0000003", "call_id0000004__thought__seal0001"]


def test_a_signature_is_the_same_in_either_alphabet_and_a_dummy_stays_one():
    signatures = ("ab+/cd==", "ab-_cd", "other", "skip_thought_signature_validator")
    body = {"contents": [{"role": "model", "parts": [{"text": "", "thoughtSignature": one} for one in signatures]}]}
    scrubbed = Placeholders().request(body)
    parts = scrubbed["contents"][0]["parts"]
    assert [part["thoughtSignature"] for part in parts] == ["seal0001", "seal0001", "seal0002", signatures[-1]]
    assert len(read_body("gemini", scrubbed).reasoning) == len(read_body("gemini", body).reasoning)


def named(*models):
    return [{"api": "gemini", "model": model, "status": 200, "request": {"contents": []}} for model in models]


def models_in(path):
    return [step.proposal for scenario in load_corpus(path).scenarios() for step in scenario.steps]


def test_a_model_s_name_that_may_hold_an_account_or_a_place_is_replaced(tmp_path):
    names = [
        "bedrock/arn:aws:bedrock:eu-west-1:123456789012:provisioned-model/abc",
        "openai/ft:gpt-5:acme::abc",
        "curie:ft-acme-2031-01-02",
        "gpt-5-mini.ft-0e208c",
        "vertex_ai/projects/acme/locations/eu/endpoints/1",
        "vertex_ai/4815162342108",
        "gemini/tunedModels/acme",
        "accounts/acme/models/llama",
        "acme/llama-support",
        "/home/ann/llama",
        "~/llama",
        "C:\\Users\\ann\\llama",
        "acme.gguf",
        "https://llm.acme.example/v1",
        "llm.acme.example:8000",
        "10.1.2.3:8000",
        "ann@acme",
    ]
    _, path = imported(tmp_path, named(*names, "model-1"))
    assert models_in(path) == [*(f"model-{number + 2}" for number in range(len(names))), "model-1"]
    assert models_in(imported(tmp_path, named(*names), "--keep-text")[1]) == names


def test_a_public_name_stays(tmp_path):
    names = [
        "gpt-4.1",
        "openrouter/openai/gpt-5:free",
        "claude-opus-4@20250514",
        "us.anthropic.claude-v2:0",
        "qwen3:8b",
    ]
    assert models_in(imported(tmp_path, named(*names))[1]) == names


RECORD = {"type": "PRIVATE", "status": "PRIVATE", "format": "PRIVATE", "mime_type": "text/PRIVATE"}
RECORD |= {"max_tokens": 8675309, "store": True, "result": True, "content": [{"phase": "PRIVATE"}]}


@pytest.mark.parametrize(
    "body",
    [
        {"messages": [{"role": "tool", "tool_call_id": "c", "status": "PRIVATE", "content": [RECORD]}]},
        {"messages": [{"role": "function", "content": [RECORD | {"type": "text"}]}]},
        {"messages": [{"role": "user", "content": [{"type": "tool_result", "content": RECORD}]}]},
        {"messages": [{"role": "assistant", "content": [{"type": "mcp_tool_result", "content": [RECORD]}]}]},
        {"messages": [{"role": "PRIVATE"}]},
        {"input": [{"type": "function_call_output", "output": RECORD}]},
        {"input": [{"type": "mcp_call", "result": [RECORD]}]},
        {"contents": [{"parts": [{"functionResponse": {"response": RECORD, "content": RECORD, "parts": [RECORD]}}]}]},
        {"tools": [{"parameters": RECORD}, {"input_schema": RECORD}]},
    ],
)
def test_no_word_number_or_boolean_of_a_tool_s_is_kept(body):
    text = json.dumps(Placeholders().request(body))
    assert [value for value in ("PRIVATE", "8675309", "true") if value in text] == []


def kept(folder, **fields):
    line = {"api": "openai-chat", "model": "a", "request": {"messages": [], **fields}}
    (scenario,) = load_corpus(imported(folder, [line], "--keep-text")[1]).scenarios()
    return scenario.steps[0].request.body


@pytest.mark.parametrize(
    "fields",
    [
        {"aws_session_token": "PRIVATE", "aws_access_key_id": "PRIVATE", "azureADToken": "PRIVATE"},
        {"vertex_credentials": {"client_email": "PRIVATE"}, "api_keys": ["PRIVATE"], "passphrase": 8675309},
        {"data_sources": [{"parameters": {"authentication": {"key": "PRIVATE"}, "connection_string": "PRIVATE"}}]},
        {"extra_body": {"token": "PRIVATE", "auth": ["ann", "PRIVATE"], "default_headers": {"x": "PRIVATE"}}},
        {"env": [{"name": "HF_TOKEN", "value": "PRIVATE"}]},
        {"api_base": "https://ann:PRIVATE@example.com/v1?a=1&key=PRIVATE&X-Amz-Signature=PRIVATE&sig=PRIVATE"},
        {"arguments": json.dumps({"login": {"password": 'a "PRIVATE" one'}})},
        {"note": "Use sk-PRIVATE0123456789abcdef, or send Bearer PRIVATE0123456789abcdef."},
        {"note": "-----BEGIN RSA PRIVATE KEY-----\nPRIVATE\n-----END RSA PRIVATE KEY-----"},
    ],
    ids=lambda fields: next(iter(fields)),
)
def test_no_credential_is_kept_with_the_text(fields, tmp_path):
    text = json.dumps(kept(tmp_path, **fields))
    assert [value for value in ("PRIVATE", "8675309") if value in text] == []


def test_no_credential_is_kept_in_a_model_s_name(tmp_path):
    _, path = imported(tmp_path, named("https://ann:PRIVATE@example.com", "https://bo:x@example.com"), "--keep-text")
    assert ("PRIVATE" in path.read_text(), len(set(models_in(path)))) == (False, 2)


def test_what_is_only_named_like_a_credential_is_kept(tmp_path):
    fields = {
        "max_tokens": 5,
        "author": "Ann",
        "prompt_cache_key": "k",
        "resumption": {"token": "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln"},
        "tools": [{"parameters": {"properties": {"password": {"type": "string"}}}}],
        "note": 'See https://example.com/a?page=2 and {"name": "Ann"}.',
    }
    assert kept(tmp_path, **fields) == {"messages": [], **fields}
