"""The front door, in both its forms, before emulated providers."""

from http.client import HTTPMessage
from itertools import repeat

import pytest

from harness.policy import Constraints, Guard, Identity, PolicyError, UnservedError
from harness.providers.apis import APIS
from tests.policy.router import Router


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("stream", [False, True])
def test_a_loop_without_ids_is_held_and_released(door, api, stream):
    router = Router(door, api)
    tried = [router.ask(model, calls=calls, stream=stream) for model, calls in (("east", 2), ("west", 0), ("west", 0))]
    assert tried == [["east"], ["east"], ["west"]]


@pytest.mark.parametrize("failure", ["500", "stream_error"])
def test_a_free_turn_fails_over_before_the_client_sees_anything(door, failure):
    router = Router(door)
    assert router.ask("east", calls=1, stream=True, failures={"east": failure}) == ["east", "west"]
    assert router.ask("east") == ["west"]
    assert router.open_streams == 0


def test_a_loop_is_retried_in_place_and_the_error_names_no_address(door):
    router = Router(door, retries=2)
    router.ask("east", calls=1)
    with pytest.raises(UnservedError) as caught:
        router.ask("west", failures={"east": "500"})
    assert (caught.value.status, router.tried) == (502, ["east"] * 3)
    assert "10.0.0.1" not in str(caught.value)
    assert router.ask("west") == ["east"]


@pytest.mark.parametrize("api", APIS)
def test_a_loop_goes_to_a_declared_twin_only_when_its_model_is_down(door, api):
    router = Router(door, api, boundary="acme")
    router.ask("east", calls=1)
    assert router.ask("west", calls=1) == ["east"]
    assert router.ask("east", failures={"east": "500"}) == ["east", "west"]


def test_a_malformed_body_is_the_client_s_error(door):
    with pytest.raises(UnservedError, match=r"\$.messages\[0\]") as caught:
        Router(door).serve({}, {"messages": [7]}, False, None)
    assert caught.value.status == 400


def test_a_sticky_header_goes_only_to_its_issuer(door):
    router, headers = Router(door), {"Session-Id": "s", "X-Codex-Turn-State": "token"}
    router.ask("east", calls=1)
    router.ask("west", headers=headers)
    assert router.headers == {"session-id": "s", "x-codex-turn-state": "token"}
    router.ask("west", headers=headers)
    assert router.headers == {"session-id": "s"}


@pytest.mark.parametrize("models", ["east", []])
def test_it_needs_models(door, models):
    with pytest.raises(PolicyError, match="models"):
        door(models)


def test_a_backend_sees_no_credential_and_nothing_of_the_client_s_connection(door):
    private = ["Authorization", "X-Api-Key", "api-key", "x-goog-api-key", "Cookie", "Proxy-Authorization", "Host"]
    private += ["X-Amz-Security-Token", "OpenAI-Organization", "Content-Length", "Transfer-Encoding", "X-Hop"]
    lines = HTTPMessage()
    for name, value in [*zip(private, repeat("1")), ("Connection", "close, X-Hop"), ("Idempotency-Key", "7")]:
        lines[name] = value
    lines["Anthropic-Beta"], lines["anthropic-beta"] = "one", "two"
    router = Router(door)
    router.ask("east", headers=lines)
    assert router.headers == {"anthropic-beta": "one, two", "idempotency-key": "7"}


def served(guard, **fields):
    """Returns the decision."""
    sent = []
    guard.serve("openai-chat", {}, {"messages": []}, lambda one: sent.append(one) or {"choices": []}, **fields)
    return sent[0].decision


def test_a_tenant_joins_the_identity_that_is_given():
    guard, identity = Guard(["east"]), Identity(session="s", conversation="c")
    served(guard, identity=identity, tenant="b")
    assert guard.policy.recall(identity) is None
    assert guard.policy.recall(Identity(session="s", conversation="c", tenant="b")).owner == "east"
    with pytest.raises(PolicyError, match="tenant"):
        served(guard, identity=Identity(tenant="a"), tenant="b")


def test_an_unsafe_name_excludes_its_model_in_any_case_and_a_misspelt_one_is_an_error():
    guard = Guard(["west", "east"])
    assert served(guard, constraints=Constraints(unsafe=["West"])).model == "east"
    with pytest.raises(PolicyError, match="wset"):
        served(guard, constraints=Constraints(unsafe=["wset"]))
