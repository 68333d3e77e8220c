"""For the same call, the proxy sends a platform what that platform's official SDK sends."""

import base64
import json
from urllib.parse import parse_qsl, urlsplit

import httpx
import pytest
from aiohttp import web

from harness.providers.events import events_in
from tests.proxy.clouds import EVENTS, MESSAGE, VERTEX_PATH, aws_error, chunk, event_stream, exception
from tests.proxy.world import ANSWER, HELLO, proxy_file
from tests.support import cli

ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/ab12"
ASK = {"max_tokens": 2000, "messages": [{"role": "user", "content": "Grüße."}], "system": "Be brief."}
THINKS = {"thinking": {"type": "enabled", "budget_tokens": 1500}}
MUST_DIFFER = ("host", "via", "content-length", "accept-encoding", "connection", "user-agent", "x-amz-date")
STREAM = HELLO | {"stream": True}
BEDROCK = {"platform": "bedrock", "key_env": "EAST_KEY"}


@pytest.fixture(autouse=True)
def _made_up_aws_keys(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDMADEUPFORTESTS")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up-secret-of-aws")


def claude(request):
    if request.path.endswith("invoke-with-response-stream"):
        return event_stream(*map(chunk, EVENTS))(request)
    if request.path.endswith("streamRawPredict"):
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in EVENTS)
        return web.Response(text=text, content_type="text/event-stream")
    if "count-tokens" in request.path:
        return web.json_response({"inputTokens" if request.path.startswith("/model/") else "input_tokens": 7})
    return web.json_response(MESSAGE)


def as_compared(seen):
    headers = {name.lower(): value for name, value in seen.headers.items() if name.lower() not in MUST_DIFFER}
    # The SDKs describe themselves in these.
    headers = {
        name: value for name, value in headers.items() if not name.startswith(("x-stainless", "x-goog-api-client"))
    }
    headers["authorization"] = headers.get("authorization", "").partition(", SignedHeaders")[0]
    body = json.loads(seen.data)
    if counted := body.get("input", {}).get("invokeModel"):
        counted["body"] = json.loads(base64.b64decode(counted["body"]))
    url = urlsplit(seen.path)
    return {"path": url.path, "query": sorted(parse_qsl(url.query)), "headers": headers, "body": body}


def same_calls(world, directly, through_the_proxy, calls):
    for call in calls:
        assert call(through_the_proxy) == call(directly)
        assert as_compared(world.seen[-2]) == as_compared(world.seen[-1])
    assert len(world.seen) == 2 * len(calls)


def claude_calls(model):
    def streamed(client):
        return [event.type for event in client.messages.create(model=model, stream=True, **ASK)]

    return [
        lambda client: client.messages.create(model=model, **ASK).content[0].text,
        streamed,
        lambda client: client.beta.messages.create(model=model, betas=["one-2026", "two-2026"], **ASK).content[0].text,
        lambda client: client.messages.count_tokens(model=model, messages=ASK["messages"], **THINKS).input_tokens,
    ]


@pytest.mark.parametrize("is_signed", [True, False])
def test_bedrock_gets_what_its_sdk_sends(world, is_signed):
    import anthropic

    backend = world.scripted(
        "aws", claude, **({"platform": "bedrock", "aws_region": "eu-west-1"} if is_signed else BEDROCK)
    )
    keys = {"aws_access_key": "AKIDMADEUPFORTESTS", "aws_secret_key": "made-up-secret-of-aws"}
    keys = keys if is_signed else {"api_key": "secret-of-east"}
    directly = anthropic.AnthropicBedrock(base_url=backend["aws"]["url"], aws_region="eu-west-1", **keys)
    proxied = anthropic.Anthropic(base_url=str(world.proxy(backend).base_url), api_key="the-client-s")
    same_calls(world, directly, proxied, claude_calls(ARN))


