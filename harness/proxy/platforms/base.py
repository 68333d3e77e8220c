"""The interface of a platform. As it stands here, it is a provider's own API, or any front that passes that on."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, get_args
from urllib.parse import quote

from harness.documents.flaw import Flaw
from harness.policy import Api, ErrorRule, Reply
from harness.proxy.call import Call
from harness.proxy.credentials import Credentials
from harness.proxy.endpoints import Endpoint
from harness.proxy.platforms import aws
from harness.support.addresses import joined_url

if TYPE_CHECKING:
    from harness.proxy.file import Backend


class Inner(NamedTuple):
    """One attempt, as it would go to the provider's own API."""

    call: Call
    headers: dict[str, str]
    """They hold no credentials."""
    body: dict[str, Any]
    """It is the call's own if nothing has changed. Its `model` is the one to ask for."""
    new_model: str
    """The name that replaces the client's, if any does."""

    @property
    def model(self) -> str:
        return self.new_model or self.call.model


class Envelope(NamedTuple):
    """The same attempt, as its platform takes it."""

    url: str
    query: str
    headers: dict[str, str]
    body: dict[str, Any]


class Platform:
    apis: tuple[Api, ...] = get_args(Api)
    key_header = ""
    """Where it takes a key, if that is not where the client's API has it."""
    error_rules: tuple[ErrorRule, ...] = ()
    """Whom its own errors blame."""
    refuses_betas = False
    """Whether it takes only some of the betas that the provider's own API has."""
    known_betas: frozenset[str] = frozenset()
    """Those that it is known to take. This matters only where it refuses betas without naming them."""

    def has(self, endpoint: Endpoint) -> bool:
        return True

    def lacks(self, call: Call) -> str:
        """The name of a feature that the request needs and the platform does not have, or nothing."""
        return ""

    def flaws(self, backend: "Backend") -> Iterator[Flaw]:
        if backend.aws_region and (backend.has_a_key or backend.pass_client_key):
            yield Flaw(("aws_region",), "a request with a key is not signed, so this does nothing", at_key=True)

    def extra_packages(self, backend: "Backend") -> tuple[str, ...]:
        """Those of the extra `cloud` that this backend needs."""
        return ("botocore",) if backend.aws_region else ()

    def own_credentials(self, backend: "Backend") -> Credentials | None:
        """For a backend without a key."""
        return aws.Signer(backend.aws_region, backend.url) if backend.aws_region else None

    def wrap(self, backend: "Backend", base: str, inner: Inner) -> Envelope:
        """`base` is the backend's URL."""
        call = inner.call
        path = call.path.string
        if inner.new_model and call.in_path("model"):
            path = path[: call.path.start("model")] + inner.new_model + path[call.path.end("model") :]
        path = quote(path, safe="/:@+=")
        if call.quotes_slashes and "/" in (model := call.in_path("model")) and not inner.new_model:
            path = path.replace(f"/models/{model}", f"/models/{model.replace('/', '%2F')}", 1)
        url = joined_url(base, path) if backend.add_version else base.rstrip("/") + re.sub(r"^/v\d\w*", "", path)
        return Envelope(url, call.query, inner.headers, inner.body)

    def unwrap(self, call: Call, reply: Reply) -> Reply:
        """A success, as the provider's own API would have given it."""
        return reply

    def unwrap_error(self, call: Call, status: int, headers: Mapping[str, str], data: bytes) -> Reply:
        """An error, in the shape of the client's API."""
        return Reply(status=status, headers=headers, body=data)


def without(mapping: Mapping[str, Any], is_unwanted: Callable[[str], bool]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if not is_unwanted(name)}
