"""What is remembered of the models that a guard no longer has, since they were renamed or taken out.

Their state goes to another model of their boundary. Without one, it is of unknown origin.
"""

from collections.abc import Collection, Mapping

from msgspec.structs import replace

from harness.policy.config import Config
from harness.policy.memory.issues import Issue
from harness.policy.memory.prefixes import Prefixes
from harness.policy.memory.record import UNKNOWN, Holder, Record


def with_heirs(config: Config, issues: Mapping[str, Issue], known: Collection[str]) -> Mapping[str, Issue]:
    """`known` names every model that there is. Of several heirs, the earlier one is taken."""
    if {issue.model for issue in issues.values()} <= {*known, UNKNOWN}:
        return issues
    heirs = {config.boundary(model): model for model in reversed(list(known))}

    def inherited(issue: Issue) -> Issue:
        if issue.model == UNKNOWN or issue.model in known:
            return issue
        heir = heirs.get(issue.boundary or issue.model)
        # The entry stays, since it still shows that this tenant was issued the thing.
        return replace(issue, model=heir) if heir else replace(issue, model=UNKNOWN, is_vague=True)

    return {key: inherited(issue) for key, issue in issues.items()}


def without_removed(record: Record, conversation: str, known: Collection[str]) -> Record:
    """The record, with none of those models as its owner, or as that conversation's."""
    if record.owner not in known:
        record = replace(record, owner=UNKNOWN)
    holder = record.holders.get(conversation)
    if holder is None or {holder.model, *holder.prefixes.tips.values(), *holder.prefixes.passed.values()} <= set(known):
        return record
    return replace(record, holders=record.holders | {conversation: _holder_without_removed(holder, known)})


def _holder_without_removed(holder: Holder, known: Collection[str]) -> Holder:
    tips = {prefix: model for prefix, model in holder.prefixes.tips.items() if model in known}
    passed = {prefix: model for prefix, model in holder.prefixes.passed.items() if model in known}
    return replace(holder, model=holder.model if holder.model in known else UNKNOWN, prefixes=Prefixes(tips, passed))