def test_vertex_gets_what_anthropic_s_sdk_sends(world):
    import anthropic

    backend = world.scripted("google", claude, platform="vertex", key_env="EAST_KEY")
    where = {"base_url": f"{backend['google']['url']}/v1", "project_id": "acme", "region": "global"}
    directly = anthropic.AnthropicVertex(access_token="secret-of-east", **where)
    backend["google"]["url"] += VERTEX_PATH
    proxied = anthropic.Anthropic(base_url=str(world.proxy(backend).base_url), api_key="the-client-s")
    same_calls(world, directly, proxied, claude_calls("claude-sonnet-4-5@20250929"))


def test_vertex_gets_what_google_s_sdk_sends(world):
    from google import genai
    from google.oauth2.credentials import Credentials

    def gemini(request):
        answer = {"candidates": [{"content": {"parts": [{"text": "Hi."}]}, "finishReason": "STOP"}], "totalTokens": 7}
        if "stream" in request.path:
            return web.Response(text=f"data: {json.dumps(answer)}\n\n", content_type="text/event-stream")
        return web.json_response(answer)

    backend = world.scripted("google", gemini, platform="vertex", key_env="EAST_KEY")
    where = {"project": "acme", "location": "global", "http_options": {"base_url": backend["google"]["url"]}}
    directly = genai.Client(vertexai=True, credentials=Credentials("secret-of-east"), **where)
    backend["google"]["url"] += VERTEX_PATH.replace("v1", "v1beta1")
    proxied = genai.Client(api_key="the-client-s", http_options={"base_url": str(world.proxy(backend).base_url)})
    ask = {"model": "gemini-3-pro", "contents": "Grüße."}
    config = {"system_instruction": "Be brief.", "temperature": 0.5}
    calls = [
        lambda client: client.models.generate_content(**ask, config=config).text,
        lambda client: [piece.text for piece in client.models.generate_content_stream(**ask, config=config)],
        lambda client: client.models.count_tokens(**ask).total_tokens,
    ]
    same_calls(world, directly, proxied, calls)


def test_an_azure_deployment_gets_what_its_sdk_sends(world):
    import openai

    azure = {"add_version": False, "query": {"api-version": "2024-10-21"}, "key_header": "api-key"}
    backend = world.scripted("azure", ANSWER, key_env="EAST_KEY", **azure)
    directly = openai.AzureOpenAI(
        azure_endpoint=backend["azure"]["url"], api_version="2024-10-21", api_key="secret-of-east"
    )
    backend["azure"]["url"] += "/openai/deployments/coder"
    proxied = openai.OpenAI(base_url=f"{world.proxy(backend).base_url}/v1", api_key="the-client-s")
    for client in (proxied, directly):
        client.chat.completions.create(model="coder", messages=ASK["messages"])
    ours, theirs = map(as_compared, world.seen)
    # The SDK may repeat the key as a bearer, which Azure does not need.
    assert ours == theirs | {"headers": theirs["headers"] | {"authorization": ""}}


@pytest.mark.parametrize(
    ("platform", "path", "version"),
    [("bedrock", "", "bedrock-2023-05-31"), ("vertex", VERTEX_PATH, "vertex-2023-10-16")],
)
def test_the_first_version_of_messages_has_another_name_on_each_cloud(world, platform, path, version):
    backend = world.scripted("cloud", claude, platform=platform, key_env="EAST_KEY")
    backend["cloud"]["url"] += path
    world.proxy(backend).post("/v1/messages", json=HELLO, headers={"anthropic-version": "2023-06-01"})
    assert json.loads(world.seen[0].data)["anthropic_version"] == version


@pytest.mark.parametrize(("platform", "path"), [("bedrock", "/model/agent/invoke"), (None, "/v1/messages?beta=true")])
def test_the_signature_covers_what_was_sent(world, platform, path):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    backend = world.scripted("aws", claude, platform=platform, aws_region="eu-west-1")
    world.proxy(backend).post("/v1/messages?beta=true", json=HELLO, headers={"x-amz-date": "20200101T000000Z"})
    (seen,) = world.seen
    names = seen.headers["authorization"].partition("SignedHeaders=")[2].partition(",")[0].split(";")
    request = AWSRequest(
        "POST", backend["aws"]["url"] + seen.path, {name: seen.headers[name] for name in names}, seen.data
    )
    request.context["timestamp"] = seen.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIDMADEUPFORTESTS", "made-up-secret-of-aws"), "bedrock", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert (seen.path, seen.headers["authorization"][-64:]) == (path, signature)


