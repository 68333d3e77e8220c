"""What every kind of capture is read into, and what their readers share."""

import base64
from datetime import UTC, datetime
from typing import Any, TypeVar

from msgspec import Struct

from harness.documents.flaw import Flaw
from harness.documents.typed import converted
from harness.providers.parts import Api

Shape = TypeVar("Shape")


class Recording(Struct, kw_only=True):
    """One request and its response. A body is text, bytes or parsed JSON, as the capture had it."""

    place: str
    url: str
    api: Api | None = None
    method: str = "POST"
    headers: dict[str, Any]
    request: Any
    status: int | None
    response: Any
    model: str = ""
    time: float | None = None


def shaped(written: object, shape: type[Shape], whole: str, *path: str | int) -> Shape | Flaw:
    """`written` as a `shape`, or else its first flaw. `path` leads to it in its file, and `whole` names it."""
    value, flaws = converted(written, shape, whole)
    return flaws[0].under(*path) if value is None else value


def from_base64(text: str) -> str | bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        return text


def seconds(date: object) -> float | None:
    try:
        moment = datetime.fromisoformat(str(date))
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
