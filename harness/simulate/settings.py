"""How a simulated session's models, client and router are set up. Each setting changes a draft, in this order."""

from collections.abc import Callable
from functools import partial
from typing import get_args

from harness.corpus.model import Client
from harness.providers.parts import Json
from harness.simulate.draft import Draft

_MAX_MODELS = 60
_CHAT_DIALECTS = ("openai", "gemini", "deepseek", "kimi", "mistral", "openrouter")
_OWN_DIALECT = {"openai-responses": "openai", "anthropic-messages": "anthropic", "gemini": "gemini"}
_QUIRKS = (
    {"foreign_state": "drop"},
    {"requires_signatures": False},
    {"chain_check": False},
    {"prefix_check": True},
    {"refuses_prefill": True},
    {"short_call_ids": False},
    {"unique_call_ids": True},
    {"call_ids": "numbered"},
    {"call_ids": "long"},
)
REGIONS = ["eu", "us", "asia"]


def _many_models(draft: Draft) -> None:
    draft.plan["models"] |= {f"vendor/model-{number}.1:v2": {} for number in range(draft.heavy(2, _MAX_MODELS))}


def _twins(draft: Draft) -> None:
    draft.plan["models"]["east-2"] = {}
    for name in ("east", "east-2", *(name for name in draft.models[2:] if draft.coin(0.3))):
        draft.plan["models"][name]["boundary"] = "family"


def _by_boundary(draft: Draft, draw: Callable[[], Json]) -> dict[str, Json]:
    """The deployments of one model follow the same rules."""
    drawn: dict[str, Json] = {}
    return {name: drawn.setdefault(model.get("boundary", name), draw()) for name, model in draft.plan["models"].items()}


def _dialects(draft: Draft) -> None:
    def draw() -> Json:
        return {"dialect": _OWN_DIALECT.get(draft.api) or draft.chance.choice(_CHAT_DIALECTS)}

    for name, dialect in _by_boundary(draft, draw).items():
        draft.plan["models"][name] |= dialect


def _quirks(draft: Draft) -> None:
    _dialects(draft)  # Call ids are rewritten only for a model whose dialect is known.
    draft.plan["backends"] = _by_boundary(draft, lambda: dict(draft.chance.choice(_QUIRKS)))


def _limits(draft: Draft) -> None:
    for model in draft.plan["models"].values():
        model["region"] = draft.chance.choice(REGIONS)
        model["prices"] = {"prompt": draft.chance.choice((0.1, 3, 75))}
        model |= {"context_window": draft.heavy(8000, 1_000_000)} if draft.coin() else {}
        model |= {"capabilities": ["tools"]} if draft.coin(0.3) else {}


def _tune(draft: Draft, **tuning: object) -> None:
    draft.plan["tuning"] = draft.plan.get("tuning", {}) | tuning


def _failover(draft: Draft, how: str) -> None:
    _tune(draft, loop_failover=how)
    _dialects(draft)  # A hand-off is written in the dialect of the model that takes it.


def _progress_gate(draft: Draft) -> None:
    draft.plan["progress_gate"] = {"calibration_id": "simulated@1", "mode": draft.chance.choice(("enforce", "observe"))}


def _odd_ids(draft: Draft) -> None:
    draft.has_odd_ids = True


def _set(draft: Draft, **settings: object) -> None:
    draft.plan |= settings


SETTINGS: dict[str, tuple[float, Callable[[Draft], None]]] = {
    "many models": (0.5, _many_models),
    "twins": (0.4, _twins),
    "dialects": (0.5, _dialects),
    "quirks": (0.3, _quirks),
    "limited models": (0.3, _limits),
    "no failover": (0.2, partial(_failover, how="reject")),
    "no guesses": (0.2, partial(_tune, unknown_owner="reject")),
    "hand-off": (0.25, partial(_failover, how="handoff")),
    "reasoning hold": (0.15, partial(_tune, reasoning_state="hold")),
    "progress gate": (0.15, _progress_gate),
    "odd ids": (0.4, _odd_ids),
    "session scope": (0.15, partial(_set, scope="session")),
    **{f"client {name}": (0.15, partial(_set, clients=[name])) for name in get_args(Client)[1:]},
}
"""Each setting has the share of sessions that get it, and the function that applies it."""
