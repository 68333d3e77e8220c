"""A plan while it is drawn, and the distributions that it is drawn from."""

from collections import Counter
from random import Random
from typing import Any

from harness.providers.parts import Api, Json

_ODD_IDS = ("0", "null", "1:a", "a:1:a", "a/b", "A", "a", " padded ", "../up", "%s{0}", "会话", "e\u0301", "\U0001f980")
_LONG_ID = 4000


class Draft:
    def __init__(self, chance: Random, api: Api) -> None:
        self.chance = chance
        self.api = api
        self.moves: list[Json] = []
        self.plan: Json = {"apis": [api], "models": {"east": {}, "west": {}}, "moves": self.moves}
        self.occurred = Counter[str]()
        self.thread = "main"
        self.ids: dict[str, Json] = {"main": {}}
        """The ids of each thread."""
        self.in_loop = set[str]()
        """The steps whose reply calls a tool."""
        self.has_odd_ids = False

    @property
    def models(self) -> list[str]:
        return list(self.plan["models"])

    @property
    def steps(self) -> list[Json]:
        """The moves that a later one can go back to."""
        return [move for move in self.moves if "reply" in move]

    @property
    def is_in_loop(self) -> bool:
        own = [step["id"] for step in self.steps if step.get("thread", "main") == self.thread]
        return bool(own) and own[-1] in self.in_loop

    def add(self, kind: str, *, calls: bool, **fields: Any) -> None:
        name = f"{kind}-{len(self.moves) + 1}"
        thread = {} if self.thread == "main" else {"thread": self.thread}
        self.moves.append({"id": name, **thread, **fields, "reply": {"calls": 1} if calls else {}})
        if calls:
            self.in_loop.add(name)

    def branch(self, kind: str, **ids: str) -> Json:
        """Moves to a new thread, and returns its ids: the old thread's, with `ids` laid over them."""
        old = self.ids[self.thread]
        self.thread = f"{kind}-{len(self.moves) + 1}"
        self.ids[self.thread] = old | ids
        return self.ids[self.thread]

    def new_id(self) -> str:
        """Long ids differ only at their end."""
        plain = f"id-{len(self.moves) + 1}"
        if not self.has_odd_ids:
            return plain
        long_ids = ["x" * _LONG_ID + plain] * 4
        return self.chance.choice((*_ODD_IDS, *long_ids))

    def heavy(self, usual: int, most: int) -> int:
        """Draws from a heavy tail: half are below twice `usual`, and one in a hundred is above 100 times `usual`."""
        return min(int(usual / (1 - self.chance.random())), most)

    def some(self, names: list[str]) -> list[str]:
        return self.chance.sample(names, self.chance.randint(1, max(len(names) - 1, 1)))

    def coin(self, odds: float = 0.5) -> bool:
        return self.chance.random() < odds
