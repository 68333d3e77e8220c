"""From the model that a client names to the backends that may serve it. No other backend sees the request."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from harness.policy import Api, api_error
from harness.proxy.call import Call
from harness.proxy.endpoints import Endpoint, apis_with
from harness.proxy.file import ProxyFile, Route
from harness.proxy.platforms import platform_named

PROPOSAL = "x-routing-proposal"
EVERY_MODEL = "*"


class Candidates(NamedTuple):
    """The backends of a route that speak a request's API."""

    pattern: str
    preferred: list[str]
    """Those that are equally good."""
    members: list[str]
    """The preferred ones, and then the others in the order in which they take over."""
    unsuited: list[str]
    """Those whose platform lacks a feature that the request needs."""


class Routes:
    def __init__(self, file: ProxyFile) -> None:
        self._backends = file.backends
        self._applies = file.mode == "apply"
        self._speakers: dict[tuple[Endpoint, Api], list[str]] = {}
        self._routes = file.routes or {EVERY_MODEL: Route(to=tuple(file.backends))}
        routed = [name for route in self._routes.values() for name in route.to]
        spare = [name for route in self._routes.values() for name in route.fallback]
        self._without_a_model = Route(to=tuple(routed), fallback=tuple(spare))

    def candidates_for(self, call: Call) -> Candidates:
        """Raises `UnservedError`."""
        pattern, route = self._route_of(call)
        speakers = self.speakers(call)
        members = [name for name in dict.fromkeys(route.to + route.fallback) if name in speakers]
        if not members:
            raise api_error(call.api, 404, "no_route", f"No backend of this route speaks {call.api} and has this path.")
        if model := call.model:
            members = [name for name in members if self._backends[name].name_for(model)]
        if not members:
            message = f"No backend of this route has the model {model[:200]!r}."
            raise api_error(call.api, 404, "model_not_found", message)
        proposal = call.headers.get(PROPOSAL, "").strip()
        if proposal and proposal not in members:
            raise api_error(call.api, 400, "bad_proposal", f"{PROPOSAL} must be one of {', '.join(members)}.")
        unsuited = self._unsuited(call, members)
        is_overruled = self._applies and proposal and (proposal in unsuited or not self._backends[proposal].weight)
        if proposal and not is_overruled:
            return Candidates(pattern, [proposal], list(dict.fromkeys([proposal, *members])), unsuited)
        return Candidates(pattern, [name for name in members if name in route.to] or members[:1], members, unsuited)

    def speakers(self, call: Call) -> list[str]:
        """All the backends that have the request's endpoint."""
        key = (call.endpoint, call.api)
        if key not in self._speakers:
            self._speakers[key] = [
                name
                for name, backend in self._backends.items()
                if backend.speaks(apis_with(*key)) and platform_named(backend.platform).has(call.endpoint)
            ]
        return self._speakers[key]

    def _unsuited(self, call: Call, members: list[str]) -> list[str]:
        """Each platform reads the body once, and only where there is a choice."""
        if len(members) == 1:
            return []
        platforms = {self._backends[name].platform for name in members}
        lacking = [platform for platform in platforms if platform_named(platform).lacks(call)]
        return [name for name in members if self._backends[name].platform in lacking]

    def _route_of(self, call: Call) -> tuple[str, Route]:
        model = call.model
        if not (model or call.endpoint.has_history):
            return "", self._without_a_model
        for pattern, route in self._routes.items():
            if fnmatchcase(model, pattern):
                return pattern, route
        raise api_error(call.api, 404, "model_not_found", f"No route of the proxy has the model {model[:200]!r}.")
