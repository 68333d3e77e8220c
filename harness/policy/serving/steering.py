"""Steers a request by what the front door has learnt: which backends rest, and where a prompt is cached.

None of this causes a rejection, and a store that fails only takes it away.
"""

import logging
import random
from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from harness.policy.errors import PolicyError, StoreError
from harness.policy.memory.prompts import Prompt, continued_prompt, note_prompt
from harness.policy.memory.rests import Rest, Rests
from harness.policy.memory.unserved import has_spoken_since_unserved, note_unserved
from harness.policy.rules.decision import Decision
from harness.policy.rules.request import FailedAttempt, Proposal, Request, checked_scores
from harness.policy.serving.commands import Result
from harness.policy.serving.policy import Policy
from harness.policy.wire.items import Usage

Wish = str | Sequence[str] | Proposal | None
"""A model, several that are equally good, scores, or the first candidate."""

_log = logging.getLogger("harness.policy")


class Steering:
    """For one request. Each method may use the store."""

    def __init__(self, policy: Policy, request: Request, wish: Wish, requested_model: str) -> None:
        self._policy, self._identity, self._facts = policy, request.identity, request.facts
        self._rests = Rests(policy.store, request.identity.tenant, requested_model, policy.clock)
        self._resting: dict[str, Rest] = {}
        self._has_store = True
        self._proposal, self._candidates = _as_proposal(wish, request.candidates, list(policy.config.models))
        self._weighs_the_cache = isinstance(wish, Proposal) and wish.scores is not None
        self._prompt: Prompt | None = None

    def first_decision(self, request: Request) -> Decision:
        if request.mode == "apply":
            self._resting = self._stored(self._rests.load) or {}
            marks, now = self._facts, self._policy.clock()
            self._prompt = self._stored(partial(continued_prompt, self._policy.store, self._identity, marks, now))
        if self._prompt:
            self._prefer_among_equals(request, self._prompt.model)
        decision = self.decision(request)
        if decision.rejected and self._prompt and "context" in decision.excluded.values():
            # Another model counts otherwise, and a hosted tool's reading is counted too. The backend knows best.
            self._prompt = None
            return self.decision(request)
        return decision

    def decision(self, request: Request) -> Decision:
        """Passes over the backends that rest, unless nothing else can serve. Then the soonest to wake is asked."""
        request, now = self._informed(request), self._policy.clock()
        asked = {attempt.model for attempt in request.attempts}
        rests = {model: rest for model, rest in self._resting.items() if now < rest.until and model not in asked}
        due = {model for model, rest in rests.items() if rest.next_try <= now}
        resting = sorted(set(rests).intersection(request.candidates) - due, key=lambda model: (rests[model], model))
        while True:
            attempts = (*request.attempts, *[FailedAttempt(model, "resting") for model in resting])
            decision = self._policy.decide(replace(request, attempts=attempts) if resting else request, self._proposal)
            if decision.rejected and resting:
                del resting[0]
            elif decision.model in due and self._stored(partial(self._rests.claim_try, decision.model)) is False:
                due.remove(decision.model)
                resting.append(decision.model)
            else:
                return decision

    def rest_left(self, model: str) -> float:
        return self._resting[model].until - self._policy.clock() if model in self._resting else 0

    def note_limit(self, model: str, until: float) -> None:
        self._stored(partial(self._rests.begin, model, until))

    def note_served(self, model: str, usage: Usage) -> None:
        if self._resting.pop(model, None):
            self._stored(partial(self._rests.end, model))
        store, now = self._policy.store, self._policy.clock()
        self._stored(partial(note_prompt, store, self._identity, self._facts, model, usage, now))

    def note_unserved(self) -> None:
        self._stored(partial(note_unserved, self._policy.store, self._identity, self._facts))

    def has_spoken_since_unserved(self) -> bool:
        return bool(self._stored(partial(has_spoken_since_unserved, self._policy.store, self._identity, self._facts)))

    def _prefer_among_equals(self, request: Request, warm: str) -> None:
        scores = checked_scores(request, self._proposal)
        if warm in self._candidates and scores[warm] == scores[self._proposal.model]:
            self._proposal = replace(self._proposal, model=warm)
            self._candidates.sort(key=lambda model: model != warm)  # Ties go to the earlier one.

    def _informed(self, request: Request) -> Request:
        """With the size and warmth that the last turn's usage shows, unless the router has given its own."""
        request, prompt, marks = replace(request, candidates=self._candidates), self._prompt, self._facts
        has_own_size = request.history_tokens or request.context_tokens
        if prompt is None or prompt.tokens <= 0 or marks.is_compacted or has_own_size:
            return request
        size = max(prompt.tokens + marks.prompt_tokens - prompt.estimate, 1)
        # A router that asks for one model by name must get it, whatever the cache is worth.
        if not self._weighs_the_cache:
            return replace(request, context_tokens=size)
        warmth = request.cache_warmth or min(max(prompt.cached_tokens / prompt.tokens, 0), 1)
        return replace(request, context_tokens=size, history_tokens=min(prompt.tokens, size), cache_warmth=warmth)

    def _stored(self, work: Callable[[], Result]) -> Result | None:
        """A store that has failed once is not waited for again."""
        try:
            return work() if self._has_store else None
        except StoreError as error:
            _log.warning("rests and cached prompts are not known for this request: %s", error)
            self._has_store = False
            return None


def _as_proposal(wish: Wish, candidates: Sequence[str], models: Sequence[str]) -> tuple[Proposal, list[str]]:
    """And the candidates, in the order that breaks their ties."""
    if isinstance(wish, Proposal):
        return wish, list(candidates)
    if not wish or isinstance(wish, str):
        return Proposal(model=str(wish or candidates[0])), list(candidates)
    if not isinstance(wish, (list, tuple)):
        raise PolicyError("proposal", f"must be a name, a list of names or a Proposal, not {type(wish).__name__}")
    for name in wish:
        if name not in candidates and name not in models:
            raise PolicyError("proposal", f"{name!r} is not one of the guard's models")
    equals = [model for model in candidates if model in wish]
    order = random.sample(equals, len(equals)) + [model for model in candidates if model not in wish]
    return Proposal(model=order[0], scores={model: float(model in wish) for model in order}), order
