"""Faults in knowing who issued a request's state, and in what another model is sent."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from harness.audit.faults.seeding import Factory, Fault, alters, misreads, overrules, remodels, retunes
from harness.policy import Api, Decision, Facts, Policy, Request
from harness.targets import Event, PolicyTarget


def _records_only(is_recorded: Callable[[Any], bool]) -> Factory:
    class Filtering(Policy):
        def _record(self, recorder: Any, api: Api, payloads: Iterable[object]) -> Any:
            return super()._record(recorder, api, filter(is_recorded, payloads))

    return lambda: PolicyTarget(Filtering)


def _is_whole(payload: Any) -> bool:
    is_event = payload == "[DONE]" or payload.get("type", "message") != "message"
    return not is_event and payload.get("object") != "chat.completion.chunk"


def _without_digests(request: Request) -> Request:
    """Leaves only the facts that a router could fill in by hand, so that no issuer can be looked up."""
    fields = Facts.__struct_fields__
    shape = {name: getattr(request.facts, name) for name in fields[: fields.index("needs")]}
    return replace(request, facts=Facts(**shape))


def _takes_one_issuer(_: Request, made: Decision) -> Decision:
    return replace(made, model=made.situation.issuers[0]) if len(made.situation.issuers) > 1 else made


def _needs_ids(_: Request, made: Decision) -> Decision:
    return made if made.situation.identified else replace(made, model=made.proposal)


def _holds_for_reasoning(request: Request) -> Request:
    return replace(request, previous_response_id="reasoning") if request.facts.reasoning else request


def _ignores_uploads(request: Request) -> Request:
    kept = tuple(name for name in request.facts.server_state if name != "file")
    return replace(request, facts=replace(request.facts, server_state=kept))


FAULTS = (
    Fault(
        "never-records-responses",
        "provider bodies",
        "a hold that only a recorded response explains, as one without ids",
        _records_only(lambda _: False),
    ),
    Fault(
        "never-records-streams",
        "live sessions",
        "a streamed loop without ids",
        _records_only(_is_whole),
    ),
    Fault(
        "trusts-the-last-speaker",
        "provider bodies",
        "a result that follows a title call under the same ids",
        misreads(_without_digests),
    ),
    Fault("protects-only-with-ids", "provider bodies", "a hold on a turn without ids", overrules(_needs_ids)),
    Fault(
        "splits-state",
        "provider bodies",
        "a rejection of a request with state of two boundaries",
        overrules(_takes_one_issuer),
    ),
    Fault(
        "shares-tenants",
        "session and agent ids",
        "two tenants with the same ids",
        alters(Event, lambda event: replace(event, identity=replace(event.identity, tenant=None))),
    ),
    Fault(
        "ignores-the-parent",
        "provider bodies",
        "a child's first request that holds its parent's state",
        alters(Event, lambda event: replace(event, identity=replace(event.identity, parent=None))),
    ),
    Fault("ignores-uploads", "provider bodies", "a hold on an uploaded file", misreads(_ignores_uploads)),
    Fault(
        "holds-for-removable-state",
        "provider bodies",
        "a switch with reasoning in the history",
        misreads(_holds_for_reasoning),
    ),
    Fault(
        "keeps-unknown-reasoning",
        "provider bodies",
        "reasoning of unknown issuer under unknown_reasoning: strip",
        retunes(unknown_reasoning="keep"),
    ),
    Fault(
        "removes-only-signed-reasoning",
        "provider bodies",
        "a switch with unsigned reasoning or item ids in the history",
        overrules(lambda _, made: replace(made, _plan=made._plan and replace(made._plan, foreign_unsigned=set()))),
    ),
    Fault("ignores-dialects", "live sessions", "a switch to a model with rules of its own", remodels(dialect=None)),
)
