"""Realistic ways for a router to be wrong, each built around the real policy through its public interface."""

from harness.audit.faults import gate, locks, memory, safeguards, scoring, wire
from harness.audit.faults.seeding import Fault

FAULTS: dict[str, Fault] = {
    fault.name: fault for module in (locks, memory, scoring, gate, wire, safeguards) for fault in module.FAULTS
}
