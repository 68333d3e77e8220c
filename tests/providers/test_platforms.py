"""What each platform refuses, beside a twin that it accepts, and how it puts its errors."""

import base64
import json
import re
from pathlib import Path

import httpx
import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from botocore.eventstream import EventStreamBuffer

from harness.providers import platforms
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Backend

PUBLISHERS = "/v1/projects/acme/locations/global/publishers"
BEDROCK = "/model/claude/invoke"
BEDROCK_COUNT = "/model/claude/count-tokens"
VERTEX = f"{PUBLISHERS}/anthropic/models/claude:rawPredict"
VERTEX_COUNT = f"{PUBLISHERS}/anthropic/models/count-tokens:rawPredict"
GEMINI = f"{PUBLISHERS}/google/models/gemini:generateContent"
DEPLOYMENT = "/openai/deployments/coder/chat/completions"

PLAIN = {"max_tokens": 9, "messages": [{"role": "user", "content": "Hello."}]}
CLAUDE = PLAIN | {"anthropic_version": "2026-10-21"}


@pytest.fixture
def providers():
    return Providers({}, default=Backend(refused_betas=("new",)))


@pytest.fixture
def post(server):
    def post(path, body, headers=None, backend="east"):
        return client.post(server.url(backend) + path, content=json.dumps(body), headers=headers)

    with httpx.Client(trust_env=False, verify=False, timeout=60) as client:
        yield post


def showing(block):
    return {"messages": [{"role": "user", "content": [block]}]}


def counting(body):
    return {"input": {"invokeModel": {"body": base64.b64encode(json.dumps(body).encode()).decode()}}}


def signed_by(placeholder):
    call = {"functionCall": {"name": "read"}, "thoughtSignature": placeholder}
    turns = [("user", {"text": "Go."}), ("model", call), ("user", {"functionResponse": {"name": "read"}})]
    return {"contents": [{"role": role, "parts": [part]} for role, part in turns]}


