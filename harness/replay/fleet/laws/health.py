"""The table of health in the second law, worked out from what each backend has done."""

import math
from collections import defaultdict

from harness.replay.fleet.journal import ClientCall, Send
from harness.replay.fleet.laws.memory import Memory
from harness.replay.limits import (
    FAILURES_IN_A_ROW,
    FIRST_COOLDOWN,
    LONG_SILENCE,
    MAX_COOLDOWN_SECONDS,
    SHORT_WAIT_SECONDS,
)

_ROUNDING_SECONDS = 1.1
"""A wait may be named as a moment, in whole seconds."""
_KEPT_SECONDS = 60 * 60


class ObservedHealth:
    def __init__(self, memory: Memory, journal: list[ClientCall]) -> None:
        self._memory = memory
        self._sends: defaultdict[tuple[str, ...], list[Send]] = defaultdict(list)
        self._failed_at: dict[Send, float] = {}
        """When a router surely knew of each failure."""
        for call in journal:
            for send in call.sends:
                self._sends[self._scope(call, send.backend)].append(send)
                if _has_surely_failed(send):
                    self._failed_at[send] = send.ended
            if silent := self.surely_left(call):
                self._failed_at[silent] = call.began
        self._was_avoidable: dict[Send, bool] = {}

    # What a router surely knows

    def surely_left(self, call: ClientCall) -> Send | None:
        """The send that this request shows to have failed, by coming again after its client left."""
        silences = []
        for earlier in call.unanswered[:2]:
            is_same = earlier.body == call.body and self._scopes_match(earlier, call)
            if not (is_same and earlier.sends and earlier.sends[-1].is_left_in_silence):
                break
            silences.append(earlier.sends[-1])
        if not silences or not self._memory.store_works(silences[-1].began, call.began):
            return None
        last = silences[0]
        is_third_time = [send.backend for send in silences] == [last.backend] * 2
        return last if is_third_time or last.ended - last.began >= LONG_SILENCE.most else None

    def failures_in_a_row(self, call: ClientCall, backend: str) -> list[Send]:
        """The backend's failures since it last showed any life, oldest first."""
        sends = self._sends[self._scope(call, backend)]
        alive = (one.ended for one in sends if one.ended <= call.began and _shows_life(one))
        since = max(max(alive, default=-math.inf), call.began - _KEPT_SECONDS / 2)
        failures = [
            send
            for send in sends
            if send.call.began > since and self._failed_at.get(send, math.inf) < call.began
            if self._memory.store_works(send.call.began, call.began)
        ]
        return sorted(failures, key=self._failed_at.__getitem__)

    def has_failed_for_long(self, call: ClientCall, backend: str) -> bool:
        """Another conversation's unexplained error may have been its own fault."""
        failures = self.failures_in_a_row(call, backend)
        failures = [send for send in failures if send.call.thread == call.thread or not send.is_unexplained]
        return bool(failures) and call.began - self._failed_at[failures[0]] >= LONG_SILENCE.most

    def has_trapped(self, call: ClientCall, backend: str) -> bool:
        """Whether the backend gave unexplained errors to this conversation, and to two different requests in all."""
        errors = [send.call for send in self.failures_in_a_row(call, backend) if send.is_unexplained]
        return any(map(call.is_seen_to_follow, errors)) and any(not one.repeats(errors[0]) for one in errors)

    def reason_to_avoid(self, send: Send) -> str:
        """Why a request that may move should have asked others first, by what was known when it came."""
        call = send.call
        backend = send.backend
        if (silent := self.surely_left(call)) and silent.backend == backend:
            return "its client had left that one in silence"
        failures = self.failures_in_a_row(call, backend)
        if not failures:
            return ""
        last = failures[-1]
        wait = min(last.wait, MAX_COOLDOWN_SECONDS)
        if send.began < last.ended + wait - _ROUNDING_SECONDS:
            return f"that one had asked for a wait of {last.wait} s"
        if self.has_trapped(call, backend):
            return "that one gives this conversation, and another request, nothing but unexplained errors"
        is_warm = any(passage.backend == backend for passage in call.story.passages)
        if is_warm and any(one.is_unexplained for one in self._suspects(call, backend, call.began)):
            return ""
        if send.began < self._end_of_cooldown(call, backend, failures):
            return f"that one had failed {len(failures)} times in a row"
        return ""

    def alternative(self, send: Send) -> str:
        """A backend that the request had yet to ask, and that nothing spoke against."""
        call = send.call
        asked = {send.backend, *(one.backend for one in call.sends_before(send))}
        others = (name for name in call.route.backends if name not in asked)
        return next((name for name in others if self.is_clear(call, name, send.began)), "")

    def _end_of_cooldown(self, call: ClientCall, backend: str, failures: list[Send]) -> float:
        """A router may have begun the cooldown before it had to, so the time is counted from the first probe."""
        began = self._start_of_cooldown(failures)
        seconds = FIRST_COOLDOWN.least
        end = -math.inf
        for send in self._sends[self._scope(call, backend)]:
            if not (began < send.call.began and send.began < call.began and self._is_a_probe(send)):
                continue
            if send.ended >= call.began:
                end = send.began + seconds
            elif send.wait or not send.is_over:
                end = -math.inf
            else:
                seconds = min(seconds * 2, MAX_COOLDOWN_SECONDS)
                end = send.ended + seconds
        return end

    def _start_of_cooldown(self, failures: list[Send]) -> float:
        calls: set[ClientCall] = set()
        for send in failures:
            if not send.wait:
                calls.add(send.call)
            if len(calls) >= FAILURES_IN_A_ROW and len({call.thread for call in calls}) > 1:
                return self._failed_at[send]
        return math.inf

    def _is_a_probe(self, send: Send) -> bool:
        """Whether a conversation with no tie to the backend was sent there, although it could have gone elsewhere."""
        if send not in self._was_avoidable:
            call = send.call
            is_first = all(one.backend != send.backend for one in call.sends_before(send))
            is_warm = any(passage.backend == send.backend for passage in call.story.passages)
            self._was_avoidable[send] = call.may_move and is_first and not is_warm and bool(self.alternative(send))
        return self._was_avoidable[send]

    # What a router may hold against a backend

    def dead_ends(self, call: ClientCall) -> list[Send]:
        """The failed sends of this request's earlier tries, after which the router could ask nobody else.

        Its client had left, or had got the start of a stream. So the request has already been to those backends.
        """
        same = [earlier for earlier in call.unanswered if earlier.repeats(call)]
        left = [send for earlier in same for send in earlier.sends if self._is_suspect_silence(send)]
        streams = [earlier.sends[-1] for earlier in call.unanswered if earlier.sends and earlier.status == 200]
        return left + [send for send in streams if send.has_failed]

    def may_be_waiting(self, call: ClientCall, backend: str) -> bool:
        suspects = self._suspects(call, backend, call.ended)
        return any(send.wait and call.began < send.ended + send.wait + _ROUNDING_SECONDS for send in suspects)

    def may_be_out_for_long(self, call: ClientCall, backend: str, moment: float) -> bool:
        return any(
            send.blame == "account" or send.wait >= SHORT_WAIT_SECONDS or moment - send.began >= LONG_SILENCE.least
            for send in self._suspects(call, backend, moment)
        )

    def may_have_trapped(self, call: ClientCall, backend: str) -> bool:
        errors = [send.call for send in self._suspects(call, backend, call.began) if send.is_unexplained]
        return any(one.thread == call.thread for one in errors) and any(one.body != errors[0].body for one in errors)

    def is_clear(self, call: ClientCall, backend: str, moment: float) -> bool:
        """Whether no router could have a reason to pass the backend over."""
        sends = [send for send in self._sends[self._scope(call, backend)] if send.began <= moment]
        # A conversation keeps away from a backend that has failed it, for a while after it has moved.
        if any(send.call.thread == call.thread and self._is_suspect(send) for send in sends):
            return False
        suspects = self._suspects(call, backend, moment)
        if self.may_be_waiting(call, backend) or any(send.backend == backend for send in self.dead_ends(call)):
            return False
        failed_calls = len({send.call for send in suspects})
        is_blamed = any(send.blame == "account" for send in suspects)
        if failed_calls < FAILURES_IN_A_ROW and not is_blamed:
            return True
        doublings = 10 if is_blamed else len(suspects)
        cooldown = min(FIRST_COOLDOWN.most * 2 ** min(doublings - FAILURES_IN_A_ROW, 10), MAX_COOLDOWN_SECONDS)
        last = max(self._last_noticed(send) for send in sends if send.call is not call or send in suspects)
        return call.began > last + cooldown

    def is_only_retried(self, call: ClientCall, backend: str) -> bool:
        """Whether all that speaks against the backend is one unexplained request, or clients who were in a hurry."""
        suspects = self._suspects(call, backend, call.began)
        own = [one for one in self._sends[self._scope(call, backend)] if one.call.thread == call.thread]
        if any(send.began < call.began and self._is_suspect(send) and send not in suspects for send in own):
            return False
        return all(send.is_unexplained and send.call.body == call.body for send in suspects)

    def _suspects(self, call: ClientCall, backend: str, moment: float) -> list[Send]:
        """The failures up to that moment which no success has surely wiped out."""
        sends = self._sends[self._scope(call, backend)]
        successes = (
            send.call.began
            for send in reversed(sends)
            if send.is_answered and send.ended < call.began and self._memory.store_works(send.call.began, send.ended)
        )
        since = next(successes, -math.inf)
        return [
            send
            for send in sends
            if send.ended <= moment and self._is_suspect(send) and since <= self._last_noticed(send)
        ]

    def _last_noticed(self, send: Send) -> float:
        """When a router last had a sign of the failure. It notices a silence only when the request comes again."""
        if not send.is_left_in_silence:
            return send.ended
        return max([send.ended, *(call.began for call in send.call.repeated_by)])

    def _is_suspect(self, send: Send) -> bool:
        return send.has_failed or send.is_unexplained or self._is_suspect_silence(send)

    def _is_suspect_silence(self, send: Send) -> bool:
        if not (send.is_left_in_silence and send.call.repeated_by):
            return False
        call = send.call
        times = 1 + len(call.repeated_by) + sum(earlier.repeats(call) for earlier in call.unanswered)
        return times >= 3 or send.ended - call.began >= LONG_SILENCE.least

    def _scope(self, call: ClientCall, backend: str) -> tuple[str, ...]:
        """A client's key that is passed on counts as a tenant."""
        return call.tenant, call.key, call.route_name, call.names[backend]

    def _scopes_match(self, one: ClientCall, other: ClientCall) -> bool:
        return (one.tenant, one.route_name, one.names) == (other.tenant, other.route_name, other.names)


def _has_surely_failed(send: Send) -> bool:
    return send.has_failed or (send.is_over and send.blame == "unexplained")


def _shows_life(send: Send) -> bool:
    return not (_has_surely_failed(send) or send.is_left_in_silence)
