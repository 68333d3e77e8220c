"""Law 2: a request fails only when nothing can serve."""

import asyncio
from concurrent.futures import CancelledError

import pytest

from harness.policy import AsyncGuard, Guard, Model, Tuning, UnservedError
from tests.policy.wires import ASK, CALL, CHAT, HELLO, LOOP, MESSAGES, Wires, ok, said, sse, status, streams

DOWN = {"a": status(500)}
CAPPED = {"a": status(400, "You have reached your specified API usage limits.")}
STRANGE = {"a": status(400, "The moon is in the wrong house.")}
ACCOUNTS = {"a": Model(model="sonnet"), "o": Model(model="opus"), "b": Model(model="sonnet")}


def asked(wires, backends, *arguments, session=None, **fields):
    headers = {"x-session-id": str(session)} if session is not None else {}
    wires.serve(backends, *arguments, headers=headers, **fields)
    return wires.asked


def says(*texts):
    history = [HELLO]
    for text in texts:
        history += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": text}]
    return {"messages": history}


@pytest.mark.parametrize("failure", [status(500), status(529), status(401), status(429), TimeoutError(), CAPPED["a"]])
def test_three_failures_leave_a_backend_alone_on_every_replica_until_it_comes_back(store, failure):
    wires = Wires(Guard, store=store)
    other = Wires(AsyncGuard, store=store, clock=wires.clock)
    assert [asked(wires, {"a": failure}, session=one) for one in range(4)] == ["ab", "ab", "ab", "b"]
    assert asked(other, {}) == "b"
    assert asked(other, {}, tenant="other") == asked(other, {}, requested_model="other") == "a"
    wires.clock.now += 2
    assert [asked(other, {}), asked(wires, {})] == ["a", "a"]


def test_each_try_that_fails_doubles_the_cooldown_up_to_five_minutes():
    wires = Wires(Guard)
    for one in range(3):
        asked(wires, DOWN, session=one)
    gaps = []
    for _ in range(10):
        began = wires.clock.now
        while asked(wires, DOWN) == "b":
            wires.clock.now += 1
        gaps.append(wires.clock.now - began)
    assert gaps == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]


def test_only_one_request_has_the_try():
    wires = Wires(Guard)
    other = Wires(Guard, store=wires.guard.policy.store, clock=wires.clock)
    for one in range(3):
        asked(wires, DOWN, session=one)
    wires.clock.now += 2
    meanwhile = []
    assert asked(wires, {"a": lambda _: meanwhile.append(asked(other, {})) or ok()}) == "a"
    assert meanwhile == ["b"]


@pytest.mark.parametrize(("session", "turns"), [(None, 4), ("s", 9)])
def test_one_conversation_cannot_get_a_backend_left_alone(session, turns):
    wires = Wires(Guard, tuning=Tuning(failure_cooldown_seconds=0))
    for turn in range(turns):
        asked(wires, DOWN, says(*["More."] * turn), session=session)
    assert asked(wires, {}, session="other") == "a"


def test_a_success_ends_the_row_even_if_it_began_before_the_failures():
    wires = Wires(Guard)
    other = Wires(Guard, store=wires.guard.policy.store, clock=wires.clock)

    def slowly(_):
        assert [asked(other, DOWN, session=one) for one in range(2)] == ["ab", "ab"]
        return ok()

    asked(wires, {"a": slowly})
    assert [asked(wires, DOWN, session=2), asked(wires, {})] == ["ab", "a"]


def test_a_cooldown_rejects_nothing_and_a_loop_still_goes_to_its_own_backend_first():
    wires = Wires(Guard, {"a": Model(boundary="acme"), "b": Model(boundary="acme")})
    loop = wires.open_loop()
    for one in range(3):
        asked(wires, DOWN, session=one)
    assert asked(wires, DOWN, loop) == "ab"
    assert asked(wires, {}, candidates=["a"]) == "a"


def test_streams_that_break_after_output_count_too():
    wires = Wires(Guard)
    cut = {"a": streams(sse({"choices": [{"delta": {"content": "So"}}]}))}
    assert [asked(wires, cut, session=one) for one in range(4)] == ["a", "a", "a", "b"]


