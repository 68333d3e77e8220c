"""Which models a request may go to, worked out apart from the library's filter.

A request that states no size has one that each router estimates in its own way. So a model is `barred` only if it is
too small for the least that the request can be, and `admitted` only if it has room for the most.
"""

import math
from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

from harness.policy import Config, Constraints, Message, Model
from harness.providers.limits import needs_of, prompt_tokens, tokens_in_window
from harness.replay.compacted import Original
from harness.targets import SideCall, Turn
from harness.targets.events import Speaker, speaker

LIFETIME_SECONDS = 24 * 60 * 60
"""How long a router must remember a conversation that it does not see."""

_NONE = Constraints()


class Inheritance(NamedTuple):
    certain: tuple[Constraints, ...] = ()
    lapsed: tuple[Constraints, ...] = ()
    """The ancestors' constraints that a router may have forgotten by now, or may not have stored yet."""
    is_orphan: bool = False
    """Whether the request names a parent that a router need not know."""

    @property
    def all(self) -> tuple[Constraints, ...]:
        return self.certain + self.lapsed


class Lineage:
    """The constraints that each conversation was last served under, its ancestors' included."""

    def __init__(self) -> None:
        self._last: dict[Speaker, tuple[float, Inheritance]] = {}
        self._inherited_before: dict[Speaker, tuple[Constraints, ...]] = {}

    def inherited(self, event: Turn | SideCall) -> Inheritance:
        """A request inherits from the parent that it names. A sub-agent that names none inherits from its session."""
        child = speaker(event.identity)
        name = (event.identity.parent or "").strip()
        if not (name or child.agent):
            return Inheritance(lapsed=self._inherited_before.get(child, ()))
        roots = [child._replace(agent=""), child._replace(conversation=child.session, agent="")] if child.agent else []
        main = child._replace(conversation=name, agent="")
        parents = [child._replace(agent=name), main, main._replace(session=name)] if name else roots
        left = self._left_by(parents, event.time)
        if not left.is_orphan:
            return left
        # A router that does not know the parent may go by the session, or by what the child inherited before.
        others = (*self._left_by(roots, event.time).all, *self._inherited_before.get(child, ()))
        return Inheritance(left.certain, left.lapsed + others, is_orphan=bool(name))

    def _left_by(self, speakers: list[Speaker], now: float) -> Inheritance:
        time, left = next((self._last[one] for one in speakers if one in self._last), (-math.inf, Inheritance()))
        return left if now - time <= LIFETIME_SECONDS else Inheritance(lapsed=left.all, is_orphan=True)

    def began(self, turn: Turn) -> None:
        """Until a request that is in flight has landed, a router may go by that one or by the one before."""
        who = speaker(turn.identity)
        before = self._left_by([who], turn.time)
        self.served(turn)
        if who in self._last:
            after = self._last[who][1]
            certain = {*before.certain} & {*after.certain}
            unsure = {*before.all, *after.all} - certain
            self._last[who] = turn.time, Inheritance(tuple(certain), tuple(unsure), before.is_orphan)

    def served(self, turn: Turn) -> None:
        """No router can be held to what it could not store."""
        who = speaker(turn.identity)
        if who.session and not turn.store_down:
            certain, lapsed, _ = self.inherited(turn)
            self._inherited_before[who] = tuple({*certain, *lapsed})
            self._last[who] = turn.time, Inheritance(tuple({*certain, turn.constraints} - {_NONE}), tuple({*lapsed}))


