"""Conversations go where there is quota left, and leave an account only between turns."""

from collections import Counter

import pytest

from harness.policy import Constraints, Guard, MemoryStore, Model, Reply
from harness.policy.memory.issues import Issue
from harness.policy.memory.quotas import Quotas
from harness.providers.apis import APIS, reply_parts
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Part, of_kind
from harness.providers.parts import Reply as Script
from harness.targets._outage import Unreliable
from tests.support import agent_request

API = "anthropic-messages"
START = 1_800_000_000


def subscription(used, seconds=9000, window="5h"):
    name = f"Anthropic-Ratelimit-Unified-{window}"
    return {f"{name}-Utilization": str(used), f"{name}-Reset": str(START + seconds)}


class Fleet:
    def __init__(self, names="ab", *, is_route=True, **settings):
        self.now = START
        self.headers = {}
        self.usage = {}
        self.down = set()
        self.equals = [name for name in names if name != "f"]
        self.is_route = is_route
        self.providers = Providers({})
        self.guard = Guard({name: Model(model="same") for name in names}, clock=lambda: self.now, **settings)

    def learns(self, **headers):
        """From other people's requests."""
        self.headers |= headers
        for name in headers:
            assert Conversation(self, "").asks(on=name, tenant="someone else") == name

    def places(self, count=300, **options):
        return Counter(Conversation(self, f"new {number}").asks(**options) for number in range(count))


class Conversation:
    def __init__(self, fleet, name):
        self.fleet = fleet
        self.ids = {"x-session-id": name} if name else {}
        self.history = []
        self.results = []

    def asks(self, *, on=None, calls=0, **options):
        fleet = self.fleet
        self.history += APIS[API].render(self.results or [Part("user", f"Task {len(self.history)}.")])
        fleet.providers.script = FaultScript(reply=Script(calls=calls, reasons=True))

        def send(dispatch):
            self.decision = dispatch.decision
            if dispatch.model in fleet.down:
                return Reply(
                    status=429, headers={"retry-after": "999"} | fleet.headers.get(dispatch.model, {}), body=b""
                )
            (whole,) = fleet.providers.handle(dispatch.model, API, dispatch.body, stream=False).payloads
            whole["usage"] |= fleet.usage
            return Reply(status=200, headers=fleet.headers.get(dispatch.model, {}), body=whole)

        proposal = [on] if on else fleet.equals
        body = agent_request(API, self.history)
        whole = fleet.guard.serve(API, self.ids, body, send, proposal=proposal, is_route=fleet.is_route, **options).body
        self.history += APIS[API].returned(whole)
        self.results = [Part("result", "Done.", call.id) for call in of_kind(reply_parts(API, whole), "call")]
        return self.decision.model


def begun_on_a(fleet, name="s", **options):
    conversation = Conversation(fleet, name)
    conversation.asks(on="a", **options)
    return conversation


QUARTER_LEFT = {
    "claude": subscription(0.75),
    "the-tighter-window": subscription(0.1) | subscription(0.75, 400_000, "7d"),
    "codex": {"x-codex-primary-used-percent": "75", "x-codex-primary-reset-at": str(START + 9000)},
    "anthropic-key": {"anthropic-ratelimit-tokens-remaining": "250", "anthropic-ratelimit-tokens-limit": "1000"},
    "openai-key": {"x-ratelimit-remaining-requests": "25", "x-ratelimit-limit-requests": "100"},
}


@pytest.mark.parametrize("headers", QUARTER_LEFT.values(), ids=QUARTER_LEFT)
def test_new_conversations_follow_what_is_left(headers):
    fleet = Fleet()
    fleet.learns(a=headers)
    assert 40 < fleet.places()["a"] < 80


def test_a_weight_counts_too():
    fleet = Fleet("abc", weights={"a": 4, "c": 0})
    fleet.learns(a=subscription(0.75))
    places = fleet.places()
    assert (125 < places["a"] < 175, places["c"]) == (True, 0)


@pytest.mark.parametrize(
    "headers",
    [
        *(subscription(used) for used in ("nan", "-1", "", "much")),
        subscription(0.99, seconds=-5),
        subscription(0.99, window="7d_opus"),
        subscription(0.99, window="overage"),
        {"x-ratelimit-remaining-tokens": "-1", "x-ratelimit-limit-tokens": "-1"},
        {"x-ratelimit-remaining-tokens": "5"},
    ],
)
def test_a_reading_that_says_nothing_of_the_next_request_changes_nothing(headers):
    fleet = Fleet()
    fleet.learns(a=headers)
    assert fleet.places(40) == Fleet().places(40)


@pytest.mark.parametrize(("seconds", "later"), [(9000, 9001), (500_000, 5 * 3600 + 1)])
def test_a_nearly_spent_account_gets_nobody_until_its_reset_or_for_five_hours(seconds, later):
    fleet = Fleet()
    fleet.learns(a=subscription(0.9, seconds))
    assert fleet.places(40) == {"b": 40}
    fleet.now += later
    assert Counter(Conversation(fleet, f"later {number}").asks() for number in range(20))["a"] > 0


@pytest.mark.parametrize("is_route", [True, False])
@pytest.mark.parametrize("name", ["s", ""])
def test_a_conversation_leaves_a_nearly_spent_account_once_its_loop_is_over(name, is_route):
    fleet = Fleet(is_route=is_route)
    conversation = begun_on_a(fleet, name, calls=1)
    fleet.learns(a=subscription(0.99))
    assert [conversation.asks(calls=1), conversation.asks(), conversation.asks()] == ["a", "a", "b"]
    assert conversation.decision.explanation.count("a has less of its quota left") == 1
    fleet.now += 9001
    assert conversation.asks() == "b"


