"""Reads what a response issued. Whatever a backend sends, nothing is raised: a stream must go on."""

from collections.abc import Iterable, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.errors import BodyError
from harness.policy.memory.issues import RECORDS_RESPONSES, Issue, TenantIssues
from harness.policy.memory.record import UNKNOWN
from harness.policy.rules.decision import Decision
from harness.policy.stores.protocol import Write
from harness.policy.wire import Api, format_of
from harness.policy.wire.marking import Issued, issued_keys


class Recording(Struct, frozen=True):
    writes: list[Write] = []
    keys: list[str] = []
    """The keys that the response issued, and that its earlier events did not have."""
    warnings: tuple[str, ...] = ()


class Recorder:
    """Reads one response, whole or in any number of events."""

    def __init__(self, config: Config, decision: Decision, conversation: str = "") -> None:
        plan = decision._plan
        assert plan, "a rejected request has no response"
        self._config = config
        self._model = decision.model
        self._conversation = conversation
        self._role = decision.final_role
        self._identity = plan.identity
        self._facts = plan.facts
        self._chain = list(plan.chain)
        self._saw_less = len(plan.chain) < len(plan.facts.chained)
        self._answered = plan.answered
        self._is_first_record = plan.is_first_record
        self._seen: dict[str, Issue] = {}
        self._partial_texts: dict[str, list[str]] = {}

    def read(self, api: Api, payloads: Iterable[object], now: float) -> Recording:
        form = format_of(api)
        events = list(_events_in(payloads))
        if not events:
            return Recording()
        new: dict[str, Issue] = {}
        warnings = []
        makes_a_call = False
        for event in events:
            try:
                if not isinstance(event, Mapping):
                    raise BodyError((), "must be an object")
                for issued in issued_keys(form.parse_response(event, self._partial_texts), self._facts, self._identity):
                    if issued.key not in self._seen:
                        new[issued.key] = self._seen[issued.key] = self._issue_for(issued, now)
                        makes_a_call |= issued.is_call
            except (BodyError, TypeError, AttributeError, RecursionError) as error:
                warnings.append(
                    f"a response of {self._model} is not in the form of {api}, and was not all recorded: {error}"
                )
        if makes_a_call:
            new |= self._open_all()
        return Recording(self._writes(new, now), list(new), tuple(warnings))

    def forget(self, recording: Recording) -> None:
        """Takes back a recording that could not be stored."""
        for key in recording.keys:
            self._seen.pop(key, None)

    def _issue_for(self, issued: Issued, now: float) -> Issue:
        if not issued.is_chained:
            return Issue(self._model, now, role=self._role, is_vague=issued.is_vague, conversation=self._conversation)
        after = self._chain[-1] if self._chain else ""
        issue = Issue(
            self._model, now, after, len(self._chain), self._role, self._facts.is_compacted, saw_less=self._saw_less
        )
        self._chain.append(issued.key)
        return replace(issue, conversation=self._conversation)

    def _open_all(self) -> dict[str, Issue]:
        """All that came with a call is needed when its result arrives, such as the id of a stored response."""
        opened = {key: replace(issue, is_open=True) for key, issue in self._seen.items() if not issue.is_open}
        self._seen |= opened
        return opened

    def _writes(self, new: dict[str, Issue], now: float) -> list[Write]:
        issues = TenantIssues(self._config, self._identity.tenant, now)
        writes = [issues.close(key) for key in self._answered if key not in new]
        writes += [issues.issue(key, issue) for key, issue in new.items()]
        if self._is_first_record:
            writes.append(issues.issue(RECORDS_RESPONSES, Issue(UNKNOWN, now)))
        self._answered = []
        self._is_first_record = False
        return writes


def _events_in(payloads: Iterable[object]) -> Iterator[object]:
    for payload in payloads:
        # Without `alt=sse`, Gemini streams a list.
        for event in payload if isinstance(payload, list) else [payload]:
            if event != "[DONE]":
                yield event
