"""Where a request that is bound to a backend may go, and where it must be offered."""

from harness.providers.apis import parts_of
from harness.providers.issued import key_of
from harness.providers.parts import of_kind
from harness.replay.fleet.journal import ClientCall, Send
from harness.replay.fleet.laws.history import FleetHistory
from harness.replay.limits import SHORT_WAIT_SECONDS


def is_handoff(history: FleetHistory, send: Send) -> bool:
    """Whether the send takes a loop out of its boundary. A search for the issuer does not count."""
    call = send.call
    if not call.is_loop or history.are_twins(send.backend, call.last_answer.backend):
        return False
    knowledge = history.memory.of(call.last_answer, call)
    if knowledge == "sure" or (knowledge == "hidden" and send.has_output):
        return True
    signed = {key_of(part) for part in of_kind(call.last_answer.parts, "reasoning") if part.token}
    return not call.is_held and not signed <= set(map(key_of, parts_of(history.api, send.body)))


def may_take_over(history: FleetHistory, send: Send) -> bool:
    call = send.call
    homes = history.homes(call)
    if call.last_answer.backend not in call.route.backends:
        return True  # The client asked for the move.
    if history.config.tuning.loop_failover == "reject":
        return False
    hands_off = history.config.tuning.loop_failover == "handoff"
    if hands_off and any(history.health.may_be_waiting(call, home) for home in homes):
        return True
    tried = [one for one in (*call.sends_before(send), *history.health.dead_ends(call)) if one.backend in homes]
    is_trapped = any(history.health.may_have_trapped(call, home) for home in homes)
    if not (tried or is_trapped):
        return False
    if hands_off or any(one.is_refused for one in tried):
        return True
    if any(earlier.words != call.words for earlier in call.unanswered):
        return True
    is_out = any(history.health.may_be_out_for_long(call, home, send.began) for home in homes)
    return is_out and any(history.run_the_same_model(send.backend, home) for home in homes)


def must_be_offered(history: FleetHistory, call: ClientCall) -> list[str]:
    """The backends that a router must have asked before it gives up."""
    route = list(call.route.backends)
    if call.may_move:
        return route
    issuer = call.last_answer.backend
    homes = history.homes(call)
    knowledge = history.memory.of(call.last_answer, call)
    failover = history.config.tuning.loop_failover
    if knowledge != "sure":
        return _while_in_doubt(history, call)
    if issuer not in route:
        return homes if homes or call.is_held else route
    if failover == "reject":
        return [] if history.memory.is_renamed(call.last_answer, call) else [issuer]
    if call.is_held or history.memory.is_renamed(call.last_answer, call):
        return homes
    return homes + [name for name in _takers(history, call) if name not in homes]


def _while_in_doubt(history: FleetHistory, call: ClientCall) -> list[str]:
    """A route with one boundary needs no issuer. On any other, a router must search for it if the store works."""
    homes = history.homes(call)
    if history.config.tuning.unknown_owner == "reject" or history.config.tuning.loop_failover == "reject":
        return []
    if len(homes) == len(call.route.backends):
        return homes
    may_search = history.memory.store_works(call.began, call.ended) and not (call.is_held and call.tenant)
    # Only a refusal shows that a guess was wrong.
    return homes if may_search and all(send.is_refused for send in call.sends) else []


def _takers(history: FleetHistory, call: ClientCall) -> list[str]:
    """The backends of other boundaries that must take the loop over."""
    issuer = call.last_answer.backend
    health = history.health
    own = [send for send in call.sends if send.backend == issuer and send.has_failed]
    silent = health.surely_left(call)
    if not (own or health.has_trapped(call, issuer) or (silent and silent.backend == issuer)):
        return []
    if history.config.tuning.loop_failover == "handoff" and own:
        return list(call.route.backends)
    is_short_wait = any(0 < send.wait <= SHORT_WAIT_SECONDS + 1 for send in own)
    if _has_user_added_words(history, call) and not is_short_wait:
        return list(call.route.backends)
    is_out = any(send.wait > SHORT_WAIT_SECONDS + 1 or send.blame == "account" for send in own)
    if not is_short_wait and (is_out or health.has_failed_for_long(call, issuer)):
        return [name for name in call.route.backends if history.run_the_same_model(name, issuer)]
    return []


def _has_user_added_words(history: FleetHistory, call: ClientCall) -> bool:
    """Whether a backend has failed this round, and the user has added words to every request that got an error."""
    failed = [one for one in call.unanswered if one.ending == "error" and one.sends and one.tenant == call.tenant]
    were_own_faults = all(one.sends[-1].blame in ("request", "block", "key") for one in failed)
    if were_own_faults or not history.memory.store_works(call.unanswered[-1].began, call.began):
        return False
    return all(len(earlier.words) < len(call.words) for earlier in failed)
