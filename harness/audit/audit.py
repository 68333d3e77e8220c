"""Replays a corpus against each seeded fault."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from harness.audit.faults import FAULTS
from harness.audit.faults.seeding import Fault
from harness.corpus.model import Corpus, Scenario
from harness.replay.loop import replay
from harness.replay.needs import unmet_needs
from harness.report.rows import Row
from harness.support.text import counted, printable
from harness.targets import Capabilities, PolicyTarget, Target, TargetError


class Verdict(Struct, frozen=True, kw_only=True, omit_defaults=True):
    name: str
    status: Literal["caught", "survived", "inexpressible"]
    scenario: str = ""
    step: str = ""
    failure: str = ""
    missing: str = ""
    """The scenario that would catch the fault, or the feature that the format lacks."""


class Audit(Struct, frozen=True, kw_only=True):
    schema_version: str = "routing-harness-audit.v1"
    corpus_sha256: str
    passed: bool
    caught: int
    survived: int
    inexpressible: int
    failing_without_a_fault: tuple[str, ...]
    faults: tuple[Verdict, ...]


def audit_corpus(
    corpus: Corpus,
    faults: Iterable[Fault] = FAULTS.values(),
    *,
    graded: Capabilities = PolicyTarget.capabilities,
    on_fault: Callable[[], object] = lambda: None,
) -> Audit:
    """`graded` narrows the audit to what a target with those capabilities is graded on."""
    sound = _narrowed(PolicyTarget(), graded)
    failing = [row for scenario in corpus.scenarios() for row in _rows(scenario, sound) if row.failures]
    already_failing = {(row.scenario, row.step) for row in failing}
    verdicts = []
    for fault in faults:
        verdicts.append(_try(fault, corpus, already_failing, graded))
        on_fault()
    statuses = [verdict.status for verdict in verdicts]
    return Audit(
        corpus_sha256=corpus.sha256,
        passed="survived" not in statuses,
        caught=statuses.count("caught"),
        survived=statuses.count("survived"),
        inexpressible=statuses.count("inexpressible"),
        failing_without_a_fault=tuple(row.name for row in failing),
        faults=tuple(verdicts),
    )


def _try(fault: Fault, corpus: Corpus, already_failing: set[tuple[str, str]], graded: Capabilities) -> Verdict:
    if not any(fault.feature in file.features for file in corpus.files):
        return Verdict(name=fault.name, status="inexpressible", missing=fault.feature)
    target = _narrowed(fault.build(), graded)
    for scenario in _likeliest_first(corpus.scenarios(), is_live=fault.feature == "live sessions"):
        try:
            for row in _rows(scenario, target):
                if row.failures and (row.scenario, row.step) not in already_failing:
                    return Verdict(
                        name=fault.name, status="caught", scenario=row.scenario, step=row.step, failure=row.failures[0]
                    )
        except TargetError:
            continue  # A crash shows nothing about the corpus.
    return Verdict(name=fault.name, status="survived", missing=fault.missing)


def _likeliest_first(scenarios: Iterable[Scenario], *, is_live: bool) -> list[Scenario]:
    """Scenarios of the fault's kind, live or scripted, come first. Each is tried in one API before any in a second."""
    seen = Counter[str]()
    ranked = []
    for scenario in scenarios:
        seen[scenario.written_id] += 1
        ranked.append(((bool(scenario.world) != is_live, seen[scenario.written_id]), scenario))
    return [scenario for _, scenario in sorted(ranked, key=itemgetter(0))]


def _narrowed(target: PolicyTarget, graded: Capabilities) -> Target:
    target.capabilities = replace(
        graded,
        calls_backends=False,
        hears_responses=graded.hears_responses or graded.calls_backends,
        makes_attempts=graded.makes_attempts or graded.calls_backends,
    )
    return target


def _rows(scenario: Scenario, target: Target) -> Iterator[Row]:
    is_ours = target.capabilities == PolicyTarget.capabilities
    steps = () if unmet_needs(scenario, target.capabilities, is_ours=is_ours) else replay(scenario, target)
    return (played.graded.row for played in steps)


def audit_lines(audit: Audit) -> list[str]:
    width = max(len(fault.name) for fault in audit.faults)
    lines = []
    for status, heading in (
        ("caught", "Caught, with the first step that fails"),
        ("inexpressible", "Not counted, because the corpus's format cannot express the feature"),
        ("survived", "Survived, with the scenario that is missing"),
    ):
        if faults := [fault for fault in audit.faults if fault.status == status]:
            lines.append(f"{heading}:")
            for fault in faults:
                detail = fault.missing or f"{fault.scenario}/{fault.step}"
                lines.append(f"  {fault.name:{width}}  {detail}")
    if failing := audit.failing_without_a_fault:
        lines.append(
            f"{counted(len(failing), 'step')} cannot catch anything, failing without a fault: {failing[0]} first"
        )
    total = counted(audit.caught + audit.survived, "fault")
    lines.append(f"{'PASS' if audit.passed else 'FAIL'}: the corpus catches {audit.caught} of {total}")
    return [printable(line) for line in lines]
