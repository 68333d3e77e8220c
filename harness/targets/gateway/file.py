"""The gateway file, `routing-harness-gateway.v1`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from harness.documents.flaw import Flaw
from harness.documents.typed import read_typed
from harness.providers.parts import Api, Backend
from harness.support.addresses import address_of
from harness.support.prices import Prices
from harness.support.problems import suggestion
from harness.support.text import quoted

Text = Annotated[str, Meta(min_length=1)]
KEY_VARIABLE = "ROUTING_HARNESS_KEY"
PLACEHOLDER = re.compile(r"\{(\w+)\}")
_PLACEHOLDERS = ("session", "conversation", "agent", "key")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Upstream(Backend, frozen=True, kw_only=True):
    """A backend that the gateway's upstreams point to."""

    port: Annotated[int, Meta(ge=1, le=65535, description="Where it listens.")]
    host: Annotated[Text, Meta(description="The address that it listens on.")] = "127.0.0.1"
    key: Annotated[str, Meta(description="A made-up key that it demands. Backends with keys may share a port.")] = ""
    prices: Annotated[Prices | None, Meta(description="For `cost`. Default: 1.25 for input, 0.1 cached, 5 output.")] = (
        None
    )
    model_prices: Annotated[
        dict[Text, Prices], Meta(description="By a pattern for the model that it is asked for. Others cost `prices`.")
    ] = {}


class GatewayFile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A gateway, and the emulated backends to put behind it."""

    schema_version: Annotated[Literal["routing-harness-gateway.v1"], Meta(description="The file's format.")]
    url: Annotated[Text, Meta(description="The gateway's address. /v1/chat/completions and the others lie under it.")]
    model: Annotated[Text | dict[Api, Text], Meta(description="The model that the client asks for, or one by API.")]
    side_model: Annotated[
        Text | dict[Api, Text], Meta(description="The model that it asks for in a side call. Default: `model`.")
    ] = {}
    apis: Annotated[tuple[Api, ...], Meta(min_length=1, description="The APIs that the gateway serves.")]
    headers: Annotated[
        dict[str, str],
        Meta(description="Sent with each request, with {session}, {conversation}, {agent} and {key} filled in."),
    ] = {}
    backends: Annotated[dict[Text, Upstream], Meta(min_length=1, description="By name.")]
    start: Annotated[
        tuple[Text, ...],
        Meta(description="The command that runs the gateway, in this file's folder. {python} is our interpreter."),
    ] = ()

    def model_in(self, api: Api, *, is_side_call: bool) -> str:
        side = self.side_model if isinstance(self.side_model, str) else self.side_model.get(api)
        return side if side and is_side_call else self.model if isinstance(self.model, str) else self.model[api]

    @property
    def has_replicas(self) -> bool:
        """Whether its backends are all one model under one account."""
        boundaries = {backend.boundary or name for name, backend in self.backends.items()}
        return len(self.backends) > 1 and len(boundaries) == 1


def read_gateway(path: Path) -> GatewayFile:
    return read_typed(path, GatewayFile, _flaws)


def _flaws(file: GatewayFile) -> Iterator[Flaw]:
    if (address := address_of(file.url)) is None:
        hint = f"such as http://127.0.0.1:4000; a key goes in {KEY_VARIABLE}"
        yield Flaw(("url",), "the url must be http or https, without a password or a query", hint)
    elif file.url.rstrip("/").endswith(("/v1", "/v1beta")):
        yield Flaw(("url",), "the url must not end in the API's version", "the harness adds /v1/... itself")
    if isinstance(file.model, dict):
        for api in [api for api in file.apis if api not in file.model]:
            yield Flaw(("model",), f"there is no model for {api}", "add one, or take it out of apis", at_key=True)
    yield from header_flaws(file.headers, _PLACEHOLDERS)
    yield from command_flaws(file.start)
    taken: dict[tuple[str, int], dict[str, str]] = {address: {"": "the gateway"}} if address else {}
    for name, backend in file.backends.items():
        by_key = taken.setdefault((backend.host, backend.port), {})
        if clash := next(
            (other for key, other in by_key.items() if not (key and backend.key) or key == backend.key), ""
        ):
            hint = "backends that share a port need a different `key` each" if clash != "the gateway" else ""
            yield Flaw(("backends", name, "port"), f"{clash} already has the port {backend.port}", hint)
        by_key[backend.key] = name


def header_flaws(headers: dict[str, str], placeholders: tuple[str, ...]) -> Iterator[Flaw]:
    for name, value in headers.items():
        if not (_HEADER_NAME.fullmatch(name) and value.isprintable()):
            yield Flaw(("headers", name), f"{quoted(name)} is not a valid HTTP header", at_key=True)
        for unknown in [found for found in PLACEHOLDER.findall(value) if found not in placeholders]:
            yield Flaw(("headers", name), f"unknown placeholder {quoted(unknown)}", suggestion(unknown, placeholders))


def command_flaws(start: tuple[str, ...]) -> Iterator[Flaw]:
    for index in [index for index, word in enumerate(start) if "\0" in word]:
        yield Flaw(("start", index), "a command cannot hold a null character")
