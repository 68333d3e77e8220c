"""The callback on a real Router, and behind the proxy server where that is installed."""

import asyncio
import copy
import inspect
import json
import threading
from contextlib import closing

import litellm
import pytest
from litellm.litellm_core_utils.logging_worker import GLOBAL_LOGGING_WORKER
from litellm.proxy._types import UserAPIKeyAuth
from litellm.types.utils import CallTypes
from msgspec.structs import replace

from harness.litellm import Protection, read_metadata
from harness.policy import Config, Identity, MemoryStore, Model, Policy, StoreError
from harness.providers.emulator import FaultScript
from harness.providers.parts import Reply
from harness.targets._litellm.callbacks import Proposer
from tests.litellm.gateway import (
    ANSWER,
    ANTHROPIC,
    APIS,
    ASK,
    CHAT,
    GEMINI,
    LOOP,
    RESPONSES,
    Gateway,
    StreamingBackends,
    reasoned,
)

WHO = Identity(session="s", conversation="s")
FALLBACK = {"fallbacks": [{"main": ["backup"]}]}
NEXT = [ASK, ANSWER, ASK]

MASTER_KEY = "sk-master"
KEYS = {"ann-old": {"user_id": "ann"}, "ann-new": {"user_id": "ann"}, "bob": {"user_id": "bob"}}

every_api = pytest.mark.parametrize("api", APIS)
every_route = pytest.mark.parametrize("api", [*APIS, GEMINI])
streamed_or_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


@pytest.fixture(scope="module")
def loop():
    """One for all tests, since LiteLLM's logging worker stays with the loop that it first saw."""
    with asyncio.Runner() as runner:
        yield runner


async def all_logged():
    """Callbacks are global, so an event that is still on its way would reach the next test's."""
    while any("success" in task.get_coro().__qualname__ for task in asyncio.all_tasks()):
        await asyncio.sleep(0.01)
    await GLOBAL_LOGGING_WORKER.flush()


def on_the_loop(test):
    def run(loop, **arguments):
        loop.run(asyncio.wait_for(test(**arguments), 60))
        loop.run(asyncio.wait_for(all_logged(), 60))

    run.__signature__ = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY)
            for name in ("loop", *inspect.signature(test).parameters)
        ]
    )
    return run


@pytest.fixture
def backends():
    with closing(StreamingBackends()) as backends:
        yield backends
        backends.may_finish.set()


@pytest.fixture
def policy():
    return Policy()


async def finished(response):
    if hasattr(response, "__aiter__"):
        async for _ in response:
            pass


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def owner(policy):
    memory = policy.recall(WHO)
    return memory and memory.owner


@every_api
@on_the_loop
async def test_a_finished_stream_is_committed_once(api, backends, policy):
    gateway = Gateway(api, backends, Protection(policy))
    await finished(await gateway.send([ASK], "small", stream=True))
    await until(lambda: owner(policy) == "small")
    await gateway.send(NEXT, "large")
    assert (owner(policy), policy.recall(WHO).turn_count) == ("large", 2)


@every_api
@on_the_loop
async def test_a_tool_result_that_overtakes_its_stream_follows_it_on_any_replica(api, backends, store):
    policy = Policy(store=store)
    gateway = Gateway(api, backends, Protection(policy))
    await gateway.send([ASK], "small")
    backends.may_finish.clear()
    stream = await gateway.send(NEXT, "large", stream=True)
    await anext(aiter(stream))
    assert owner(policy) == "small"

    gateway.use(Protection(Policy(store=store)))
    loop = [ASK, ANSWER, *LOOP[api]]
    await gateway.send(loop, "small")
    assert gateway.tried == ["large"]
    await gateway.send([*loop, ANSWER, ASK], "small")
    assert gateway.tried == ["small"]
    backends.may_finish.set()
    await finished(stream)


@on_the_loop
async def test_a_late_success_event_does_not_take_the_conversation_back(backends, policy):
    logged = asyncio.Event()

    class Watched(Protection):
        async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
            await super().async_log_success_event(kwargs, response_obj, start_time, end_time)
            if kwargs["stream"]:
                logged.set()

    gateway = Gateway(CHAT, backends, Watched(policy))
    backends.may_finish.clear()
    stream = await gateway.send([ASK], "small", stream=True)
    await gateway.send(NEXT, "large")
    backends.may_finish.set()
    await finished(stream)
    await logged.wait()
    assert (owner(policy), policy.recall(WHO).turn_count) == ("large", 2)


