"""Faults in reading providers' bodies and handling their reasoning."""

from typing import get_args

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, alters, overlooks, overrules, retunes
from harness.policy import Api
from harness.targets import Turn


def _cannot_read(api: str) -> Factory:
    return alters(Turn, lambda turn: replace(turn, request=None) if turn.request and turn.request.api == api else turn)


FAULTS = (
    *(
        Fault(f"cannot-read-{api}", "provider bodies", f"a hold on a tool loop in a body of {api}", _cannot_read(api))
        for api in get_args(Api)
    ),
    Fault(
        "ignores-server-state", "provider bodies", "a hold on state that the server holds", overlooks(server_state=())
    ),
    Fault(
        "forgets-running-call",
        "provider bodies",
        "a hold on a call that stays open across turns",
        overlooks(open_calls=()),
    ),
    Fault(
        "leaks-reasoning",
        "provider bodies",
        "a switch with signed reasoning in the history",
        overrules(lambda _, made: replace(made, foreign_reasoning=())),
    ),
    Fault(
        "strips-only-at-the-switch",
        "provider bodies",
        "a turn after a switch that still carries the old model's reasoning",
        overrules(lambda _, made: replace(made, foreign_reasoning=()) if made.model == made.previous_model else made),
    ),
    Fault(
        "strips-own-reasoning",
        "provider bodies",
        "a turn that asserts `stripped` while it carries its own model's reasoning",
        overrules(lambda request, made: replace(made, foreign_reasoning=request.facts.reasoning)),
    ),
    Fault(
        "ignores-reasoning-hold",
        "provider bodies",
        "a hold under reasoning_state: hold",
        retunes(reasoning_state="strip"),
    ),
)
