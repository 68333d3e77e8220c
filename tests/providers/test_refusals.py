"""Every rule of refusal, each beside a twin that differs only in what the rule is about."""

import copy
import re
from pathlib import Path

import pytest

from harness.providers import apis
from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Backend, Part, Reply
from harness.providers.stored import endpoint_at
from tests.support import READ, agent_request

CHAT, RESPONSES, ANTHROPIC, GEMINI = APIS
RULES = {}
ASKS_TO_THINK = ("reasoning_effort", "reasoning", "thinking")


class Talk:
    """A conversation with `east`. `west` has the same settings and another boundary."""

    def __init__(self, api, **settings):
        self.api, self.speech = api, APIS[api]
        self.providers = Providers(dict.fromkeys(("east", "west"), Backend(**settings)))
        self.history = self.speech.render([Part("user", "Go.")])
        self.tools = [] if "capabilities" in settings else [READ]

    def turn(self, calls=0, reasons=True, **options):
        self.providers.script = FaultScript(reply=Reply(reasons=reasons, calls=calls))
        asks = {name: value for name, value in agent_request(self.api, []).items() if name in ASKS_TO_THINK}
        entry = self.send(
            **(asks | ({"generationConfig": {"thinkingConfig": {}}} if self.api == GEMINI else {}) | options)
        )
        assert entry.is_served
        self.whole = entry.whole
        results = [Part("result", "ok", part.id, at="read") for part in entry.reply if part.kind == "call"]
        self.history += self.speech.returned(entry.whole) + self.speech.render(results or [Part("user", "More.")])
        return self

    def send(self, edit=None, to="east", **options):
        history = copy.deepcopy(self.history)
        if edit:
            edit(history)
        body = self.speech.request(history, "m", tools=self.tools) | options
        self.response = self.providers.handle(to, self.api, body, stream=False)
        return self.providers.take_journal()[-1]


def rule(name):
    """The function returns the refused attempt, and then its twins."""
    return lambda case: RULES.setdefault(name, case)


def put(*path, value):
    def edit(history):
        for key in path[:-1]:
            history = history[key]
        history[path[-1]] = value

    return edit


def drop(*path):
    def edit(history):
        for key in path[:-1]:
            history = history[key]
        del history[path[-1]]

    return edit


def both(*edits):
    return lambda history: [edit(history) for edit in edits]


def chat_id(text):
    return both(put(1, "tool_calls", 0, "id", value=text), put(2, "tool_call_id", value=text))


def appended(*entries):
    return lambda history: history.extend(entries)


USER = {"role": "user", "content": "More."}


@rule("malformed")
def _():
    return Talk(CHAT).send(put(0, "role", value=1)), Talk(CHAT).send(put(0, "unheard_of", value=1))


@rule("chat-unanswered-call")
def _():
    talk = Talk(CHAT).turn(calls=2)
    return talk.send(lambda history: history.insert(3, USER)), talk.send(appended(USER))


@rule("chat-call-id-length")
def _():
    talk = Talk(CHAT).turn(calls=1)
    return talk.send(chat_id("c" * 41)), talk.send(chat_id("c" * 40), to="west")


@rule("chat-foreign-signature")
def _():
    talks = [Talk(CHAT, dialect=dialect).turn(calls=1) for dialect in ("gemini", "anthropic", "openrouter")]
    assert all(talk.send(to="west").refusal for talk in talks)
    return talks[0].send(to="west"), *(talk.send() for talk in talks)


@rule("chat-cache-control")
def _():
    strict, caching = (Talk(CHAT, dialect=dialect).turn(calls=1) for dialect in ("openai", "anthropic"))
    mark = put(2, "cache_control", value={"type": "ephemeral"})
    return strict.send(mark), strict.send(), caching.send(mark)


@rule("openrouter-edited-reasoning")
def _():
    talk = Talk(CHAT, dialect="openrouter").turn()
    return talk.send(put(1, "reasoning_details", 0, "text", value="Other.")), talk.send(drop(1, "reasoning_details"))


