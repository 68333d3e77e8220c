"""The formats that a corpus file can have, and the one JSON Schema that describes them all."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, Protocol

from harness.corpus import native, vllm_types
from harness.corpus.model import Scenario
from harness.corpus.vllm import VllmFormat
from harness.corpus.vocabulary import PROTECTION_TAGS, VLLM_TAGS, Feature, Tag
from harness.documents.flaw import Flaw
from harness.support.json_schema import Schema, schema_of


class Format(Protocol):
    """`file` is a `file_type` with its scenarios still unread; `entry` reads one as an `entry_type`."""

    @property
    def file_type(self) -> Any: ...

    def entry_type(self, written: Any) -> type[Any]: ...

    @property
    def features(self) -> tuple[Feature, ...]: ...

    def entry(self, written: Any) -> Any: ...

    def scenarios(self, file: Any, entry: Any, written: Any, index: int) -> list[Scenario]:
        """The scenarios that one entry stands for. They differ only in their ids and their worlds."""

    def entry_flaws(self, file: Any, entry: Any, scenario: Scenario) -> Iterator[Flaw]: ...

    def file_flaws(self, scenarios: Sequence[Scenario]) -> Iterator[Flaw]: ...

    def requires(self, file: Any) -> tuple[Tag, ...]: ...


FORMATS: dict[str, Format] = {
    native.VERSION: native.NativeFormat(native.File),
    native.V1: native.NativeFormat(native.FileV1),
    vllm_types.V1: VllmFormat(vllm_types.VllmFileV1, vllm_types.VllmScenarioV1, PROTECTION_TAGS, ("turns",)),
    vllm_types.V2: VllmFormat(vllm_types.VllmFileV2, vllm_types.VllmScenarioV2, VLLM_TAGS, ("turns", "progress gate")),
}


@cache
def corpus_schema() -> Schema:
    schema = schema_of(
        native.File | native.FileV1 | vllm_types.VllmFileV1 | vllm_types.VllmFileV2,
        title="routing-harness corpus",
        optional_tags={"kind": native.DEFAULT_KIND},
        also=[native.LiveEntry],
    )
    definitions = schema["$defs"]
    live = {"if": {"type": "object", "required": ["apis"]}, "then": {"$ref": "#/$defs/LiveEntry"}}
    for version in ("File", "FileV1"):
        scenarios = definitions[version]["properties"]["scenarios"]
        scenarios["items"] = {**live, "else": scenarios["items"]}
    definitions["LiveStep"]["required"].remove("kind")
    definitions["LiveStep"]["properties"]["kind"]["description"] = "Every step of a live scenario is of this kind."
    # The steps check these themselves. Stated here, an editor shows them too.
    for definition, field, alternative in (
        ("TurnStep", "append_messages", "request"),
        ("TurnExpectation", "model", "rejected"),
    ):
        definitions[definition] |= {"if": {"not": {"required": [alternative]}}, "then": {"required": [field]}}
    return schema
