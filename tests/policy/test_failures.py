"""When a backend fails: who is asked next, how long the guard waits, and what the client is told."""

import json
import logging
from email.utils import formatdate

import pytest

from harness.policy import Constraints, Guard, Model, Reply, Tuning, UnservedError
from tests.policy.wires import ASK, CHAT, GEMINI, LOOP, MESSAGES, RESPONSES, Clock, Wires, ok, said, status

TWINS = {"a": Model(boundary="one"), "b": Model(), "t": Model(boundary="one")}
DOWN = [ConnectionRefusedError(), status(408), status(500), status(529), Reply(status=200, body=b"")]
DOWN += [Reply(status=200, body=b"<html>Sign in</html>"), ok({"error": {"type": "overloaded_error"}})]
ACCOUNT = [*map(status, (401, 402, 302)), status(400, "Your credit balance is too low.")]
SPEAKS_AGAIN = {"messages": [*LOOP, {"role": "user", "content": "Try again."}]}


@pytest.mark.parametrize("failure", [*DOWN, *ACCOUNT, status(429), status(429, retry_after=5), TimeoutError()])
def test_a_request_that_may_move_goes_on_at_once_and_a_bound_one_to_its_boundary(door, failure):
    wires = Wires(door, TWINS)
    loop = wires.open_loop()
    assert (wires.serve({"a": failure}).status, wires.asked) == (200, "ab")
    wires.clock.now += 5
    assert (wires.serve({"a": failure}, loop).status, wires.asked, wires.clock.waits) == (200, "at", [])


@pytest.mark.parametrize("failure", DOWN)
def test_a_bound_request_backs_off_and_asks_again(door, failure):
    wires = Wires(door, retries=2)
    assert wires.serve({"a": [failure, failure, ok()]}, wires.open_loop()).status == 200
    first, second = wires.clock.waits
    assert (wires.asked, 0.25 <= first <= 0.5 <= second <= 1) == ("aaa", True)


def test_requests_that_fail_together_do_not_return_together():
    waits = set()
    for session in "stu":
        wires = Wires(Guard, ["a"])
        wires.serve({"a": status(500)}, headers={"x-session-id": session})
        waits.update(wires.clock.waits)
    assert len(waits) == 3


@pytest.mark.parametrize("failure", [*ACCOUNT, status(500, x_should_retry="false"), status(429, retry_after=11)])
def test_a_backend_that_would_say_the_same_is_not_asked_again(door, failure):
    wires = Wires(door)
    error = wires.serve({"a": failure}, wires.open_loop())
    assert (error.status, error.headers, error.body, wires.asked) == (
        failure.status,
        failure.headers,
        failure.body,
        "a",
    )


@pytest.mark.parametrize(
    "limit",
    [
        status(429, retry_after=3),
        status(503, retry_after="3.0"),
        status(529, retry_after=4, retry_after_ms=3000),
        status(429, retry_after=formatdate(Clock().now + 3, usegmt=True)),
        Reply(status=429, body=b'{"error": {"details": [{"retryDelay": "3s"}]}}'),
    ],
)
def test_a_short_limit_is_waited_out(door, limit):
    wires = Wires(door)
    assert wires.serve({"a": [limit, ok()]}, wires.open_loop()).status == 200
    assert (wires.asked, wires.clock.waits) == ("aa", [3])


@pytest.mark.parametrize("value", ["soon", "nan", "inf", "", "-5"])
def test_a_wait_that_makes_no_sense_is_no_long_one(value):
    wires = Wires(Guard, ["a"])
    assert wires.serve({"a": [status(429, retry_after=value), ok()]}).status == 200
    assert wires.clock.waits[0] <= 0.5


@pytest.mark.parametrize(("retries", "asked"), [(0, "ab"), (1, "abb"), (2, "abba")])
def test_retries_caps_the_waits(door, retries, asked):
    wires = Wires(door, retries=retries)
    error = wires.serve({"a": status(429, retry_after=5), "b": status(429, retry_after=3)})
    assert (error.status, wires.asked) == (429, asked)


def test_when_all_are_limited_the_client_hears_the_soonest(door):
    wires = Wires(door, ["a", "b", "c"], retries=0)
    error = wires.serve({"a": status(429, retry_after=900), "b": status(429), "c": status(429, retry_after=60)})
    assert (error.status, error.headers, wires.asked) == (429, {"retry-after": "60"}, "abc")


def test_an_error_that_may_pass_says_more_than_one_that_will_not():
    assert Wires(Guard).serve({"a": status(402), "b": status(529)}).status == 529


@pytest.mark.parametrize(
    "refusal",
    [*map(status, (400, 403, 404, 413, 422)), UnservedError(400, "No."), {"error": {"type": "invalid_request_error"}}],
)
def test_a_bad_request_is_tried_once(door, refusal):
    wires = Wires(door)
    error = wires.serve({"a": refusal})
    expected = (400, json.dumps(refusal).encode()) if isinstance(refusal, dict) else (refusal.status, refusal.body)
    assert (error.status, error.body, wires.asked) == (*expected, "a")


def test_a_second_time_out_ends_a_request(door):
    wires = Wires(door, ["a", "b", "c", "d"], retries=3)
    assert wires.serve({"a": TimeoutError(), "b": status(500), "c": TimeoutError()}).status == 500
    assert wires.asked == "abc"


def test_a_fallback_that_refuses_the_state_does_not_speak_for_an_issuer_that_is_down():
    wires = Wires(Guard)
    refusal = status(400, "Invalid `signature` in `thinking` block")
    signed = [LOOP[0], LOOP[1] | {"thinking_blocks": [{"type": "thinking", "signature": "c2lnbmVk"}]}, LOOP[2]]
    assert wires.serve({"a": [status(529), ok()], "b": refusal}, {"messages": signed}).status == 200
    assert wires.asked == "aba"