@pytest.mark.parametrize("api", [RESPONSES, ANTHROPIC])
@on_the_loop
async def test_reasoning_from_an_unfinished_stream_is_credited_to_it(api, backends):
    gateway = Gateway(api, backends, Protection())
    await gateway.send([ASK], "small")
    backends.may_finish.clear()
    stream = await gateway.send(NEXT, "large", stream=True)
    await gateway.send([*NEXT, *reasoned(api, "by-large")], "small")
    assert gateway.tried == ["small"]
    assert "by-large" not in json.dumps(backends.received[0].body)
    backends.may_finish.set()
    await finished(stream)


@every_api
@streamed_or_not
@on_the_loop
async def test_a_failed_switch_leaves_the_owner(api, stream, backends):
    gateway = Gateway(api, backends, Protection())
    await gateway.send([ASK], "small")
    backends.fail("large")
    with pytest.raises(litellm.InternalServerError):
        await finished(await gateway.send(NEXT, "large", stream=stream))
    await gateway.send(LOOP[api], "large")
    assert gateway.tried == ["small"]


@every_api
@streamed_or_not
@on_the_loop
async def test_no_retry_or_fallback_moves_a_tool_loop(api, stream, backends):
    gateway = Gateway(api, backends, Protection(), num_retries=1, **FALLBACK)
    await gateway.send([ASK], "small")
    backends.fail("small")
    with pytest.raises(litellm.InternalServerError):
        await finished(await gateway.send(LOOP[api], "large", stream=stream))
    assert gateway.tried == ["small", "small"]


@every_api
@streamed_or_not
@on_the_loop
async def test_a_portable_turn_falls_back_and_each_attempt_gets_only_its_own_reasoning(api, stream, backends):
    gateway = Gateway(api, backends, Protection(), num_retries=1, **FALLBACK)
    await gateway.send([ASK], "small")
    signature = backends.received[0].reply[0].token
    backends.fail("small", "large")
    history = [ASK, *reasoned(api, signature)]
    await finished(await gateway.send(history, "large", stream=stream))
    received = [(request.backend, signature in json.dumps(request.body)) for request in backends.received]
    assert received == [("large", False), ("small", True), ("spare", False)]

    backends.fail()
    await gateway.send([*history[:-1], *LOOP[api]], "small")
    assert gateway.tried == ["spare"]


@every_api
@on_the_loop
async def test_stripping_leaves_the_caller_s_history_alone(api, backends):
    gateway = Gateway(api, backends, Protection())
    await gateway.send([ASK], "small")
    history = [ASK, *reasoned(api, "by-small")]
    original = copy.deepcopy(history)
    await gateway.send(history, "large")
    assert "by-small" not in json.dumps(backends.received[0].body)
    assert history == original


@pytest.mark.parametrize(("api", "provider"), [(ANTHROPIC, RESPONSES), (CHAT, ANTHROPIC), (RESPONSES, ANTHROPIC)])
@streamed_or_not
@on_the_loop
async def test_a_call_that_litellm_translates_counts_once_and_is_held(api, provider, stream, backends, policy):
    gateway = Gateway(api, backends, Protection(policy), provider=provider)
    await finished(await gateway.send([ASK], "small", stream=stream))
    await until(lambda: owner(policy) == "small")
    await gateway.send(LOOP[api], "large")
    assert [(request.backend, request.api) for request in backends.received] == [("small", provider)]
    assert policy.recall(WHO).turn_count == 2


@on_the_loop
async def test_translated_reasoning_returns_to_its_issuer_and_to_nobody_else(backends):
    gateway = Gateway(ANTHROPIC, backends, Protection(), provider=RESPONSES)
    response = await gateway.send([ASK], "small")
    signature = backends.received[0].reply[0].token
    history = [ASK, {"role": "assistant", "content": response["content"]}, ASK]
    await gateway.send(history, "large")
    assert signature not in json.dumps(backends.received[0].body)
    await gateway.send([*history, ANSWER, ASK], "small")
    assert signature in json.dumps(backends.received[0].body)