def test_a_backend_s_own_headers_and_query_replace_the_client_s_but_for_its_betas(world):
    own = {"headers": {"Anthropic-Workspace-Id": "ours", "anthropic-beta": "b"}, "query": {"tier": "a b"}}
    client = world.proxy(world.scripted("east", MESSAGE, key_env="EAST_KEY", key_header="Authorization", **own))
    client.post(
        "/v1/messages?tier=x&beta=true", json=HELLO, headers={"anthropic-beta": "a", "anthropic-workspace-id": "x"}
    )
    (seen,) = world.seen
    sent = [
        seen.headers.get(name) for name in ("anthropic-workspace-id", "anthropic-beta", "authorization", "x-api-key")
    ]
    assert (seen.path, sent) == ("/v1/messages?beta=true&tier=a%20b", ["ours", "a,b", "Bearer secret-of-east", None])


def test_a_stream_that_is_cut_anywhere_arrives_as_the_events_of_messages(world):
    data = b"".join(map(chunk, EVENTS))
    pieces = [step for start in range(0, len(data), 97) for step in (data[start : start + 97], 0.001)]
    got = world.proxy(world.scripted("aws", event_stream(*pieces), **BEDROCK)).post("/v1/messages", json=STREAM)
    assert (got.headers["content-type"], events_in(got.content)) == ("text/event-stream", EVENTS)
    assert got.text.startswith("event: message_start\ndata: {")


@pytest.mark.parametrize("name", ["throttlingException", "modelStreamErrorException", "serviceUnavailableException"])
def test_an_exception_before_any_output_falls_back(world, name):
    backends = world.scripted("aws", event_stream(chunk(EVENTS[0]), exception(name, "Wait.")), **BEDROCK)
    client = world.proxy(backends | world.emulators("west"))
    got = client.post("/v1/messages", json=STREAM, headers={"x-routing-proposal": "aws"})
    assert (got.headers["x-routing-backend"], len(world.seen)) == ("west", 1)


def test_an_exception_after_output_is_an_error_event(world):
    stream = event_stream(*map(chunk, EVENTS[:3]), 0.05, exception("throttlingException", "Too many tokens."))
    got = world.proxy(world.scripted("aws", stream, **BEDROCK)).post("/v1/messages", json=STREAM)
    assert events_in(got.content)[-1]["error"] == {"type": "rate_limit_error", "message": "Too many tokens."}


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9] + b"x" + data[-8:], lambda data: b"\xff" + data[1:], lambda data: data[:-5]]
)
def test_a_damaged_frame_is_a_broken_stream(world, damage):
    stream = event_stream(b"".join(map(chunk, EVENTS[:3])) + damage(chunk(EVENTS[3])))
    got = b""
    with world.proxy(world.scripted("aws", stream, **BEDROCK)).stream("POST", "/v1/messages", json=STREAM) as response:
        chunks = response.iter_bytes()
        while events_in(got) != EVENTS[:3]:
            got += next(chunks)
        with pytest.raises(httpx.RemoteProtocolError):
            next(chunks)


def test_pings_keep_a_client_waiting(world, monkeypatch):
    monkeypatch.setattr("harness.proxy.platforms.bedrock.PING_SECONDS", 0.02)
    got = bytearray()
    stream = event_stream(*map(chunk, EVENTS[:3]), lambda: b"event: ping" in got, *map(chunk, EVENTS[3:]))
    with world.proxy(world.scripted("aws", stream, **BEDROCK)).stream("POST", "/v1/messages", json=STREAM) as response:
        for piece in response.iter_bytes():
            got += piece
    assert [event for event in events_in(bytes(got)) if event["type"] != "ping"] == EVENTS


def test_pings_do_not_keep_a_silent_backend_alive(world, monkeypatch):
    monkeypatch.setattr("harness.proxy.platforms.bedrock.PING_SECONDS", 0.02)
    backends = world.scripted("aws", event_stream(lambda: False), timeout_seconds=0.3, **BEDROCK)
    got = world.proxy(backends | world.emulators("west")).post(
        "/v1/messages", json=STREAM, headers={"x-routing-proposal": "aws"}
    )
    assert (got.headers["x-routing-backend"], world.seen[0].backend) == ("west", "aws")


