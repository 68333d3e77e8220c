"""The proxy's file, `routing-harness-proxy.v1`."""

import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from harness.documents.backends import secret, secret_flaws, url_flaws
from harness.documents.flaw import Flaw
from harness.documents.typed import read_typed
from harness.policy import Api, Constraints, ErrorRule, Mode, Model, Prices, Tuning
from harness.proxy.connection_flaws import connection_flaws
from harness.proxy.endpoints import OPENED_PATH
from harness.proxy.platforms import PlatformName, platform_named
from harness.support.addresses import address_of, is_loopback
from harness.support.prices import prices_for
from harness.support.problems import suggestion
from harness.support.text import quoted

Text = Annotated[str, Meta(min_length=1)]
_SECRET = Meta(extra_json_schema={"writeOnly": True})
"""A mistake in such a value is reported without the value."""
Secret = Annotated[str, _SECRET]
EVERY_MODEL = "*"
REDIS_SCHEMES = ("redis://", "rediss://", "unix://")
_ALL_APIS = get_args(Api)
_NAME = re.compile(r"[\w.:/@+-]+", re.ASCII)
_LOOKS_LIKE_AN_ADDRESS = re.compile(r"://|^\w{2,}:|:\d+(/\d*)?$")
_HOST = re.compile(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*", re.ASCII)


class Backend(Model, frozen=True, kw_only=True):
    """A provider's account, a model server or a gateway."""

    url: Annotated[Text, Meta(description="Its base URL, with or without the API's version.")]
    key_env: Annotated[str, Meta(description="The environment variable that holds its key.")] = ""
    key_file: Annotated[str, Meta(description="The file that holds its key, relative to this one.")] = ""
    key_command: Annotated[
        Secret | tuple[Annotated[Text, _SECRET], ...],
        Meta(description="The command that prints its token, run in this file's folder."),
    ] = ""
    key_header: Annotated[
        str, Meta(description="The header for its key. `authorization` sends a bearer. Default: that of the API.")
    ] = ""
    platform: Annotated[PlatformName | None, Meta(description="The cloud whose own envelope it needs.")] = None
    aws_region: Annotated[str, Meta(description="Without a key, its requests are signed for this region of AWS.")] = ""
    add_version: Annotated[bool, Meta(description="Whether paths start with /v1, unless its URL has a version.")] = True
    query: Annotated[dict[Text, Secret], _SECRET, Meta(description="Added to each request's query.")] = {}
    headers: Annotated[dict[Text, Secret], _SECRET, Meta(description="Added to each request.")] = {}
    timeout_seconds: Annotated[
        Annotated[float, Meta(ge=0.1, le=86400)] | None,
        Meta(description="How long it may be silent. Default: the file's."),
    ] = None
    pass_client_key: Annotated[bool, Meta(description="Send it the client's key, as a gateway with users needs.")] = (
        False
    )
    model: Annotated[str, Meta(description="The model to ask it for. Default: the one that the client named.")] = ""
    models: Annotated[
        Annotated[dict[Text, str | None], Meta(min_length=1)] | None,
        Meta(description="By a pattern, the models that it has, each with its name there or none. Default: all."),
    ] = None
    model_prices: Annotated[
        dict[Text, Prices], Meta(description="By a pattern for the model. Any other model costs `prices`.")
    ] = {}
    weight: Annotated[float, Meta(ge=0, le=1e6, description="Its share of new conversations. 0 drains it.")] = 1
    apis: Annotated[tuple[Api, ...], Meta(min_length=1, description="The APIs that it speaks.")] = _ALL_APIS
    shared_ids: Annotated[
        tuple[Text, ...], Meta(description="Patterns for the ids of what it holds for every client, such as a file.")
    ] = ()
    errors: Annotated[
        tuple[ErrorRule, ...], Meta(description="Whom its own errors blame. These come before the built-in table.")
    ] = ()

    @property
    def has_a_key(self) -> bool:
        return bool(self.key_env or self.key_file or self.key_command)

    @property
    def states_its_apis(self) -> bool:
        return self.apis is not _ALL_APIS

    @property
    def error_rules(self) -> tuple[ErrorRule, ...]:
        return self.errors + platform_named(self.platform).error_rules

    def speaks(self, apis: Iterable[Api]) -> bool:
        """Whether it has any of them."""
        return any(api in self.apis and api in platform_named(self.platform).apis for api in apis)

    def name_for(self, model: str) -> str | None:
        """Its own name for the client's model, or None if it does not have that. The first match wins."""
        if self.models is None:
            return model
        return next((name or model for pattern, name in self.models.items() if fnmatchcase(model, pattern)), None)

    def prices_of(self, model: str) -> Prices | None:
        return prices_for(model, self.model_prices, self.prices)

    def settings(self) -> Model:
        """Backends without a `model` all run the one that the client names."""
        fields = {field: getattr(self, field) for field in Model.__struct_fields__}
        fields["model"] = self.model or "*"
        return Model(**fields)


class Route(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Where the requests for some models go."""

    to: Annotated[tuple[Text, ...], Meta(min_length=1, description="Backends that are equally good.")]
    fallback: Annotated[tuple[Text, ...], Meta(description="Those that take over, in this order.")] = ()


class Tenant(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A client of the proxy. It shares nothing that is remembered with any other."""

    key_env: Annotated[
        Text | tuple[Text, ...], Meta(description="The environment variable that holds its key, or a list of those.")
    ] = ()
    key_file: Annotated[
        Text | tuple[Text, ...], Meta(description="The file that holds its key, relative to this one, or a list.")
    ] = ()
    constraints: Annotated[Constraints, Meta(description="What a backend must satisfy to serve it.")] = Constraints()

    @property
    def variables(self) -> tuple[str, ...]:
        return (self.key_env,) if isinstance(self.key_env, str) else self.key_env

    @property
    def files(self) -> tuple[str, ...]:
        return (self.key_file,) if isinstance(self.key_file, str) else self.key_file


class ProxyFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A proxy that keeps conversations whole."""

    schema_version: Annotated[Literal["routing-harness-proxy.v1"], Meta(description="The file's format.")]
    host: Annotated[Text, Meta(description="The address to listen on. Any but loopback needs `clients`.")] = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535, description="The port to listen on. 0 picks a free one.")] = 4000
    backends: Annotated[dict[Text, Backend], Meta(min_length=1, description="By name.")]
    routes: Annotated[
        dict[Text, Route], Meta(description="By a pattern for the model that the client names. The first match wins.")
    ] = {}
    paths: Annotated[
        tuple[Text, ...], Meta(description="More paths to serve, each as `POST /v1/rerank`. A `*` stands for one part.")
    ] = ()
    clients: Annotated[
        Annotated[dict[Text, Tenant], Meta(min_length=1)] | None,
        Meta(description="By name. With these, every request needs a key."),
    ] = None
    allowed_hosts: Annotated[
        tuple[Text, ...],
        Meta(description="Hosts whose web pages may call it. Without `clients`, `Host` may be one too."),
    ] = ()
    store: Annotated[
        str, Meta(description="A Redis URL, or a SQLite file. Default: this file's name, ending in .sqlite.")
    ] = ""
    store_env: Annotated[str, Meta(description="The environment variable that holds `store`, with its password.")] = ""
    tuning: Annotated[Tuning, Meta(description="How reluctant the policy is to switch.")] = Tuning()
    mode: Annotated[Mode, Meta(description="Only `apply` protects conversations.")] = "apply"
    capture: Annotated[str, Meta(description="A file to which each exchange is appended, with its text.")] = ""
    capture_max_mib: Annotated[int, Meta(ge=1, le=256, description="The capture's largest size.")] = 256
    max_body_mib: Annotated[int, Meta(ge=1, le=2048, description="The largest request, compressed or not.")] = 32
    timeout_seconds: Annotated[
        float, Meta(ge=0.1, le=86400, description="How long a backend may be silent, and SIGTERM waits for streams.")
    ] = 600

    @property
    def all_routes(self) -> dict[str, Route]:
        """Without routes, all backends are equals."""
        return self.routes or {EVERY_MODEL: Route(to=tuple(self.backends))}

    def route_of(self, model: str) -> tuple[str, Route | None]:
        """The first whose pattern fits, with that pattern."""
        return next(((key, route) for key, route in self.all_routes.items() if fnmatchcase(model, key)), ("", None))


def read_proxy(path: Path, *, needs_keys: bool) -> ProxyFile:
    return read_typed(path, ProxyFile, partial(flaws_of, needs_keys=needs_keys))


def flaws_of(file: ProxyFile, *, needs_keys: bool) -> Iterator[Flaw]:
    if not (file.clients or is_loopback(file.host)):
        yield Flaw(("host",), "anyone who can reach this address could spend the backends' keys", "add `clients`")
    for index in [index for index, host in enumerate(file.allowed_hosts) if not _HOST.fullmatch(host)]:
        yield Flaw(("allowed_hosts", index), "this must be a host's name alone", "leave out the scheme and the port")
    for name, backend in file.backends.items():
        yield from (flaw.under("backends", name) for flaw in _backend_flaws(name, backend, needs_keys))
        if _is_own(file, backend.url):
            yield Flaw(("backends", name, "url"), "this is the proxy's own address", "give the backend's")
    for pattern, route in file.routes.items():
        for field, names in (("to", route.to), ("fallback", route.fallback)):
            yield from (flaw.under("routes", pattern, field) for flaw in _unknown(names, file.backends, "backend"))
    for index in [index for index, path in enumerate(file.paths) if not OPENED_PATH.fullmatch(path)]:
        hint = "as in POST /v1/rerank or GET /v1/jobs/*"
        yield Flaw(("paths", index), "this must be a method and a path, with no query, escape or `..`", hint)
    if not file.capture.isprintable():
        yield Flaw(("capture",), "this must be the path of a file")
    yield from _client_flaws(file, needs_keys)
    yield from secret_flaws(("store_env",), file.store_env, must_be_set=needs_keys)
    if file.store and file.store_env:
        yield Flaw(("store_env",), "give either store or store_env", at_key=True)
    store = file.store or (secret(file.store_env) if needs_keys else "")
    is_path = store.isprintable() and not _LOOKS_LIKE_AN_ADDRESS.search(store)
    if not (is_path or store.startswith(REDIS_SCHEMES)):
        field = "store" if file.store else "store_env"
        yield Flaw((field,), "the store must be a redis://, rediss:// or unix:// URL, or the path of a SQLite file")


def _is_own(file: ProxyFile, url: str) -> bool:
    hosts = (file.host, "localhost") if is_loopback(file.host) else (file.host,)
    return address_of(url) in [(host, file.port) for host in hosts]


def _backend_flaws(name: str, backend: Backend, needs_keys: bool) -> Iterator[Flaw]:
    if not _NAME.fullmatch(name):
        yield Flaw((), f"{quoted(name)} cannot be sent in a header", "use letters, digits and . - _ : / @ +", True)
    yield from url_flaws(backend.url, example="https://api.openai.com")
    yield from secret_flaws(("key_env",), backend.key_env, must_be_set=needs_keys)
    yield from connection_flaws(backend)
    priced = {("prices",): backend.prices} | {("model_prices", key): one for key, one in backend.model_prices.items()}
    for place in [place for place, prices in priced.items() if prices and prices.output and not prices.prompt]:
        yield Flaw(place, "a price for output needs one for prompt, above 0", "input would count as free", at_key=True)
    if backend.model and backend.models:
        hint = "model serves every request with one model, and models names those that the backend has"
        yield Flaw(("models",), "give either model or models", hint, at_key=True)


def _client_flaws(file: ProxyFile, needs_keys: bool) -> Iterator[Flaw]:
    regions = {backend.region for backend in file.backends.values()} - {""}
    owners: dict[str, str] = {}
    for name, client in (file.clients or {}).items():
        place = ("clients", name)
        limits = client.constraints
        if not _NAME.fullmatch(name):
            yield Flaw(place, f"{quoted(name)} is not a name", "use letters, digits and . - _ : / @ +", at_key=True)
        if not (client.variables or client.files):
            yield Flaw(place, "a client needs a key", "add key_env or key_file", at_key=True)
        for index, variable in enumerate(client.variables):
            at = (*place, "key_env") if isinstance(client.key_env, str) else (*place, "key_env", index)
            yield from (flaw._replace(path=at) for flaw in secret_flaws(("key_env",), variable, must_be_set=needs_keys))
            key = secret(variable) if needs_keys else variable
            if key and owners.setdefault(key, name) != name:
                yield Flaw(at, f"{owners[key]} has the same key, so the two cannot be told apart")
        for field, unknown in (
            ("allowed", _unknown(limits.allowed or (), file.backends, "backend")),
            ("unsafe", _unknown(limits.unsafe, file.backends, "backend")),
            ("regions", _unknown(limits.regions or (), sorted(regions), "backend's region")),
        ):
            yield from (flaw.under(*place, "constraints", field) for flaw in unknown)


def _unknown(names: Iterable[str], known: Iterable[str], noun: str) -> Iterator[Flaw]:
    for index, name in enumerate(names):
        if name not in known:
            yield Flaw((index,), f"{quoted(name)} is not a {noun}", suggestion(name, known))
