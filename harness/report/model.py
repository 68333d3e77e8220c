"""The report, `routing-harness-report.v1`. Only its `error` may hold a time, a host or an absolute path."""

from itertools import groupby
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from harness.report.rows import LiveRow, Row
from harness.support.json_schema import Schema, schema_of

Version = Literal["routing-harness-report.v1"]
VERSION: Version = "routing-harness-report.v1"

REPLAYS_DIFFER = "the two replays first differ here"
"""How the failure of the first row that differs begins."""

Sha256 = Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]


class Rate(Struct, frozen=True, kw_only=True):
    """A count out of a total."""

    count: Annotated[int, Meta(ge=0, description="The rows that the metric counts.")]
    total: Annotated[int, Meta(ge=0, description="The rows that it applies to.")]
    rate: Annotated[float | None, Meta(description="count / total, or null when nothing was measured.")]


class FileHash(Struct, frozen=True, kw_only=True):
    """One file of the corpus."""

    path: Annotated[str, Meta(description="Relative to the corpus, with forward slashes.")]
    sha256: Annotated[Sha256, Meta(description="The SHA-256 of its exact bytes.")]


class Unexercised(Struct, frozen=True, kw_only=True):
    """What no step reached."""

    rules: Annotated[tuple[str, ...], Meta(description="The policy's rules that decided no step.")]
    tags: Annotated[tuple[str, ...], Meta(description="The known tags that no step truly carried.")]


class Unsupported(Struct, frozen=True, kw_only=True):
    """A scenario that the target cannot run. It has no rows."""

    scenario: Annotated[str, Meta(description="The scenario's id.")]
    steps: Annotated[int, Meta(description="How many steps it has.")]
    needs: Annotated[tuple[str, ...], Meta(description="What it needs, and the target does not declare.")]


class Inconclusive(Struct, frozen=True, kw_only=True):
    """A scenario that neither passed nor failed. It has no rows."""

    scenario: Annotated[str, Meta(description="The scenario's id.")]
    kind: Annotated[
        Literal["not exercised", "not judged"],
        Meta(description="It could show nothing, or it could not be played to its end."),
    ]
    reason: Annotated[str, Meta(description="Why.")]


class KnownFailures(Struct, frozen=True, kw_only=True):
    """The verdict under --known-failures."""

    accepted: Annotated[bool, Meta(description="As `passed`, but exactly what is listed must fail.")]
    now_passing: Annotated[tuple[str, ...], Meta(description="Listed steps that pass, and must leave the list.")]
    causes: Annotated[tuple[str, ...], Meta(description="The listed causes, if any.")] | UnsetType = UNSET
    causes_gone: (
        Annotated[tuple[str, ...], Meta(description="Those that no longer occur, and must leave the list.")] | UnsetType
    ) = UNSET


class RunReport(Struct, frozen=True, kw_only=True):
    """The result of replaying a corpus."""

    schema_version: Annotated[Version, Meta(description="The report's format.")]
    evidence: Annotated[str, Meta(description="What ran.")]
    corpus_sha256: Annotated[Sha256, Meta(description="Of the file, or of the folder's `sha256sum` listing.")]
    corpus_files: Annotated[tuple[FileHash, ...], Meta(description="The corpus's files, sorted by path.")]
    only: Annotated[tuple[str, ...], Meta(description="The globs that narrowed the run, if any.")] | UnsetType = UNSET
    passed: Annotated[bool, Meta(description="Deterministic, complete, with a graded row and no failure.")]
    deterministic: Annotated[bool, Meta(description="Whether both replays gave the same bytes.")]
    error: Annotated[str, Meta(description="Why the run stopped early, if it did.")] | UnsetType = UNSET
    known_failures: Annotated[KnownFailures, Meta(description="Only with --known-failures.")] | UnsetType = UNSET
    strict: (
        Annotated[bool, Meta(description="Set by --strict: a scenario without a verdict fails the gate.")] | UnsetType
    ) = UNSET
    scenarios: Annotated[int, Meta(description="How many scenarios ran.")]
    turns: Annotated[int, Meta(description="How many of their steps are turns.")]
    metrics: Annotated[dict[str, Rate], Meta(description="The rates, by name.")]
    unavailable_metrics: Annotated[dict[str, str], Meta(description="What a replay cannot measure, and why.")]
    missing_coverage: Annotated[tuple[str, ...], Meta(description="What the corpus says that it does not show.")]
    unexercised: Annotated[Unexercised, Meta(description="The rules and tags that no step reached.")]
    unsupported: Annotated[tuple[Unsupported, ...], Meta(description="The scenarios that the target cannot run.")] = ()
    inconclusive: (
        Annotated[tuple[Inconclusive, ...], Meta(description="The scenarios without a verdict, if any.")] | UnsetType
    ) = UNSET
    unreached: (
        Annotated[tuple[str, ...], Meta(description="Set if a gateway reached only one backend: the others.")]
        | UnsetType
    ) = UNSET
    unobserved: Annotated[dict[str, int], Meta(description="Assertions that it cannot report, counted by field.")] = {}
    rows: Annotated[tuple[Row, ...], Meta(description="One for each step that ran, in corpus order.")]

    def by_scenario(self) -> dict[str, list[Row]]:
        return {name: list(rows) for name, rows in groupby(self.rows, lambda row: row.scenario)}

    @property
    def not_judged(self) -> list[Inconclusive]:
        """The scenarios that make the run incomplete."""
        return [entry for entry in self.inconclusive or () if entry.kind == "not judged"]

    @property
    def is_all_live(self) -> bool:
        return all(isinstance(row, LiveRow) for row in self.rows)

    @property
    def outcome(self) -> Literal["PASS", "FAIL", "INCOMPLETE"]:
        if self.accepted:
            return "PASS"
        return "INCOMPLETE" if self.not_judged and not self._fails_whatever_the_rest_shows() else "FAIL"

    def _fails_whatever_the_rest_shows(self) -> bool:
        if self.error or self.unreached or not self.deterministic:
            return True
        if self.known_failures and self.known_failures.now_passing:
            return True
        if self.strict and (self.unsupported or len(self.inconclusive or ()) > len(self.not_judged)):
            return True
        return any(row.failures and not row.known_failure for row in self.rows)

    @property
    def accepted(self) -> bool:
        """Whether the gate lets the change through."""
        if self.unreached or self.not_judged or (self.strict and (self.unsupported or self.inconclusive)):
            return False
        return self.known_failures.accepted if self.known_failures else self.passed


def replays_differ_at(row: Row) -> bool:
    return bool(row.failures) and row.failures[0].startswith(REPLAYS_DIFFER)


def to_json(value: object) -> bytes:
    # msgspec would write NaN as null, but none can get here: a report's only floats are rates and loaded values.
    return msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n"


def report_schema() -> Schema:
    return schema_of(RunReport, title="routing-harness report")
