"""The backends' health, which every replica and every conversation of a tenant shares.

A backend that names a wait is in a cooldown until then. One that names none builds a `Streak` of failures, which any
success ends. Three failures of at least two conversations start a short cooldown, and so do five different
requests without ids. When that is over, one request claims a try, and each try doubles the next cooldown.

Errors that nobody can explain have a streak of their own, since the fault may be the client's. Its cooldown spares the
conversations that are warm there.
"""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from harness.policy.identity import digest, tenant_digest
from harness.policy.stores.protocol import Write

MAX_COOLDOWN_SECONDS = 5 * 60
"""No backend goes untried for longer, whatever wait it has named."""
OUT_FOR_LONG_SECONDS = 30
_FIRST_COOLDOWN_SECONDS = 2
_FAILURES_IN_A_ROW = 3
_DIFFERENT_REQUESTS = 5
"""Requests without ids that open alike count as one conversation, though they may be many."""
TRY_SECONDS = 30
"""Other requests keep away for at least this long while a try is under way."""
_MAX_CONVERSATIONS = 128


class Cooldown(NamedTuple):
    """The wait that a backend has named."""

    until: float
    next_try: float
    """When one request may see whether the limit has ended early."""


class Streak(Struct, frozen=True, omit_defaults=True):
    """One backend's failures since its last success."""

    since: float
    last: float = 0
    count: int = 0
    conversations: tuple[str, ...] = ()
    """The newest of those that it failed."""
    cut_off: tuple[str, ...] = ()
    """Those of them whose streams broke after output, when it was too late to go elsewhere."""
    requests: tuple[str, ...] = ()
    """The last few different requests that it failed."""
    seconds: float = 0
    """The length of its cooldown. It is 0 until the streak has earned one."""
    until: float = 0

    def with_request(self, conversation: str, request: str) -> "Streak":
        return replace(
            self,
            conversations=_with(self.conversations, conversation, _MAX_CONVERSATIONS),
            requests=_with(self.requests, request, _DIFFERENT_REQUESTS),
        )

    def with_failure(
        self, conversation: str, request: str, now: float, *, is_cut_off: bool = False, may_be_many: bool = False
    ) -> "Streak":
        streak = replace(
            self.with_request(conversation, request),
            last=now,
            count=self.count + 1,
            cut_off=_with(self.cut_off, conversation, _MAX_CONVERSATIONS) if is_cut_off else self.cut_off,
        )
        is_widespread = len(streak.conversations) > 1 or (may_be_many and len(streak.requests) == _DIFFERENT_REQUESTS)
        return streak.with_cooldown(now) if streak.count >= _FAILURES_IN_A_ROW and is_widespread else streak

    def with_cooldown(self, now: float) -> "Streak":
        """Its first one, unless it has had that."""
        if self.seconds:
            return self
        return replace(self, seconds=_FIRST_COOLDOWN_SECONDS, until=now + _FIRST_COOLDOWN_SECONDS)

    def is_due(self, now: float) -> bool:
        return bool(self.seconds) and self.until <= now

    def with_try(self, now: float) -> "Streak":
        """The time doubles at once, since a try may never end."""
        seconds = min(2 * self.seconds, MAX_COOLDOWN_SECONDS)
        return replace(self, seconds=seconds, until=now + max(seconds, TRY_SECONDS)) if self.is_due(now) else self


def _with(names: tuple[str, ...], newest: str, count: int) -> tuple[str, ...]:
    return (*(name for name in names if name != newest), newest)[-count:]


