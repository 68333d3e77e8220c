"""A request is read as one of the four APIs wherever that is served, and never because its path only ends alike."""

import pytest

from tests.captures.traffic import healthy, imported, incident

VERTEX = "/v1/projects/p/locations/global/publishers"
HELLO = [{"role": "user", "content": "Hello"}]


@pytest.mark.parametrize(
    ("api", "path"),
    [
        ("anthropic-messages", "/anthropic/v1/messages?beta=true"),
        ("anthropic-messages", "/messages"),
        ("anthropic-messages", "/teams/acme/messages"),
        ("anthropic-messages", f"{VERTEX}/anthropic/models/claude@20250514:rawPredict"),
        ("anthropic-messages", f"{VERTEX}/anthropic/models/claude%3AstreamRawPredict"),
        ("openai-responses", "/openai/v1/responses"),
        ("openai-responses", "/openai/responses?api-version=preview"),
        ("openai-responses", "/backend-api/codex/responses"),
        ("openai-responses", "/v1/account/gateway/openai/responses/"),
        ("openai-responses", f"{VERTEX}/openai/v1/responses"),
        ("openai-chat", "/openai/deployments/mine/chat/completions?api-version=2024-10-21"),
        ("gemini", f"{VERTEX}/google/models/gemini:generateContent"),
        ("gemini", "/google-ai-studio/v1/models/gemini:streamGenerateContent"),
    ],
)
def test_an_api_is_known_on_a_platform_and_behind_a_gateway(api, path, tmp_path):
    log = [line | {"url": f"https://example.com{path}"} for line in incident(api)]
    assert "1 scenario, 3 steps, 1 incident\n" in imported(tmp_path, log)[0].stdout


def test_claude_on_an_endpoint_of_one_s_own_is_known_by_its_version(tmp_path):
    log = [line | {"url": "/v1/projects/p/endpoints/1:rawPredict"} for line in incident("anthropic-messages")]
    for line in log:
        line["request"]["anthropic_version"] = "vertex-2023-10-16"
    assert "1 scenario, 3 steps, 1 incident\n" in imported(tmp_path, log)[0].stdout


@pytest.mark.parametrize(
    ("path", "body", "findings"),
    [
        ("/v1/threads/thread_1/messages", HELLO[0], "no verdict on 1 record"),
        ("/openai/threads/thread_1/messages", None, "no verdict on 1 record"),
        ("/v1/threads/thread_1/runs", {"assistant_id": "asst_1"}, "no verdict on 1 record"),
        ("/v1/agents/agent-1/messages", {"messages": HELLO}, "no verdict on 1 record"),
        (f"{VERTEX}/mistralai/models/m:rawPredict", {"messages": HELLO, "max_tokens": 9}, "no verdict on 1 record"),
        (f"{VERTEX}/anthropic/models/count-tokens:rawPredict", {"messages": HELLO}, "0 incidents"),
        ("/v1/projects/p/endpoints/1:rawPredict", {"instances": []}, "0 incidents"),
        ("/messages/?session_id=1", {"jsonrpc": "2.0", "method": "tools/list"}, "0 incidents"),
        ("/api/v10/channels/1/messages", {"content": "Done."}, "0 incidents"),
        ("/v3/example.com/messages", "to=ann&text=Done", "0 incidents"),
        ("/forms/1/responses", {"answers": []}, "0 incidents"),
    ],
)
def test_a_path_that_only_ends_alike_is_skipped(path, body, findings, tmp_path):
    other = {"url": f"https://example.com{path}", "model": "east", "request": body, "status": 200}
    output = imported(tmp_path, [*healthy("openai-chat"), other])[0].stdout
    assert "Skipped 1 request: not a request to one of the four APIs" in output
    assert f"1 scenario, 4 steps, {findings}\n" in output


@pytest.mark.parametrize(
    ("path", "body", "reason"),
    [
        ("/v1/messages", {"model": "east"}, "malformed anthropic-messages body"),
        ("/v1/responses", {"model": "east"}, "malformed openai-responses body"),
        ("/codex/responses", None, "its body was not captured"),
        ("/codex/responses", '{"model": "east", "input": [{"ro', "its body is not a JSON object"),
    ],
)
def test_a_damaged_request_to_an_api_may_hide_an_incident(path, body, reason, tmp_path):
    output = imported(tmp_path, [*healthy("openai-chat"), {"url": path, "request": body}])[0].stdout
    assert f"Skipped 1 request: {reason}" in output
    assert "4 steps, no verdict on 1 record\n" in output
