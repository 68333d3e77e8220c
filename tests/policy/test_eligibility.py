"""Constraints, roles and failover as a router meets them. The corpus has the conflicts between them and the rules."""

import pytest

from harness.policy import (
    Config,
    Constraints,
    FailedAttempt,
    Guard,
    Identity,
    Model,
    Policy,
    PolicyError,
    Proposal,
    RedisStore,
    Role,
    StoreError,
    Tuning,
    UnservedError,
    read_body,
)
from harness.providers.apis import APIS, parts_of
from harness.providers.emulator import FaultScript, Providers
from harness.providers.limits import needs_of
from harness.providers.parts import Backend, Part, Reply
from tests.policy.builders import decide, new_policy, request, serve
from tests.support import READ, agent_request

CHAT, RESPONSES, ANTHROPIC, GEMINI = APIS
CAPABILITIES = ("tools", "images", "documents", "audio", "prefill", "tool_reference")
BLOB = "QUJD" * 100_000
PDF = {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": BLOB}}
IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BLOB}}
REFERENCE = {"type": "tool_reference", "tool_name": "calendar"}
ROLES = {"reviewer": Role(models=["large"]), "worker": Role(models=["small"])}


def says(api, part):
    entry = {"role": "user", "parts" if api == GEMINI else "content": [part]}
    return {{RESPONSES: "input", GEMINI: "contents"}.get(api, "messages"): [entry]}


def returns(block):
    return says(ANTHROPIC, {"type": "tool_result", "tool_use_id": "c1", "content": [block]})


def hosted(kind, content):
    block = {"type": kind, "tool_use_id": "srvtoolu_1", "content": content}
    return {"messages": [{"role": "assistant", "content": [block]}, {"role": "user", "content": "Thanks."}]}


def spoken(api, *kinds, tool=""):
    parts = [Part(kind, "Hello.", message=place) for place, kind in enumerate(kinds)]
    return APIS[api].request(APIS[api].render(parts), "m", tools=[READ] if tool else [])


NEEDS = [
    (CHAT, says(CHAT, {"type": "image_url", "image_url": {"url": BLOB}}), "images"),
    (CHAT, says(CHAT, {"type": "input_audio", "input_audio": {"data": BLOB}}), "audio"),
    (CHAT, says(CHAT, {"type": "file", "file": {"file_data": BLOB}}), "documents"),
    (RESPONSES, says(RESPONSES, {"type": "input_image", "image_url": BLOB}), "images"),
    (RESPONSES, says(RESPONSES, {"type": "input_file", "file_data": BLOB}), "documents"),
    (
        RESPONSES,
        {"input": [{"type": "computer_call_output", "output": {"type": "computer_screenshot", "image_url": BLOB}}]},
        "images",
    ),
    (
        RESPONSES,
        {"input": [{"type": "function_call_output", "output": [{"type": "input_image", "image_url": BLOB}]}]},
        "images",
    ),
    (ANTHROPIC, says(ANTHROPIC, IMAGE), "images"),
    (ANTHROPIC, says(ANTHROPIC, PDF), "documents"),
    (ANTHROPIC, returns(IMAGE), "images"),
    (ANTHROPIC, returns(REFERENCE), "tool_reference"),
    (ANTHROPIC, hosted("tool_search_tool_result", {"tool_references": [REFERENCE]}), "tool_reference"),
    (ANTHROPIC, hosted("web_fetch_tool_result", {"type": "web_fetch_result", "content": PDF}), "documents"),
    (GEMINI, says(GEMINI, {"inlineData": {"mimeType": "image/png", "data": BLOB}}), "images"),
    (GEMINI, says(GEMINI, {"inline_data": {"mime_type": "audio/wav", "data": BLOB}}), "audio"),
    (GEMINI, says(GEMINI, {"fileData": {"mimeType": "application/pdf", "fileUri": "gs://b/a.pdf"}}), "documents"),
    *((api, spoken(api, "user", tool="ls"), "tools") for api in APIS),
    *((api, spoken(api, "user", "text"), "prefill") for api in APIS),
    *((api, spoken(api, "user", "text", "user"), None) for api in APIS),
]


def excluded(api, body, **models):
    asked = request(facts=read_body(api, body), candidates=list(models))
    return Policy(Config(models=models)).decide(asked, Proposal(model=next(iter(models)))).excluded


@pytest.mark.parametrize(("api", "body", "need"), NEEDS)
def test_the_library_and_the_providers_find_what_a_body_needs_and_count_no_media(api, body, need):
    models = {
        lacking: Model(context_window=4200, capabilities=[one for one in CAPABILITIES if one != lacking])
        for lacking in CAPABILITIES
    }
    assert excluded(api, body, **models) == ({need: "capability"} if need else {})
    assert needs_of(body, parts_of(api, body)) == {need} - {None}


@pytest.mark.parametrize(
    ("api", "body"),
    [
        (CHAT, {"messages": [], "max_completion_tokens": 5000}),
        (CHAT, {"messages": [], "tools": [{"description": "word " * 4000}]}),
        (CHAT, {"messages": [{"role": "user", "content": "\ud83d" + "word " * 4000}]}),
        (CHAT, {"messages": [{"role": "user", "content": "語" * 6000}]}),
        (RESPONSES, {"input": "", "max_output_tokens": 5000}),
        (RESPONSES, {"input": [{"type": "function_call", "call_id": "c", "arguments": "word " * 4000}]}),
        (ANTHROPIC, {"messages": [], "system": "word " * 4000}),
        (ANTHROPIC, says(ANTHROPIC, {"type": "document", "source": {"type": "text", "data": "word " * 4000}})),
        (GEMINI, {"contents": [], "systemInstruction": {"parts": [{"text": "word " * 4000}]}}),
    ],
)
def test_all_that_the_model_reads_or_is_asked_to_write_counts(api, body):
    assert excluded(api, body, tight=Model(context_window=4000), roomy=Model(context_window=6000)) == {
        "tight": "context"
    }


