"""All the backends, on one pool of connections."""

import asyncio
import gc
import secrets
from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from pathlib import Path

import aiohttp

from harness.policy import Failure, Reply, UnservedError, api_error, credentials_in
from harness.proxy.call import Call
from harness.proxy.credentials import HangError, MissingCredentialsError
from harness.proxy.file import ProxyFile
from harness.proxy.hiding import Hiding
from harness.proxy.platforms import Inner
from harness.proxy.upstream import Upstream, holds_a_key
from harness.support.connections import Connections

MAX_HEADER_BYTES = 64 * 1024
_MAX_GARBAGE_BYTES = 16 * 1024 * 1024
_FINAL = {"x-should-retry": "false"}
_NOT_PASSED_ON = ("x-routing-", "x-http-method", "x-method-override")
_KEY_SOURCE = attrgetter("url", "platform", "aws_region", "key_env", "key_file", "key_command")


class Pool(Connections):
    """It outlasts reloads, as the streams on it do."""

    def __init__(self) -> None:
        # A compressed stream may arrive in lumps.
        super().__init__(headers={"accept-encoding": "identity"}, max_field_size=MAX_HEADER_BYTES)
        self.via = f"1.1 routing-harness-{secrets.token_hex(4)}"


class Backends:
    """One event loop may use it."""

    def __init__(self, file: ProxyFile, folder: Path, pool: Pool) -> None:
        """`folder` is that of the file."""
        self._garbage_bytes = 0
        self._via = pool.via
        self._upstreams = {
            name: Upstream(backend, pool, file.timeout_seconds, folder) for name, backend in file.backends.items()
        }

    async def start(self, on_problem: Callable[[str, str], object], earlier: "Backends | None") -> None:
        """Raises `OSError` for credentials that are missing. `on_problem` is given a backend's name, and words.

        A search that hangs is left to the first request, unless that would replace `earlier` credentials untried.
        """

        async def start(name: str, upstream: Upstream) -> str:
            if not (credentials := upstream.credentials):
                return ""
            before = earlier._upstreams.get(name) if earlier else None
            is_unchanged = before is not None and _KEY_SOURCE(before.backend) == _KEY_SOURCE(upstream.backend)
            if before and before.credentials and is_unchanged:
                credentials.inherit(before.credentials)
            credentials.on_problem = partial(on_problem, name)
            try:
                await credentials.start()
            except (MissingCredentialsError, HangError) as error:
                if isinstance(error, MissingCredentialsError) or (earlier and not is_unchanged):
                    return f"the backend {name} has no credentials: {error}"
                on_problem(name, str(error))
            return ""

        problems = await asyncio.gather(*(start(name, upstream) for name, upstream in self._upstreams.items()))
        if any(problems):
            raise OSError("; ".join(filter(None, problems)))

    async def send(self, name: str, inner: Inner, on_edit: Callable[[str], object] | None) -> Reply:
        """The headers are safe to pass on. `on_edit` is given the name of each edit, and without it none is made."""
        inner = inner._replace(headers=self._headers(inner.call, inner.headers))
        try:
            return await self._upstreams[name].send(inner, on_edit)
        except aiohttp.ClientConnectorError as error:
            self._note_garbage(len(inner.call.data))
            # Only an error's class is shown, and this one's says what is wrong.
            raise getattr(error, "certificate_error", None) or error.os_error from None
        except Exception:
            self._note_garbage(len(inner.call.data))
            raise

    def refuse_a_loop(self, call: Call) -> None:
        if self._via in call.headers.get("via", ""):
            message = "The request has come back to the proxy that sent it. Check the urls of its backends."
            raise api_error(call.api, 508, "loop", message, headers=_FINAL)

    def passed_keys(self, call: Call, names: Iterable[str]) -> dict[str, str]:
        """The client's own credentials, for each of those backends that would be sent them."""
        in_query = [pair for pair in call.query.split("&") if holds_a_key(pair)]
        credentials = "\n".join(sorted([*credentials_in(call.headers).values(), *in_query]))
        return {name: credentials for name in names if self._upstreams[name].backend.pass_client_key}

    def error_for_the_client(self, call: Call, failure: Failure) -> UnservedError:
        """A backend's error as it came. One about our key is not the client's to mend, and any may quote the key."""
        assert failure.answer
        name = failure.model
        upstream = self._upstreams[name]
        if failure.refuses_the_key and not upstream.backend.pass_client_key:
            cause = "refused the proxy's key" if upstream.credentials else "has no key_env, and asked for a key"
            message = f"The backend {name} {cause} with {failure.summary}."
            return api_error(call.api, 502, "backend_key_refused", message, headers=_FINAL)
        status, headers, body = failure.answer
        return UnservedError(
            status, "", headers=headers, body=upstream.hiding.in_an_error(body), reason="backend_error"
        )

    def hiding_of(self, name: str) -> Hiding:
        return self._upstreams[name].hiding

    def _note_garbage(self, size: int) -> None:
        """A failed connection leaves exceptions in a cycle, whose frames hold the body that it was to send.

        The collector counts objects and not bytes, so left to itself it would let gigabytes pile up.
        """
        self._garbage_bytes += size
        if self._garbage_bytes > _MAX_GARBAGE_BYTES:
            self._garbage_bytes = 0
            gc.collect()

    def _headers(self, call: Call, safe: dict[str, str]) -> dict[str, str]:
        headers = {header: value for header, value in safe.items() if not header.startswith(_NOT_PASSED_ON)}
        headers["via"] = f"{headers['via']}, {self._via}" if "via" in headers else self._via
        if call.is_json and "json" not in headers.get("content-type", ""):
            headers["content-type"] = "application/json"
        return headers
