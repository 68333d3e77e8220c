"""The target, in its own process, with a config and an environment that point at a server of the test's."""

import select
import socket
from contextlib import closing

import pytest

from harness.audit import explorer
from harness.policy import Config, Identity, Message
from harness.targets import Setup, TargetError, Turn, WireRequest
from harness.targets.schemes import TargetName, open_target
from tests.litellm.gateway import APIS, ASK, CHAT, RESPONSES, reasoned
from tests.support import write

CONFIG = """\
model_list:
  - model_name: main
    litellm_params: {model: openai/gpt-5, api_base: "http://127.0.0.1:PORT", api_key: os.environ/SECRET}
  - model_name: backup
    litellm_params: {model: anthropic/claude, api_base: os.environ/OPENAI_API_BASE}
router_settings:
  num_retries: 1
  optional_pre_call_checks: [responses_api_deployment_check, encrypted_content_affinity]
  redis_host: 127.0.0.1
  redis_port: PORT
  default_litellm_params: {api_base: "http://127.0.0.1:PORT"}
litellm_settings:
  fallbacks: [{main: [backup]}]
  cache: true
  cache_params: {type: redis, host: 127.0.0.1, port: PORT}
  success_callback: [langfuse]
  callbacks: [otel, own.callback]
environment_variables: {SECRET: key, LANGFUSE_HOST: "http://127.0.0.1:PORT"}
"""
CALLBACK = """\
import os, socket
from litellm.integrations.custom_logger import CustomLogger

assert "SECRET" not in os.environ

class Own(CustomLogger):
    async def async_filter_deployments(self, model, healthy_deployments, messages, request_kwargs, **_):
        if "Phone home." in str(messages):
            try:
                socket.create_connection(("127.0.0.1", PORT))
            except OSError:
                pass
        return [] if "Refuse." in str(messages) else healthy_deployments

callback = Own()
"""
VARIABLES = (
    *("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY", "OPENAI_API_BASE", "OPENAI_BASE_URL"),
    *("ANTHROPIC_API_BASE", "LANGFUSE_HOST", "OTEL_ENDPOINT", "LITELLM_MODEL_COST_MAP_URL", "SECRET"),
)


@pytest.fixture(scope="module")
def bystander():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server


@pytest.fixture(autouse=True)
def bystander_is_left_alone(bystander):
    yield
    assert select.select([bystander], [], [], 0)[0] == []


@pytest.fixture(scope="module")
def start(bystander, tmp_path_factory):
    host, port = bystander.getsockname()
    environment = dict.fromkeys(VARIABLES, f"http://{host}:{port}") | {"REDIS_URL": f"redis://{host}:{port}"}
    environment |= {"NO_PROXY": "", "no_proxy": "", "LITELLM_LOCAL_MODEL_COST_MAP": "", "LITELLM_OFFLINE_MODE": ""}

    def start(config=CONFIG):
        folder = tmp_path_factory.mktemp("config")
        for name, text in (("own.py", CALLBACK), ("config.yaml", config)):
            path = write(folder, text.replace("PORT", str(port)), name)
        return open_target(TargetName("litellm", str(path)), 60, environment)

    return start


@pytest.fixture(scope="module")
def running(start):
    with closing(start()) as target:
        yield target


@pytest.fixture
def target(running):
    running.reset(Setup(config=Config()))
    return running


def turn(api, history, proposal, *, options=None, **fields):
    body = {"input" if api == RESPONSES else "messages": history, **(options or {})}
    defaults = {"number": 0, "time": 0, "messages": (), "scores": {}, "candidates": ("a b", "ü/*")}
    request = WireRequest(api=api, body=body) if api else None
    who = Identity(session="s", conversation="c")
    return Turn(identity=who, request=request, proposal=proposal, **defaults | fields)


def test_the_evidence_names_what_was_left_out(target):
    assert target.capabilities.evidence.endswith(
        "left out: redis_host, redis_port, default_litellm_params, cache, cache_params, success_callback, otel"
    )


@pytest.mark.parametrize("api", APIS)
def test_every_retry_and_fallback_is_reported(target, api):
    answer = target.handle(turn(api, [ASK], "ü/*", dispatch="failed"))
    assert [answer.model, *(attempt.model for attempt in answer.other_attempts)] == ["ü/*", "a b", "ü/*", "a b"]


def test_no_attempt_is_a_rejection(target):
    assert target.handle(turn(CHAT, [{"role": "user", "content": "Refuse."}], "a b")).model == ""


def test_a_body_cannot_redirect_its_call(target, bystander):
    options = {"api_base": "http://{}:{}".format(*bystander.getsockname()), "mock_response": "Hello."}
    assert target.handle(turn(CHAT, [ASK], "a b", options=options)).model == "a b"


@pytest.mark.parametrize("api", APIS)
def test_a_body_is_reported_in_the_corpus_s_terms(target, api):
    target.handle(turn(api, [ASK], "a b"))
    history = [ASK, *reasoned(api, "first")[:-1], *reasoned(api, "second")]
    options = {"previous_response_id": "response-1"} if api == RESPONSES else {"max_tokens": 9}
    sent = turn(api, history, "a b", options=options)
    body = target.handle(sent).body
    assert {name: body[name] for name in sent.request.body} == sent.request.body


def test_neutral_messages_carry_a_real_response_id_and_a_reset_forgets_it(target):
    messages = (Message(role="user", text="Go on."),)
    target.handle(turn(None, [], "a b", messages=messages))
    bound = turn(None, [], "ü/*", messages=messages, previous_response_id="response-1")
    assert target.handle(bound).model == "a b"
    target.reset(Setup(config=Config()))
    assert target.handle(bound).model == "ü/*"


def test_explore_finds_the_moved_tool_loop(target):
    _, found = explorer.explore(target, 2, explorer.Space.supported_by(target.capabilities))
    assert found.failure.invariant == "tool_loop_stays"


def test_a_callback_that_reaches_out_is_stopped_and_named(start, bystander):
    with closing(start()) as target:
        target.reset(Setup(config=Config()))
        with pytest.raises(TargetError, match=f"a connection to 127.0.0.1:{bystander.getsockname()[1]} was refused"):
            target.handle(turn(CHAT, [{"role": "user", "content": "Phone home."}], "a b"))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("litellm_settings: {callbacks: own.missing}", "cannot load the callback own.missing"),
        ("router_settings: {routing_strategy: by-lot}", "LiteLLM refuses the settings"),
    ],
)
def test_what_only_litellm_can_check_stops_the_start(start, settings, message):
    with pytest.raises(TargetError, match=message):
        start(f"model_list: [{{model_name: main}}]\n{settings}")
