"""What can happen to one step. Each twist gives the fields to add, or none where it does not fit the step."""

from collections.abc import Callable

from harness.providers.apis import STORES_HISTORY
from harness.providers.parts import Json
from harness.simulate.draft import Draft
from harness.simulate.plan import MAX_LIMIT_SECONDS
from harness.simulate.settings import REGIONS

_EXTREME_SCORES = (0.0, 1e-300, 0.5, 0.5 + 1e-9, 1 - 1e-16, 1.0)
_DAY = 86400


def _reasoning(_: Draft, step: Json) -> Json:
    return {"reply": step["reply"] | {"reasons": True}}


def _parallel_calls(draft: Draft, step: Json) -> Json:
    most = max(64 // step.get("repeat", 1), 2)
    return {"reply": step["reply"] | {"calls": draft.heavy(2, most)}} if step["reply"].get("calls") else {}


def _text_with_calls(_: Draft, step: Json) -> Json:
    return {"reply": step["reply"] | {"text": "Let me look."}} if step["reply"].get("calls") else {}


def _several_messages(draft: Draft, step: Json) -> Json:
    if "says" not in step or "repeat" in step:
        return {}
    return {"says": [step["says"], *(f"Also {number}." for number in range(draft.heavy(1, 40)))]}


def _shown(field: str) -> Callable[[Draft, Json], Json]:
    return lambda _, step: {field: True} if "says" in step and "repeat" not in step else {}


def _long_results(draft: Draft, step: Json) -> Json:
    return {"result_tokens": draft.heavy(200, 20_000) // step.get("repeat", 1)}


def _failure(draft: Draft, step: Json) -> Json:
    ways = (429, 500, 529, "silence", *(("stream_error", "cut") if step.get("stream") else ()))
    return {"fails": draft.chance.choice(ways)}


def _providers_error(draft: Draft, step: Json) -> Json:
    in_a_stream = ("error_after_opening", "error_after_output", "unfinished") if step.get("stream") else ()
    return {"fails": draft.chance.choice((400, 500, "overloaded", *in_a_stream)), **_reach(draft, step)}


def _rate_limit(draft: Draft, step: Json) -> Json:
    return {"fails": 429, "retry_after": draft.heavy(2, MAX_LIMIT_SECONDS), **_reach(draft, step)}


def _reach(draft: Draft, step: Json) -> Json:
    return {"fails_on": draft.chance.choice(("all", "issuer")), "gives_up": "repeat" not in step and draft.coin(0.3)}


def _outage(draft: Draft, _: Json) -> Json:
    return {"down": draft.chance.choice(("issuer", "issuer", "others", "all"))}


def _constraints(draft: Draft, _: Json) -> Json:
    kinds = (
        {"allowed": draft.some(draft.models)},
        {"unsafe": draft.some(draft.models)},
        {"regions": draft.some(REGIONS)},
        {"capabilities": ["images"]},
        {"max_cost": draft.chance.choice((0, 0.001, 0.1))},
    )
    return {"constraints": draft.chance.choice(kinds)}


def _role(draft: Draft, _: Json) -> Json:
    if "roles" not in draft.plan:
        planner = {"models": draft.some(draft.models), "fallback": "worker"}
        draft.plan["roles"] = {"planner": planner, "worker": {"models": draft.some(draft.models)}}
    return {"role": draft.chance.choice(("planner", "worker"))}


def _scores(draft: Draft, _: Json) -> Json:
    return {"scores": {name: draft.chance.choice(_EXTREME_SCORES) for name in draft.models}}


TWISTS: dict[str, tuple[float, Callable[[Draft, Json], Json]]] = {
    "reasoning": (0.8, _reasoning),
    "parallel calls": (0.25, _parallel_calls),
    "text beside calls": (0.3, _text_with_calls),
    "several messages in a row": (0.2, _several_messages),
    "upload": (0.05, _shown("attaches")),
    "image": (0.1, _shown("image")),
    "long results": (0.3, _long_results),
    "stream": (0.5, lambda _, __: {"stream": True}),
    "stored history": (0.6, lambda draft, _: {"stored": True} if draft.api == STORES_HISTORY else {}),
    "overlapping requests": (0.2, lambda _, step: {} if "repeat" in step else {"overlaps": True}),
    "failure and retry": (0.1, _failure),
    "provider's error": (0.1, _providers_error),
    "rate limit": (0.08, _rate_limit),
    "outage": (0.15, _outage),
    "constraints": (0.15, _constraints),
    "role": (0.3, _role),
    "compaction": (0.6, lambda draft, _: {"budget_tokens": draft.heavy(500, 32_000)}),
    "extreme scores": (0.3, _scores),
    "store outage": (0.08, lambda _, __: {"store_down": True}),
    "restart": (0.04, lambda _, __: {"restart": True}),
    "pause": (0.2, lambda draft, _: {"advance_seconds": draft.heavy(30, _DAY // 2)}),
    "idle days": (0.04, lambda draft, _: {"advance_seconds": draft.heavy(_DAY // 2, 400 * _DAY)}),
}
"""Each twist has the share of steps that get it, in a session that uses it, and the function that draws it."""