@pytest.mark.parametrize("blameless", [status(400, "prompt is too long: 9 tokens > 8 maximum"), status(401)])
def test_what_the_client_must_mend_blames_no_backend_and_goes_to_no_other(blameless):
    wires = Wires(Guard)
    keys = {"client_keys": {"a": "expired"}}
    assert [asked(wires, {"a": blameless}, session=one, **keys) for one in range(5)] == ["a"] * 5


def test_unexplained_errors_keep_new_conversations_away_and_warm_ones_where_they_are():
    wires = Wires(Guard)
    asked(wires, {}, session="warm")
    assert [asked(wires, STRANGE, session=one) for one in range(4)] == ["a", "a", "a", "b"]
    assert asked(wires, {}, says("More."), session="warm") == "a"


@pytest.mark.parametrize("session", [None, "s"])
def test_an_unexplained_error_traps_nobody_and_a_mere_retry_moves_nothing(session):
    wires = Wires(Guard)
    assert [asked(wires, STRANGE, says("More."), session=session) for _ in range(4)] == ["a"] * 4
    assert [asked(wires, STRANGE, says("Go on."), session=session) for _ in range(2)] == ["a", "b"]


def leaves(wires, seconds, body=None):
    def hangs(_):
        wires.clock.now += seconds
        raise CancelledError

    with pytest.raises(CancelledError):
        wires.serve({"a": hangs}, body)
    return wires.asked


def test_a_request_that_comes_again_after_a_long_silence_goes_elsewhere_and_the_failure_is_told(door):
    wires, heard = Wires(door), []
    leaves(wires, 30)
    assert asked(wires, {}, says("Another question."), on_failure=heard.append) == "a"
    assert asked(wires, {}, on_failure=heard.append) == "b"
    assert [(failure.model, failure.kind) for failure in heard] == [("a", "timed_out")]
    assert asked(wires, {}) == "a"


@pytest.mark.parametrize(("times", "then"), [(1, "a"), (2, "b")])
def test_so_does_one_that_comes_for_the_third_time(times, then):
    wires = Wires(Guard)
    for _ in range(times):
        leaves(wires, 3)
    assert asked(wires, {}) == then


def test_a_task_that_is_cancelled_is_a_client_that_left():
    wires = Wires(AsyncGuard)

    async def hangs(_):
        wires.clock.now += 60
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(wires.guard.serve(CHAT, {}, ASK[CHAT], hangs))
    assert asked(wires, {}) == "b"


@pytest.mark.parametrize("failure", [CAPPED["a"], status(401), status(429, retry_after=11)])
def test_the_same_model_takes_a_loop_over_from_a_backend_that_is_out_for_long(door, failure):
    wires = Wires(door, ACCOUNTS)
    assert asked(wires, {"a": failure}, wires.open_loop()) == "ab"
    assert [attempt.edits for attempt in wires.sent] == [(), ("hand-off",)]


def test_a_short_trouble_hands_nothing_off_until_it_has_lasted_half_a_minute():
    wires = Wires(Guard, ACCOUNTS)
    loop = wires.open_loop()
    assert asked(wires, {"a": [status(429, retry_after=10), ok()]}, loop) == "aa"
    assert asked(wires, DOWN, loop) == "aa"
    wires.clock.now += 30
    assert asked(wires, DOWN, loop) == "ab"


def test_a_loop_outlives_a_backend_that_hangs_longer_than_its_client_waits():
    wires = Wires(Guard, ACCOUNTS)
    loop = wires.open_loop()
    assert [leaves(wires, 3, loop) for _ in range(3)] == ["a"] * 3
    leaves(wires, 30, loop)
    assert asked(wires, {}, loop) == "b"


@pytest.mark.parametrize(
    "options", [{"models": ["a", "b"]}, {"models": ACCOUNTS, "tuning": Tuning(loop_failover="reject")}]
)
def test_no_other_model_takes_it_over_and_none_at_all_under_reject(options):
    wires = Wires(Guard, **options)
    assert asked(wires, CAPPED, wires.open_loop()) == "a"