WEB_SEARCH = {"tools": [{"type": "web_search_20250305", "name": "web_search"}]}
LACKED = {
    "files": showing({"type": "document", "source": {"type": "file", "file_id": "file_1"}}),
    "URL sources": showing({"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}),
    "code execution": {"tools": [{"type": "code_execution_20250825", "name": "code_execution"}]},
    "web fetch": {"tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]},
    "skills": {"container": {"skills": [{"type": "anthropic", "skill_id": "pdf"}]}},
    "the MCP connector": {"mcp_servers": [{"type": "url", "name": "one", "url": "https://example.invalid"}]},
}
THINKING = {"thinking": {"type": "enabled", "budget_tokens": 1024}}

# The rule, its words, the request that is refused, and the twin.
CASES = [
    ("bedrock-extraneous-key", "[model]", (BEDROCK, CLAUDE | {"model": "m"}), (BEDROCK, CLAUDE)),
    ("bedrock-extraneous-key", "[stream]", (BEDROCK, CLAUDE | {"stream": False}), (VERTEX, CLAUDE | {"stream": False})),
    ("platform-version", "anthropic_version", (BEDROCK, PLAIN), (BEDROCK, CLAUDE)),
    ("platform-version", "anthropic_version", (VERTEX, PLAIN), (VERTEX, CLAUDE)),
    (
        "bedrock-beta",
        '{"message": "invalid beta flag"}',
        (BEDROCK, CLAUDE | {"anthropic_beta": ["old", "new"]}),
        (BEDROCK, CLAUDE | {"anthropic_beta": ["old"]}, {"anthropic-beta": "new"}),
    ),
    *[
        (
            "anthropic-beta",
            "value(s) `new` for",
            (path, CLAUDE, {"anthropic-beta": "old,new"}),
            (path, CLAUDE, {"anthropic-beta": "old"}),
        )
        for path in (VERTEX, VERTEX_COUNT)
    ],
    *[
        ("platform-feature", name, (path, CLAUDE | fields), ("/v1/messages", PLAIN | fields))
        for path in (BEDROCK, VERTEX)
        for name, fields in LACKED.items()
    ],
    ("platform-feature", "web search", (BEDROCK, CLAUDE | WEB_SEARCH), (VERTEX, CLAUDE | WEB_SEARCH)),
    (
        "bedrock-count",
        "max_tokens",
        (BEDROCK_COUNT, counting(CLAUDE | THINKING | {"max_tokens": 1024})),
        (BEDROCK_COUNT, counting(CLAUDE | THINKING | {"max_tokens": 1025})),
    ),
    ("malformed", "base64", (BEDROCK_COUNT, CLAUDE), (BEDROCK_COUNT, counting(CLAUDE))),
    (
        "vertex-placeholder",
        "signature",
        (GEMINI, signed_by("context_engineering_is_the_way_to_go")),
        (GEMINI, signed_by("skip_thought_signature_validator")),
    ),
]


@pytest.mark.parametrize(("rule", "words", "refused", "twin"), CASES, ids=[case[0] for case in CASES])
def test_a_rule_and_its_twin(post, providers, rule, words, refused, twin):
    response = post(*refused)
    assert (response.status_code, words in response.text) == (400, True)
    is_a_count = "count-tokens" in refused[0]
    assert [entry.refusal.rule for entry in providers.take_journal()] == ([] if is_a_count else [rule])
    assert post(*twin).status_code == 200


def test_every_rule_has_a_test_and_a_source():
    folder = Path(platforms.__file__).parent
    source = "".join(path.read_text() for path in folder.glob("*.py"))
    rules = set(re.findall(r'RefusalError\(\s*"((?:bedrock|vertex|azure|platform)-[a-z-]+)"', source))
    page = (folder.parents[2] / "docs/reference/providers.md").read_text()
    assert rules == set(re.findall(r"^\| `([a-z-]+)` \|.*\| (?:Documented|Reported|Inferred): ", page, re.MULTILINE))
    assert rules - {case[0] for case in CASES} == {"azure-api-version"}


def test_a_deployment_needs_an_api_version_and_names_the_model(post, providers):
    refused = post(DEPLOYMENT, PLAIN)
    assert (refused.status_code, refused.json()) == (404, {"error": {"code": "404", "message": "Resource not found"}})
    assert post(f"{DEPLOYMENT}?api-version=2024-10-21", PLAIN | {"model": "another"}).status_code == 200
    assert [entry.body["model"] for entry in providers.take_journal()] == ["coder"]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("/model/profile/claude/invoke", "/model/profile%2Fclaude/invoke"),
        (VERTEX.removeprefix("/v1"), VERTEX),
        (GEMINI.replace("/v1/", "/v1beta/"), GEMINI.replace("/v1/", "/v1beta1/")),
        ("/openai/deployments/coder/responses?api-version=1", "/openai/responses?api-version=1"),
    ],
)
def test_a_path_that_the_platform_lacks(post, wrong, right):
    body = CLAUDE | {"input": "Hello.", "contents": [{"parts": [{"text": "Hello."}]}]}
    assert [post(path, body).status_code for path in (wrong, right)] == [404, 200]


def test_bedrock_takes_a_smaller_body(post):
    large = CLAUDE | {"padding": "x" * 25_000_000}
    assert [post(path, large).status_code for path in (BEDROCK, VERTEX)] == [400, 200]


@pytest.mark.parametrize(
    ("path", "header"),
    [(BEDROCK, "x-api-key"), (VERTEX, "x-goog-api-key"), ("/openai/v1/chat/completions", "x-api-key")],
)
def test_a_key_in_another_hosts_header_is_refused(server, post, path, header):
    server.url("east", key="made-up")
    assert post(path, CLAUDE, {header: "made-up"}).status_code in (401, 403)
    assert post(path, CLAUDE, {"authorization": "Bearer made-up"}).status_code == 200


@pytest.mark.parametrize("path", ["/model/a%2Fb:0/invoke", "/anthropic/v1/messages", "/openai/v1/chat/completions"])
def test_a_signature_covers_the_query_the_headers_and_the_body(server, post, path):
    def signature(service):
        request = AWSRequest("POST", url + path, {"x-team": "the  agents"}, json.dumps(CLAUDE).encode())
        SigV4Auth(Credentials("MADEUP", "made-up"), service, "eu-west-1").add_auth(request)
        return dict(request.headers)

    url = server.url("east", key="made-up")
    path += "?b=1&a=x%20y"
    headers = signature("bedrock")
    assert post(path, CLAUDE, headers).status_code == 200
    altered = [
        post(f"{path}&c=1", CLAUDE, headers),
        post(path, CLAUDE, headers | {"x-team": "others"}),
        post(path, CLAUDE | {"max_tokens": 8}, headers),
        post(path, CLAUDE, signature("s3")),
    ]
    assert {response.status_code for response in altered} <= {401, 403}


@pytest.mark.parametrize(
    ("failure", "status", "name"),
    [
        ("400", 400, "ValidationException"),
        ("429", 429, "ThrottlingException"),
        ("500", 500, "InternalServerException"),
        ("529", 503, "ServiceUnavailableException"),
    ],
)
def test_bedrock_names_an_error_in_a_header(post, providers, failure, status, name):
    providers.script = FaultScript(failures={"east": failure})
    response = post(BEDROCK, CLAUDE)
    assert (response.status_code, list(response.json())) == (status, ["message"])
    assert response.headers["x-amzn-errortype"].partition(":")[0] == name


def test_bedrocks_stream_has_no_pings(post, providers):
    providers.script = FaultScript(failures={"east": "error_after_opening"})
    response = post(f"{BEDROCK}-with-response-stream", CLAUDE)
    assert response.headers["content-type"] == "application/vnd.amazon.eventstream"
    frames = EventStreamBuffer()
    frames.add_data(response.content)
    assert [frame.headers[":message-type"] for frame in frames] == ["event", "exception"]
