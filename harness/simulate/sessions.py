"""Draws sessions.

Each session has only some of the moves and twists. With all of them at once, outages and restarts would cut every
story short, and no session would get far enough to meet what only a long one does.
"""

from collections.abc import Collection
from random import Random
from typing import NamedTuple

from harness.providers.apis import APIS
from harness.providers.parts import Api
from harness.replay.players import Player
from harness.simulate.draft import Draft
from harness.simulate.moves import GO_ON, MOVES, opening
from harness.simulate.plan import scenario_of
from harness.simulate.settings import SETTINGS
from harness.simulate.twists import TWISTS

FEATURES = (*SETTINGS, *MOVES, *TWISTS)

_MAX_MOVES = 150
_PROBE_MOVES = 30
_FORGETTING = frozenset(("store outage", "restart", "idle days"))


class Repertoire(NamedTuple):
    """What a target can be asked to play."""

    apis: tuple[Api, ...]
    features: tuple[str, ...]

    @classmethod
    def of(cls, player: Player) -> "Repertoire":
        def can_play(api: Api, *features: str) -> bool:
            scenario = scenario_of(_drawn(Random(0), api, (GO_ON, *features), _PROBE_MOVES, certain=True).plan)
            assert scenario
            return not player.unmet_needs(scenario)

        apis = tuple(filter(can_play, APIS))
        return cls(apis, tuple(name for name in FEATURES if all(can_play(api, name) for api in apis)))

    @property
    def left_out(self) -> list[str]:
        return [name for name in (*APIS, *FEATURES) if name not in (*self.apis, *self.features)]

    def session(self, seed: int, number: int) -> Draft:
        chance = Random(f"{seed} {number}")
        features = [name for name in self.features if name in (*SETTINGS, GO_ON, "reasoning") or chance.random() < 0.5]
        if "regenerated answer" in features and not _FORGETTING.isdisjoint(features):
            # To a router that has forgotten it, an upload that is sent again looks new, so no router could pass.
            features = [name for name in features if name != "upload"]
        moves = min(int(6 / (1 - chance.random())), _MAX_MOVES)
        return _drawn(chance, self.apis[number % len(self.apis)], features, moves)


def _drawn(chance: Random, api: Api, features: Collection[str], moves: int, *, certain: bool = False) -> Draft:
    draft = Draft(chance, api)
    draft.occurred[api] += 1
    for name, (odds, change) in SETTINGS.items():
        if name in features and (certain or draft.coin(odds)):
            change(draft)
            draft.occurred[name] += 1
    opening(draft)
    _twist(draft, features, certain=certain)
    names = [name for name in MOVES if name in features]
    weights = None if certain else [MOVES[name][0] for name in names]
    for name in chance.choices(names, weights, k=moves):
        before = len(draft.moves)
        MOVES[name][1](draft)
        if len(draft.moves) > before:
            draft.occurred[name] += 1
            _twist(draft, features, certain=certain)
    return draft


def _twist(draft: Draft, features: Collection[str], *, certain: bool) -> None:
    step = draft.moves[-1]
    for name, (odds, twist) in TWISTS.items():
        is_drawn = "reply" in step and name in features and (certain or draft.coin(odds))
        if is_drawn and (fields := twist(draft, step)):
            step |= fields
            draft.occurred[name] += 1
