"""Nothing private reaches the corpus, and what routing depends on does."""

import json

import pytest

from harness.captures.privacy import Placeholders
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