@every_api
@on_the_loop
async def test_a_retry_leaves_a_failed_deployment_unless_a_loop_needs_it(api, backends):
    gateway = Gateway(api, backends, Protection(), num_retries=1)
    litellm.callbacks[-1] = Proposer(lambda name: name != "small")
    await gateway.send([ASK], "small")
    backends.fail("small")
    with pytest.raises(litellm.InternalServerError):
        await gateway.send(LOOP[api], "small")
    assert gateway.tried == ["small", "small"]
    await gateway.send([ASK], "small")
    assert gateway.tried == ["small", "large"]


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
@pytest.mark.skipif(
    "enable_mid_stream_fallback_continuation" not in inspect.signature(litellm.Router).parameters,
    reason="this release of LiteLLM resumes no stream",
)
@on_the_loop
async def test_a_stream_that_breaks_is_resumed_elsewhere_only_outside_a_tool_loop(api, backends):
    gateway = Gateway(api, backends, Protection(), enable_mid_stream_fallback_continuation=True, **FALLBACK)
    await gateway.send([ASK], "small")
    # LiteLLM does not resume an answer that has signed reasoning.
    backends.providers.script = FaultScript(reply=Reply(), failures={"small": "error_after_output"})
    with pytest.raises(Exception, match=r"Overloaded|bound"):
        await finished(await gateway.send(LOOP[api], "small", stream=True))
    assert gateway.tried == ["small"]
    await finished(await gateway.send([*LOOP[api], ANSWER, ASK], "small", stream=True))
    assert gateway.tried == ["small", "spare"]


@on_the_loop
async def test_naming_a_deployment_does_not_get_round_a_hold(backends):
    gateway = Gateway(CHAT, backends, Protection())
    await gateway.send([ASK], "small")
    with pytest.raises(litellm.BadRequestError, match="small"):
        await gateway.send(LOOP[CHAT], "large", model="large")
    assert gateway.tried == []
    await gateway.send(NEXT, "small", model="large")
    assert gateway.tried == ["large"]


@on_the_loop
async def test_provider_state_may_fall_back_within_its_boundary(backends):
    policy = Policy(Config(models={"spare": Model(boundary="small")}))
    gateway = Gateway(RESPONSES, backends, Protection(policy), **FALLBACK)
    first = await gateway.send([ASK], "small")
    backends.fail("small")
    await gateway.send([ASK], "large", previous_response_id=first.id)
    assert gateway.tried == ["small", "spare"]


@on_the_loop
async def test_a_history_may_hold_litellm_s_own_objects(backends):
    gateway = Gateway(CHAT, backends, Protection())
    await gateway.send([ASK], "small")
    ask, call, result = LOOP[CHAT]
    await gateway.send([ask, litellm.Message(**call), result], "large")
    assert gateway.tried == ["small"]


@on_the_loop
async def test_a_malformed_body_is_refused_with_its_path(backends):
    gateway = Gateway(CHAT, backends, Protection())
    with pytest.raises(litellm.BadRequestError, match=r"\$\.messages\[1\]\.tool_call_id"):
        await gateway.send([ASK, {"role": "tool", "tool_call_id": 7, "content": "ok"}], "small")


@pytest.mark.parametrize(("options", "model"), [({}, "large"), ({"identify": lambda arguments: WHO}, "small")])
@on_the_loop
async def test_only_an_identified_request_is_held(options, model, backends):
    gateway = Gateway(CHAT, backends, Protection(**options))
    await gateway.send([ASK], "small", session="")
    await gateway.send(LOOP[CHAT], "large", session="")
    assert gateway.tried == [model]


@on_the_loop
async def test_in_an_outage_a_bound_turn_is_refused_and_a_portable_one_served(backends):
    class Down:
        def load(self, *_):
            raise StoreError("it is down")

        update = load

    gateway = Gateway(CHAT, backends, Protection(Policy(store=Down())))
    await finished(await gateway.send([ASK], "small", stream=True))
    assert gateway.tried == ["small"]
    with pytest.raises(litellm.BadRequestError, match="the owner cannot be looked up"):
        await gateway.send(LOOP[CHAT], "small")


