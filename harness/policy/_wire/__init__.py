"""Providers' request bodies. Each reader gives the same neutral facts, and none changes a body."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, NamedTuple

from harness.policy._errors import BodyError, PolicyError
from harness.policy._facts import Facts, ReasoningBlock
from harness.policy._wire import anthropic, chat, responses
from harness.policy._wire.reading import Body, Path

Api = Literal["openai-chat", "openai-responses", "anthropic-messages"]


class _Format(NamedTuple):
    read: Callable[[Body], Facts]
    strip: Callable[[Body, set[Path]], dict[str, Any]]


_FORMATS: dict[Api, _Format] = {
    "openai-chat": _Format(chat.read, chat.strip),
    "openai-responses": _Format(responses.read, responses.strip),
    "anthropic-messages": _Format(anthropic.read, anthropic.strip),
}


def read_body(api: Api, body: Mapping[str, Any]) -> Facts:
    """Read a parsed JSON request body. A malformed one raises `BodyError`."""
    if api not in _FORMATS:
        raise PolicyError("api", f"{api!r} is not one of {', '.join(_FORMATS)}")
    if not isinstance(body, Mapping):
        raise BodyError((), "must be an object")
    return _FORMATS[api].read(body)


def without_reasoning(api: Api, body: Mapping[str, Any], blocks: Iterable[ReasoningBlock]) -> dict[str, Any]:
    """A valid copy of the body without the blocks. Parts that do not change are shared with the original."""
    unwanted = {block.digest for block in blocks}
    if not unwanted:
        return dict(body)
    # Found again by content, in case the router has moved messages since it read the body.
    paths = {block.path for block in read_body(api, body).reasoning if block.digest in unwanted}
    return _FORMATS[api].strip(body, paths) if paths else dict(body)
