"""What a valid proxy's file says in vain: a route that nothing can reach, and a setting that does nothing.

These fail `check`. They do not stop the proxy, which serves such a file as it always has.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from harness.documents.flaw import Flaw
from harness.documents.typed import read_with_warnings
from harness.proxy.file import Backend, ProxyFile, Route, flaws_of
from harness.proxy.patterns import covers, overlap
from harness.proxy.platforms import platform_named
from harness.support.extras import require_extra
from harness.support.problems import InvalidInputError, Problem
from harness.support.text import quoted

_OF_A_BACKEND = {
    "priority": "order backends with a route's fallback, or share them out by weight",
    "vendor": "dialect says whose rules it follows",
    "quality": "only the library's progress gate reads it",
}
_OF_TUNING = ("switch_margin", "stability_weight", "min_turns_before_switch")
_DOES_NOTHING = "this does nothing in the proxy"


def read_proxy_with_warnings(path: Path, *, needs_keys: bool) -> tuple[ProxyFile, list[Problem]]:
    return read_with_warnings(path, ProxyFile, partial(flaws_of, needs_keys=needs_keys), _needless)


def read_runnable(path: Path) -> tuple[ProxyFile, str]:
    """A file whose keys are set and whose packages are installed, and the lines that warn of what it says in vain."""
    file, warnings = read_proxy_with_warnings(path, needs_keys=True)
    require_extra("proxy", "aiohttp", "prometheus_client")
    for backend in file.backends.values():
        require_extra("cloud", *platform_named(backend.platform).extra_packages(backend))
    return file, str(InvalidInputError({str(path): warnings}))


def _needless(file: ProxyFile, written: Any) -> Iterator[Flaw]:
    """`written` is the file as it was parsed. Only that shows a setting which repeats its default."""
    for name, backend in file.backends.items():
        for field in _OF_A_BACKEND.keys() & written["backends"][name]:
            yield Flaw(("backends", name, field), _DOES_NOTHING, _OF_A_BACKEND[field], at_key=True)
        yield from (flaw.under("backends", name) for flaw in _of_backend(file, name, backend))
    for field in [field for field in _OF_TUNING if field in written.get("tuning", ())]:
        hint = "it weighs a router's scores, and a route has none"
        yield Flaw(("tuning", field), _DOES_NOTHING, hint, at_key=True)
    for pattern, route in file.routes.items():
        yield from (flaw.under("routes", pattern) for flaw in _of_route(file, pattern, route))
    if "capture_max_mib" in written and not file.capture:
        yield Flaw(("capture_max_mib",), "without a capture, this does nothing", at_key=True)


def _of_backend(file: ProxyFile, name: str, backend: Backend) -> Iterator[Flaw]:
    routes = file.all_routes
    patterns = [pattern for pattern, route in routes.items() if name in route.to + route.fallback]
    has_an_equal = any(name in route.to and len(set(route.to)) > 1 for route in routes.values())
    if backend.weight not in (0, 1) and not has_an_equal:
        yield Flaw(("weight",), "the backend has no equal in any route's `to`, so this does nothing", at_key=True)
    for index, api in enumerate(backend.apis if backend.states_its_apis else ()):
        if api not in platform_named(backend.platform).apis:
            yield Flaw(("apis", index), "its platform does not serve this API, so this does nothing")
    for model in backend.model_prices:
        if earlier := _hider_of(model, backend.model_prices):
            yield _hidden_by(earlier).under("model_prices", model)
    for model in backend.models or ():
        if earlier := _hider_of(model, backend.models or ()):
            yield _hidden_by(earlier).under("models", model)
        elif patterns and not any(_reaches(model, pattern, routes) for pattern in patterns):
            yield Flaw(("models", model), "no route sends such a model to this backend", at_key=True)


def _of_route(file: ProxyFile, pattern: str, route: Route) -> Iterator[Flaw]:
    names = route.to + route.fallback
    models = [model for name in names for model in file.backends[name].models or ["*"]]
    if earlier := _hider_of(pattern, file.routes):
        yield _hidden_by(earlier)
    elif not any(_reaches(model, pattern, file.routes) for model in models):
        yield Flaw((), "no backend of this route has any model that reaches it", "see their models", at_key=True)
    for index, name in enumerate(names):
        if name in names[:index]:
            place = ("to", index) if index < len(route.to) else ("fallback", index - len(route.to))
            yield Flaw(place, f"{quoted(name)} is in this route already, so this does nothing")


def _reaches(models: str, pattern: str, patterns: Iterable[str]) -> bool:
    """Whether any of those models may take the route that has this pattern."""
    return overlap(models, pattern) and not any(covers(earlier, models) for earlier in _before(pattern, patterns))


def _hider_of(pattern: str, patterns: Iterable[str]) -> str:
    return next((earlier for earlier in _before(pattern, patterns) if covers(earlier, pattern)), "")


def _before(pattern: str, patterns: Iterable[str]) -> list[str]:
    ordered = list(patterns)
    return ordered[: ordered.index(pattern)]


def _hidden_by(earlier: str) -> Flaw:
    return Flaw((), f"no model reaches this, since {quoted(earlier)} comes first", "move it up", at_key=True)
