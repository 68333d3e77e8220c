"""A session as plain data: its settings and its moves. Any key or move can be taken out, and the steps made again."""

from collections.abc import Iterator

from harness.corpus import native
from harness.corpus.document import read_contents
from harness.corpus.model import Scenario
from harness.documents.flaw import Flaw
from harness.providers.parts import Json

MISSING_COVERAGE = "This is one simulated failure; give it a released twin before it joins a corpus."
RELEASE = "release"
MAX_LIMIT_SECONDS = 900
_OF_THE_SCENARIO = ("apis", "clients", "scope", "backends", "progress_gate", "fleet")


def scenario_of(plan: Json) -> Scenario | None:
    """Returns None for a plan that shrinking has made invalid."""
    entry = {name: plan[name] for name in _OF_THE_SCENARIO if name in plan}
    steps = list(_steps(plan.get("moves", ())))
    document: Json = {
        "schema_version": native.VERSION,
        "missing_coverage": [MISSING_COVERAGE],
        "models": plan.get("models", {}),
        "roles": plan.get("roles", {}),
        "tuning": plan.get("tuning", {}),
        # The id seeds the providers, so it must not change while a failure is shrunk.
        "scenarios": [{"id": "simulated", **entry, "steps": steps}],
    }
    contents, flaws = read_contents(document)
    if _drop_idle_faults(steps, flaws):
        contents, flaws = read_contents(document)
    return None if flaws else contents.scenarios[0]


def _drop_idle_faults(steps: list[Json], flaws: list[Flaw]) -> bool:
    """Faults are drawn without regard to the story, and a corpus may not have one that cannot happen."""
    has_dropped = False
    for flaw in flaws:
        match flaw.path:
            case ("scenarios", _, "steps", int(index), "down" | "fails" | "fails_on" as field):
                has_dropped |= steps[index].pop("down" if field == "fails" else field, None) is not None
    return has_dropped


def _steps(moves: list[Json]) -> Iterator[Json]:
    earlier = set[str]()
    longest_limit = 0
    for move in moves:
        if move["id"].startswith(RELEASE):
            yield from _release(move["id"], longest_limit)
        else:
            longest_limit = max(longest_limit, move.get("retry_after", 0))
            yield {name: value for name, value in move.items() if name not in ("after", "again") or value in earlier}
            earlier.add(move["id"])


def _release(name: str, wait: int) -> Iterator[Json]:
    """These steps demand a switch, since a router that never moves keeps every invariant.

    They use a new session, and first wait out any rate limit, so that no cooldown can excuse a hold.
    """
    ask = {"id": f"{name}-ask", "thread": name, "session": name, "says": f"Start {name}.", "reply": {"calls": 1}}
    yield ask | ({"advance_seconds": wait} if wait else {})
    yield {"id": f"{name}-answer", "thread": name}
    yield {"id": name, "thread": name, "says": "Now something else.", "expected": {"follows": True}}
