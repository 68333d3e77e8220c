"""The mistakes in how a backend is reached: its credentials, its headers and its platform. None quotes a value."""

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from harness.documents.flaw import Flaw
from harness.proxy.endpoints import key_header
from harness.proxy.platforms import platform_named

if TYPE_CHECKING:
    from harness.proxy.file import Backend

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OF_THE_CONNECTION = ("content-length", "transfer-encoding", "content-encoding", "connection", "upgrade", "expect")
_VARIABLE = re.compile(r"\$\{\w+\}|(^|^Bearer )\$[A-Z_]+($|/)")
_REGION = re.compile(r"[a-z0-9-]+")


def connection_flaws(backend: "Backend") -> Iterator[Flaw]:
    yield from _key_flaws(backend)
    yield from _header_flaws(backend)
    for field, settings in (("headers", backend.headers), ("query", backend.query)):
        for name in [name for name, value in settings.items() if _VARIABLE.search(value)]:
            yield Flaw((field, name), "variables are not expanded here", "for a key, use key_env and key_header")
    if backend.aws_region and not _REGION.fullmatch(backend.aws_region):
        yield Flaw(("aws_region",), "this is no region of AWS", "such as eu-west-1")
    if backend.platform and not backend.add_version:
        yield Flaw(("add_version",), "a platform has paths of its own, so this does nothing", at_key=True)
    platform = platform_named(backend.platform)
    if set(platform.apis).isdisjoint(backend.apis):
        yield Flaw(("apis",), f"this platform serves only {' and '.join(platform.apis)}")
    yield from platform.flaws(backend)


def _key_flaws(backend: "Backend") -> Iterator[Flaw]:
    sources = [field for field in ("key_env", "key_file", "key_command") if getattr(backend, field)]
    for field in sources[1:]:
        yield Flaw((field,), f"a backend has one key, and {sources[0]} gives it already", at_key=True)
    if sources and backend.pass_client_key:
        yield Flaw(("pass_client_key",), "a backend gets either its own key or the client's", at_key=True)
    if backend.key_header and not sources:
        yield Flaw(("key_header",), "the backend has no key, so this does nothing", "add key_env", at_key=True)
    if "\0" in backend.key_file:
        yield Flaw(("key_file",), "a path cannot hold a null character")
    if backend.key_command and (problem := _problem_with(backend.key_command)):
        yield Flaw(("key_command",), problem, "write it as a list of words")


def _problem_with(command: str | tuple[str, ...]) -> str:
    try:
        words = shlex.split(command) if isinstance(command, str) else command
    except ValueError:
        return "the command has a quote that is not closed"
    if not words or any("\0" in word for word in words):
        return "this is no command"
    needs_a_shell = any(word in ("|", "&&", ";", ">", "<") or _VARIABLE.match(word) for word in words)
    if isinstance(command, str) and needs_a_shell:
        return "the command is run without a shell, so it can have no pipe, redirection or variable"
    return ""


def _header_flaws(backend: "Backend") -> Iterator[Flaw]:
    if backend.key_header and not _is_a_header(backend.key_header):
        yield Flaw(("key_header",), "this is no name of a header that can hold a key", "such as api-key")
    seen = _headers_of_the_credentials(backend)
    for name, value in backend.headers.items():
        if not _is_a_header(name):
            yield Flaw(("headers", name), "this is no name of a header that can be set", at_key=True)
        elif name.lower() in seen:
            yield Flaw(("headers", name), "this header is set twice", at_key=True)
        elif not (value.isascii() and value.isprintable()):
            yield Flaw(("headers", name), "a header's value is one line of ASCII")
        seen.add(name.lower())


def _headers_of_the_credentials(backend: "Backend") -> set[str]:
    """Those that they take in each API that the backend speaks."""
    if not backend.has_a_key:
        return {"authorization"} if backend.aws_region or backend.platform else set()
    name = backend.key_header or platform_named(backend.platform).key_header
    return set.intersection(*(set(key_header(api, "", name)) for api in backend.apis))


def _is_a_header(name: str) -> bool:
    return bool(_HEADER_NAME.fullmatch(name)) and name.lower() not in _OF_THE_CONNECTION