def test_a_rejection_says_why_for_each_model():
    policy = new_policy(models={"small": Model(context_window=10), "medium": Model(region="us")})
    constraints = Constraints(unsafe=["medium"])
    decision = decide(
        policy, "small", context_tokens=11, constraints=constraints, attempts=[FailedAttempt("large", "timed_out")]
    )
    assert decision.explanation == (
        "no model is eligible: small has room for 10 of the 11 tokens (context); medium is unsafe (safety); "
        "large timed out"
    )
    assert (decision.proposal, policy.commit(decision)) == ("small", "skipped")


@pytest.mark.parametrize(
    ("build", "field"),
    [
        (lambda: Constraints(allowed="small"), "allowed"),
        (lambda: Constraints(capabilities=["vision"]), "capabilities"),
        (lambda: Constraints(max_cost=float("nan")), "max_cost"),
        (lambda: Model(context_window=0), "context_window"),
        (lambda: Role(models=[]), "models"),
        (lambda: Tuning(loop_failover="always"), "loop_failover"),
        (lambda: FailedAttempt("small", "broke"), "failure"),
        (lambda: request(attempts=["small"]), "attempts"),
        (lambda: request(constraints={"allowed": []}), "constraints"),
        (lambda: decide(new_policy(roles=ROLES), "small", role="critic"), "role"),
        (lambda: Config(roles={"a": Role(models=["m"], fallback="b")}), "roles.a.fallback"),
        (lambda: Config(roles={one: Role(models=["m"], fallback="b") for one in "ab"}), "roles.b.fallback"),
        (lambda: Guard(["small"], budget_tokens=0), "budget_tokens"),
    ],
)
def test_a_bad_setting_is_named(build, field):
    with pytest.raises(PolicyError) as raised:
        build()
    assert raised.value.field == field


def test_another_replica_knows_the_parent_s_limits_and_what_has_failed(shared_redis):
    one, other = (new_policy(store=RedisStore(shared_redis.client(), prefix="limits:")) for _ in range(2))
    serve(one, "large", constraints=Constraints(unsafe=["small"]), attempts=[FailedAttempt("medium", "failed")])
    child = Identity(session="s", conversation="main", agent="child", parent="main")
    assert decide(other, "small", identity=child).excluded == {"small": "safety"}
    assert decide(other, "medium").fell_back_from == (FailedAttempt("medium", "cooling_down"),)


def test_a_tenant_inherits_nothing_from_another():
    policy = new_policy()
    serve(policy, "large", constraints=Constraints(unsafe=["small"]))
    child = Identity(session="s", conversation="main", agent="child", parent="main", tenant="other")
    assert decide(policy, "small", identity=child).model == "small"


@pytest.mark.parametrize(("limits", "model"), [({"limits_delegates": False}, "small"), ({}, "")])
def test_an_outage_rejects_delegates_unless_no_limits_are_in_use(monkeypatch, limits, model):
    def down(*_):
        raise StoreError("down")

    policy = new_policy(**limits)
    monkeypatch.setattr(policy.store, "load", down)
    child = Identity(session="s", conversation="main", agent="child", parent="main")
    assert decide(policy, "small", identity=child).model == model


class Agent:
    """A loop without ids, through the front door."""

    def __init__(self, models, **options):
        self.guard = Guard(models, **options)
        self.providers = Providers(
            {name: Backend(boundary=one.boundary, context_window=one.context_window) for name, one in models.items()}
        )
        self.history, self.silent = APIS[RESPONSES].render([Part("user", "Fix it.")]), set()

    def send(self, dispatch):
        self.decision = dispatch.decision
        if dispatch.model in self.silent:
            raise TimeoutError
        response = self.providers.handle(dispatch.model, RESPONSES, dispatch.body, stream=False)
        assert response.status == 200, response.payloads
        return response.payloads[0]

    def round(self, result="ok", **fields):
        speech, self.providers.script = APIS[RESPONSES], FaultScript(reply=Reply(reasons=True, calls=1))
        whole = self.guard.serve(RESPONSES, {}, agent_request(RESPONSES, self.history), self.send, **fields)
        self.history += speech.returned(whole)
        self.history += speech.render([Part("result", result, self.history[-1]["call_id"])])
        return self.decision


def test_the_front_door_fails_over_after_a_time_out_and_says_so():
    models = {"key-1": Model(boundary="org"), "other": Model(), "key-2": Model(boundary="org")}
    agent = Agent(models)
    agent.round()
    agent.silent = {"key-1"}
    decision = agent.round()
    assert (decision.model, decision.fell_back_from) == ("key-2", (FailedAttempt("key-1", "timed_out"),))
    agent.silent = {"key-1", "key-2"}
    with pytest.raises(UnservedError, match="key-2 failed with TimeoutError"):
        agent.round()


def test_without_ids_the_recorded_response_knows_the_role_of_its_lock():
    agent = Agent({"small": Model(), "large": Model()}, roles=ROLES)
    agent.round(role="worker")
    decision = agent.round(role="reviewer")
    assert (decision.model, decision.final_role) == ("small", "worker")


@pytest.mark.parametrize("budget_tokens", [None, 1500])
def test_the_front_door_compacts_a_loop_that_would_not_fit(budget_tokens):
    agent = Agent({"small": Model(context_window=2000)}, budget_tokens=budget_tokens)
    rounds = (agent.round("word " * 200).model for _ in range(30))
    if budget_tokens:
        assert set(rounds) == {"small"}
    else:
        with pytest.raises(UnservedError, match="2000"):
            list(rounds)
