"""A backend's share of the work, and what keeps work away from it."""

from collections import Counter

import pytest
from aiohttp import web

from harness.policy import Guard, PolicyError
from harness.providers.emulator import FaultScript
from tests.proxy.world import ANSWER, CHAT, HELLO, MESSAGES, Agent, backend_of

SEARCH = {"type": "web_search_20250305", "name": "web_search"}
SAID = {"role": "assistant", "content": [{"type": "text", "text": "Hi."}], "stop_reason": "end_turn"}
CALL = {"type": "tool_use", "id": "toolu_Zq81LmN0pQ2rS3tU", "name": "read", "input": {}}
CLOUD = {"platform": "bedrock", "key_env": "EAST_KEY"}


def placed(weights, *, has_ids=True):
    guard, models = Guard(list("abc"), weights=weights), []
    for number in range(600):
        headers = {"x-session-id": str(number)} if has_ids else {}
        body = {"messages": [{"role": "user", "content": str(number)}]}
        guard.serve(CHAT, headers, body, lambda sent: models.append(sent.model) or ANSWER, proposal=list("abc"))
    return models


@pytest.mark.parametrize("has_ids", [True, False])
def test_new_conversations_are_shared_by_weight(has_ids):
    counts = Counter(placed({"a": 3, "c": 0}, has_ids=has_ids))
    assert (380 < counts["a"] < 520, counts["c"]) == (True, 0)


def test_equal_weights_move_nothing_and_a_larger_one_only_attracts():
    before = placed(None)
    assert placed(dict.fromkeys("abc", 2.5)) == before
    assert all(new in (old, "a") for old, new in zip(before, placed({"a": 2}), strict=True))


@pytest.mark.parametrize("weights", [{"a": -1}, {"a": float("nan")}, {"a": "1"}, {"other": 1}])
def test_a_bad_weight_is_refused(weights):
    with pytest.raises(PolicyError, match="weights"):
        Guard(["a"], weights=weights)


def draining_east(world):
    return world.proxy(world.emulators("east", weight=0) | world.emulators("west"))


@pytest.mark.parametrize("headers", [{}, {"x-session-id": "s"}])
def test_a_conversation_leaves_a_drained_backend_once_its_loop_is_over(world, headers):
    agent = Agent(MESSAGES, headers=headers)
    agent.ask(world.proxy(world.emulators()), "east")
    client = draining_east(world)
    assert [backend_of(agent.ask(client)) for _ in range(2)] == ["east", "west"]


def test_a_drained_backend_keeps_what_it_holds_and_gets_nothing_new(world):
    asked, to_east = {"model": "agent", "input": "Hello."}, {"x-routing-proposal": "east"}
    made = world.proxy(world.emulators()).post("/v1/responses", json=asked, headers=to_east).json()["id"]
    client = draining_east(world)
    assert backend_of(client.get(f"/v1/responses/{made}")) == "east"
    assert backend_of(client.post("/v1/responses", json=asked | {"previous_response_id": made})) == "east"
    assert backend_of(client.post("/v1/responses", json=asked, headers=to_east)) == "west"
    assert backend_of(client.post("/v1/conversations")) == "west"


@pytest.mark.parametrize("headers", [{"x-session-id": "s"}, {"x-routing-proposal": "east"}])
def test_an_upload_can_still_join_what_a_drained_backend_holds(world, headers):
    asked = {"model": "agent", "input": "Hello."}
    world.proxy(world.emulators()).post("/v1/responses", json=asked, headers={"x-routing-proposal": "east"} | headers)
    assert backend_of(draining_east(world).post("/v1/conversations", headers=headers)) == "east"


def test_a_drained_backend_serves_when_nothing_else_can(world):
    world.providers.script = FaultScript(failures={"west": "500"})
    assert backend_of(Agent(MESSAGES).ask(draining_east(world))) == "east"


def test_a_platform_gets_only_its_apis_and_endpoints(world):
    client = world.proxy(world.scripted("cloud", **CLOUD) | world.scripted("own", {"id": "file-1"} | ANSWER))
    for number in range(8):
        client.post("/v1/chat/completions", json=HELLO, headers={"x-session-id": str(number)})
    client.post("/v1/files", files={"file": b"x"}, headers={"anthropic-version": "2023-06-01"})
    assert [one.backend for one in world.seen] == ["own"] * 9


def with_a_reserve(world, cloud, own):
    backends = world.scripted("cloud", cloud, **CLOUD) | world.scripted("own", own)
    return world.proxy(backends, routes={"*": {"to": ["cloud"], "fallback": ["own"]}})


def test_a_feature_keeps_a_request_from_a_platform_that_lacks_it(world):
    client = with_a_reserve(world, SAID, SAID)
    answers = [client.post("/v1/messages", json=HELLO | {"tools": tools}) for tools in ([], [SEARCH])]
    assert list(map(backend_of, answers)) == ["cloud", "own"]


@pytest.mark.parametrize(("there", "status"), [(200, 200), (400, 529)])
def test_such_a_platform_is_the_last_resort_and_its_refusal_hides_no_outage(world, there, status):
    client = with_a_reserve(world, lambda _: web.json_response(SAID, status=there), lambda _: web.Response(status=529))
    assert client.post("/v1/messages", json=HELLO | {"tools": [SEARCH]}).status_code == status
    assert [one.backend for one in world.seen] == ["own", "own", "cloud"]


def test_refusing_a_feature_that_it_lacks_does_not_count_against_a_platform(world):
    def cloud(_):
        return web.json_response(SAID, status=400 if b"web_search" in world.seen[-1].data else 200)

    backends = world.scripted("cloud", cloud, **CLOUD) | world.scripted("twin", cloud, **CLOUD)
    client = world.proxy(backends, routes={"*": {"to": ["cloud"], "fallback": ["twin"]}})
    for number in range(4):
        client.post("/v1/messages", json=HELLO | {"tools": [SEARCH]}, headers={"x-session-id": str(number)})
    assert backend_of(client.post("/v1/messages", json=HELLO)) == "cloud"


@pytest.mark.parametrize("need", ["search", "file"])
def test_a_loop_leaves_a_platform_that_lacks_what_it_now_needs(world, need):
    client = with_a_reserve(world, SAID | {"content": [CALL], "stop_reason": "tool_use"}, SAID | {"id": "file_1"})
    assert backend_of(client.post("/v1/messages", json=HELLO)) == "cloud"
    client.post("/v1/files", files={"file": b"x"}, headers={"anthropic-version": "2023-06-01"})
    content = [{"type": "document", "source": {"type": "file", "file_id": "file_1"}}] if need == "file" else "ok"
    result = {"type": "tool_result", "tool_use_id": CALL["id"], "content": content}
    history = [*HELLO["messages"], {"role": "assistant", "content": [CALL]}, {"role": "user", "content": [result]}]
    answer = client.post("/v1/messages", json=HELLO | {"messages": history, "tools": [SEARCH] * (need == "search")})
    assert (backend_of(answer), "hand-off" in answer.headers["x-routing-edits"]) == ("own", True)