@rule("deepseek-reasoning-content")
def _():
    talk = Talk(CHAT, dialect="deepseek").turn(calls=1).turn()
    lacking = drop(1, "reasoning_content")
    twins = (talk.send(put(1, "reasoning_content", value="")), talk.send(lacking, thinking={"type": "disabled"}))
    return talk.send(lacking), *twins


@rule("kimi-reasoning-content")
def _():
    talk = Talk(CHAT, dialect="kimi").turn(calls=1)
    return talk.send(put(1, "reasoning_content", value="")), talk.send(put(1, "reasoning_content", value=" "))


@rule("mistral-call-id")
def _():
    old, new = (Talk(CHAT, dialect="mistral", short_call_ids=short).turn(calls=1) for short in (True, False))
    return old.send(chat_id("call_1234")), old.send(chat_id("call01234")), new.send(chat_id("call_1234"))


@rule("mistral-call-count")
def _():
    talk = Talk(CHAT, dialect="mistral").turn(calls=2)
    assert talk.send(put(2, "tool_call_id", value="a" * 9)).refusal
    return talk.send(drop(3)), talk.send(appended(USER))


@rule("mistral-last-role")
def _():
    talk, start = Talk(CHAT, dialect="mistral"), {"role": "assistant", "content": "It"}
    return talk.send(appended(start)), talk.send(appended({**start, "prefix": True}))


@rule("responses-unanswered-call")
def _():
    talk = Talk(RESPONSES).turn(calls=1)
    stored = {"previous_response_id": talk.whole["id"]}
    assert talk.send(input=[USER], **stored).refusal
    return talk.send(drop(-1)), talk.send(), talk.send(input=talk.history[-1:], **stored)


@rule("deepseek-interleaved-calls")
def _():
    between = lambda history: history.insert(2, {"role": "assistant", "content": "And"})  # noqa: E731
    return [Talk(RESPONSES, dialect=dialect).turn(2, False).send(between) for dialect in ("deepseek", "openai")]


@rule("responses-call-id-length")
def _():
    talk = Talk(RESPONSES).turn(calls=1)
    return [talk.send(both(*(put(at, "call_id", value="c" * size) for at in (2, 3)))) for size in (65, 64)]


@rule("responses-call-item-id")
def _():
    talk = Talk(RESPONSES).turn(calls=1, reasons=False)
    return talk.send(put(1, "id", value="toolu_1")), talk.send(drop(1, "id"), to="west")


@rule("responses-missing-reasoning")
def _():
    talk = Talk(RESPONSES).turn(calls=1)
    return talk.send(drop(1)), talk.send(both(drop(2, "id"), drop(1)))


@rule("responses-lone-reasoning")
def _():
    talk = Talk(RESPONSES).turn()
    return talk.send(drop(2)), talk.send()


@rule("responses-foreign-reasoning")
def _():
    talk = Talk(RESPONSES).turn()
    assert talk.send(put(1, "encrypted_content", value="garbage")).refusal.code == "invalid_encrypted_content"
    return talk.send(to="west"), talk.send()


@rule("responses-reasoning-id")
def _():
    talk = Talk(RESPONSES).turn()
    return talk.send(put(1, "id", value="rs_other")), talk.send()


@rule("responses-unstored-reasoning")
def _():
    return [Talk(RESPONSES).turn(store=store).send(drop(1, "encrypted_content")) for store in (False, True)]


@rule("responses-foreign-item")
def _():
    talk = Talk(RESPONSES).turn(reasons=False)
    return talk.send(to="west"), talk.send(drop(1, "id"), to="west")


@rule("responses-previous-response")
def _():
    talk, unstored = Talk(RESPONSES).turn(), Talk(RESPONSES).turn(store=False)
    assert unstored.send(input="More.", previous_response_id=unstored.whole["id"]).refusal
    return [talk.send(to=to, input="More.", previous_response_id=talk.whole["id"]) for to in ("west", "east")]


@rule("responses-two-histories")
def _():
    talk = Talk(RESPONSES).turn()
    return talk.send(conversation="c", previous_response_id=talk.whole["id"]), talk.send()