def google_error(status, name, message):
    return lambda _: web.json_response([{"error": {"code": status, "message": message, "status": name}}], status=status)


ERRORS = [
    ("bedrock", aws_error(429, "ThrottlingException", "Too many."), 429, "rate_limit_error", True),
    ("bedrock", aws_error(400, "ServiceQuotaExceededException", "Too many."), 400, "invalid_request_error", True),
    ("bedrock", aws_error(503, "ServiceUnavailableException", "Too many."), 503, "overloaded_error", True),
    ("bedrock", aws_error(424, "ModelErrorException", "Too many."), 424, "invalid_request_error", True),
    ("bedrock", aws_error(403, "AccessDeniedException", "Too many."), 403, "permission_error", True),
    ("bedrock", aws_error(404, "ResourceNotFoundException", "Too many."), 404, "not_found_error", True),
    ("bedrock", aws_error(400, "ValidationException", "Too many."), 400, "invalid_request_error", False),
    ("vertex", google_error(429, "RESOURCE_EXHAUSTED", "Too many."), 429, "rate_limit_error", True),
    ("vertex", google_error(403, "PERMISSION_DENIED", "Too many."), 403, "permission_error", True),
    ("vertex", google_error(400, "FAILED_PRECONDITION", "Too many."), 400, "invalid_request_error", True),
    ("vertex", google_error(400, "INVALID_ARGUMENT", "Too many."), 400, "invalid_request_error", False),
]


@pytest.mark.parametrize(("platform", "answer", "status", "kind", "falls_back"), ERRORS)
def test_an_error_has_the_shape_of_messages_and_blames_whom_it_should(
    world, platform, answer, status, kind, falls_back
):
    backends = world.scripted("cloud", answer, platform=platform, key_env="EAST_KEY")
    backends["cloud"]["url"] += VERTEX_PATH if platform == "vertex" else ""
    routes = {"alone": {"to": ["cloud"]}, "*": {"to": ["cloud"], "fallback": ["west"]}}
    client = world.proxy(backends | world.emulators("west"), routes=routes)
    alone = client.post("/v1/messages", json=HELLO | {"model": "alone"})
    error = alone.json()
    assert (alone.status_code, error["type"], error["error"]["type"], error["error"]["message"]) == (
        status,
        "error",
        kind,
        "Too many.",
    )
    assert client.post("/v1/messages", json=HELLO).status_code == (200 if falls_back else status)


class TakesSomeBetas:
    def __init__(self, world, *taken, names_them):
        self.world, self.taken, self.names_them = world, set(taken), names_them

    @property
    def sent(self):
        return [json.loads(seen.data).get("anthropic_beta", []) for seen in self.world.seen]

    def __call__(self, request):
        if refused := sorted(set(self.sent[-1]) - self.taken):
            words = (
                f"Unexpected value(s) `{refused[0]}` for the `anthropic-beta` header."
                if self.names_them
                else "invalid beta flag"
            )
            return aws_error(400, "ValidationException", words)(request)
        return web.json_response(MESSAGE)


KNOWN = "context-1m-2025-08-07"


@pytest.mark.parametrize(
    ("taken", "names_them", "betas", "sent"),
    [
        (["new"], True, ["new", "odd"], [["new", "odd"], ["new"], ["new"]]),
        ([KNOWN], False, [KNOWN, "odd"], [[KNOWN, "odd"], [KNOWN], [KNOWN]]),
        ([], False, [KNOWN, "odd"], [[KNOWN, "odd"], [KNOWN], [], []]),
        (["new"], True, ["a", "b", "c", "new"], [["a", "b", "c", "new"], ["b", "c", "new"], [], ["c", "new"], ["new"]]),
    ],
)
def test_a_beta_that_is_refused_is_removed_named_and_remembered(world, taken, names_them, betas, sent):
    backend = TakesSomeBetas(world, *taken, names_them=names_them)
    client = world.proxy(world.scripted("aws", backend, **BEDROCK))
    answers = [client.post("/v1/messages", json=HELLO, headers={"anthropic-beta": ", ".join(betas)}) for _ in range(2)]
    assert [(got.status_code, got.headers.get("x-routing-edits")) for got in answers] == [(200, "beta")] * 2
    assert backend.sent == sent


