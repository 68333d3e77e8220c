"""Keeps the process from reaching anything but the backends. It guards against accidents, and not against attacks."""

import os
import sys
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from harness.targets.protocol import TargetError

_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "USERPROFILE")
_BUNDLED = ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES")
OFFLINE = {
    **{f"LITELLM_LOCAL_{name}": "True" for name in _BUNDLED},
    "LITELLM_OFFLINE_MODE": "true",
    "LITELLM_TELEMETRY_DISABLED": "true",
    "LITELLM_DISABLE_LATEST_RELEASE_CHECK": "true",
    "LITELLM_RUST": "false",  # Native code would pass the audit hook unseen.
    "CHECKPOINT_DISABLE": "1",  # Prisma's check for updates.
    "LITELLM_MODE": "PRODUCTION",  # Otherwise it loads .env.
    "PYTHON_DOTENV_DISABLED": "1",
    "NO_PROXY": "*",  # Some systems have proxy settings outside the environment.
}
_LOOPBACK = "127.0.0.1"
_SENDS = ("socket.connect", "socket.sendto", "socket.sendmsg")
_LOOKUPS = ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr")


def empty_environment() -> None:
    kept = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    os.environ.clear()
    os.environ.update(kept | OFFLINE)


class Sandbox:
    def __init__(self, on_refusal: Callable[[str], object] = str) -> None:
        self._allowed: set[tuple[str | None, int | None]] = set()
        self._refused: list[str] = []
        self._on_refusal = on_refusal
        sys.addaudithook(self._audit)

    def allow(self, url: str) -> None:
        self._allowed.add((_LOOPBACK, urlsplit(url).port))

    def check(self) -> None:
        """LiteLLM swallows most errors of a callback, and one that was cut off would be graded as if it had run."""
        if self._refused:
            raise TargetError(
                f"a connection to {self._refused[0]} was refused: only the emulated backends may be reached, "
                "so give the gate a config whose callbacks need no server"
            )

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in _SENDS and arguments[1] is not None and arguments[1] not in self._allowed:
            address = arguments[1]
        elif event in _LOOKUPS and arguments[0] not in (_LOOPBACK, _LOOPBACK.encode()):
            address = arguments[0]
        else:
            return
        self._refused.append(":".join(map(str, address[:2])) if isinstance(address, tuple) else str(address))
        self._on_refusal(self._refused[-1])
        raise PermissionError(f"routing-harness does not let this process reach {self._refused[-1]}")
