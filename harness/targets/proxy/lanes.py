"""What there is to gate in a proxy's file.

The route, the model, the API and the client decide which backends a request may reach. The judge expects a gateway to
use all its backends, so each such set is gated as a gateway of its own, which is called a lane.
"""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from string import ascii_letters, digits, punctuation
from typing import NamedTuple, get_args
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from harness import policy
from harness.documents.builder import read_document
from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes
from harness.policy import Api, Config, Constraints, Policy
from harness.providers.platforms import apis_under
from harness.proxy.file import Backend, ProxyFile, read_proxy
from harness.proxy.routes import may_use
from harness.proxy.vendors import Vendors
from harness.support.prices import Prices
from harness.support.problems import InvalidInputError
from harness.targets.gateway.file import Upstream
from harness.targets.proxy.plan import Lane, Plan

_IDS = {"x-session-id": "{session}", "x-conversation-id": "{conversation}", "x-agent-id": "{agent}"}
_FILLERS = ("agent", "x0")
"""These replace the `*` of a pattern. There are two, since an earlier route may match the first."""
_ONE_OF_SEVERAL = re.compile(r"\?|\[!?+\]?+[^\]]*\]")


class _Reach(NamedTuple):
    """The backends that some requests may reach."""

    route: str
    model: str
    client: str
    api: Api
    backends: tuple[str, ...]


def read_plan(path: Path, model: str = "") -> Plan:
    """Without a model, names are made up that fit the routes. Raises InvalidInputError."""
    file = read_proxy(path, needs_keys=False)
    with reading(path):
        written = read_document(to_utf8(read_bytes(path))).value
    reaches = list(_reaches(file, model))
    if model and not reaches:
        raise InvalidInputError.about(path, f"no route of it serves {model}", "name another model")
    vendors = Vendors(file)
    narrowed = [one._replace(backends=tuple(vendors.that_may_have(one.api, one.backends))) for one in reaches]
    served = [reach for reach in narrowed if _may_be_served(file, reach)]
    for name, backend in file.backends.items():
        # Its emulator would answer in another vendor's API too, and so pass a failover that cannot happen.
        apis = [api for api in backend.apis if vendors.that_may_have(api, [name])]
        if apis != list(backend.apis):
            written["backends"][name] = written["backends"][name] | {"apis": apis}
    gaps = list(_gaps(file, reaches, served))
    if not served:
        raise InvalidInputError.about(path, "nothing in it can be gated", f"look at {gaps[0]}")
    return Plan(_lanes(file, served), gaps, file.mode == "observe", written)


def _reaches(file: ProxyFile, only_model: str) -> Iterator[_Reach]:
    policy = Policy(Config(models={name: backend.settings() for name, backend in file.backends.items()}))
    clients = {name: replace(client.constraints, max_cost=None) for name, client in (file.clients or {}).items()}
    allowed = {
        client: {name for name in file.backends if may_use(policy, constraints, name)}
        for client, constraints in (clients or {"": Constraints()}).items()
    }
    for pattern, route in file.all_routes.items():
        members = {name: file.backends[name] for name in route.to + route.fallback}
        known = [model for backend in members.values() for model in backend.models or ()]
        for model in [only_model] if only_model else names_for(pattern, known):
            if file.route_of(model)[0] != pattern:
                continue
            for api in get_args(Api):
                able = [name for name, backend in members.items() if backend.name_for(model) and backend.speaks([api])]
                for client, names in allowed.items():
                    if backends := tuple(name for name in able if name in names):
                        yield _Reach(pattern, model, client, api, backends)


def _may_be_served(file: ProxyFile, reach: _Reach) -> bool:
    """A backend without `apis` is sent all four, but no client asks in one that its `url` rules out."""
    backends = [file.backends[name] for name in reach.backends]
    return any(one.states_its_apis or reach.api in apis_under(urlsplit(one.url).path) for one in backends)


def _lanes(file: ProxyFile, reaches: list[_Reach]) -> list[Lane]:
    """One model and one client stand for all that reach the same backends of a route."""
    firsts: dict[object, _Reach] = {}
    for reach in reaches:
        firsts.setdefault((reach.route, reach.api, reach.backends), reach)
    apis: dict[tuple[str, str, str, tuple[str, ...]], list[Api]] = {}
    for route, model, client, api, backends in firsts.values():
        apis.setdefault((route, model, client, backends), []).append(api)
    return [
        Lane(
            schema_version="routing-harness-gateway.v1",
            url="",
            model=model,
            apis=tuple(spoken),
            headers=_IDS,
            backends={name: _emulator_of(file.backends[name], model) for name in backends},
            route=route,
            client=client,
            platforms=frozenset(file.backends[name].platform for name in backends),
            is_priced_by_model=any(
                file.backends[name].model_prices and not file.backends[name].model for name in backends
            ),
            unpriced=tuple(name for name in backends if not _is_complete(_prices_of(file.backends[name], model))),
        )
        for (route, model, client, backends), spoken in apis.items()
    ]


def _prices_of(backend: Backend, model: str) -> policy.Prices | None:
    return backend.prices_of(backend.model or model)


def _is_complete(prices: policy.Prices | None) -> bool:
    return prices is None or None not in (prices.output, prices.cached_input)


def _emulator_of(backend: Backend, model: str) -> Upstream:
    prices = _prices_of(backend, model)
    return Upstream(
        prices=Prices(**asdict(prices)) if prices and _is_complete(prices) else None,
        port=0,
        boundary=backend.boundary,
        dialect=backend.dialect or "openai",
        context_window=backend.context_window,
        max_output_tokens=backend.max_output_tokens,
        capabilities=backend.capabilities,
    )


def _gaps(file: ProxyFile, reaches: list[_Reach], served: list[_Reach]) -> Iterator[str]:
    for pattern, route in file.all_routes.items():
        apis = {reach.api for reach in reaches if reach.route == pattern}
        gated = [reach for reach in served if reach.route == pattern]
        if not apis:
            to_whom = " to any client" if file.clients else ""
            yield f"the route {pattern}, since no model's name was found that it serves{to_whom}"
        if others := [api for api in get_args(Api) if api in apis - {reach.api for reach in gated}]:
            yield f"the route {pattern} in {', '.join(others)}, since its backends' urls rule that out"
        for name in dict.fromkeys(route.to + route.fallback) if gated else ():
            if not any(name in reach.backends for reach in gated):
                yield f"the backend {name} in the route {pattern}, since no request was found that may reach it"
    routed = {name for route in file.all_routes.values() for name in route.to + route.fallback}
    yield from (f"the backend {name}, since it is in no route" for name in file.backends if name not in routed)
    for name, client in (file.clients or {}).items():
        if not any(reach.client == name for reach in served):
            yield f"the client {name}, since its constraints allow no backend that is gated"
        elif client.constraints.max_cost is not None:
            yield f"the max_cost of the client {name}, since the judge knows no prices"


def names_for(route: str, models: Iterable[str]) -> Iterator[str]:
    """Guesses at names that match the route's pattern: alone, and together with each of the others."""
    for filler in _FILLERS:
        yield _filled(route, filler)
        for model in models:
            yield _filled(model, filler)
            yield _filled(route, _filled(model, filler))
            yield _filled(model, _filled(route, filler))


def _filled(pattern: str, filler: str) -> str:
    return _ONE_OF_SEVERAL.sub(lambda found: _letter_for(found[0]), pattern).replace("*", filler)


def _letter_for(pattern: str) -> str:
    return next((letter for letter in ascii_letters + digits + punctuation if fnmatchcase(letter, pattern)), "")
