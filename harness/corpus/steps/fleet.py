"""What makes a live scenario a fleet: the deployment that its conversations share, and what befalls that."""

from collections.abc import Iterator
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType

from harness.corpus.fields import Seconds, Strict, Text
from harness.corpus.steps.base import Context
from harness.documents.flaw import Flaw
from harness.providers.errors import BackendError
from harness.providers.waits import WaitForm
from harness.support.text import quoted

DEFAULT_ROUTE = "agent"

Breakdown = Literal["dead", "reset", "hangs", "stalls", "garbage", "cut", "unfinished", "cut_after_end"]
"""The ways to fail without an error in words."""

_At = Annotated[Seconds, Meta(description="The second at which it happens.")]
_Lasting = Annotated[Seconds, Meta(description="How long it lasts. Default: to the end.")]
_FOR_EVER = 1e6


class Route(Strict, frozen=True, kw_only=True):
    """The backends that serve one model which clients ask for."""

    backends: Annotated[tuple[Text, ...], Meta(min_length=1, description="They are equally good.")]
    fallback: Annotated[bool, Meta(description="The first is preferred, and the others stand in for it.")] = False


class Outage(Strict, frozen=True, kw_only=True):
    """A time in which a backend fails every request in one way."""

    backend: Annotated[Text, Meta(description="The model whose backend fails.")]
    fails: Annotated[Literal[Breakdown, BackendError], Meta(description="How it fails.")]
    at: _At = 0
    seconds: _Lasting = _FOR_EVER
    where: Annotated[
        Literal["status", "stream", "output"],
        Meta(description="A request for a stream gets the error as a status, before any output, or after some."),
    ] = "status"
    wait: Annotated[WaitForm, Meta(description="The form in which the error says when it ends.")] | UnsetType = UNSET
    words: Annotated[Text, Meta(description="With `unlisted`: what the error says.")] = "The widget is out of true."
    status: Annotated[int, Meta(ge=400, le=499, description="With `unlisted`: its status.")] = 400


class StoreOutage(Strict, frozen=True, kw_only=True):
    """A time in which the store fails, for every replica."""

    fails: Annotated[Literal["writes", "all"], Meta(description="Whether it can still be read.")] = "all"
    at: _At = 0
    seconds: _Lasting = _FOR_EVER


class Restart(Strict, frozen=True, kw_only=True):
    """Replicas start anew on the same store. Their open requests run to the end."""

    at: _At
    replica: Annotated[int, Meta(ge=0, description="Which one, from 0. Default: all.")] | UnsetType = UNSET
    renames: Annotated[dict[Text, Text], Meta(description="By model: its backend's name from now on.")] = {}


class Fleet(Strict, frozen=True, kw_only=True):
    """Every thread is a conversation of its own, and they all play at once through the front door."""

    replicas: Annotated[int, Meta(ge=1, le=64, description="How many guards share the store.")] = 1
    retries: Annotated[int, Meta(ge=0, le=16, description="The guards' `retries`.")] = 1
    timeout_seconds: Annotated[Seconds, Meta(description="How long a replica waits for a silent backend.")] = 120
    routes: Annotated[
        dict[Text, Route], Meta(description="By the model that clients ask for. Default: one, with every backend.")
    ] = {}
    passes_keys: Annotated[tuple[Text, ...], Meta(description="The backends that get each client's own key.")] = ()
    outages: Annotated[tuple[Outage, ...], Meta(description="Where two overlap, the earlier entry counts.")] = ()
    store_outages: Annotated[tuple[StoreOutage, ...], Meta(description="When the store fails.")] = ()
    restarts: Annotated[tuple[Restart, ...], Meta(description="When replicas restart.")] = ()

    def all_routes(self, backends: tuple[str, ...]) -> dict[str, Route]:
        return self.routes or {DEFAULT_ROUTE: Route(backends=backends)}

    def flaws(self, context: Context) -> Iterator[Flaw]:
        for name, route in self.routes.items():
            for index, backend in enumerate(route.backends):
                yield from context.undeclared(("routes", name, "backends", index), backend)
        for index, backend in enumerate(self.passes_keys):
            yield from context.undeclared(("passes_keys", index), backend)
        for index, outage in enumerate(self.outages):
            yield from context.undeclared(("outages", index, "backend"), outage.backend)
            if outage.wait and outage.fails not in ("rate_limit", "spending_cap"):
                yield Flaw(("outages", index, "wait"), "only rate_limit and spending_cap name a wait", at_key=True)
            if outage.fails == "bad_key" and outage.backend in self.passes_keys:
                message = "this backend gets its clients' keys, so it has none that could be bad"
                yield Flaw(("outages", index, "fails"), message, "give a step refused: expired_key")
        yield from self._restart_flaws(context)

    def _restart_flaws(self, context: Context) -> Iterator[Flaw]:
        owners = {name: name for name in context.config.models}
        for index, restart in enumerate(self.restarts):
            if restart.replica is not UNSET and restart.replica >= self.replicas:
                yield Flaw(("restarts", index, "replica"), f"the last replica is {self.replicas - 1}")
            for backend, name in restart.renames.items():
                path = ("restarts", index, "renames", backend)
                yield from context.undeclared(path, backend, at_key=True)
                if owners.setdefault(name, backend) != backend:
                    yield Flaw(path, f"{quoted(name)} is the name of another backend")
