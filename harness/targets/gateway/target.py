"""A gateway with our backends behind it. Each trial has providers of its own, so an outage touches no other."""

import os
import re
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar
from weakref import WeakValueDictionary

from harness.providers.emulator import Providers
from harness.support.addresses import address_of
from harness.targets.events import Event
from harness.targets.gateway.backends import listening
from harness.targets.gateway.file import KEY_VARIABLE, GatewayFile, read_gateway
from harness.targets.gateway.process import is_listening, started
from harness.targets.http import require_http
from harness.targets.protocol import Capabilities, Setup, TargetError

if TYPE_CHECKING:
    from harness.targets.gateway.client import GatewayCall

Hosted = TypeVar("Hosted", bound=Providers)

_MARK = re.compile(rb"trial[0-9a-f]{16}")
_MAX_LINE = 500
_MIN_KEY_LENGTH = 8
"""A backend's key that is shorter is no secret, and hiding it would garble other words."""
_MIN_PART_LENGTH = 4
_HONOURED = (
    *("previous_response_id", "candidates", "failed_dispatch", "backend_failures", "connections"),
    *("agent", "missing_identity"),
)


def capabilities_of(file: GatewayFile, name: str) -> Capabilities:
    return Capabilities(
        evidence=f"the gateway of {name}, over HTTP, before emulated backends; no model is called",
        honours=(*file.apis, *_HONOURED),
        calls_backends=True,
    )


def shown_name(path: Path) -> str:
    return os.fsencode(path.name).decode(errors="backslashreplace")


def open_gateway(path: Path, timeout: float) -> "Gateway":
    return gateway_of(read_gateway(path), path, timeout)


def gateway_of(file: GatewayFile, path: Path, timeout: float) -> "Gateway":
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if not key.isprintable():
        raise TargetError(f"{KEY_VARIABLE} holds a character that no header can")
    return Gateway(file, path, timeout, key, {})


class Gateway:
    def __init__(self, file: GatewayFile, path: Path, timeout: float, key: str, variables: Mapping[str, str]) -> None:
        """The client sends `key`, and the file's `start` gets `variables` in its environment."""
        self.file = file
        self.timeout = timeout
        self._key = key
        self._variables = variables
        self.name = shown_name(path)
        self.capabilities = capabilities_of(file, self.name)
        self._trials: WeakValueDictionary[bytes, Providers] = WeakValueDictionary()
        self._strays = Providers(self.file.backends, journal=0)
        self._last_words: Callable[[bool], list[str]] = lambda _: []
        self._folder = path.parent
        self._process = ExitStack()
        self.start_seconds = 0.0
        """How long it took to start, if the harness starts it."""
        with ExitStack() as cleanup:
            try:
                self._open(cleanup)
            except TargetError as error:
                raise self._shown(f"the target failed to start: {error}", error.stderr) from None
            self._cleanup = cleanup.pop_all()

    def host(self, make_providers: Callable[[str], Hosted], name: str = "") -> tuple[Hosted, str]:
        """Providers that get every request in which the mark appears, for as long as they are held.

        The same `name` gives the same mark in every run. Without one, no mark is used twice.
        """
        mark = f"trial{sha256(name.encode()).hexdigest()[:16] if name else secrets.token_hex(8)}"
        providers = self._trials[mark.encode()] = make_providers(mark)
        return providers, f" {mark}"

    def send_all(self, calls: Iterable["GatewayCall"], at_once: int) -> None:
        """Each gets its answer on the thread that runs the backends."""
        try:
            self._server.wait_for(self._client.send_all(calls, at_once))
        except TargetError as error:
            raise self._shown(str(error), self._last_words(True)) from None

    def restart(self) -> None:
        self._server.wait_for(self._client.close())
        self._process.close()
        try:
            self._start()
        except TargetError as error:
            raise self._shown(f"the gateway did not come back from a restart: {error}", error.stderr) from None

    def redact(self, text: str) -> str:
        keys = {
            self._key,
            *(backend.key for backend in self.file.backends.values() if len(backend.key) >= _MIN_KEY_LENGTH),
        }
        for key in sorted(filter(None, keys), key=len, reverse=True):
            text = text.replace(key, "[key]")
            # A long quotation is cut short, perhaps in the middle of a key.
            for length in range(len(key) - 1, _MIN_PART_LENGTH - 1, -1) if "..." in text else ():
                text = text.replace(f"{key[:length]}...", "[key]...")
        return text

    def output(self) -> tuple[str, ...]:
        return self._shown("", self._last_words(False)).stderr

    def reset(self, setup: Setup) -> None:
        """There is nothing to forget, since no id is used twice."""

    def handle(self, event: Event) -> NoReturn:
        raise TargetError("a gateway plays only live scenarios")

    def close(self) -> None:
        self._cleanup.close()

    def _open(self, cleanup: ExitStack) -> None:
        require_http(*(["psutil"] if self.file.start else []))
        from harness.targets.gateway.client import GatewayClient

        self._server = cleanup.enter_context(listening(self.file, self._providers_for))
        address = address_of(self.file.url)
        assert address
        if self.file.start:
            cleanup.push(self._process)
            self._start()
        elif not is_listening(address, self.timeout):
            raise TargetError(f"nothing listens at {self.file.url}: start the gateway, or give its file a `start`")
        self._client = GatewayClient(self.file, self._key or "no-key", self.timeout)
        cleanup.callback(lambda: self._server.wait_for(self._client.close()))

    def _start(self) -> None:
        address = address_of(self.file.url)
        assert address
        began = time.monotonic()
        process = started(self.file.start, self._folder, address, self.timeout, self._variables)
        self._last_words = self._process.enter_context(process)
        self.start_seconds = time.monotonic() - began

    def _providers_for(self, body: bytes) -> Providers:
        mark = _MARK.search(body)
        return self._trials.get(mark[0], self._strays) if mark else self._strays

    def _shown(self, message: str, said: Iterable[str]) -> TargetError:
        return TargetError(self.redact(message), tuple(self.redact(line)[:_MAX_LINE] for line in said))
