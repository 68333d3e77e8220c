"""A compaction: what the view kept, and whether it lost anything that it must not."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

from harness.corpus.steps.base import stated
from harness.corpus.steps.compact import ID_LISTS, CompactStep
from harness.policy import Config, Message
from harness.replay.failures import Failure
from harness.replay.kinds.shape import Examination, Kind
from harness.replay.ledger import Ledger
from harness.replay.reading import ending_of_messages
from harness.replay.stage import Stage
from harness.report.rows import CompactRow
from harness.support.text import quoted
from harness.targets import Compact, CompactAnswer


def _event(step: CompactStep, stage: Stage) -> Compact:
    identity = stage.identity(step)
    return Compact(
        number=stage.number,
        time=stage.time,
        identity=identity,
        messages=stage.history(identity, step.append_messages),
        budget_tokens=step.budget_tokens,
        carrier_keys=step.carrier_keys,
    )


def _examine(step: CompactStep, compact: Compact, answer: CompactAnswer, ledger: Ledger) -> Examination:
    outcomes = _outcomes(compact, answer)
    expected = {name: value for name, value in stated(step.expected).items() if name not in ID_LISTS}
    failures = []
    for claim in ID_LISTS:
        for index, name in enumerate(getattr(step.expected, claim)):
            # One entry for each id, so that `diff` sees when one is no longer asserted.
            expected[f"{claim}.{name}"] = True
            if claim != outcomes[name] and (claim != "kept" or outcomes[name] == "dropped"):
                message = f"the message {quoted(name)} is {outcomes[name]}, expected {claim}"
                failures.append(Failure(message, ("expected", claim, index)))
    view = dict(answer.view)
    protected = _protected(compact) if view != dict(enumerate(compact.messages)) else []
    lost = [at for at in protected if at not in view or view[at].metadata != compact.messages[at].metadata]
    failures += [Failure(f"the protected message {_name(compact, at)} is lost") for at in lost]
    failures += _damage(compact, view)
    if _tokens(view.values()) > compact.budget_tokens and not answer.over_budget:
        failures.append(Failure("the view is over the budget, and does not say so"))
    observed = {"tokens": _tokens(view.values()), "over_budget": answer.over_budget}
    return Examination(
        row=CompactRow,
        expected=expected,
        observed=observed,
        columns={
            "budget_tokens": compact.budget_tokens,
            "history_tokens": _tokens(compact.messages),
            "dropped": tuple(name for name, outcome in outcomes.items() if outcome == "dropped"),
            "shortened": tuple(name for name, outcome in outcomes.items() if outcome == "shortened"),
            "protected": len(protected),
            "protected_lost": len(lost),
            **observed,
        },
        failures=tuple(failures),
    )


def _tokens(messages: Iterable[Message]) -> int:
    return sum(len(message.text) // 4 for message in messages)


def _name(compact: Compact, position: int) -> str:
    return quoted(compact.messages[position].id or position)


def _outcomes(compact: Compact, answer: CompactAnswer) -> dict[str, str]:
    """What became of each message that has an id."""
    view = dict(answer.view)
    outcomes = {}
    for at, message in enumerate(compact.messages):
        if message.id and at in view:
            outcomes[message.id] = "intact" if view[at].text == message.text else "shortened"
        elif message.id:
            outcomes[message.id] = "dropped"
    return outcomes


def _verbatim(history: tuple[Message, ...]) -> set[int]:
    """The messages that may not even be shortened."""
    users = [at for at, message in enumerate(history) if message.role == "user"]
    prompts = [at for at, message in enumerate(history) if message.role in ("system", "developer")]
    return {*prompts, *users[:1], *users[-1:]}


def _protected(compact: Compact) -> list[int]:
    """The messages that must stay. This is worked out apart from the library, so that a fault there cannot hide."""
    history = compact.messages
    spoken = [at for at, message in enumerate(history) if message.role not in ("system", "developer")]
    ending = spoken[:-1] if ending_of_messages(history) == "followup" else spoken
    protected = _verbatim(history) | {*takewhile(lambda at: history[at].tool_call_id, reversed(ending))}
    protected |= {at for at in spoken if any((history[at].metadata or {}).get(key) for key in compact.carrier_keys)}
    calls = {call for call, result in _pairs(history) if result in protected} | protected
    return sorted(calls | {result for call, result in _pairs(history) if call in calls})


def _pairs(history: tuple[Message, ...]) -> Iterator[tuple[int, int]]:
    """The positions of each call and a result of it."""
    calls: dict[str, int] = {}
    for at, message in enumerate(history):
        if message.role == "assistant":
            calls[message.tool_call_id] = at
        elif message.role == "tool" and message.tool_call_id in calls:
            yield calls[message.tool_call_id], at


def _damage(compact: Compact, view: dict[int, Message]) -> Iterator[Failure]:
    if list(view) != [at for at in range(len(compact.messages)) if at in view]:
        yield Failure("the view does not follow the history's order")
    for at in sorted(_verbatim(compact.messages) & view.keys()):
        if view[at].text != compact.messages[at].text:
            yield Failure(f"the message {_name(compact, at)} must stay word for word")
    for call, result in _pairs(compact.messages):
        if (call in view) != (result in view):
            yield Failure(f"the call {_name(compact, call)} is parted from its result {_name(compact, result)}")
    if (ending_of_messages(list(view.values())) == "closed") != (ending_of_messages(compact.messages) == "closed"):
        yield Failure("the view and the history disagree on whether a tool loop is open")


def _recordable(compact: Compact, answer: CompactAnswer, config: Config) -> dict[str, Any]:
    outcomes = _outcomes(compact, answer)
    uses = Counter(message.id for message in compact.messages)
    lists: dict[str, list[str]] = {"kept": [], "dropped": [], "shortened": []}
    for name, outcome in outcomes.items():
        if uses[name] > 1:
            continue
        lists["dropped" if outcome == "dropped" else "kept"].append(name)
        if outcome == "shortened":
            lists[outcome].append(name)
    return {**{claim: ids for claim, ids in lists.items() if ids}, "over_budget": answer.over_budget}


KIND = Kind(event=_event, examine=_examine, recordable=_recordable)