@pytest.mark.parametrize("name", ["s", ""])
@pytest.mark.parametrize(
    ("pause", "is_for_an_hour", "ends_on"), [(299, 0, "a"), (301, 0, "b"), (301, 1, "a"), (3601, 1, "b")]
)
def test_it_leaves_for_far_more_room_only_when_its_cache_is_cold(name, pause, is_for_an_hour, ends_on):
    fleet = Fleet()
    fleet.usage = {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": is_for_an_hour}}
    conversation = begun_on_a(fleet, name)
    fleet.learns(a=subscription(0.6))
    fleet.now += pause
    assert conversation.asks() == ends_on


@pytest.mark.parametrize(
    "learnt",
    [
        {"a": subscription(0.9), "b": subscription(0.83)},
        {"a": subscription(0.95, seconds=100)},
        {"a": {"x-ratelimit-remaining-tokens": "1", "x-ratelimit-limit-tokens": "900"}},
    ],
    ids=["no-better", "about-to-reset", "refills-in-a-minute"],
)
def test_a_warm_conversation_stays_where_leaving_gains_little(learnt):
    fleet = Fleet("abf")
    conversation = begun_on_a(fleet)
    fleet.learns(**learnt)
    assert conversation.asks() == "a"


def test_a_side_call_does_not_take_a_warm_conversation_away():
    fleet = Fleet()
    conversation = begun_on_a(fleet)
    fleet.learns(a=subscription(0.8))
    assert [Conversation(fleet, "s").asks(), conversation.asks()] == ["a", "a"]


@pytest.mark.parametrize("name", ["s", ""])
@pytest.mark.parametrize("obstacle", ["down", "forbidden", "drained"])
def test_it_stays_rather_than_take_a_fallback(name, obstacle):
    fleet = Fleet("abcf", weights={"b": int(obstacle != "drained")})
    conversation = begun_on_a(fleet, name)
    fleet.learns(a=subscription(0.99), c=subscription(0.9))
    fleet.down = {"b"} if obstacle == "down" else set()
    assert conversation.asks(constraints=Constraints(unsafe=("b",) if obstacle == "forbidden" else ())) == "a"


@pytest.mark.parametrize("is_drained", [True, False])
def test_room_on_a_backend_that_takes_nobody_moves_no_conversation(is_drained):
    fleet = Fleet("abc", weights={"b": int(not is_drained)})
    conversation = begun_on_a(fleet)
    fleet.down = {"b"}
    Conversation(fleet, "").asks(on="b")
    fleet.learns(a=subscription(0.9), c=subscription(0.83))
    assert conversation.asks() == "a"


def test_a_loop_whose_calls_are_forgotten_does_not_move_for_a_quota():
    class Forgetful(MemoryStore):
        def load_many(self, kind, keys):
            return [None] * len(keys) if kind is Issue else super().load_many(kind, keys)

    fleet = Fleet(store=Forgetful())
    conversation = begun_on_a(fleet, "", calls=1)
    fleet.learns(a=subscription(0.99))
    fleet.providers.take_journal()
    conversation.asks()
    assert [entry.backend for entry in fleet.providers.journal] == ["a"]


def test_a_refusal_tells_the_other_tenants():
    fleet = Fleet()
    fleet.headers = {"a": subscription(1)}
    fleet.down = {"a"}
    Conversation(fleet, "").asks(on="a", tenant="first")
    fleet.down = set()
    assert fleet.places(20, tenant="second") == {"b": 20}


def test_a_clients_own_key_has_its_own_quota():
    fleet = Fleet()
    fleet.headers = {"a": subscription(0.99)}
    Conversation(fleet, "").asks(on="a", client_keys={"a": "one"})
    assert fleet.places(20, client_keys={"a": "one"}) == {"b": 20}
    assert fleet.places(20, client_keys={"a": "two"}, tenant="two")["a"] > 0


def test_a_router_that_names_one_model_gets_it():
    fleet = Fleet()
    fleet.learns(a=subscription(0.99))
    assert Conversation(fleet, "s").asks(on="a") == "a"


def test_only_news_is_written():
    class Counting(MemoryStore):
        writes = 0

        def update(self, kind, key, change):
            self.writes += kind is Quotas
            return super().update(kind, key, change)

    fleet = Fleet(store=Counting())
    for used in (0.5, 0.5, 0.51, 0.53):
        fleet.learns(a=subscription(used), b={"x-ratelimit-remaining-tokens": "70", "x-ratelimit-limit-tokens": "99"})
    assert fleet.guard.policy.store.writes == 2


def test_the_longer_cache_outlasts_a_turn_that_only_reads_it():
    fleet = Fleet()
    fleet.usage = {"cache_creation_input_tokens": 9, "cache_creation": {"ephemeral_1h_input_tokens": 9}}
    conversation = begun_on_a(fleet, "s")
    fleet.usage = {"cache_read_input_tokens": 9}
    conversation.asks()
    fleet.learns(a=subscription(0.6))
    fleet.now += 400
    assert conversation.asks() == "a"


@pytest.mark.parametrize("used", [0.5, 0.9])
def test_an_outage_of_the_store_moves_no_conversation_that_was_placed(used):
    store = Unreliable(MemoryStore())
    fleet = Fleet(store=store)
    fleet.learns(a=subscription(used))
    conversations = [Conversation(fleet, f"new {number}") for number in range(40)]
    placed = [conversation.asks() for conversation in conversations]
    store.down = True
    assert [conversation.asks() for conversation in conversations] == placed
