"""Finds what a live scenario asks for and cannot cause. Such a step would pass without showing anything."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec import UNSET

from harness.corpus.steps.live import LiveStep
from harness.documents.flaw import Flaw
from harness.providers.apis import APIS, HISTORY_FIELD
from harness.providers.emulator import Providers
from harness.providers.parts import Api, Json, Part, RefusalError
from harness.support.text import counted, quoted

_NO_ISSUER = "nobody has answered this thread yet, so it has no issuer"
_OF_THE_AGENT = {
    "model": "a gateway file's model, or side_call",
    "stream": "the step's own stream",
    "previous_response_id": "stored",
}


class _Thread(NamedTuple):
    """What a thread's history holds if every request that can be answered is."""

    is_answered: bool = False
    open_calls: int = 0


def idle_script_flaws(steps: Sequence[LiveStep], candidates: Sequence[str], models: Collection[str]) -> Iterator[Flaw]:
    threads: dict[str, _Thread] = {}
    before: dict[str, _Thread] = {}
    after: dict[str, _Thread] = {}
    without_tools: set[str] = set()
    has_reasoned = False
    for index, step in enumerate(steps):
        thread = before.get(step.again) or after.get(step.after) or threads.get(step.thread, _Thread())
        if step.tools:
            without_tools.discard(step.thread)
        elif step.tools is not UNSET:
            without_tools.add(step.thread)
        flaws = list(_outage_flaws(step, thread, candidates, models))
        if step.rekeyed and not has_reasoned:
            flaws.append(Flaw(("rekeyed",), "no earlier step has reasoning that a new key could void", at_key=True))
        if len(step.results) > thread.open_calls:
            message = f"the thread has {counted(thread.open_calls, 'open call')} to take these results"
            flaws.append(Flaw(("results",), message, at_key=True))
        if step.reply.calls and step.thread in without_tools:
            flaws.append(Flaw(("reply", "calls"), "the thread has no tools to call", at_key=True))
        yield from (flaw.under("steps", index) for flaw in flaws)
        before[step.id] = thread
        is_answered = not (step.down == "all" or step.leaves)
        threads[step.thread] = after[step.id] = _Thread(True, step.reply.calls) if is_answered else thread
        has_reasoned |= step.reply.reasons or bool(step.reply.calls)  # Some models sign every call.


def _outage_flaws(
    step: LiveStep, thread: _Thread, candidates: Sequence[str], models: Collection[str]
) -> Iterator[Flaw]:
    if step.down == "issuer" and not thread.is_answered:
        yield Flaw(("down",), _NO_ISSUER, "put a step before this one, or list the models that are down")
    if step.fails_on == "issuer" and not thread.is_answered:
        yield Flaw(("fails_on",), _NO_ISSUER, "put a step before this one, or let it fail on all")
    if step.down == "others" and thread.is_answered and len(candidates) == 1:
        yield Flaw(("down",), "there is only one candidate, so there are no others")
    named = () if isinstance(step.down, str) else step.down
    for place, name in enumerate(named):
        if name in models and name not in candidates:
            yield Flaw(("down", place), f"{quoted(name)} is not a candidate, so it has no backend that could go down")
    is_everyone_down = step.down == "all" or set(candidates) <= set(named)
    if step.fails and (is_everyone_down or step.down == step.fails_on):
        yield Flaw(("fails",), "a backend that is down cannot also fail in this way", at_key=True)


def form_flaws(step: LiveStep, apis: Sequence[Api]) -> Iterator[Flaw]:
    """The flaws in a step's `settings` and `messages`, which are written in an API's own form."""
    alternatives = {HISTORY_FIELD[api]: "messages" for api in apis} | _OF_THE_AGENT
    for name in step.settings:
        if instead := alternatives.get(name):
            yield Flaw(("settings", name), f"the agent sets {name} itself", f"use {instead}", at_key=True)
    for api in apis if step.messages else ():
        if refusal := _refusal_of(api, list(step.messages)):
            yield Flaw(("messages",), f"{api} refuses these entries: {refusal.message}", at_key=True)


def _refusal_of(api: Api, entries: list[Json]) -> RefusalError | None:
    """A router must not be blamed for what a provider would refuse from the client itself."""
    adapter = APIS[api]
    words = adapter.render([Part("user", "Go on.")])
    providers = Providers({})
    providers.handle("any", api, adapter.request([*words, *entries, *words], "any"), stream=False)
    return providers.journal[0].refusal
