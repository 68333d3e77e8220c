"""The copy of a proxy's file that the gate runs. It routes as the original does, and names nothing real."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

_BACKEND_KEY = "ROUTING_HARNESS_BACKEND_KEY"
_DROPPED = ("host", "store", "store_env", "capture", "capture_max_mib")
_ATTACHED_FILES = "*file-*trial*"
"""A scenario's files are not uploaded through the proxy, which would refuse them to a client."""
_KEY_SOURCES = ("key_env", "key_file", "key_command")
_READ_BY_EMULATORS = ("anthropic-beta", "anthropic-version", "alt")
"""Any other header or parameter may hold a secret."""


def stand_in_for(written: dict[str, Any], port: int, urls: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
    """The copy, and the variables that hold its made-up keys. `urls` has each backend's emulator."""
    copy: dict[str, Any] = _without(written, _DROPPED) | {"port": port}
    copy["backends"] = {name: _backend(backend, urls[name]) for name, backend in written["backends"].items()}
    for backend in copy["backends"].values() if written.get("clients") else ():
        backend["shared_ids"] = [*backend.get("shared_ids", ()), _ATTACHED_FILES]
    environment = {_BACKEND_KEY: "made-up-key-of-a-backend"}
    for number, (name, client) in enumerate((written.get("clients") or {}).items()):
        variable = f"ROUTING_HARNESS_CLIENT_KEY_{number}"
        environment[variable] = key_of_client(name)
        constraints = _without(client.get("constraints", {}), ("max_cost",))
        own = _without(client, _KEY_SOURCES) | {"key_env": variable, "constraints": constraints}
        copy["clients"] = copy["clients"] | {name: own}
    return copy, environment


def with_equal_weights(written: dict[str, Any]) -> dict[str, Any]:
    """A backend that is seldom drawn would be reached in one replay and not in the other."""
    backends = {name: one | {"weight": 1 if one.get("weight", 1) else 0} for name, one in written["backends"].items()}
    return written | {"backends": backends}


def key_of_client(name: str) -> str:
    return f"made-up-key-of-the-client-{name}"


def _backend(written: dict[str, Any], url: str) -> dict[str, Any]:
    # The path tells the emulator which platform to be.
    copy = _without(written, _KEY_SOURCES) | {"url": url + urlsplit(written["url"]).path}
    for field in written.keys() & {"headers", "query"}:
        copy[field] = {
            name: value if not value or name.lower() in _READ_BY_EMULATORS else "made-up"
            for name, value in written[field].items()
        }
    if any(map(written.get, _KEY_SOURCES)):
        copy["key_env"] = _BACKEND_KEY
    elif (written.get("platform") or written.get("aws_region")) and not written.get("pass_client_key"):
        # With a key, no cloud's library looks for credentials.
        copy |= {"key_env": _BACKEND_KEY, "key_header": "authorization"}
    return copy


def _without(mapping: dict[str, Any], names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name, value in mapping.items() if name not in names}
