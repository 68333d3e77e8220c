"""A request goes only to the backends of the route that its model names."""

import json

import pytest

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript
from tests.proxy.world import MESSAGES, Agent, backend_of

ROUTES = {
    "claude-*": {"to": ["cloud"]},
    "private-*": {"to": ["local"]},
    "any": {"to": ["local"], "fallback": ["cloud"]},
}


@pytest.mark.parametrize("headers", [{}, {"x-session-id": "s"}], ids=["without ids", "with ids"])
@pytest.mark.parametrize("api", APIS)
def test_a_loop_follows_its_client_to_another_route(world, api, headers):
    client = world.proxy(world.emulators("cloud", "local"), routes=ROUTES)
    agent = Agent(api, model="claude-1", headers=headers)
    agent.ask(client)
    agent.model = "private-1"
    moved = agent.ask(client)
    assert (backend_of(moved), moved.headers["x-routing-reason"]) == ("local", "loop_handoff")
    assert world.asked() == ["cloud", "local"]


def test_it_does_so_even_where_failover_is_forbidden(world):
    client = world.proxy(world.emulators("cloud", "local"), routes=ROUTES, tuning={"loop_failover": "reject"})
    agent = Agent(MESSAGES, model="claude-1")
    agent.ask(client)
    agent.model = "private-1"
    assert backend_of(agent.ask(client)) == "local"


def test_a_loop_stays_where_its_backend_is_in_the_new_route(world):
    client = world.proxy(world.emulators("cloud", "local"), routes=ROUTES)
    agent = Agent(MESSAGES, model="claude-1")
    agent.ask(client)
    agent.model = "any"
    assert [backend_of(agent.ask(client)) for _ in range(2)] == ["cloud", "local"]


def test_a_count_of_tokens_stays_in_its_route_too(world):
    client = world.proxy(world.emulators("cloud", "local"), routes=ROUTES)
    agent = Agent(MESSAGES, model="claude-1")
    agent.ask(client)
    agent.model = "private-1"
    assert backend_of(client.post(**agent.request() | {"url": "/v1/messages/count_tokens"})) == "local"


@pytest.mark.parametrize(("fallback", "status"), [([], 500), (["sonnet"], 200)])
def test_a_twin_serves_a_loop_only_from_inside_its_route(world, fallback, status):
    routes = {"opus": {"to": ["opus"], "fallback": fallback}, "sonnet": {"to": ["sonnet"]}}
    answer = {"choices": [{"message": {"tool_calls": [{"id": "call_Zq81LmN0pQ2rS3tU"}]}, "finish_reason": "stop"}]}
    backends = world.emulators("opus", boundary="acme") | world.scripted("sonnet", answer, boundary="acme")
    client = world.proxy(backends, routes=routes)
    agent = Agent(MESSAGES, model="opus")
    agent.ask(client)
    world.providers.script = FaultScript(failures={"opus": "500"})
    assert (client.post(**agent.request()).status_code, len(world.seen)) == (status, len(fallback))


def test_state_that_a_provider_holds_cannot_change_its_route(world):
    client = world.proxy(world.emulators("cloud", "local"), routes=ROUTES)
    first = client.post("/v1/responses", json={"model": "claude-1", "input": "Hello."}).json()
    world.asked()
    follow_up = {"input": "More.", "previous_response_id": first["id"]}
    refused = client.post("/v1/responses", json=follow_up | {"model": "private-1"})
    error = json.loads(refused.text)["error"]
    assert (refused.status_code, error["code"], world.asked()) == (400, "state_outside_route", [])
    assert "previous_response_id" in error["message"]
    assert backend_of(client.post("/v1/responses", json=follow_up | {"model": "any"})) == "cloud"


@pytest.mark.parametrize("tuning", [{"min_turns_before_switch": 3}, {"switch_margin": 1}])
def test_no_tuning_keeps_a_conversation_on_a_fallback_while_its_first_choice_is_well(world, tuning):
    client = world.proxy(world.emulators("cloud", "local"), routes=ROUTES, tuning=tuning)
    agent = Agent(MESSAGES, model="claude-1", headers={"x-session-id": "s"})
    agent.ask(client)
    agent.ask(client)
    agent.model = "any"
    assert backend_of(agent.ask(client)) == "local"
