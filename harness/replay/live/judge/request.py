"""Whether the settings, headers and entries that a step writes in its API's own form reached the backend.

In the same API all of them must. Across APIs, those must that the other API has a name for.
"""

from collections.abc import Iterator

from harness.corpus.steps.live import LiveStep
from harness.providers.apis import APIS, HISTORY_FIELD, MARK_FAILED_TOOLS
from harness.providers.emulator import Entry
from harness.providers.parts import Api, Ask, Json, of_kind
from harness.replay.failures import Failure, Invariant, broken
from harness.replay.live.equivalents import equivalent_paths, has_header, without_extensions
from harness.replay.live.fields import (
    Arrived,
    documents_in,
    has_document,
    leaves_of,
    lost_cache_marks,
    lost_entries,
    lost_fields,
    lost_headers,
)
from harness.replay.live.judge.trip import RoundTrip
from harness.replay.live.meaning import Difference
from harness.replay.live.schemas import schema_changes
from harness.support.text import quoted

_NO_CALL = "to call no tool"


def losses(trip: RoundTrip) -> Iterator[Failure]:
    if served := trip.served:
        for what, cause in _differences(trip, served):
            yield broken(Invariant.REQUEST_ARRIVES, f"{served.backend} {what}", cause=cause)


def is_comparable(trip: RoundTrip, api: Api) -> bool:
    """Whether a backend of that API could show the loss of anything that the step writes in its own."""
    if api == trip.api:
        return True
    step = trip.step
    has_a_name = any(equivalent_paths(trip.api, leaf.path, api) for leaf in leaves_of(step.settings))
    has_a_name |= any(has_header(name, trip.api, api) for name in step.reply.headers)
    return has_a_name or _has_a_preference(trip.api, step.settings, api) or bool(documents_in(trip.api, step.messages))


def has_a_name_for_all(step: LiveStep, api: Api, other: Api) -> bool:
    """Whether the other API can say all that the step writes in its own. If not, a translator may decline it."""
    if step.headers or (step.messages and not documents_in(api, step.messages)):
        return False
    rest = {name: value for name, value in step.settings.items() if not _has_a_preference(api, {name: value}, other)}
    return all(equivalent_paths(api, leaf.path, other) for leaf in leaves_of(rest))


def _has_a_preference(api: Api, settings: Json, other: Api) -> bool:
    """Whether the settings ask for something that the other API words in its own way."""
    asked = APIS[api].ask(without_extensions(api, settings))
    return bool(_preferences(asked, other)) or _wants_json(asked, other)


def _asked(trip: RoundTrip) -> Ask:
    return APIS[trip.api].ask(without_extensions(trip.api, trip.step.settings))


def _differences(trip: RoundTrip, served: Entry) -> Iterator[Difference]:
    step = trip.step
    if step.settings:
        yield from _of_settings(trip, served)
    if served.api == trip.api:
        for name, what in lost_headers(step.headers, served.headers):
            yield Difference(what, f"drops-header {name}")
        if (step.settings or step.messages) and not (trip.may_be_compacted or step.stored):
            for name, what in lost_cache_marks(trip.original.body, served.body):
                yield Difference(what, f"drops-field {name}")
        if step.messages and not trip.may_be_compacted:
            for name, what in lost_entries({HISTORY_FIELD[trip.api]: list(step.messages)}, Arrived(served.body)):
                yield Difference(what, f"drops-field {name}")
    elif not all(has_document(Arrived(served.body), data) for data in documents_in(trip.api, step.messages)):
        yield Difference("lacks a PDF that the user showed", "drops-field document")
    has_failed = trip.api in MARK_FAILED_TOOLS and any(result.failed for result in step.results)
    if has_failed and served.api in MARK_FAILED_TOOLS:
        sent, arrived = (
            sum(part.failed for part in of_kind(side, "result")) for side in (trip.original.parts, served.history)
        )
        if arrived < sent:
            yield Difference("is not told that the tool failed", "changes-result failed")


def _of_settings(trip: RoundTrip, served: Entry) -> Iterator[Difference]:
    settings = trip.step.settings
    for name, what in lost_fields(settings, Arrived(served.body), (trip.api, served.api)):
        yield Difference(what, f"drops-field {name}")
    asked = _asked(trip)
    if served.api != trip.api:
        arrived = _preferences(served.ask, served.api)
        for name, preference in _preferences(asked, served.api).items():
            if arrived.get(name) != preference and not (preference == _NO_CALL and not served.ask.tools):
                yield Difference(f"is not asked {preference}", f"drops-field {name}")
    if _wants_json(asked, served.api):
        yield from _of_the_output_schema(trip, asked, served)


def _preferences(ask: Ask, api: Api) -> dict[str, str]:
    """What a request asks for that each API words in its own way, as far as that API can say it."""
    preferences = {"reasoning": "to reason"} if ask.reasons else {}
    if ask.may_call == []:
        preferences["tool_choice"] = _NO_CALL
    elif ask.must_call and len(ask.may_call or ()) == 1:
        assert ask.may_call
        preferences["tool_choice"] = f"to call {quoted(ask.may_call[0])}"
    elif ask.must_call:
        preferences["tool_choice"] = "to call a tool"
    if not ask.is_parallel and api != "gemini":
        preferences["parallel_tool_calls"] = "to make one call at a time"
    return preferences


def _wants_json(ask: Ask, api: Api) -> bool:
    """Messages can ask for JSON only with a schema."""
    return ask.output_schema is not None and (bool(ask.output_schema) or api != "anthropic-messages")


def _of_the_output_schema(trip: RoundTrip, asked: Ask, served: Entry) -> Iterator[Difference]:
    """A translator may ask for the JSON as the arguments of a tool of its own."""
    declared = {tool.name for tool in trip.prompt.tools}
    as_a_tool = next((tool.schema for tool in served.ask.tools if tool.name not in declared), None)
    arrived = as_a_tool if served.ask.output_schema is None else served.ask.output_schema
    if arrived is None:
        yield Difference("is not asked to answer in JSON", "drops-field response_format")
        return
    for keyword, what in schema_changes(asked.output_schema or {}, arrived, "the answer", (trip.api, served.api)):
        yield Difference(what, f"changes-schema {keyword}")