@rule("responses-conversation")
def _():
    talk = Talk(RESPONSES)
    _, create = endpoint_at("POST", "/v1/conversations", {})
    made, other = (create({}, talk.providers.context("east"))["id"] for _ in range(2))
    assert (
        Talk(RESPONSES)
        .turn(conversation="conv_made_elsewhere")
        .send(conversation="conv_made_elsewhere", to="west")
        .refusal
    )
    return talk.send(conversation=made, to="west"), talk.send(conversation=made), talk.send(conversation={"id": other})


@rule("responses-item-reference")
def _():
    def by_reference(history):
        history[1:3] = [{"type": "item_reference", "id": item["id"]} for item in history[1:3]]

    talk, unstored = Talk(RESPONSES).turn(calls=1), Talk(RESPONSES).turn(calls=1, store=False)
    assert unstored.send(by_reference).refusal.status == 404
    assert talk.send(appended({"type": "item_reference", "id": "rs_none"})).refusal.status == 404
    return talk.send(by_reference, to="west"), talk.send(by_reference)


@rule("responses-foreign-compaction")
def _():
    talk = Talk(RESPONSES)
    talk.history += talk.send(appended({"type": "compaction_trigger"})).whole["output"]
    return talk.send(drop(1, "id"), to="west"), talk.send()


@rule("responses-duplicate-item")
def _():
    talk = Talk(RESPONSES).turn(reasons=False)
    return talk.send(appended(talk.history[1])), talk.send(appended(USER, USER))


@rule("responses-orphaned-result")
def _():
    talk = Talk(RESPONSES).turn(calls=1, reasons=False)
    return talk.send(drop(1)), talk.send(), talk.send(both(drop(0), drop(0)), previous_response_id=talk.whole["id"])


@rule("chat-orphaned-result")
def _():
    talk = Talk(CHAT).turn(calls=1)
    return talk.send(drop(1)), talk.send()


@rule("anthropic-max-tokens")
def _():
    return Talk(ANTHROPIC).send(max_tokens=None), Talk(ANTHROPIC).send(max_tokens=1)


@rule("anthropic-role")
def _():
    talk = Talk(ANTHROPIC).turn()
    return talk.send(put(2, "role", value="developer")), talk.send(put(2, "role", value="system")), talk.send()


@rule("anthropic-empty-content")
def _():
    talk, nothing = Talk(ANTHROPIC), {"role": "assistant", "content": []}
    assert talk.send(put(0, "content", 0, "text", value="")).refusal
    return talk.send(appended(nothing, USER)), talk.send(appended(nothing))


@rule("responses-container")
def _():
    talk, run = Talk(RESPONSES), {"type": "code_interpreter_call", "container_id": "cntr_1"}
    talk.providers.learn("east", RESPONSES, {}, [], {"output": [run]})
    return talk.send(appended(run, USER), to="west"), talk.send(appended(run, USER))


@rule("anthropic-unanswered-call")
def _():
    talk, note = Talk(ANTHROPIC).turn(calls=2), {"type": "text", "text": "A note."}
    assert talk.send(drop(2, "content", 1)).refusal

    def apart(history):
        history.append({"role": "user", "content": [history[2]["content"].pop(), note]})

    return talk.send(lambda history: history[2]["content"].insert(0, note)), talk.send(apart)


@rule("anthropic-orphaned-result")
def _():
    talk = Talk(ANTHROPIC).turn(calls=1)
    return talk.send(put(2, "content", 0, "tool_use_id", value="other")), talk.send()


def anthropic_id(text, message=1, place=0):
    return both(
        put(message, "content", place, "id", value=text), put(message + 1, "content", place, "tool_use_id", value=text)
    )


@rule("anthropic-call-id")
def _():
    talk = Talk(ANTHROPIC).turn(calls=1, reasons=False)
    return talk.send(anthropic_id("functions.read:0")), talk.send(anthropic_id("functions_read-0"), to="west")


@rule("anthropic-duplicate-call-id")
def _():
    talk, first = Talk(ANTHROPIC).turn(2, False).turn(1, False), anthropic_id("same")
    return talk.send(both(first, anthropic_id("same", place=1))), talk.send(both(first, anthropic_id("other", place=1)))


