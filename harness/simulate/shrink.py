"""Makes a failing plan as small as it can be while it still fails in the same way."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import TypeVar

from harness.providers.parts import Json

Item = TypeVar("Item")

_MAX_TRIES = 2000
_COUNTS = ("repeat", "calls", "result_tokens", "tries", "replicas")
_ESSENTIAL = ("id", "apis", "moves", "dialect")
_TIMELINES = ("outages", "store_outages", "restarts")


def shrunk(plan: Json, fails: Callable[[Json], bool]) -> Json:
    """After a success it goes on from the same place, so that what has just been tried in vain comes last."""
    place = in_vain = 0
    smaller = _smaller(plan)
    for _ in range(_MAX_TRIES):
        if in_vain >= len(smaller):
            break
        place %= len(smaller)
        if fails(smaller[place]):
            has_fewer_moves = len(smaller[place]["moves"]) < len(plan["moves"])
            plan = smaller[place]
            smaller = _smaller(plan)
            place = 0 if has_fewer_moves else place
            in_vain = 0
        else:
            place += 1
            in_vain += 1
    return plan


def _smaller(plan: Json) -> list[Json]:
    moves = plan["moves"]
    other_moves = chain(_without_threads(moves), _fewer(moves), _without_a_field(moves), _with_one_simpler(moves))
    with_other_moves = (plan | {"moves": others} for others in other_moves)
    return [*_with_fewer_events(plan), *with_other_moves, *_with_fewer_models(plan), *_simpler(plan)]


def _with_fewer_events(plan: Json) -> Iterator[Json]:
    fleet = plan.get("fleet", {})
    for name in _TIMELINES:
        events = fleet.get(name, [])
        for place, event in enumerate(events):
            for stand_in in ([], *([simpler] for simpler in _simpler(event))):
                yield plan | {"fleet": fleet | {name: [*events[:place], *stand_in, *events[place + 1 :]]}}


def _without_threads(moves: list[Json]) -> Iterator[list[Json]]:
    """The conversations of a fleet are interleaved, so no run of moves is one of them."""
    threads = list(dict.fromkeys(move.get("thread") for move in moves if "at" in move))
    for kept in _fewer(threads):
        yield [move for move in moves if move.get("thread") in kept]


def _fewer(moves: list[Item]) -> Iterator[list[Item]]:
    size = len(moves) // 2
    while size:
        yield from (moves[:start] + moves[start + size :] for start in reversed(range(0, len(moves), size)))
        size //= 2


def _without_a_field(moves: list[Json]) -> Iterator[list[Json]]:
    """Some fields matter only together, such as the ids that two threads share."""
    for name in dict.fromkeys(name for move in moves for name in move if name not in _ESSENTIAL):
        yield [_without(move, name) for move in moves]


def _with_one_simpler(moves: list[Json]) -> Iterator[list[Json]]:
    for place, move in enumerate(moves):
        yield from ([*moves[:place], simpler, *moves[place + 1 :]] for simpler in _simpler(move))


def _with_fewer_models(plan: Json) -> Iterator[Json]:
    """Removes one model at a time from every list and table that names it."""

    def purged(value: object, model: str) -> object:
        if isinstance(value, dict):
            return {name: purged(inner, model) for name, inner in value.items() if name != model}
        return [purged(inner, model) for inner in value if inner != model] if isinstance(value, list) else value

    for model in reversed(plan["models"]):
        yield {name: purged(value, model) for name, value in plan.items()}


def _simpler(fields: Json) -> Iterator[Json]:
    for name, value in fields.items():
        if name in _ESSENTIAL:
            continue
        # Without its fleet, a plan would be judged by other invariants.
        if name != "fleet":
            yield _without(fields, name)
        if isinstance(value, dict):
            yield from (fields | {name: simpler} for simpler in _simpler(value))
        elif name in _COUNTS:
            yield from (fields | {name: value - (value >> shift)} for shift in range(1, value.bit_length()))


def _without(fields: Json, name: str) -> Json:
    return {other: value for other, value in fields.items() if other != name}
