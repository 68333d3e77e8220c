"""`import` says "0 incidents" only of a capture in which it could judge every request."""

import json

import pytest

from harness.corpus.load import load_corpus
from harness.providers.apis import APIS
from tests.captures.traffic import Agent, Follower, failing, har, healthy, imported, incident


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("content", [lambda text: {"text": text}, lambda _: {}], ids=["bodies", "no bodies"])
def test_a_har_entry_with_status_0_may_have_been_answered(api, content, tmp_path):
    result, path = imported(tmp_path, har([line | {"status": 0} for line in incident(api)], content))
    assert "a tool loop of east went to west" in result.stdout
    assert (failing(path), failing(path, Follower())) == ([], ["incident-1/request-3"])


def test_a_request_that_nothing_answered_or_goes_on_from_has_failed(tmp_path):
    log = Agent("openai-chat").says("Hello").asks("east", fails="500").asks("west", calls=1).asks("west").log
    log[0] |= {"status": 0, "response": ""}
    result, path = imported(tmp_path, har(log))
    (scenario,) = load_corpus(path).scenarios()
    assert [step.dispatch for step in scenario.steps] == ["failed", "ok", "ok"]
    assert "0 incidents" in result.stdout


def test_foreign_reasoning_without_an_answer_is_not_taken_as_accepted(tmp_path):
    log = Agent("anthropic-messages").says("Hello").asks("east", reasons=True).says("Go on").asks("west").log
    log[1] |= {"status": 0, "response": ""}
    assert "reasoning of east went to west" in imported(tmp_path, har(log))[0].stdout


@pytest.mark.parametrize("field", ["modle", "Model", "mdoel", "model_name", "served_model"])
def test_a_misspelt_model_is_pointed_out(field, tmp_path):
    log = [line | {field: "east"} for line in incident("openai-chat")]
    result, path = imported(tmp_path, log)
    assert (result.exit_code, path.exists()) == (2, False)
    column = json.dumps(log[1]).index(f'"{field}"') + 1
    assert f'capture:2:{column}: unknown field "{field}" (did you mean "model"?)' in result.stderr


def test_a_log_s_other_fields_are_ignored(tmp_path):
    extras = {"latency": 3, "request_id": "r", "timestamp": 1, "api_key": "k", "model_group": "g", "model": "east"}
    assert "0 incidents" in imported(tmp_path, [line | extras for line in healthy("gemini")[:3]])[0].stdout


def under_an_alias(log):
    return [line | {"request": line["request"] | {"model": "auto"}} for line in log]


def without_responses(log):
    return [line | {"response": None} for line in log]


LOOP = Agent("openai-chat").says("Hello").asks("east", calls=1).asks("east", fails="500").log
FOREIGN_REASONING = Agent("anthropic-messages").says("Hello").asks("east", reasons=True).says("Go on").asks("west").log
ELSEWHERE = "https://bedrock.example/model/claude/converse"


@pytest.mark.parametrize(
    ("log", "why"),
    [
        (LOOP[1:], "the capture does not show who began its tool loop"),
        (
            [{"api": "openai-responses", "request": {"model": "a", "previous_response_id": "resp_1", "input": "Hi"}}],
            "the capture does not show who issued its state",
        ),
        (FOREIGN_REASONING[1:], "it was refused, and the capture does not show whose reasoning"),
        (under_an_alias(LOOP), "nothing says which model got it"),
        (without_responses(under_an_alias(LOOP)), "nothing says which model got it"),
        ([LOOP[0], LOOP[1] | {"request": ""}], "its body was not captured"),
        ([LOOP[0], LOOP[1] | {"request": {"modle": "west", "messages": []}}], "it names no model"),
        ([LOOP[0], LOOP[1] | {"url": ELSEWHERE}], "not a request to one of the four APIs"),
    ],
)
def test_it_says_where_it_cannot_tell(log, why, tmp_path):
    result, _ = imported(tmp_path, log)
    assert why in result.stdout
    assert ", no verdict on 1 record\n" in result.stdout
    assert "0 incidents" not in result.stdout


def test_a_call_that_holds_no_conversation_leaves_no_doubt(tmp_path):
    log = [*LOOP, LOOP[0] | {"url": "https://example.com/v1/embeddings"}]
    assert "2 steps, 0 incidents\n" in imported(tmp_path, log)[0].stdout


def gemini(model, contents, *parts):
    response = {"candidates": [{"content": {"role": "model", "parts": list(parts)}}]}
    return {"api": "gemini", "model": model, "status": 200, "request": {"contents": contents}, "response": response}


def call(name, signature="", **fields):
    return {"functionCall": {"name": name, "args": {}, **fields}} | (
        {"thoughtSignature": signature} if signature else {}
    )


@pytest.mark.parametrize(
    ("of_east", "of_west", "repeated"),
    [
        (call("ls", "ZWFzdA"), call("ls", "d2VzdA", id="call_7"), call("ls", "d2VzdA")),
        (call("ls", "ZWFzdA", id="0"), call("ls", "d2VzdA"), call("ls", "d2VzdA", id="0")),
        (call("pwd"), call("ls"), call("ls", id="the-client's")),
    ],
    ids=["id dropped", "id added", "unsigned"],
)
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("goes_to", "verdict"), [("west", "0 incidents"), ("east", "1 incident")])
def test_a_call_whose_id_the_client_changed_is_still_its_issuer_s(
    of_east, of_west, repeated, order, goes_to, verdict, tmp_path
):
    opening = [{"role": "user", "parts": [{"text": "Where am I?"}]}]
    result = {"role": "user", "parts": [{"functionResponse": {"name": "ls", "response": {}}}]}
    log = [gemini("east", opening, of_east), gemini("west", opening, of_west)][::order]
    log.append(gemini(goes_to, [*opening, {"role": "model", "parts": [repeated]}, result], {"text": "Home."}))
    outcome, path = imported(tmp_path, log)
    assert (f"3 steps, {verdict}\n" in outcome.stdout, failing(path)) == (True, [])


@pytest.mark.parametrize(
    ("error", "status"),
    [
        ({"code": "invalid_encrypted_content"}, 400),
        ({"code": "previous_response_not_found"}, 400),
        ({"code": "context_length_exceeded"}, 400),
        ({"type": "invalid_request_error", "code": None}, 400),
        ({"code": 404}, 404),
        ({"code": "429"}, 429),
        ({"code": "rate_limit_exceeded"}, 429),
        ({"code": "server_error"}, 500),
    ],
    ids=str,
)
@pytest.mark.parametrize(
    "event",
    [
        lambda error: {"type": "response.failed", "response": {"status": "failed", "error": error}},
        lambda error: {"type": "error", "error": error},
        lambda error: {"type": "error", **error, "object": "error"},
    ],
    ids=["nested", "wrapped", "flat"],
)
def test_an_error_in_a_stream_has_its_own_status(error, status, event, tmp_path):
    log = incident("openai-responses")
    log[2] |= {"status": 200, "response": f"data: {json.dumps(event(error))}\n\n"}
    assert f"line 3, status {status})" in imported(tmp_path, log)[0].stdout
