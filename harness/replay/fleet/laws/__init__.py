"""The four laws of the front door, each in its own module. They read the journal, and share nothing with the library.

What a router knows is not always plain from outside. So a law demands only what a router *surely* knows to do, and
excuses whatever it *may* have had a reason for.
"""

from harness.replay.failures import Failure
from harness.replay.fleet.journal import ClientCall
from harness.replay.fleet.laws import belonging, changes, cost, serving
from harness.replay.fleet.laws.history import FleetHistory


def breaches(history: FleetHistory, call: ClientCall) -> list[Failure]:
    return list(
        dict.fromkeys(one for law in (belonging, changes, serving, cost) for one in law.breaches(history, call))
    )
