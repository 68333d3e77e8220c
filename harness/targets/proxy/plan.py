"""The lanes of a proxy's file, as values. Every run imports these, so they need nothing of the proxy."""

from typing import Any, NamedTuple

from harness.targets.gateway.file import GatewayFile


class Lane(GatewayFile, frozen=True, kw_only=True):
    """A set of the proxy's backends that is gated as one gateway. It gets its addresses when it is started."""

    route: str
    client: str
    platforms: frozenset[str | None]
    is_priced_by_model: bool
    """Whether a backend's prices depend on the model that the client names."""
    unpriced: tuple[str, ...]
    """The backends that have only some of their prices."""

    @property
    def label(self) -> str:
        return f"the route {self.route}, asked for {self.model}" + (f" by {self.client}" if self.client else "")


class Plan(NamedTuple):
    lanes: list[Lane]
    gaps: list[str]
    """What no lane covers, and why."""
    only_observes: bool
    written: dict[str, Any]
    """The file as it was parsed, with the `apis` that its backends' hosts imply."""

    def lines(self) -> list[str]:
        lanes = [] if self.only_observes else self.lanes
        return [
            *(f"Gated: {lane.label}, in {', '.join(lane.apis)}, on {', '.join(lane.backends)}" for lane in lanes),
            *(f"Not gated: {gap}" for gap in self.gaps),
        ]
