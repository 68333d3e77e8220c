"""Draws fleets: a deployment, its faults, and the conversations that run through it meanwhile.

Each fleet has only some of the features. With all of them at once, faults would cut every conversation short.
"""

from collections import Counter
from random import Random
from typing import get_args

from harness.corpus.model import Client
from harness.corpus.steps.fleet import Breakdown
from harness.providers.apis import APIS, STORES_HISTORY
from harness.providers.errors import BackendError
from harness.providers.parts import Api, Json
from harness.providers.waits import WaitForm

_FAILURES: tuple[str, ...] = (*get_args(Breakdown), *get_args(BackendError))
_REFUSALS = ("safety", "safety_in_stream", "overflow", "unlisted", "unlisted_in_stream")
_ODDS = {
    "twins": 0.3,
    "several models": 0.4,
    "several routes": 0.35,
    "fallback": 0.3,
    "replicas": 0.6,
    "passed keys": 0.2,
    "tenants": 0.2,
    "store stops writing": 0.2,
    "store stops reading": 0.2,
    "restart": 0.15,
    "renamed backend": 0.2,
    "begun before the router": 0.3,
    "stored history": 0.4,
    "refused request": 0.3,
    "impatient client": 0.5,
    "words in a loop": 0.6,
    "reminder": 0.3,
}
"""The share of fleets that may have each feature."""
FLEET_FEATURES = (*APIS, *_ODDS, "change of model", *_FAILURES, *(f"wait as {form}" for form in get_args(WaitForm)))

_NAMES = ("east", "west", "north", "south", "polar")
_CHAT_DIALECTS = ("openai", "anthropic", "gemini", "deepseek", "openrouter")
_OWN_DIALECT = {"openai-responses": "openai", "anthropic-messages": "anthropic", "gemini": "gemini"}
_SYLLABLES = ("ba", "dor", "fen", "gli", "kra", "lum", "mox", "nep", "quo", "ru", "sti", "vo", "zam")
_UNLISTED_STATUSES = (400, 400, 400, 406, 410, 412, 418, 422, 451)
_REMINDER = "<system-reminder>The list of tasks is empty.</system-reminder>"