@on_the_loop
async def test_the_store_is_never_used_on_the_loop(backends):
    threads = set()

    class Watched(MemoryStore):
        def load(self, *arguments):
            threads.add(threading.current_thread())
            return super().load(*arguments)

        def update(self, *arguments):
            threads.add(threading.current_thread())
            return super().update(*arguments)

    gateway = Gateway(CHAT, backends, Protection(Policy(store=Watched())))
    await finished(await gateway.send([ASK], "small", stream=True))
    await gateway.send(LOOP[CHAT], "large")
    assert threads
    assert threading.current_thread() not in threads


@on_the_loop
async def test_claude_code_s_sub_agents_are_told_apart(backends, policy):
    gateway = Gateway(ANTHROPIC, backends, Protection(policy))
    for agent, model in (("", "small"), ("searcher", "large")):
        headers = {"x-claude-code-session-id": "s", "x-claude-code-agent-id": agent}
        await gateway.send([ASK], model, session="", proxy_server_request={"headers": headers})
    owners = [policy.recall(Identity(session="s", conversation="s", agent=agent)).owner for agent in (None, "searcher")]
    assert owners == ["small", "large"]


def test_a_synchronous_call_is_warned_of_once(backends, caplog):
    gateway = Gateway(CHAT, backends, Protection())
    for _ in range(2):
        gateway.router.completion(model="main", messages=[ASK])
    assert caplog.text.count("completion calls are not protected") == 1


@pytest.mark.parametrize("call_type", ["acreate_interaction", "pass_through_endpoint", "allm_passthrough_route"])
def test_another_call_that_passes_no_hook_is_warned_of(call_type, caplog):
    assert call_type in {one.value for one in CallTypes}
    Protection().log_pre_api_call("main", [], {"call_type": call_type})
    assert f"{call_type} calls are not protected" in caplog.text


def signed_in(**caller):
    return {"user_api_key_auth": UserAPIKeyAuth(**caller)}


def tenant(**caller):
    return read_metadata({"metadata": signed_in(**caller)}).tenant


def test_callers_that_litellm_tells_apart_are_different_tenants():
    tenants = [
        tenant(api_key="sk-1"),
        tenant(api_key="sk-2"),
        tenant(token="a-hash"),
        tenant(user_id="a"),
        tenant(user_id="b"),
        tenant(team_id="a"),
        tenant(team_id="b"),
        tenant(team_id="a", user_id="a"),
        tenant(team_id="a", user_id="b"),
        tenant(team_id="b", user_id="a"),
        tenant(jwt_claims={"iss": "a", "sub": "a"}),
        tenant(jwt_claims={"iss": "a", "sub": "b"}),
        tenant(jwt_claims={"iss": "b", "sub": "a"}),
    ]
    assert len(set(tenants) - {None}) == len(tenants)


@pytest.mark.parametrize("holder", [{"user_id": "a"}, {"team_id": "a"}, {"team_id": "a", "user_id": "a"}])
def test_a_new_key_keeps_its_holder_s_tenant(holder):
    assert tenant(api_key="sk-old", **holder) == tenant(api_key="sk-new", **holder) is not None


def test_a_renewed_jwt_keeps_its_tenant():
    assert tenant(jwt_claims={"sub": "a", "exp": 1}) == tenant(jwt_claims={"sub": "a", "exp": 2}) is not None


def test_the_end_user_that_a_client_names_is_no_tenant():
    assert tenant(api_key="sk-1", end_user_id="a") == tenant(api_key="sk-1", end_user_id="b") is not None
    assert tenant(end_user_id="a") is None


@pytest.mark.parametrize(("ours", "theirs"), [("metadata", "litellm_metadata"), ("litellm_metadata", "metadata")])
def test_only_the_server_s_own_object_names_a_tenant(ours, theirs):
    claimed = {theirs: claim_to_be("ann")}
    assert read_metadata(claimed).tenant is None
    assert read_metadata({**claimed, ours: signed_in(user_id="bob")}).tenant == tenant(user_id="bob") is not None


def claim_to_be(user):
    return {"user_api_key_user_id": user, "user_api_key_hash": user, "user_api_key_auth": {"user_id": user}}