def test_a_beta_that_was_taken_stays_when_another_is_refused_without_its_name(world):
    backend = TakesSomeBetas(world, "new", names_them=False)
    client = world.proxy(world.scripted("aws", backend, **BEDROCK))
    edits = [
        client.post("/v1/messages", json=HELLO, headers={"anthropic-beta": betas}).headers.get("x-routing-edits")
        for betas in ("new", "new,odd")
    ]
    assert (edits, backend.sent[-1]) == ([None, "beta"], ["new"])


def test_a_beta_that_was_only_refused_in_company_is_sent_when_it_comes_alone(world):
    backend = TakesSomeBetas(world, "new", names_them=False)
    client = world.proxy(world.scripted("aws", backend, **BEDROCK))
    for betas in ("odd,new", "new"):
        client.post("/v1/messages", json=HELLO, headers={"anthropic-beta": betas})
    assert backend.sent == [["odd", "new"], [], ["new"]]


def test_context_management_goes_with_its_beta(world):
    client = world.proxy(world.scripted("aws", TakesSomeBetas(world, names_them=True), **BEDROCK))
    client.post(
        "/v1/messages",
        json=HELLO | {"context_management": {"edits": []}},
        headers={"anthropic-beta": "context-management-2025-06-27"},
    )
    assert ["context_management" in json.loads(seen.data) for seen in world.seen] == [True, False]


@pytest.mark.parametrize(("settings", "more"), [({}, {}), (BEDROCK, {"mode": "observe"})])
def test_no_beta_is_removed_for_a_provider_itself_or_while_observing(world, settings, more):
    client = world.proxy(
        world.scripted("east", aws_error(400, "ValidationException", "invalid beta flag"), **settings), **more
    )
    got = client.post("/v1/messages", json=HELLO, headers={"anthropic-beta": "odd"})
    assert (got.status_code, len(world.seen), got.headers.get("x-routing-edits")) == (400, 1, None)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"platform": "bedrok"}, 'did you mean "bedrock"'),
        ({"platform": "bedrock"}, "cannot be signed without a region"),
        ({"platform": "vertex"}, "must end in the API's version, a project and a location"),
        (BEDROCK | {"apis": ["gemini"]}, "serves only anthropic-messages"),
        (BEDROCK | {"add_version": False}, "does nothing"),
        ({"aws_region": "eu-west-1", "key_env": "EAST_KEY"}, "is not signed"),
        ({"aws_region": "EU West"}, "no region of AWS"),
        ({"key_env": "EAST_KEY", "key_file": "key"}, "has one key"),
        ({"key_header": "api-key"}, "has no key"),
        ({"key_command": "az 'account"}, "a quote that is not closed"),
        ({"key_command": "cat key | head"}, "without a shell"),
        ({"headers": {"content-length": "1"}}, "no name of a header that can be set"),
        ({"headers": {"x-key": "made-up\nsecret"}}, "one line of ASCII"),
        ({"key_command": "echo $TOKEN"}, "without a shell"),
        ({"headers": {"x-key": "Bearer ${TOKEN}"}}, "not expanded"),
        (BEDROCK | {"headers": {"Authorization": "Basic made-up"}}, "set twice"),
        ({"query": "sig=made-up"}, "query must be a mapping"),
        ({"query": {"sig": 123456}}, "sig must be a string (quote it)"),
        ({"headers": {"Authorization:Bearer made-up": None}}, "a colon needs a space"),
    ],
)
def test_a_mistake_gets_its_position(tmp_path, settings, said):
    result = cli("check", path := proxy_file(tmp_path, {"east": {"url": "https://east.example", **settings}}))
    assert (result.exit_code, result.stderr.startswith(f"{path}:"), "made-up" in result.stderr) == (2, True, False)
    assert said in result.stderr