@rule("anthropic-reused-call-id")
def _():
    talk, usual = (Talk(ANTHROPIC, unique_call_ids=rule).turn(1, False).turn(1, False) for rule in (True, False))
    again = anthropic_id(talk.history[1]["content"][0]["id"], 3)
    by_default = usual.send(anthropic_id(usual.history[1]["content"][0]["id"], 3), to="west")
    numbered = Talk(ANTHROPIC, call_ids="numbered", unique_call_ids=True).turn(1, False).turn(1, False)
    return talk.send(again, to="west"), talk.send(to="west"), talk.send(again), numbered.send(to="west"), by_default


@rule("anthropic-missing-thinking")
def _():
    manual, unthinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}}, drop(1, "content", 0)
    talk, began_without = Talk(ANTHROPIC).turn(calls=1), Talk(ANTHROPIC).turn(1, False)
    assert began_without.send(to="west", **manual).refusal.rule == "anthropic-missing-thinking"
    return (
        talk.send(unthinking, **manual),
        talk.send(**manual),
        *(talk.send(unthinking, thinking={"type": kind}) for kind in ("adaptive", "disabled")),
        began_without.send(**manual),
        talk.turn().send(unthinking, **manual),
    )


@rule("anthropic-foreign-signature")
def _():
    talk = Talk(ANTHROPIC).turn(calls=1)
    assert talk.send(put(1, "content", 0, "signature", value="")).refusal
    return talk.send(to="west"), talk.send(), talk.send(drop(1, "content", 0), to="west")


@rule("anthropic-edited-thinking")
def _():
    talk = Talk(ANTHROPIC).turn().turn()
    return [talk.send(put(message, "content", 0, "thinking", value="Other.")) for message in (3, 1)]


@rule("anthropic-chain")
def _():
    talk, lax = (Talk(ANTHROPIC, chain_check=checks).turn().turn().turn() for checks in (True, False))
    front, middle, back = (drop(message, "content", 0) for message in (1, 3, 5))
    restored = Talk(ANTHROPIC).turn().turn().turn(edit=front)
    assert (restored.send().refusal.rule, restored.send(front).refusal) == ("anthropic-chain", None)
    return talk.send(middle), talk.send(front), talk.send(back), lax.send(middle)


@rule("anthropic-prefix")
def _():
    talk, lax = (Talk(ANTHROPIC, prefix_check=checks).turn() for checks in (True, False))
    edit, mark = (put(0, "content", 0, field, value="Other.") for field in ("text", "cache_control"))
    assert talk.send(system="New.").refusal
    return talk.send(edit), talk.send(mark), talk.send(edit, prefix_mismatch_behavior="drop_block"), lax.send(edit)


SEARCH = {"type": "server_tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srvtoolu_1", "content": []}


def by_assistant(*blocks):
    return {"role": "assistant", "content": list(blocks)}


@rule("anthropic-prefill")
def _():
    talk, start = Talk(ANTHROPIC, refuses_prefill=True), appended(by_assistant({"type": "text", "text": "It"}))
    return talk.send(start), talk.send(appended(by_assistant(SEARCH))), Talk(ANTHROPIC).send(start)


@rule("anthropic-server-result")
def _():
    talk, advice = Talk(ANTHROPIC), appended(by_assistant(SEARCH, {**FOUND, "type": "advisor_tool_result"}), USER)
    assert talk.send(advice).refusal
    twins = (talk.send(appended(by_assistant(SEARCH, FOUND), USER)), talk.send(advice, tools=[{"type": "advisor_1"}]))
    return talk.send(appended(by_assistant(FOUND), USER)), *twins


@rule("anthropic-forged-result")
def _():
    talk, answer = Talk(ANTHROPIC), by_assistant(SEARCH, {**FOUND, "content": [{"encrypted_content": "sealed"}]})
    forged = talk.send(appended(answer, USER))
    talk.providers.learn("east", ANTHROPIC, {"messages": []}, [], answer)
    return forged, talk.send(appended(answer, USER))