class Terms:
    def __init__(self, config: Config, event: Turn | SideCall, inheritance: Inheritance) -> None:
        self._config = config
        self._event = event
        self.inherited, self._lapsed, is_orphan = inheritance
        is_delegate = bool(event.identity.parent or event.identity.agent)
        has_regions = any(model.region for model in config.models.values())
        self.may_be_refused = (is_delegate and event.store_down) or (is_orphan and has_regions)
        """Whether a router may be unable to tell what the request inherits."""
        self._turn = event if isinstance(event, Turn) else None
        attempts = self._turn.attempts if self._turn else ()
        self._failed = {attempt.model for attempt in attempts if attempt.failure in ("failed", "timed_out", "refused")}
        request = self._turn.request if self._turn else None
        self.original = Original(request.api, request.body) if request else None
        self.role = self._turn.role if self._turn else ""

    @cached_property
    def constrain(self) -> bool:
        """Whether there is anything to check."""
        models = map(self._config.model, self._event.candidates)
        is_limited = any(model.context_window or model.capabilities is not None for model in models)
        return is_limited or bool(self.inherited or self._lapsed) or self._event.constraints != _NONE

    def without(self, failed: str) -> "Terms":
        """The terms that hold once an attempt at that model has failed."""
        later = copy(self)
        later._failed = {*self._failed, failed}
        return later

    def barred(self, name: str) -> str:
        """The first reason why the model certainly must not serve, if there is one."""
        return self._first_reason(name, at_most=False)

    def admitted(self, names: Iterable[str]) -> list[str]:
        """The models that certainly may serve, whatever the role."""
        offered = (name for name in names if name in self._event.candidates and name not in self._failed)
        return [name for name in offered if not self._first_reason(name, at_most=True)]

    def in_role(self, name: str) -> bool:
        """Whether the model is in the request's role, or in a fallback that may have had to take over."""
        role = self.role
        while role:
            members = self._config.roles[role].models
            role = self._config.roles[role].fallback
            if name in members or self.admitted(members):
                return name in members
        return not self.role

    def barred_by(self, name: str, constraints: Iterable[Constraints]) -> str:
        """The first reason against the model, among the three kinds of constraint that are inherited."""
        region = self._config.model(name).region
        all_of = list(constraints)
        if any(one.allowed is not None and name not in one.allowed for one in all_of):
            return "authorization"
        if any(name in one.unsafe for one in all_of):
            return "safety"
        return "residency" if any(one.regions is not None and region not in one.regions for one in all_of) else ""

    def _first_reason(self, name: str, *, at_most: bool) -> str:
        if not self.constrain:
            return ""
        model = self._config.model(name)
        own = self._event.constraints
        if reason := self.barred_by(name, (own, *self.inherited, *(self._lapsed if at_most else ()))):
            return reason
        # What compaction leaves is for the providers and `history_intact` to judge.
        may_shrink = self._turn and self._turn.budget_tokens and not at_most
        if model.capabilities is not None:
            needs = self._needs & {"prefill", "tool_reference"} if may_shrink else self._needs
            if not {*needs, *own.capabilities} <= set(model.capabilities):
                return "capability"
        least, most = (0, 0) if may_shrink else self._tokens
        tokens = most if at_most else least
        if model.context_window and self._in_window(tokens, model) > model.context_window:
            return "context"
        if own.max_cost is not None:
            is_affordable = model.prices and model.prices.prompt * tokens / 1e6 <= own.max_cost + 5e-10
            if not is_affordable:
                return "budget"
        return ""

    def _in_window(self, prompt: int, model: Model) -> int:
        if not (self._turn and (request := self._turn.request)):
            return prompt
        return tokens_in_window(request.api, request.body, prompt, model.dialect, model.max_output_tokens)

    @cached_property
    def _needs(self) -> set[str]:
        if self.original:
            return needs_of(self.original.body, self.original.parts)
        spoken = [one for one in self._messages if one.role not in ("system", "developer")]
        needs = {"tools" for one in spoken if one.role == "assistant" and one.tool_call_id}
        return needs | {"prefill" for one in spoken[-1:] if one.role == "assistant" and not one.tool_call_id}

    @cached_property
    def _tokens(self) -> tuple[int, int]:
        """The least and the most that the prompt can have."""
        if stated := max(self._event.context_tokens, self._turn.history_tokens if self._turn else 0):
            return stated, stated
        if self.original:
            return prompt_tokens(self.original.parts), self.original.most_tokens
        tokens = sum(len(one.text) for one in self._messages) // 4
        return tokens, tokens

    @property
    def _messages(self) -> Sequence[Message]:
        return self._turn.messages if self._turn else ()
