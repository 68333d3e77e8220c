"""What one request tells the store of the backends' health."""

from collections.abc import Container

from harness.policy.memory.earlier import forget_silences, note_silences_counted
from harness.policy.memory.health import HealthScope
from harness.policy.rules.snapshot import Snapshot
from harness.policy.serving.failover import is_the_clients_fault
from harness.policy.serving.failures import Failure
from harness.policy.stores.protocol import Write


class HealthReport:
    def __init__(
        self, scope: HealthScope, snapshot: Snapshot, take_the_clients_key: Container[str], unsuited: Container[str]
    ) -> None:
        self._unsuited = unsuited
        self._scope = scope
        self._health = snapshot.health
        self._conversation = snapshot.conversation
        self._has_ids = snapshot.record_key is not None
        self._request = snapshot.request_key
        self._take_the_clients_key = take_the_clients_key
        self._counted: set[str] = set()
        """The backends that have failed this request. One that fails its retry too has still failed one request."""
        self.tries: set[str] = set()
        """The backends whose try this request has claimed."""

    def of_failure(self, failure: Failure, *, is_cut_off: bool = False) -> list[Write]:
        model = failure.model
        now = failure.time
        lacks_a_feature = failure.kind == "unexplained" and model in self._unsuited
        is_blameless = (
            bool(failure.refusal) or lacks_a_feature or is_the_clients_fault(failure, self._take_the_clients_key)
        )
        writes = self.of_ended_try(model, now, has_failed=not is_blameless)
        if is_blameless:
            return writes
        if failure.wait and failure.kind != "unexplained":
            return [*writes, self._scope.note_wait(model, failure.ready_at, now)]
        is_counted = model in self._counted
        self._counted.add(model)
        if failure.kind == "unexplained":
            noted = self._scope.note_unexplained(model, self._conversation, self._request, now, is_counted=is_counted)
            return [*writes, noted]
        if is_counted:
            return writes
        noted = self._scope.note_failure(
            model, self._conversation, self._request, now, is_cut_off=is_cut_off, has_ids=self._has_ids
        )
        return [*writes, noted]

    def of_ended_try(self, model: str, now: float, *, has_failed: bool) -> list[Write]:
        if model not in self.tries:
            return []
        self.tries.remove(model)
        return [self._scope.end_try(model, now, has_failed=has_failed)]

    def of_silences(self, silent: list[Failure]) -> list[Write]:
        """The request has come again, which shows that its client did not merely change its mind."""
        writes = [write for failure in silent for write in self.of_failure(failure)]
        self._counted.clear()
        return [*writes, note_silences_counted(self._request)] if silent else []

    def of_success(self, model: str, sent_at: float) -> list[Write]:
        ends_its_wait = self._health.named_wait(model, sent_at) > 0
        return [self._scope.note_success(model, ends_its_wait=ends_its_wait), forget_silences(self._request)]