def test_the_client_gets_the_backend_s_headers_but_not_its_account_or_its_connection(door):
    kept = {"retry-after": "30", "x-request-id": "r1", "x-ratelimit-remaining-tokens": "0", "content-type": "a/b"}
    private = ["Set-Cookie", "Content-Length", "Content-Encoding", "OpenAI-Organization", "Access-Control-Allow-Origin"]
    headers = {name.title(): value for name, value in kept.items()} | dict.fromkeys(private, "1")
    for code in (200, 429):
        answer = Wires(door, ["a"]).serve({"a": Reply(status=code, headers=headers, body=ok().body)})
        assert (answer.status, answer.headers, answer.body) == (code, kept, ok().body)


@pytest.mark.parametrize(
    "failure",
    [
        ConnectionError("cannot reach https://host/v1?key=AIzaSECRET"),
        status(500, "cannot reach https://host/v1?alt=sse&key=AIzaSECRET"),
        status(403, "Consumer 'api_key:AIzaSECRET' has been suspended."),
    ],
)
def test_no_log_or_error_shows_a_key(door, failure, caplog):
    error = Wires(door, ["a"]).serve({"a": failure})
    logging.getLogger("router").error("unserved", exc_info=error)
    assert "a failed with" in caplog.text
    assert "SECRET" not in caplog.text + error.body.decode()


@pytest.mark.parametrize(
    ("api", "words"),
    [
        (CHAT, "maximum context length is 100 tokens"),
        (RESPONSES, "exceeds the context window"),
        (MESSAGES, "tokens > 100 maximum"),
        (GEMINI, "exceeds the maximum number of tokens allowed (100)"),
    ],
)
def test_an_overflow_is_told_in_the_api_s_words(api, words):
    wires = Wires(Guard, {"a": Model(context_window=50), "b": Model(context_window=100)})
    error = wires.serve({}, json.loads(json.dumps(ASK[api]).replace("Hello.", "word " * 200)), api)
    said = json.loads(error.body)["error"]
    assert (error.status, error.headers, wires.asked) == (400, {"content-type": "application/json"}, "")
    assert words in said["message"]
    assert api in (MESSAGES, GEMINI) or said["code"] == "context_length_exceeded"


def test_a_loop_that_outgrows_its_model_overflows_and_one_whose_model_is_forbidden_is_rejected():
    wires = Wires(Guard, {"a": Model(context_window=100), "b": Model()})
    loop = wires.open_loop()
    assert wires.serve({}, loop, constraints=Constraints(unsafe=["a"])).status == 503
    assert wires.serve({}, {"messages": [*LOOP[:2], LOOP[2] | {"content": "word " * 200}]}).status == 400


@pytest.mark.parametrize(
    ("api", "shape"),
    [
        (CHAT, {"error": {"type": "server_error", "param": None, "code": None}}),
        (MESSAGES, {"type": "error", "error": {"type": "api_error"}}),
        (GEMINI, {"error": {"code": 503, "status": "UNAVAILABLE"}}),
    ],
)
def test_an_error_of_our_own_has_the_shape_of_the_client_s_api(door, api, shape):
    error = Wires(door).serve({}, api=api, candidates=[])
    assert (error.status, json.loads(error.body)) == (503, shape | {"error": shape["error"] | {"message": str(error)}})


@pytest.mark.parametrize("field", ["messages", "metadata"])
def test_a_body_that_is_nested_too_deeply_is_the_client_s_error(field):
    block = {"type": "text", "text": "Hi."}
    for _ in range(100_000):
        block = {"type": "document", "source": {"type": "content", "content": [block]}}
    error = Wires(Guard).serve({}, {**ASK[MESSAGES], field: [{"role": "user", "content": [block]}]}, MESSAGES)
    assert error.status == 400


def test_what_send_edits_is_its_own(door):
    def edits(attempt):
        attempt.body["messages"][0]["content"] += "!"
        return status(500)

    wires, body = Wires(door), {"messages": [{"role": "user", "content": "Hi"}]}
    wires.serve({"a": edits}, body)
    assert wires.sent[1].body == body == {"messages": [{"role": "user", "content": "Hi"}]}


def test_a_stuck_loop_is_handed_off_once_the_user_speaks_and_its_model_fails_again(door):
    wires, down = Wires(door), {"a": status(500)}
    loop = wires.open_loop()
    assert [wires.serve(down, loop).status for _ in range(2)] == [500, 500]
    assert (wires.serve({}, SPEAKS_AGAIN, proposal="b").status, wires.asked) == (200, "a")
    assert (wires.serve(down, SPEAKS_AGAIN).status, wires.asked) == (200, "ab")
    assert wires.sent[-1].decision.reason == "loop_handoff"


def test_a_follow_up_and_its_retry_stay_if_nothing_went_unserved_before_it(door):
    wires = Wires(door)
    wires.open_loop()
    assert [wires.serve({"a": status(500)}, SPEAKS_AGAIN).status for _ in range(2)] == [500, 500]


@pytest.mark.parametrize(
    ("tuning", "failure", "code"),
    [(Tuning(), status(429, retry_after=5), 429), (Tuning(loop_failover="reject"), status(500), 500)],
)
def test_neither_a_short_limit_nor_a_router_that_forbids_it_hands_a_loop_off(tuning, failure, code):
    wires = Wires(Guard, tuning=tuning)
    wires.serve({"a": status(500)}, wires.open_loop())
    assert (wires.serve({"a": failure, "b": ok(said())}, SPEAKS_AGAIN).status, set(wires.asked)) == (code, {"a"})