@rule("anthropic-resumption")
def _():
    talk, resumption = Talk(ANTHROPIC), {"resumption": {"token": "t"}}
    talk.providers.learn("east", ANTHROPIC, {"messages": []}, [], {"stop_details": resumption})
    return talk.send(to="west", **resumption), talk.send(**resumption)


@rule("anthropic-fallback-credit")
def _():
    talk = Talk(ANTHROPIC, refuses_prefill=True, capabilities=())
    talk.providers.learn("east", ANTHROPIC, {"messages": []}, [], {"stop_details": {"fallback_credit_token": "t"}})
    assert talk.send(to="west", fallback_credit_token={"token": "t"}).refusal
    return (
        talk.send(to="west", fallback_credit_token="t"),
        talk.send(fallback_credit_token="t"),
        talk.send(appended(by_assistant({"type": "text", "text": "It"})), fallback_credit_token="t"),
        talk.send(to="west", fallback_credit_token={"token": "t", "mode": "best_effort"}),
    )


@rule("anthropic-container")
def _():
    talk, by_code = Talk(ANTHROPIC).turn(1, False), put(1, "content", 0, "caller", value={"type": "code_execution_1"})
    return talk.send(by_code), talk.send(by_code, container="container_1")


@rule("anthropic-compaction")
def _():
    talk, summary = Talk(ANTHROPIC), by_assistant({"type": "compaction", "content": "So far.", "signature": "s"})
    return talk.send(appended(summary, USER)), talk.send(lambda history: history.insert(0, summary))


def uploaded(api):
    talk = Talk(api)
    talk.history += talk.speech.render([Part("file", token="file-1")])
    talk.turn(reasons=False)
    return talk.send(to="west"), talk.send()


rule("anthropic-foreign-file")(lambda: uploaded(ANTHROPIC))
rule("gemini-foreign-file")(lambda: uploaded(GEMINI))


@rule("gemini-foreign-signature")
def _():
    talk = Talk(GEMINI).turn(calls=1)
    minted = talk.whole["candidates"][0]["content"]["parts"][0]["thoughtSignature"]
    spellings = {minted, minted.rstrip("="), talk.history[1]["parts"][0]["thoughtSignature"]}
    assert len(spellings) == 3
    return talk.send(to="west"), *(talk.send(put(1, "parts", 0, "thoughtSignature", value=one)) for one in spellings)


@rule("gemini-missing-signature")
def _():
    talk, unsigned = Talk(GEMINI).turn(calls=2), drop(1, "parts", 0, "thoughtSignature")
    in_chat = Talk(CHAT, dialect="gemini").turn(calls=2)
    assert in_chat.send(drop(1, "tool_calls", 0, "extra_content")).refusal
    placeholders = ("skip_thought_signature_validator", "c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I=")
    return (
        talk.send(unsigned),
        *(talk.send(put(1, "parts", 0, "thoughtSignature", value=one), to="west") for one in placeholders),
        talk.turn().send(unsigned),
        Talk(GEMINI, requires_signatures=False).turn(calls=1).send(unsigned),
    )


@rule("gemini-response-count")
def _():
    talk = Talk(GEMINI).turn(calls=2)
    return talk.send(drop(2, "parts", 1)), talk.send()


@rule("gemini-role")
def _():
    talk = Talk(GEMINI).turn()
    return talk.send(put(1, "role", value="assistant")), talk.send(put(0, "role", value=None)), talk.send()


@rule("gemini-call-order")
def _():
    talk = Talk(GEMINI).turn(calls=1)
    return talk.send(drop(0)), talk.send()


@rule("gemini-unsigned-server-tool")
def _():
    signatures = ({}, {"thoughtSignature": "skip_thought_signature_validator"})
    return [Talk(GEMINI).send(appended({"role": "model", "parts": [{"toolCall": {}, **one}]})) for one in signatures]