class FleetDraft:
    def __init__(self, seed: int, number: int) -> None:
        self._chance = Random(f"fleet {seed} {number}")
        self._api: Api = list(APIS)[number % len(APIS)]
        self._features = [name for name, odds in _ODDS.items() if self._coin(odds)]
        self._seconds = self._chance.choice((30, 120, 600, 1500))
        self.occurred = Counter[str]([self._api])
        self._models = self._draw_models()
        self._fleet = self._draw_deployment()
        self._draw_timeline()
        threads = range(1, self._chance.choice((3, 8, 16, 40)) + 1)
        self.plan: Json = {
            "apis": [self._api],
            "clients": [self._chance.choice(get_args(Client))],
            "models": self._models,
            "tuning": self._chance.choice([{}] * 8 + [{"loop_failover": "reject"}, {"loop_failover": "handoff"}]),
            "fleet": self._fleet,
            "moves": sorted((move for one in threads for move in self._conversation(f"c{one}")), key=_start),
        }

    def _coin(self, odds: float = 0.5) -> bool:
        return self._chance.random() < odds

    def _has(self, feature: str, odds: float = 1) -> bool:
        """Draws whether the feature occurs here, and counts it if so."""
        occurs = feature in self._features and self._coin(odds)
        self.occurred[feature] += occurs
        return occurs

    def _moment(self) -> float:
        return round(self._chance.uniform(0, self._seconds), 2)

    # The deployment

    def _draw_models(self) -> dict[str, Json]:
        kinds = [
            {"model": name, "dialect": _OWN_DIALECT.get(self._api) or self._chance.choice(_CHAT_DIALECTS)}
            for name in (("large", "small") if self._has("several models") else ("large",))
        ]
        names = _NAMES[: self._chance.choice((1, 2, 2, 2, 3, 3, 4, 5))]
        models = {name: dict(self._chance.choice(kinds)) for name in names}
        if len(names) > 1 and self._has("twins"):
            models["east"]["boundary"] = "family"
            models["west"] = dict(models["east"])
        return models

    def _draw_deployment(self) -> Json:
        names = list(self._models)
        routes: Json = {"agent": {"backends": names}}
        if len(names) > 1 and self._has("several routes"):
            routes = {route: {"backends": self._some(names)} for route in ("agent", "other")}
        for route in routes.values():
            if self._has("fallback", 0.7):
                route["fallback"] = True
        fleet: Json = {"routes": routes, "retries": self._chance.choice((0, 1, 1, 1, 2))}
        fleet["timeout_seconds"] = self._chance.choice((8, 60, 600))
        if self._has("replicas"):
            fleet["replicas"] = self._chance.randint(2, 4)
        if self._has("passed keys"):
            fleet["passes_keys"] = [self._chance.choice(names)]
        return fleet

    def _some(self, names: list[str]) -> list[str]:
        return self._chance.sample(names, self._chance.randint(1, len(names)))

    # The faults

    def _draw_timeline(self) -> None:
        self._fleet["outages"] = [self._outage() for _ in range(self._chance.choice((1, 1, 2, 3, 6)))]
        self._fleet["store_outages"] = [
            {"fails": fails, "at": self._moment(), "seconds": self._chance.choice((0.5, 5, self._seconds / 3))}
            for fails, feature in (("writes", "store stops writing"), ("all", "store stops reading"))
            if self._has(feature)
        ]
        restarts: list[Json] = [{"at": self._moment()}] if self._has("restart") else []
        if self._has("renamed backend"):
            backend = self._chance.choice(list(self._models))
            only_one = {"replica": 0} if self._coin(0.3) else {}
            restarts.append({"at": self._moment(), "renames": {backend: f"{backend}-2"}, **only_one})
        self._fleet["restarts"] = restarts

    def _outage(self) -> Json:
        chance = self._chance
        backend = chance.choice(list(self._models))
        fails = chance.choice((*_FAILURES, "hangs", "unlisted", "unlisted", "rate_limit", "rate_limit", "rate_limit"))
        if fails == "bad_key" and backend in self._fleet.get("passes_keys", ()):
            fails = "no_credit"
        self.occurred[fails] += 1
        seconds = chance.choice((2, 8, 40, self._seconds // 2, self._seconds * 2))
        outage: Json = {"backend": backend, "fails": fails, "at": self._moment() // 2, "seconds": seconds}
        if fails in get_args(BackendError):
            outage["where"] = chance.choice(("status", "status", "stream", "stream", "output"))
        if fails == "unlisted":
            outage |= {"words": self._made_up_words(), "status": chance.choice(_UNLISTED_STATUSES)}
        if fails == "rate_limit" and self._coin(0.85):
            outage["wait"] = chance.choice(get_args(WaitForm))
            self.occurred[f"wait as {outage['wait']}"] += 1
        if fails == "spending_cap" and self._api.startswith("openai"):
            outage["wait"] = chance.choice(("resets_in_seconds", "resets_at"))
        return outage

    def _made_up_words(self) -> str:
        words = ("".join(self._chance.choices(_SYLLABLES, k=3)) for _ in range(self._chance.randint(2, 6)))
        return " ".join(words).capitalize() + "."

    # The conversations

    def _conversation(self, thread: str) -> list[Json]:
        chance = self._chance
        habits: Json = {"thread": thread, "tries": chance.choice((1, 1, 3, 6))}
        if self._coin(0.6):
            habits["stream"] = True
        if self._has("impatient client", 0.5):
            habits["patience_seconds"] = chance.choice((3, 12, 50, 100))
        is_stored = self._api == STORES_HISTORY and self._has("stored history", 0.5)
        reasons = self._coin(0.75)
        direct = chance.choice(list(self._models)) if self._has("begun before the router", 0.4) else ""
        direct_steps = chance.randint(1, 3) if direct else 0
        moves: list[Json] = []
        is_in_loop = False
        for place, at in enumerate(sorted(self._moment() for _ in range(chance.randint(2, 8)))):
            move: Json = {"id": f"{thread}-{place + 1}", "at": at, **habits, **self._request(place, is_in_loop)}
            is_in_loop = self._coin(0.7)
            reasons_now = reasons and self._coin(0.9)
            calls = chance.choice((1, 1, 2))
            move["reply"] = {"reasons": reasons_now, "calls": calls if is_in_loop else 0}
            if is_in_loop and "says" not in move and self._coin():
                move["repeat"] = chance.randint(2, 5)
            if is_stored and self._coin(0.8):
                move["stored"] = True
            if place < direct_steps:
                move["direct"] = direct
            moves.append(move)
        return moves

    def _request(self, place: int, is_in_loop: bool) -> Json:
        chance = self._chance
        move: Json = {
            "takes_seconds": chance.choice((0.3, 1, 1, 4, 25)) + round(chance.random() / 10, 3),
            "pause_seconds": chance.choice((0.1, 1, 1, 5, 20)),
            "replica": chance.randrange(self._fleet.get("replicas", 1)),
        }
        if not is_in_loop:
            move["says"] = f"Do task {place + 1}."
        elif self._has("words in a loop", 0.3):
            move |= {"says": f"Go on, {place + 1}.", "joins": self._coin()}
        elif self._has("reminder", 0.3):
            move |= {"says": _REMINDER, "joins": True}
        routes = list(self._fleet["routes"])
        if len(routes) > 1 and (not place or self._coin(0.15)):
            move["route"] = chance.choice(routes)
            self.occurred["change of model"] += bool(place)
        if not place and self._has("tenants", 0.7):
            move["tenant"] = chance.choice(("acme", "globex"))
        if self._has("refused request", 0.08):
            move["refused"] = chance.choice(_REFUSALS)
        elif "passes_keys" in self._fleet and self._coin(0.05):
            move["refused"] = "expired_key"
        return move


def _start(move: Json) -> float:
    return float(move["at"])
