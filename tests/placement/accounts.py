"""A guard before subscriptions with five-hour windows, as a router that `cost` can play sessions through."""

import math
import random

import msgspec
from msgspec.structs import replace

from harness.cost.analysis import analyse
from harness.cost.bill import DEFAULT_PRICES, Bill, Place
from harness.cost.play import ClientSettings
from harness.cost.schedule import play_all
from harness.cost.sources import Gaps
from harness.policy import Guard, Model, Reply, UnservedError
from harness.providers.events import events_in
from harness.providers.parts import Backend
from harness.providers.usage import told_in

WINDOW_SECONDS = 5 * 3600
EPOCH = 1_800_000_000
SESSIONS_A_DAY = 48
SPENT = {"type": "error", "error": {"type": "rate_limit_error", "message": "This would exceed your rate limit."}}


class Account:
    """Its window begins with the first request after the last one has ended."""

    def __init__(self, capacity):
        self.capacity = capacity
        self.used = 0
        self.resets_at = 0

    def is_spent(self, now):
        if now >= self.resets_at:
            self.used = 0
            self.resets_at = math.ceil(now) + WINDOW_SECONDS
        return self.used >= self.capacity

    def headers(self):
        return {
            "anthropic-ratelimit-unified-5h-utilization": f"{self.used / self.capacity:.2f}",
            "anthropic-ratelimit-unified-5h-reset": str(self.resets_at),
        }


class Accounts:
    api = "anthropic-messages"
    evidence = "a guard before accounts with quotas"
    baseline_prices = DEFAULT_PRICES
    first_error = ""
    warnings = ()

    def __init__(self, count, capacity, *, tell_their_quotas):
        """Accounts that do not tell leave the guard to place conversations at random, and keep them there."""
        self._accounts = {f"account-{number}": Account(capacity) for number in range(count)}
        self._tell = tell_their_quotas
        self.backends = dict.fromkeys(self._accounts, Backend())
        self._now = EPOCH
        self._guard = Guard(dict.fromkeys(self._accounts, Model(model="same")), trusts_send=True, clock=self)

    def __call__(self):
        return self._now

    def sleep(self, seconds):
        self._now += seconds

    def prices_at(self, place):
        return DEFAULT_PRICES

    def host(self, name, make_backends):
        return make_backends(f" {name}"), f" {name}"

    def send(self, turn, backends):
        self._now = max(self._now, EPOCH + turn.time)

        def send(dispatch):
            account = self._accounts[dispatch.model]
            if account.is_spent(self._now):
                wait = {"retry-after": str(math.ceil(account.resets_at - self._now))}
                return Reply(status=429, headers=wait | self._headers(account), body=msgspec.json.encode(SPENT))
            response = backends.handle(dispatch.model, self.api, dispatch.body, stream=turn.request.stream)
            told = told_in(self.api, response.payloads)
            account.used += 0.1 * told.cached + 1.25 * (told.input - told.cached) + 5 * told.output
            return Reply(status=200, headers=self._headers(account), body=b"".join(response.frames(self.api)))

        options = {"proposal": list(self._accounts), "identity": turn.identity, "is_route": True}
        try:
            body = self._guard.serve(self.api, {}, turn.request.body, send, **options).body
        except UnservedError:
            return []
        return events_in(body) if turn.request.stream else [msgspec.json.decode(body)]

    def _headers(self, account):
        return account.headers() if self._tell else {}


def units_on_one_backend(session):
    bill = Bill(session, lambda _: DEFAULT_PRICES, DEFAULT_PRICES)
    for number in range(len(session.requests)):
        bill.add(number, Place("only", ""), [])
    return sum(bill.tally.baseline.values())


def played(sessions, load, seed, *, tell_their_quotas, accounts=4):
    """The report. The sessions begin at random times, and on one backend would use `load` of all the windows."""
    chance = random.Random(seed)
    period = len(sessions) / SESSIONS_A_DAY * 86400
    capacity = sum(map(units_on_one_backend, sessions)) / (load * accounts * period / WINDOW_SECONDS)
    begun = sorted((replace(one, start=chance.uniform(0, period)) for one in sessions), key=lambda one: one.start)
    router = Accounts(accounts, capacity, tell_their_quotas=tell_their_quotas)
    tallies = play_all(begun, router, ClientSettings(), f"seed {seed}", at_once=len(begun))
    return analyse(tallies, router, ClientSettings(), "", generated=False, gaps=Gaps())
