import pytest

from tests.proxy.world import HELLO

PATH = "/v1/chat/completions"
ASKING = {"access-control-request-method": "POST", "access-control-request-headers": "authorization,content-type"}


@pytest.fixture(params=[None, {"team": {"key_env": "TEAM_KEY"}}], ids=["open", "with-clients"])
def client(request, world, monkeypatch):
    monkeypatch.setenv("TEAM_KEY", "made-up")
    return world.proxy(world.scripted("east"), allowed_hosts=["app.example"], clients=request.param)


def test_a_page_of_an_allowed_host_may_ask_and_may_read_answers_and_errors(client):
    origin = {"origin": "https://App.example:8443"}
    asked = client.options(PATH, headers=origin | ASKING)
    assert (asked.status_code, asked.headers["access-control-allow-headers"]) == (204, "authorization,content-type")
    answers = [
        asked,
        client.post(PATH, json=HELLO, headers=origin | {"x-api-key": "made-up"}),
        client.get("/no", headers=origin),
    ]
    assert {answer.headers["access-control-allow-origin"] for answer in answers} == {origin["origin"]}
    assert (answers[1].status_code, answers[1].headers["access-control-expose-headers"]) == (200, "*")


@pytest.mark.parametrize("origin", ["https://app.example.org", "null", "http://localhost:3000", "http://["])
def test_no_other_page_may(client, origin):
    answers = [
        client.options(PATH, headers={"origin": origin} | ASKING),
        client.post(PATH, json=HELLO, headers={"origin": origin, "x-api-key": "made-up"}),
    ]
    assert [name for answer in answers for name in answer.headers if name.startswith("access-control")] == []
