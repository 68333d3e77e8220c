"""One request, as the proxy's parts hand it on and fill it in."""

import os
import re
import time
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from harness.policy import Api, Constraints, Failure, Receipt
from harness.proxy.billing import Bill
from harness.proxy.endpoints import Endpoint
from harness.proxy.forms import Part


class Batch(NamedTuple):
    """What the requests of a batch name."""

    models: tuple[str, ...]
    ids: tuple[str, ...]
    embeds_at: Endpoint | None = None
    """The endpoint of its embeddings, if it has any."""


@dataclass(slots=True)
class Call:
    method: str
    api: Api
    headers: dict[str, str]
    """Their names are in lower case. Neither they nor the query hold the key of one of the proxy's clients."""
    query: str
    endpoint: Endpoint
    path: re.Match[str]
    """The path, with the `model` or the `id` that it names."""
    client: str = ""
    key: bytes = b""
    """The hash of the client's key."""
    constraints: Constraints = field(default_factory=Constraints)
    data: bytes = b""
    """The body, decompressed."""
    body: dict[str, Any] = field(default_factory=dict)
    """What the policy reads of it."""
    is_json: bool = False
    batch: Batch | None = None
    form_part: Part | None = None
    """The part of a form that has the model, or the batch."""
    quotes_slashes: bool = False
    """Whether a slash in the path's model goes to a backend as %2F."""

    def in_path(self, part: str) -> str:
        return self.path.groupdict().get(part) or ""

    @property
    def stored_id(self) -> str:
        """The one that its path names. Gemini's v1 has OpenAI's path for files, and `files/` is part of its ids."""
        name = self.in_path("id")
        return f"files/{name}" if name and self.api == "gemini" and self.endpoint.api is None else name

    @property
    def model(self) -> str:
        """The model that the client asks for."""
        if self.api != "gemini":
            model = self.in_path("model") or self.body.get("model")
        elif not (model := self.in_path("model")) and self.endpoint.kind in ("make", "stateless"):
            model = str(self.body.get("model") or "").removeprefix("models/")
        return model if isinstance(model, str) else ""

    @property
    def models(self) -> tuple[str, ...]:
        """A batch may ask for several."""
        if self.batch:
            return self.batch.models
        return (model,) if (model := self.model) else ()


@dataclass(slots=True)
class Outcome:
    """What the answer's headers, the log and the metrics say of a request. It holds no text and no key."""

    id: str = field(default_factory=lambda: os.urandom(12).hex())
    traceparent: str = ""
    began: float = field(default_factory=time.monotonic)
    first_byte: float | None = None
    status: int = 499
    """Unless it gets an answer, the client has left."""
    endpoint: str = "none"
    client: str = ""
    route: str = ""
    model: str = ""
    """As the client named it."""
    session: str = ""
    """A digest of its session's id."""
    receipt: Receipt = field(default_factory=Receipt)
    is_billed: bool = False
    """Whether a backend may charge for it by its tokens."""
    bill: Bill | None = None
    cors: dict[str, str] = field(default_factory=dict)
    """The headers that let a web page read the answer."""
    backend: str = "none"
    reason: str = "bad_request"
    explanation: str = ""
    edits_by_backend: dict[str, tuple[str, ...]] = field(default_factory=dict)
    instead: dict[str, object] | None = None
    """What `apply` would have done, in `observe` mode."""
    failures: list[Failure] = field(default_factory=list)
    ending: Literal["whole", "broken", "client_left"] = "client_left"

    def add_edit(self, backend: str, edit: str) -> None:
        self.edits_by_backend[backend] = tuple(dict.fromkeys((*self.edits_by_backend[backend], edit)))

    @property
    def edits(self) -> tuple[str, ...]:
        """Those of the attempt whose answer the client gets."""
        return self.edits_by_backend.get(self.backend, ())
