"""One request, as the proxy's parts hand it on and fill it in."""

import re
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from harness.policy import Api, Constraints, UnservedError
from harness.policy.rules.request import UNCONSTRAINED
from harness.policy.serving.failures import Failure, own_error
from harness.proxy.endpoints import Endpoint


@dataclass(slots=True)
class Call:
    method: str
    api: Api
    headers: dict[str, str]
    """In lower case."""
    query: str
    endpoint: Endpoint
    place: re.Match[str]
    """The path, with the `model` or the `id` that it names."""
    client: str = ""
    constraints: Constraints = UNCONSTRAINED
    data: bytes = b""
    """The body, unpacked."""
    body: dict[str, Any] = field(default_factory=dict)

    def named(self, part: str) -> str:
        return self.place.groupdict().get(part) or ""

    @property
    def model(self) -> str:
        """The one that the client asks for."""
        model = self.named("model") if self.api == "gemini" else self.body.get("model", self.named("model"))
        return model if isinstance(model, str) else ""


@dataclass(slots=True)
class Outcome:
    """What the answer's headers, the log and the metrics say of a request. It holds no text and no key."""

    began: float = field(default_factory=time.monotonic)
    first_byte: float | None = None
    status: int = 499
    """Unless it gets an answer, the client has left."""
    endpoint: str = "none"
    client: str = ""
    route: str = ""
    session: str = ""
    """A digest of its ids."""
    backend: str = "none"
    reason: str = "bad_request"
    explanation: str = ""
    failures: list[Failure] = field(default_factory=list)
    ending: Literal["whole", "broken", "client_left"] = "client_left"


class RefusedError(UnservedError):
    """An error of the proxy's own, with its fixed `reason`."""

    def __init__(self, api: Api, status: int, reason: str, message: str, headers: dict[str, str] | None = None) -> None:
        error = own_error(api, status, message, code=reason)
        super().__init__(status, message, headers=error.headers | (headers or {}), body=error.body)
        self.reason = reason