def beside_a_result(*texts):
    call = {"type": "tool_use", "id": CALL["id"], "name": "ls", "input": {}}
    result = {"type": "tool_result", "tool_use_id": CALL["id"], "content": "ok"}
    words = [{"type": "text", "text": text} for text in texts]
    return {
        "messages": [HELLO, {"role": "assistant", "content": [call]}, {"role": "user", "content": [result, *words]}]
    }


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ([], ["Go on."], "ab"),
        (["Go on."], ["Go on.", "Go on."], "ab"),
        ([], ["<system-reminder>It is noon.</system-reminder>\nGo on."], "ab"),
        (["Go on."], ["Go on."], "a"),
        ([], ["\n<system-reminder>It is noon.</system-reminder>"], "a"),
    ],
)
def test_another_model_takes_over_once_the_user_adds_words_even_beside_a_result(first, second, expected):
    wires = Wires(Guard)
    wires.serve({"a": ok({"content": beside_a_result()["messages"][1]["content"]})}, api=MESSAGES)
    assert asked(wires, CAPPED, beside_a_result(*first), MESSAGES) == "a"
    assert asked(wires, CAPPED, beside_a_result(*second), MESSAGES) == expected


def test_a_loop_is_not_trapped_by_an_unexplained_error_either():
    wires = Wires(Guard)
    loop = wires.open_loop()
    goes_on = {"messages": [*LOOP, {"role": "user", "content": "Go on."}]}
    assert [asked(wires, STRANGE, body) for body in (loop, loop, goes_on, goes_on)] == ["a", "a", "a", "b"]


@pytest.mark.parametrize("session", [None, "s"])
@pytest.mark.parametrize(("boundary", "heir"), [("acme", "n"), ("other", "b")])
def test_a_renamed_backend_leaves_its_loops_to_its_boundary_or_else_to_a_guess(store, session, boundary, heir):
    before = Wires(Guard, {"a": Model(boundary="acme"), "b": Model()}, store=store)
    asked(before, {"a": ok(said(tool_calls=[CALL]))}, session=session)
    after = Wires(Guard, {"b": Model(), "n": Model(boundary=boundary)}, store=store, clock=before.clock)
    assert asked(after, {}, {"messages": LOOP}, session=session) == heir


@pytest.mark.parametrize(("boundary", "keeps_it"), [("acme", True), ("other", False)])
@pytest.mark.parametrize("body", [ASK[MESSAGES], beside_a_result()], ids=["between turns", "in a loop"])
def test_a_refusals_token_goes_to_the_fallback_model(boundary, keeps_it, body):
    wires = Wires(Guard, {"a": Model(boundary="acme"), "b": Model(boundary=boundary)})
    wires.serve({"a": ok({"content": beside_a_result()["messages"][1]["content"]})}, api=MESSAGES)
    wires.serve({"a": ok({"content": [], "stop_details": {"fallback_credit_token": "t0ken"}})}, body, MESSAGES)
    assert asked(wires, {}, body | {"fallback_credit_token": "t0ken"}, MESSAGES, proposal="b") == "b"
    assert ("fallback_credit_token" in wires.sent[0].body) == keeps_it


def test_a_wait_that_came_in_words_reaches_the_router_as_a_header():
    failed = {
        "type": "response.failed",
        "response": {"error": {"code": "rate_limit_exceeded", "message": "Try again in 30.1s."}},
    }
    error = Wires(Guard, ["a"]).serve({"a": streams(sse(failed))}, api="openai-responses")
    assert (type(error), error.status, error.headers["retry-after"]) == (UnservedError, 429, "31")


def test_five_different_requests_that_open_alike_leave_a_dead_backend_alone():
    wires = Wires(Guard)
    assert [asked(wires, DOWN, says(f"Example {number}.")) for number in range(6)] == ["ab"] * 5 + ["b"]


def test_one_request_that_keeps_failing_holds_up_nobody_else():
    wires = Wires(Guard)
    assert [asked(wires, DOWN) for _ in range(7)] == ["ab"] * 7


def test_a_retry_comes_before_a_backend_that_gives_everyone_unexplained_errors():
    wires = Wires(Guard)
    for one in range(3):
        asked(wires, {"b": STRANGE["a"]}, session=one, proposal="b")
    assert asked(wires, DOWN | {"b": STRANGE["a"]}) == "aab"


def test_another_conversations_old_bad_request_hands_no_loop_off():
    wires = Wires(Guard, ACCOUNTS)
    wires.open_loop()
    asked(wires, STRANGE, session="other")
    wires.clock.now += 31
    assert asked(wires, DOWN, {"messages": LOOP}) == "aa"


def test_observing_never_tries_another_backend():
    assert asked(Wires(Guard), DOWN, mode="observe") == "aa"
