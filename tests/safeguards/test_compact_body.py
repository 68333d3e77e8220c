"""Compaction of real requests. The emulated providers say whether what is left can be sent."""

import copy
import json
import random

import pytest

from harness.policy import BodyError, Guard, PolicyError, UnservedError, read_body
from harness.providers.apis import APIS, parts_of
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Backend, Part, Reply, of_kind
from harness.replay.compacted import Original, of_compaction
from harness.safeguards import compact_body
from tests.support import agent_request

CHAT, RESPONSES, ANTHROPIC, GEMINI = APIS
DIALECTS = ("openai", "anthropic", "gemini", "deepseek", "kimi", "mistral", "openrouter")
BACKENDS = [
    *((CHAT, Backend(dialect=dialect)) for dialect in DIALECTS),
    (CHAT, Backend(call_ids="numbered")),
    (RESPONSES, Backend()),
    (ANTHROPIC, Backend()),
    (ANTHROPIC, Backend(prefix_check=True)),
    (GEMINI, Backend()),
]
LONG = "word " * 400


class Talk:
    def __init__(self, api, backend=None):
        self.api, self.speech, self.providers = api, APIS[api], Providers({"m": backend or Backend()})
        self.history = self.speech.render([Part("user", f"The task: {LONG}")])

    @property
    def body(self):
        return agent_request(self.api, self.history)

    def turn(self, calls=1, text=LONG, reasons=True):
        self.providers.script = FaultScript(reply=Reply(reasons=reasons, calls=calls))
        self.providers.handle("m", self.api, self.body, stream=False)
        self.take(*self.providers.take_journal(), text)

    def take(self, entry, text):
        results = [Part("result", text, call.id, at="read") for call in of_kind(entry.reply, "call")]
        self.history += self.speech.returned(entry.whole) + self.speech.render(results or [Part("user", text)])


def texts(api, body, kind):
    return [part.text for part in of_kind(parts_of(api, body), kind)]


def seals(api, body):
    return [block.digest for block in read_body(api, body).reasoning]


@pytest.mark.long
@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize(("reasons", "budget"), [(False, 32_000), (True, 16_000)])
def test_two_hundred_calls_in_one_loop_come_to_half_the_budget(api, reasons, budget):
    talk = Talk(api, Backend(requires_signatures=reasons))
    for _ in range(200):
        talk.turn(reasons=reasons)
    fitted = compact_body(api, talk.body, budget_tokens=budget)
    calls = texts(api, fitted.body, "call")
    assert (fitted.changed, fitted.over_budget) == (True, False)
    assert budget / 3 < fitted.tokens <= budget / 2
    assert calls == texts(api, talk.body, "call")[-len(calls) :] != texts(api, talk.body, "call")
    assert [LONG in text for text in texts(api, fitted.body, "result")[-6:]] == [False] + [True] * 5
    assert talk.providers.would_serve("m", api, fitted.body)


@pytest.mark.parametrize("api", [RESPONSES, ANTHROPIC, GEMINI])
def test_the_open_turn_keeps_all_its_reasoning_while_that_fits_and_the_last_of_it_always(api):
    talk = Talk(api)
    talk.turn(calls=0)
    for reasons in [True] * 20 + [False] * 2:
        talk.turn(reasons=reasons)
    _, *of_open_turn = seals(api, talk.body)
    for budget, kept in ((5500, of_open_turn), (1, of_open_turn[-1:])):
        fitted = compact_body(api, talk.body, budget_tokens=budget)
        assert (fitted.changed, fitted.over_budget, seals(api, fitted.body)) == (True, budget == 1, kept)
        assert talk.providers.would_serve("m", api, fitted.body)


def test_thinking_that_stays_has_no_gap():
    talk = Talk(ANTHROPIC)
    for _ in range(3):
        talk.turn(text="ok")
    talk.history[2]["content"][0]["content"] = [{"type": "tool_reference", "tool_name": "read"}]
    fitted = smallest(ANTHROPIC, talk.body)
    assert (len(texts(ANTHROPIC, fitted, "call")), seals(ANTHROPIC, fitted)) == (2, seals(ANTHROPIC, talk.body)[-1:])
    assert talk.providers.would_serve("m", ANTHROPIC, fitted)


@pytest.mark.parametrize("prefix_check", [False, True])
def test_a_guard_gives_up_the_open_turn_s_thinking_only_to_a_model_that_refuses_it(prefix_check):
    talk, draw = Talk(ANTHROPIC, Backend(prefix_check=prefix_check)), random.Random(1)
    guard, refusals, served = Guard(["m"], budget_tokens=2000), set(), []

    def send(attempt):
        answer = talk.providers.handle("m", ANTHROPIC, attempt.body, stream=False)
        (entry,) = talk.providers.take_journal()
        if entry.refusal:
            refusals.add(entry.refusal.rule)
            raise UnservedError(answer.status, str(entry.refusal))
        served.append(entry)
        return entry.whole

    for _ in range(30):
        talk.providers.script = FaultScript(reply=Reply(reasons=True, calls=draw.choice([0, 1, 1, 3])))
        guard.serve(ANTHROPIC, {"x-session-id": "s"}, talk.body, send)
        if read_body(ANTHROPIC, talk.body).tool_loop and not prefix_check:
            assert seals(ANTHROPIC, served[-1].body)[-1:] == seals(ANTHROPIC, talk.body)[-1:]
        talk.take(served[-1], LONG)
    assert refusals == ({"anthropic-prefix"} if prefix_check else set())