class Health(Struct, frozen=True, omit_defaults=True, tag_field="format", tag="rests.v1"):
    """Stores keep this as JSON across releases. Add fields with defaults; any other change needs a new format."""

    lifetime_seconds: ClassVar[int] = 60 * 60

    by_model: dict[str, Cooldown]
    tenant: str
    failing: dict[str, Streak] = {}
    unexplained: dict[str, Streak] = {}

    def named_wait(self, model: str, now: float) -> float:
        """What is left of it."""
        return max(self.by_model[model].until - now, 0) if model in self.by_model else 0

    def avoided_until(self, model: str, now: float, *, is_warm: bool, holds_the_loop: bool) -> float:
        """The end of the cooldown that keeps a request away from the backend, or 0 if none does."""
        ends = [0.0]
        if self.named_wait(model, now) and now < self.by_model[model].next_try:
            ends.append(self.by_model[model].until)
        if model in self.failing and not holds_the_loop:
            ends.append(self.failing[model].until)
        if model in self.unexplained and not (holds_the_loop or is_warm):
            ends.append(self.unexplained[model].until)
        return max(ends) if max(ends) > now else 0

    def is_out_for_long(self, model: str, conversation: str, now: float) -> bool:
        """Another conversation's unexplained error may have been its own fault."""
        streaks = [self.failing[model]] if model in self.failing else []
        if (unexplained := self.unexplained.get(model)) and conversation in unexplained.conversations:
            streaks.append(unexplained)
        return any(now - streak.since >= OUT_FOR_LONG_SECONDS for streak in streaks)

    def giving_unexplained_errors(self, now: float) -> set[str]:
        """The backends that are in a cooldown for those."""
        return {model for model, streak in self.unexplained.items() if streak.until > now}

    def would_trap(self, model: str, conversation: str, *, holds_the_loop: bool) -> bool:
        """Whether the backend keeps failing this conversation in a way after which a request goes nowhere else."""
        unexplained = self.unexplained.get(model)
        if unexplained and len(unexplained.requests) > 1 and conversation in unexplained.conversations:
            return True
        failing = self.failing.get(model)
        if not (failing and conversation in failing.cut_off):
            return False
        if holds_the_loop:
            return failing.last - failing.since >= OUT_FOR_LONG_SECONDS
        return failing.count >= _FAILURES_IN_A_ROW

    def is_try_due(self, model: str, now: float) -> bool:
        ends_early = self.named_wait(model, now) > 0 and self.by_model[model].next_try <= now
        return ends_early or any(streak.is_due(now) for streak in self._streaks(model))

    def with_try(self, model: str, now: float) -> "Health":
        """As it is once a request has claimed the try that is due."""
        health = self.with_streaks(model, lambda streak: streak.with_try(now))
        if self.named_wait(model, now) and self.by_model[model].next_try <= now:
            return health.with_wait(model, self.by_model[model].until, now)
        return health

    def with_wait(self, model: str, until: float, now: float) -> "Health":
        running = {name: cooldown for name, cooldown in self.by_model.items() if now < cooldown.until}
        return replace(self, by_model=running | {model: Cooldown(until, now + MAX_COOLDOWN_SECONDS)})

    def with_streaks(self, model: str, change: Callable[[Streak], Streak | None]) -> "Health":
        """With each streak of that backend changed, or ended."""

        def changed(streaks: dict[str, Streak]) -> dict[str, Streak]:
            after = {name: change(streak) if name == model else streak for name, streak in streaks.items()}
            return {name: streak for name, streak in after.items() if streak}

        return replace(self, failing=changed(self.failing), unexplained=changed(self.unexplained))

    def with_both_counted(self, model: str, now: float) -> "Health":
        """Failures of both kinds add up, to the cooldown that spares warm conversations."""
        streaks = self._streaks(model)
        conversations = {conversation for streak in streaks for conversation in streak.conversations}
        is_earned = sum(streak.count for streak in streaks) >= _FAILURES_IN_A_ROW and len(conversations) > 1
        if not is_earned or any(streak.seconds for streak in streaks):
            return self
        return replace(self, unexplained=self.unexplained | {model: self.unexplained[model].with_cooldown(now)})

    def _streaks(self, model: str) -> list[Streak]:
        return [streaks[model] for streaks in (self.failing, self.unexplained) if model in streaks]


ALL_WELL = Health({}, "")


class HealthScope:
    """The writes to one `Health`. Providers count by account and model, so there is one for each of those."""

    def __init__(self, tenant: str | None, requested_model: str, client_key: str) -> None:
        self._tenant = tenant_digest(tenant)
        self.key = self._tenant + digest(requested_model) + (digest(client_key) if client_key else "")

    def note_wait(self, model: str, until: float, now: float) -> Write:
        """A wait starts a streak but does not add to it, since the backend has said how long to keep away."""

        def change(health: Health) -> Health:
            return replace(health.with_wait(model, until, now), failing={model: Streak(now)} | health.failing)

        return self._write(change)

    def note_failure(
        self, model: str, conversation: str, request: str, now: float, *, is_cut_off: bool, has_ids: bool
    ) -> Write:
        def change(health: Health) -> Health:
            streak = health.failing.get(model, Streak(now)).with_failure(
                conversation, request, now, is_cut_off=is_cut_off, may_be_many=not has_ids
            )
            return replace(health, failing=health.failing | {model: streak}).with_both_counted(model, now)

        return self._write(change)

    def note_unexplained(self, model: str, conversation: str, request: str, now: float, *, is_counted: bool) -> Write:
        """A request that `is_counted` has failed there already. It adds no failure, but has still met such an error."""

        def change(health: Health) -> Health:
            streak = health.unexplained.get(model, Streak(now))
            if is_counted:
                streak = streak.with_request(conversation, request)
            else:
                streak = streak.with_failure(conversation, request, now)
            return replace(health, unexplained=health.unexplained | {model: streak}).with_both_counted(model, now)

        return self._write(change)

    def note_success(self, model: str, *, ends_its_wait: bool) -> Write:
        """A wait ends only for a request that was sent in spite of it. An older stream says nothing of the limit."""

        def change(health: Health) -> Health:
            waits = {name: wait for name, wait in health.by_model.items() if name != model or not ends_its_wait}
            return replace(health.with_streaks(model, lambda _: None), by_model=waits)

        return self._write(change)

    def claim_try(self, model: str, now: float) -> Write:
        """Of all the requests that find a try due, one gets it. For the others, this writes nothing."""

        def change(stored: Health | None) -> Health | None:
            health = stored or replace(ALL_WELL, tenant=self._tenant)
            if health.is_try_due(model, now):
                return health.with_try(model, now)
            # If its cooldown has ended meanwhile, every request may go there.
            return None if health.avoided_until(model, now, is_warm=False, holds_the_loop=False) else health

        return Write(Health, self.key, change)

    def end_try(self, model: str, now: float, *, has_failed: bool) -> Write:
        """After a try that failed, the cooldown starts now. One that showed nothing makes way for the next."""

        def ended(streak: Streak) -> Streak:
            return replace(streak, until=now + streak.seconds if has_failed else now) if streak.seconds else streak

        return self._write(lambda health: health.with_streaks(model, ended))

    def _write(self, change: Callable[[Health], Health]) -> Write:
        def changed(stored: Health | None) -> Health | None:
            new = change(stored or ALL_WELL)
            return None if new == (stored or ALL_WELL) else replace(new, tenant=self._tenant)

        return Write(Health, self.key, changed)