@on_the_loop
async def test_a_key_that_litellm_leaves_unhashed_reaches_no_store_or_log(backends, caplog):
    written = []

    class Watched(MemoryStore):
        def update(self, kind, key, change):
            return super().update(kind, key, lambda old: written.append((key, new := change(old))) or new)

    caplog.set_level("DEBUG", "harness")
    gateway = Gateway(CHAT, backends, Protection(Policy(store=Watched())))
    await finished(await gateway.send([ASK], "small", metadata=signed_in(api_key="open-sesame"), stream=True))
    await gateway.send(LOOP[CHAT], "large", metadata=signed_in(api_key="open-sesame"))
    assert gateway.tried == ["small"]
    assert tenant(api_key="open-sesame") in repr(written)
    assert "open-sesame" not in repr(written) + caplog.text


def without_tenant(arguments):
    return replace(read_metadata(arguments), tenant=None)


@pytest.mark.parametrize(("identify", "model"), [(read_metadata, "large"), (without_tenant, "small")])
@on_the_loop
async def test_a_loop_that_was_recorded_without_a_tenant_is_held_only_without_one(identify, model, backends, policy):
    gateway = Gateway(CHAT, backends, Protection(policy, identify=identify))
    await gateway.send([ASK], "small")
    await gateway.send(LOOP[CHAT], "large", metadata=signed_in(user_id="ann"))
    assert gateway.tried == [model]


@pytest.fixture
def server(monkeypatch):
    """The proxy server's module. Virtual keys need a database, so `custom_auth` looks them up."""
    module = pytest.importorskip("litellm.proxy.proxy_server", exc_type=ImportError)

    async def look_up(request, api_key):
        return UserAPIKeyAuth(api_key=api_key, **KEYS[api_key])

    monkeypatch.setattr(litellm, "disable_hf_tokenizer_download", True)
    monkeypatch.setattr(module, "master_key", MASTER_KEY)
    monkeypatch.setattr(module, "user_custom_auth", look_up)
    monkeypatch.setattr(module, "llm_router", None)
    return module


@pytest.fixture
def gateway(api, server, backends, policy):
    gateway = Gateway(api, backends, Protection(policy))
    server.llm_router = gateway.router
    return gateway


@pytest.fixture
def post(gateway, server):
    async def post(*arguments, **fields):
        # A server gives each request a task, and so a context, of its own.
        await asyncio.create_task(gateway.post(server.app, *arguments, **fields))
        await all_logged()
        return gateway.tried

    return post


@every_route
@streamed_or_not
@on_the_loop
async def test_customers_with_one_session_id_each_keep_their_own_loop_across_a_new_key(api, stream, post):
    ask = LOOP[api][:1]
    await post("ann-old", ask, "small", stream=stream)
    await post("bob", ask, "large", stream=stream)
    assert await post("ann-new", LOOP[api], "large", stream=stream) == ["small"]
    assert await post("bob", LOOP[api], "small", stream=stream) == ["large"]
    assert await post("ann-new", ask, "large", stream=stream) == ["large"]


@every_route
@on_the_loop
async def test_a_client_cannot_name_its_tenant_in_either_metadata(api, post):
    ask, claims = LOOP[api][:1], {"metadata": claim_to_be("ann"), "litellm_metadata": claim_to_be("ann")}
    await post("ann-old", ask, "small")
    await post("bob", ask, "large", **claims)
    assert await post("ann-old", LOOP[api], "large") == ["small"]
    assert await post("bob", LOOP[api], "small") == ["large"]


@every_route
@pytest.mark.parametrize("replaces_metadata", [False, True])
@on_the_loop
async def test_a_fallback_keeps_its_tenant(api, replaces_metadata, post, backends, policy):
    claim = claim_to_be("ann") | {"session_id": "s"}
    fallback = {"model": "backup", "metadata": claim, "litellm_metadata": claim} if replaces_metadata else "backup"
    backends.fail("small")
    assert await post("bob", LOOP[api][:1], "small", fallbacks=[fallback]) == ["small", "spare"]
    assert owner(policy) is None
    assert policy.recall(replace(WHO, tenant=tenant(user_id="bob"))).owner == "spare"


@every_route
@on_the_loop
async def test_the_master_key_has_no_tenant(api, post, server, policy):
    await post("bob", LOOP[api][:1], "large")
    assert owner(policy) is None
    server.user_custom_auth = None
    await post(MASTER_KEY, LOOP[api][:1], "small")
    assert owner(policy) == "small"
