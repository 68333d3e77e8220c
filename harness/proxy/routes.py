"""From the model that a client names to the backends that may serve it. No other backend sees the request."""

from typing import NamedTuple

from harness.policy import Api, Constraints, Facts, Identity, Policy, Proposal, Request, api_error
from harness.proxy.call import Call
from harness.proxy.endpoints import Endpoint, apis_with
from harness.proxy.file import EVERY_MODEL, ProxyFile, Route
from harness.proxy.platforms import platform_named
from harness.proxy.vendors import Vendors

PROPOSAL = "x-routing-proposal"


class Candidates(NamedTuple):
    """The backends of a route that have a request's API, endpoint and model."""

    pattern: str
    preferred: list[str]
    """Those that are equally good."""
    members: list[str]
    """The preferred ones, and then the others in the order in which they take over."""
    unsuited: list[str]
    """Those that lack something which the request needs, and are its last resort."""

    @property
    def is_by_name(self) -> bool:
        return self.pattern not in ("", EVERY_MODEL)


def may_use(policy: Policy, constraints: Constraints, name: str) -> bool:
    request = Request(identity=Identity(), facts=Facts(), candidates=[name], constraints=constraints)
    # Without ids or a history, this reads nothing from the store.
    return not policy.decide(request, Proposal(model=name)).rejected


class Routes:
    def __init__(self, file: ProxyFile) -> None:
        self._backends = file.backends
        self._applies = file.mode == "apply"
        self._route_of = file.route_of
        self.vendors = Vendors(file)
        self._speakers: dict[tuple[Endpoint, Api], list[str]] = {}
        routed = [name for route in file.all_routes.values() for name in route.to]
        spare = [name for route in file.all_routes.values() for name in route.fallback]
        self._without_a_model = Route(to=tuple(routed), fallback=tuple(spare))

    def candidates_for(self, call: Call) -> Candidates:
        """Raises `UnservedError`."""
        first, *others = call.models or ("",)
        pattern, route, members = self._of_model(call, first)
        for model in others:
            _, _, shared = self._of_model(call, model)
            members = [name for name in members if name in shared]
        if not members:
            message = "No one backend has all the models of this batch. Make a batch for each route."
            raise api_error(call.api, 400, "batch_of_several_routes", message)
        proposal = call.headers.get(PROPOSAL, "").strip()
        if proposal and proposal not in members:
            raise api_error(call.api, 400, "bad_proposal", f"{PROPOSAL} must be one of {', '.join(members)}.")
        if first or proposal or call.endpoint.kind not in ("make", "stateless"):
            unsuited = self._lacking_a_feature(call, members)
        else:
            members = self.vendors.that_may_have(call.api, members) or members
            if call.endpoint.kind == "stateless":  # Its model is the provider's default, which `models` may not have.
                members.sort(key=lambda name: bool(self._backends[name].models))
            unsuited = self.vendors.that_seem_to_lack(call.api, members)
        is_drained = proposal and not self._backends[proposal].weight and call.endpoint.kind != "make"
        is_overruled = self._applies and (proposal in unsuited or is_drained)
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

    def backends_of(self, model: str) -> list[str]:
        """Those of the model's route that have it, in any API."""
        _, route = self._route_of(model)
        names = dict.fromkeys(route.to + route.fallback) if route else {}
        return [name for name in names if self._backends[name].name_for(model)]

    def _of_model(self, call: Call, model: str) -> tuple[str, Route, list[str]]:
        if model or call.endpoint.has_history:
            pattern, route = self._route_of(model)
        else:
            pattern = ""
            route = self._without_a_model
        if route is None:
            raise api_error(call.api, 404, "model_not_found", f"No route of the proxy has the model {model[:200]!r}.")
        speakers = self.speakers(call)
        members = [name for name in dict.fromkeys(route.to + route.fallback) if name in speakers]
        if not members:
            raise api_error(call.api, 404, "no_route", f"No backend of this route speaks {call.api} at this path.")
        if model and not (members := [name for name in members if self._backends[name].name_for(model)]):
            message = f"No backend of this route has the model {model[:200]!r}."
            raise api_error(call.api, 404, "model_not_found", message)
        return pattern, route, members

    def _lacking_a_feature(self, call: Call, members: list[str]) -> list[str]:
        """Each platform reads the body once, and only where there is a choice."""
        if len(members) == 1:
            return []
        platforms = {self._backends[name].platform for name in members}
        lacking = [platform for platform in platforms if platform_named(platform).lacks(call)]
        return [name for name in members if self._backends[name].platform in lacking]
