"""Realistic ways for a router to be wrong, each built around the real policy through its public interface."""

from harness.audit.faults import (
    eligibility,
    failures,
    issuers,
    laws,
    locks,
    memory,
    progress_gate,
    safeguards,
    scoring,
    wire,
)
from harness.audit.faults.seeding import Fault

FAULTS: dict[str, Fault] = {
    fault.name: fault
    for module in (locks, memory, scoring, progress_gate, wire, issuers, safeguards, eligibility, failures, laws)
    for fault in module.FAULTS
}
