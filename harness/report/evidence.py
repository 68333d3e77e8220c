"""What happened in a live conversation that failed. It names backends, so for a gateway it is no part of the report."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.support.text import counted

_REQUESTS_TOLD = 6
_FAILURES_TOLD = 8


class Visit(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """One attempt, as a backend saw it."""

    backend: str
    result: Literal["served", "refused", "failed"]
    error: str = ""
    issued: tuple[str, ...] = ()

    def words(self) -> str:
        if self.result == "served":
            return f"{self.backend} answers" + (f", and issues {' and '.join(self.issued)}" if self.issued else "")
        return f"{self.backend} {'refuses it' if self.result == 'refused' else 'is made to fail'} ({self.error})"


class RequestTold(Struct, frozen=True, kw_only=True, omit_defaults=True):
    step: str
    thread: str
    agent: str
    """What the agent did."""
    issuer: str = ""
    """The backend that had last answered this thread."""
    visits: tuple[Visit, ...]
    error: str = ""
    """What the client got, unless that was a whole answer."""

    def words(self) -> str:
        visits = "; then ".join(visit.words() for visit in self.visits) or "no backend sees it"
        # Where a backend has said what is wrong, the gateway's body only repeats it.
        got = self.error.partition(":")[0] if self.visits and self.visits[-1].error else self.error
        return f"The agent {self.agent}: {visits}." + (f" The client gets {got}." if got else "")


class Passed(Struct, frozen=True, kw_only=True):
    """A request's body, and the body or the events that answered it."""

    where: str
    request: Any
    status: int
    response: list[Any]
    request_headers: dict[str, str] = {}
    """Only the headers that the step is about are kept, since others may hold a key."""
    response_headers: dict[str, str] = {}
    """The headers that the step is about, and those about retries and quotas."""
    breaks: bool = False
    """Whether the connection broke after that response. With the status 0, nothing had arrived."""


class Traffic(Struct, frozen=True, kw_only=True):
    """One request, on both sides of the router."""

    step: str
    client: Passed
    backends: tuple[Passed, ...]

    def header_lines(self) -> Iterator[str]:
        """Compares the client's headers with those of the last backend."""
        if not self.backends:
            return
        client = self.client
        backend = self.backends[-1]
        if client.request_headers:
            arrived = _listed(backend.request_headers, client.request_headers)
            yield f"Headers: the client sends {_listed(client.request_headers)}. The backend gets {arrived}."
        if backend.response_headers:
            arrived = _listed(client.response_headers, backend.response_headers)
            yield f"Headers: the backend sends {_listed(backend.response_headers)}. The client gets {arrived}."


def _listed(headers: Mapping[str, str], sent: Mapping[str, str] | None = None) -> str:
    if headers == sent:
        return "the same"
    return ", ".join(f"{name}: {value}" for name, value in headers.items()) or "no such header"


class Evidence(Struct, frozen=True, kw_only=True):
    """One cause of a step's failure."""

    scenario: str
    step: str
    """The step in which the cause showed. A mere loss fails a later row instead, so that it hides nothing worse."""
    row: str = ""
    """In the evidence file: the SCENARIO/STEP that it fails."""
    backends: tuple[str, ...]
    requests: tuple[RequestTold, ...]
    failures: tuple[str, ...]
    """What is wrong, as this play showed it."""
    remedy: str
    causes: tuple[str, ...] = ()
    """These causes have one name, and differ in their subjects."""
    client_api: str = ""
    backend_api: str = ""
    """Empty if the conversation reached no backend."""
    traffic: tuple[Traffic, ...] = ()
    """The traffic of the request that failed, and of the one before it."""

    def told(self) -> tuple[int, tuple[RequestTold, ...]]:
        """How many requests are left out, and the last few."""
        return max(len(self.requests) - _REQUESTS_TOLD, 0), self.requests[-_REQUESTS_TOLD:]

    def request_lines(self) -> Iterator[str]:
        earlier, requests = self.told()
        if earlier:
            yield f"({counted(earlier, 'earlier request')})"
        width = max(len(request.step) for request in requests) + 1
        yield from (f"{request.step + ':':{width}} {request.words()}" for request in requests)

    def notes(self) -> Iterator[str]:
        """The last request's headers that matter, and what is wrong."""
        if self.traffic:
            yield from self.traffic[-1].header_lines()
        failures = list(dict.fromkeys(self.failures))
        yield from (f"What is wrong: {failure}" for failure in failures[:_FAILURES_TOLD])
        if rest := failures[_FAILURES_TOLD:]:
            yield f"({len(rest)} more of the kind)"

    def remedy_lines(self) -> list[str]:
        return [f"To fix it: {self.remedy}"] if self.remedy else []


Stories = Mapping[str, Sequence[Evidence]]
"""The evidence for each cause of a row's failure, worst first, by SCENARIO/STEP."""


def evidence_entries(stories: Stories) -> Iterator[Evidence]:
    """Where a step's causes show in the same traffic, only the first has it."""
    for row, of_row in stories.items():
        for index, story in enumerate(of_row):
            is_repeated = any(earlier.traffic == story.traffic for earlier in of_row[:index])
            yield replace(story, row=row, traffic=() if is_repeated else story.traffic)


class EvidenceFile(Struct, frozen=True, kw_only=True):
    schema_version: str = "routing-harness-evidence.v1"
    failures: tuple[Evidence, ...]
    gateway_output: tuple[str, ...] = ()
    """The gateway's last lines, if the harness started it."""
