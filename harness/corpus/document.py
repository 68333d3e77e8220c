"""From one YAML document to its scenarios, finding every flaw on the way."""

from functools import cache
from itertools import chain, islice
from typing import Annotated, Any, NamedTuple

import msgspec

from harness.corpus import native
from harness.corpus.formats import FORMATS, Format, corpus_schema
from harness.corpus.model import Scenario
from harness.corpus.steps.live import LiveStep
from harness.corpus.vocabulary import Feature, Tag
from harness.documents.flaw import Flaw
from harness.documents.limits import MAX_PROBLEMS
from harness.policy import PolicyError
from harness.support.problems import nearest, suggestion
from harness.support.text import quoted

_TOP_FIELDS = frozenset(native.File.__struct_fields__)
_LIVE_FIELDS = frozenset((*native.LiveEntry.__struct_fields__, *LiveStep.__struct_fields__))


class Contents(NamedTuple):
    """As much of a file as is valid."""

    missing_coverage: tuple[str, ...] = ()
    requires: tuple[Tag, ...] = ()
    scenarios: tuple[Scenario, ...] = ()
    features: tuple[Feature, ...] = ()


def read_contents(document: Any, *, draft: bool = False) -> tuple[Contents, list[Flaw]]:
    if not isinstance(document, dict):
        return Contents(), [Flaw((), "a corpus must be a mapping", f"start with schema_version: {native.VERSION}")]
    version = document.get("schema_version", native.VERSION)
    if not isinstance(version, str) or version not in FORMATS:
        shown = f" {quoted(version)}" if isinstance(version, str) else ""
        return Contents(), [Flaw(("schema_version",), f"unknown schema_version{shown}", suggestion("", FORMATS))]
    flaws: list[Flaw] = []
    # A misspelling is reported as an unknown field.
    if "schema_version" not in document and nearest("schema_version", document.keys() - _TOP_FIELDS) is None:
        flaws.append(Flaw((), 'missing field "schema_version"', f"start with schema_version: {native.VERSION}"))
    format_ = FORMATS[version]
    file = _read_header(format_, native.with_defaults({**document, "schema_version": version}), flaws)
    if isinstance(file, native.File) and (role_flaws := list(native.role_flaws(file))):
        flaws += role_flaws
        file = None
    if draft and isinstance(file, native.File):
        file = msgspec.structs.replace(file, assertions="partial")
    written = document.get("scenarios")
    scenarios = _read_scenarios(format_, file, written, flaws, draft) if isinstance(written, list) else ()
    if len(flaws) >= MAX_PROBLEMS:
        last = flaws[MAX_PROBLEMS - 1]
        flaws[MAX_PROBLEMS:] = [last._replace(message=f"stopped checking after {MAX_PROBLEMS} problems", hint="")]
    if file is None:
        return Contents(), flaws
    if len({scenario.index for scenario in scenarios}) == len(file.scenarios):
        flaws += format_.file_flaws(scenarios)
    return Contents(file.missing_coverage, format_.requires(file), scenarios, format_.features), flaws


def _read_header(format_: Format, document: dict[str, Any], flaws: list[Flaw]) -> Any:
    try:
        return msgspec.convert(document, _header_type(format_.file_type))
    except msgspec.ValidationError as error:
        if isinstance(document.get("scenarios"), list) and document["scenarios"]:
            found = _all_flaws(error, {**document, "scenarios": []}, format_.file_type)
            flaws += [flaw for flaw in found if flaw.path != ("scenarios",)] or [Flaw((), str(error))]
        else:
            flaws += _all_flaws(error, document, format_.file_type)
        return None


@cache
def _header_type(file_type: Any) -> Any:
    """The file's type with its scenarios left as written, so that one bad scenario hides no other."""
    scenarios = ("scenarios", Annotated[list[Any], msgspec.Meta(min_length=1)])
    return msgspec.defstruct("Header", [scenarios], bases=(file_type,), kw_only=True)


def _read_scenarios(
    format_: Format, file: Any, written: list[Any], flaws: list[Flaw], draft: bool
) -> tuple[Scenario, ...]:
    scenarios: list[Scenario] = []
    for index, value in enumerate(written):
        if len(flaws) >= MAX_PROBLEMS:
            break
        found: list[Flaw] = []
        try:
            entry = format_.entry(value)
        except msgspec.ValidationError as error:
            found = _all_flaws(error, value, format_.entry_type(value))
            if format_.entry_type(value) is native.ScenarioEntry and _is_meant_to_be_live(value, found):
                found = [_without_apis(value)]
            found += _gate_flaws(format_, value)
        else:
            if file is not None:
                scenarios += format_.scenarios(file, entry, value, index)
                both = chain(scenarios[-1].flaws(draft=draft), format_.entry_flaws(file, entry, scenarios[-1]))
                found = list(islice(both, MAX_PROBLEMS))
        flaws += [flaw.under("scenarios", index) for flaw in found]
    return tuple(scenarios)


def _all_flaws(first: msgspec.ValidationError, value: Any, definition: type) -> list[Flaw]:
    # jsonschema lists every error where msgspec stops at the first, but is too slow to import for valid files.
    from harness.documents.schema_flaws import schema_flaws

    flaws = list(islice(schema_flaws(value, definition, corpus_schema(), "a scenario"), MAX_PROBLEMS))
    return flaws if flaws or isinstance(first.__cause__, PolicyError) else [Flaw((), str(first))]


def _is_meant_to_be_live(scenario: Any, as_scripted: list[Flaw]) -> bool:
    """Whether it has a field that only a live scenario has, and fewer flaws if it is read as one."""
    unknown = {flaw.path[-1] for flaw in as_scripted if flaw.message.startswith("unknown field")}
    if unknown.isdisjoint(_LIVE_FIELDS):
        return False
    from harness.documents.schema_flaws import schema_flaws

    as_live = schema_flaws({**scenario, "apis": ["openai-chat"]}, native.LiveEntry, corpus_schema(), "a scenario")
    return len(list(islice(as_live, MAX_PROBLEMS))) < len(as_scripted)


def _without_apis(scenario: dict[str, Any]) -> Flaw:
    if misspelt := nearest("apis", scenario.keys() - _LIVE_FIELDS):
        return Flaw((misspelt,), f"unknown field {quoted(misspelt)}", 'did you mean "apis"?', at_key=True)
    hint = "its steps are live ones, so name the APIs to play it in, as in apis: [openai-chat]"
    return Flaw((), 'missing field "apis"', hint, at_key=True)


def _gate_flaws(format_: Format, scenario: Any) -> list[Flaw]:
    """Only the progress gate's settings have rules between them that the schema cannot state."""
    if not isinstance(scenario, dict) or "progress_gate" not in scenario:
        return []
    gate = scenario["progress_gate"]
    try:
        format_.entry({"progress_gate": gate})
    except msgspec.ValidationError as error:
        if isinstance(cause := error.__cause__, PolicyError):
            hint = "" if cause.field in gate else f"that is the default; set {cause.field} too"
            return [Flaw(("progress_gate", cause.field), str(cause), hint)]
    return []
