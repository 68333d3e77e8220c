"""From the model that a client names to the backends that may serve it.

A route is a role. So it narrows a free choice, and a loop that began on another route still gets back to its backend.
"""

from fnmatch import fnmatchcase
from typing import NamedTuple

from harness.policy import Role
from harness.proxy.call import Call, RefusedError
from harness.proxy.endpoints import apis_with
from harness.proxy.file import ProxyFile, Route

PROPOSAL = "x-routing-proposal"
EVERY_MODEL = "*"


class Way(NamedTuple):
    """A route, for one request."""

    pattern: str
    role: str
    wanted: list[str]
    """The backends that are equally good."""
    members: list[str]
    """Those, and then the others of the route."""
    candidates: list[str]
    """Those, and then all others that speak the API."""


class Routes:
    def __init__(self, file: ProxyFile) -> None:
        self._backends = file.backends
        self._routes = file.routes or {EVERY_MODEL: Route(to=tuple(file.backends))}
        routed = [name for route in self._routes.values() for name in route.to]
        spare = [name for route in self._routes.values() for name in route.fallback]
        self._any = Route(to=tuple(routed), fallback=tuple(spare))
        """For what names no model."""

    def roles(self) -> dict[str, Role]:
        """Once a route's first choices are out, or a router proposes one, all of it may serve."""
        roles = {}
        for pattern, route in self._routes.items():
            roles[pattern] = Role(models=route.to, fallback=_whole(pattern))
            roles[_whole(pattern)] = Role(models=route.to + route.fallback)
        return roles

    def way_of(self, call: Call) -> Way:
        """Raises `RefusedError`."""
        pattern, route = self._route_of(call)
        apis = apis_with(call.endpoint, call.api)
        speakers = [name for name, backend in self._backends.items() if not apis.isdisjoint(backend.apis)]
        members = [name for name in dict.fromkeys(route.to + route.fallback) if name in speakers]
        if not members:
            raise RefusedError(call.api, 404, "no_route", f"No backend of this route speaks {call.api}.")
        candidates = list(dict.fromkeys(members + speakers))
        if not (proposal := call.headers.get(PROPOSAL, "").strip()):
            wanted = [name for name in members if name in route.to] or members[:1]
            return Way(pattern, pattern, wanted, members, candidates)
        if proposal not in members:
            raise RefusedError(call.api, 400, "bad_proposal", f"{PROPOSAL} must be one of {', '.join(members)}.")
        return Way(pattern, _whole(pattern), [proposal], list(dict.fromkeys([proposal, *members])), candidates)

    def _route_of(self, call: Call) -> tuple[str, Route]:
        model = call.model
        if not (model or call.endpoint.has_history):
            return "", self._any
        for pattern, route in self._routes.items():
            if fnmatchcase(model, pattern):
                return pattern, route
        raise RefusedError(call.api, 404, "model_not_found", f"No route of the proxy has the model {model[:200]!r}.")


def _whole(pattern: str) -> str:
    return f"{pattern}, with its fallbacks"