@pytest.mark.parametrize(("api", "backend"), BACKENDS)
def test_the_provider_accepts_what_is_left_of_any_conversation(api, backend):
    talk, draw, changes = Talk(api, backend), random.Random(1), 0
    for _ in range(30):
        talk.turn(calls=draw.choice([0, 1, 1, 3]), text=draw.choice(["ok", LONG]))
        body, before = talk.body, copy.deepcopy(talk.body)
        for budget in (1, 2000, 8000):
            fitted = compact_body(api, body, budget_tokens=budget)
            # A model that ties thinking to its prefix refuses the open turn's, which every other model needs.
            in_conflict = backend.prefix_check and fitted.changed and read_body(api, body).tool_loop
            sent = fitted.body | ({"prefix_mismatch_behavior": "drop_block"} if in_conflict else {})
            assert talk.providers.handle("m", api, sent, stream=False).status == 200
            (entry,) = talk.providers.take_journal()
            assert in_conflict or not entry.lost
            assert of_compaction(Original(api, body), fitted.body, budget) == []
            assert read_body(api, fitted.body).tail == read_body(api, body).tail
            assert (fitted.changed, fitted.over_budget) == (fitted.body != body, fitted.tokens > budget)
            changes += fitted.changed
        assert body == before
    assert changes > 45


def loop(*rounds, **more):
    return {"messages": [{"role": "user", "content": "Go."}, *(entry for one in rounds for entry in one)], **more}


def used(call_id, *beside, result=LONG, **more):
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": call_id, "name": "ls", "input": {}}]},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": call_id, "content": result, **more}, *beside],
        },
    ]


def smallest(api, body):
    return compact_body(api, body, budget_tokens=1).body


def test_it_starts_at_92_percent():
    body = loop(used("a"), used("b"))
    tokens = compact_body(ANTHROPIC, body, budget_tokens=10**6).tokens
    assert [compact_body(ANTHROPIC, body, budget_tokens=tokens / share).changed for share in (0.91, 0.93)] == [
        False,
        True,
    ]


def test_what_the_user_said_beside_a_result_stays():
    remark = {"type": "text", "text": "Leave the tests alone."}
    assert smallest(ANTHROPIC, loop(used("a", remark), used("b"))) == loop(
        [{"role": "user", "content": [remark]}], used("b")
    )


def test_a_call_that_is_still_running_stays_with_its_later_result():
    started, ended = used("a", result="started", status="running"), used("c")
    ended[1]["content"].append({"type": "tool_result", "tool_use_id": "a", "content": "done"})
    assert smallest(ANTHROPIC, loop(started, used("b"), ended, used("d"))) == loop(started, ended, used("d"))


def test_a_server_s_call_is_not_parted_from_its_result():
    call = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "code_execution", "input": {}}
    result = {"type": "code_execution_tool_result", "tool_use_id": "srvtoolu_1", "content": {}}
    opening, closing, whole = used("a", result="ok"), used("b", result="ok"), used("c", result="ok")
    opening[0]["content"].insert(0, call)
    closing[0]["content"].insert(0, result)
    whole[0]["content"][:0] = [{**call, "id": "srvtoolu_2"}, {**result, "tool_use_id": "srvtoolu_2"}]
    assert smallest(ANTHROPIC, loop(opening, closing, whole, used("d"))) == loop(opening, closing, used("d"))


def test_truncation_leaves_an_image_whole():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 500}}
    body = loop(used("a", result=[{"type": "text", "text": LONG * 20}, image]), *(used(c, result="") for c in "bcdef"))
    text, kept = compact_body(ANTHROPIC, body, budget_tokens=4000).body["messages"][2]["content"][0]["content"]
    assert (len(text["text"]), kept) == (250, image)


def test_a_carrier_stays_and_so_does_the_answer_that_parts_its_result_from_the_user():
    def called(call_id, **more):
        call = {"id": call_id, "type": "function", "function": {"name": "ls", "arguments": "{}"}}
        return [
            {"role": "assistant", "tool_calls": [call], **more},
            {"role": "tool", "tool_call_id": call_id, "content": "ok"},
        ]

    carrier = called("a", metadata={"openai:tool_search_items": ["ls"]})
    answer = [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "More."}]
    assert smallest(CHAT, loop(carrier, called("b"), answer, called("c"))) == loop(carrier, answer, called("c"))


def test_code_assist_s_envelope_stays():
    talk = Talk(GEMINI)
    for _ in range(3):
        talk.turn()
    assert smallest(GEMINI, talk.body) != talk.body
    assert smallest(GEMINI, {"project": "p", "request": talk.body}) == {
        "project": "p",
        "request": smallest(GEMINI, talk.body),
    }


def test_only_the_questions_in_the_middle_are_stubbed():
    talk = Talk(GEMINI)
    for number in range(3):
        talk.turn(calls=0, text=f"{number} {LONG}")
    kept = [text[:9] for text in texts(GEMINI, smallest(GEMINI, talk.body), "user")]
    assert kept == ["The task:", "[An earli", "[An earli", "2 word wo"]


@pytest.mark.parametrize(
    ("api", "body"), [(RESPONSES, {"input": LONG}), (CHAT, {"messages": [{"role": "system", "content": LONG}]})]
)
def test_what_cannot_shrink_is_over_budget_and_unchanged(api, body):
    fitted = compact_body(api, body, budget_tokens=100)
    assert (json.dumps(fitted.body), fitted.changed, fitted.over_budget) == (json.dumps(body), False, True)


def test_bad_input_is_named():
    with pytest.raises(BodyError, match=r"\$.messages\[0\]"):
        compact_body(CHAT, {"messages": [1]}, budget_tokens=1)
    with pytest.raises(PolicyError, match="budget_tokens"):
        compact_body(CHAT, {"messages": []}, budget_tokens=0)