@rule("context-window")
def _():
    claude, gpt, claude_in_chat = (
        Talk(api, context_window=100, dialect=dialect)
        for api, dialect in ((ANTHROPIC, "openai"), (RESPONSES, "openai"), (CHAT, "anthropic"))
    )
    fits, too_long = "word" * 90, "word" * 101
    assert claude.send(system=too_long).refusal.rule == "context-window"
    return (
        gpt.send(instructions=fits, max_output_tokens=11),
        gpt.send(instructions=fits, max_output_tokens=10),
        gpt.send(instructions=too_long, truncation="auto"),
        claude.send(system=fits, max_tokens=4096),
        claude_in_chat.send(max_tokens=4096),
    )


@rule("output-limit")
def _():
    asks = {
        CHAT: lambda tokens: {"max_tokens": tokens},
        RESPONSES: lambda tokens: {"max_output_tokens": tokens},
        ANTHROPIC: lambda tokens: {"max_tokens": tokens},
        GEMINI: lambda tokens: {"generationConfig": {"maxOutputTokens": tokens}},
    }
    over, within = ([Talk(api, max_output_tokens=100).send(**ask(n)) for api, ask in asks.items()] for n in (101, 100))
    assert {entry.refusal.rule for entry in over} == {"output-limit"}
    return over[0], *within


@rule("capability")
def _():
    show = appended(*APIS[CHAT].render([Part("image", token="AAAA")]))
    blind, sighted = (Talk(CHAT, capabilities=able) for able in (("tools",), ("images",)))
    return blind.send(show), blind.send(), sighted.send(show)


@rule("anthropic-beta")
def _():
    talk = Talk(ANTHROPIC, refused_betas=("new",))
    for betas in ("old, new", "old, newer"):
        body = agent_request(ANTHROPIC, talk.history)
        talk.providers.handle("east", ANTHROPIC, body, stream=False, headers={"anthropic-beta": betas})
    return talk.providers.take_journal()


@pytest.mark.parametrize("name", RULES)
def test_a_rule_and_its_twins(name):
    refused, *twins = RULES[name]()
    assert refused.refusal.rule == name
    assert [twin.refusal for twin in twins] == [None] * len(twins) != []


def test_every_rule_has_a_test_and_a_source():
    folder = Path(apis.__file__).parent
    source = "".join(
        (folder / f"{name}.py").read_text() for name in ("parts", "limits", "chat", "responses", "anthropic", "gemini")
    )
    page = (folder.parents[1] / "docs/reference/providers.md").read_text()
    documented = re.findall(
        r"^\| `([a-z-]+)` \|.*\| (?:Documented|Quoted|Reported|Recorded|Inferred) \|$", page, re.MULTILINE
    )
    assert set(re.findall(r'RefusalError\(\s*"([a-z-]+)"', source)) == set(RULES) == {"malformed", *documented}


@pytest.mark.parametrize("api", [RESPONSES, ANTHROPIC, GEMINI])
def test_a_backend_that_drops_foreign_state_notes_the_loss_and_still_refuses_a_forgery(api):
    talk = Talk(api, foreign_state="drop").turn()
    entry = talk.send(to="west")
    assert (entry.refusal, entry.lost[0].kind, entry.lost[0].issuer) == (None, "reasoning", "east")
    talk.providers.issued.by_key.clear()
    assert talk.send(to="west").refusal


@pytest.mark.parametrize("api", [CHAT, RESPONSES])
def test_where_no_source_says_how_a_foreign_file_is_refused_only_the_loss_is_noted(api):
    talk = Talk(api)
    talk.history += talk.speech.render([Part("file", token="file-1")])
    assert [[part.token for part in talk.send(to=to).lost] for to in ("east", "west", "east")] == [[], ["file-1"], []]


@pytest.mark.parametrize("api", APIS)
def test_one_seed_gives_one_conversation_and_a_stream_assembles_to_the_whole(api):
    one, other = (Talk(api, dialect="openrouter").turn(calls=2) for _ in range(2))
    assert one.history == other.history
    events = one.speech.events(one.whole)
    assert one.speech.returned(one.speech.assemble(events)) == one.speech.returned(one.whole)
    assert one.speech.assemble(events[:-1]) is None
