"""A backend's credentials, kept until they are about to expire or are refused.

Fetching them may block, so it runs in a thread of its own. All of a backend's requests share one fetch, and those of
other backends never wait for it.
"""

import asyncio
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import Any, NamedTuple, Self, TypeVar

from harness.policy import Reply

FETCH_SECONDS = 10
"""How long a request waits for credentials before its backend counts as down."""

_EARLY_SECONDS = 300
_PAUSE_SECONDS = 1
_OLD_TOKENS_HIDDEN = 3
_ABOUT_CREDENTIALS = re.compile(rb"security token|token[^.]{0,30}expired|api key|authentication failed", re.IGNORECASE)
"""AWS refuses credentials with 403, as it does much else."""

Result = TypeVar("Result")


class CredentialsError(ConnectionError):
    """There are none just now. Its message holds nothing that a library or a command has said."""


class MissingCredentialsError(CredentialsError):
    """There are none, and waiting will not help."""


class HangError(CredentialsError):
    """The search has not ended, so nobody knows whether there are any."""


class Token(NamedTuple):
    value: Any
    secrets: tuple[str, ...]
    """The words in it that nobody may be shown."""
    expires_at: float


class Credentials:
    """A subclass says how to find and fetch them, and how a request shows them. One event loop may use it."""

    def __init__(self) -> None:
        self.on_problem: Callable[[str], object] = lambda _: None
        self._tokens: deque[Token] = deque(maxlen=_OLD_TOKENS_HIDDEN)
        """The newest comes last."""
        self._renew_at = 0.0
        self._is_refused = False
        self._fetching: asyncio.Task[Token | CredentialsError] | None = None

    def find(self) -> None:
        """Raises `MissingCredentialsError` if there are none. It may block."""

    def fetch(self, *, was_refused: bool) -> Token:
        """It may block."""
        raise NotImplementedError

    def headers_for(self, token: Token, method: str, url: str, headers: dict[str, str], data: bytes) -> dict[str, str]:
        """The headers to add. A signature covers the request, so nothing may change after this."""
        raise NotImplementedError

    @property
    def secrets(self) -> list[str]:
        return [secret for token in self._tokens for secret in token.secrets]

    async def start(self) -> None:
        """Raises `MissingCredentialsError` or `HangError`."""
        try:
            await _in_a_thread(self.find)
        except TimeoutError:
            raise HangError(f"its credentials were not found within {FETCH_SECONDS} s") from None

    def inherit(self, earlier: Self) -> None:
        """Its last token serves until a new one has been fetched."""
        self._tokens.extend(earlier._tokens)
        self._is_refused = earlier._is_refused

    async def token(self) -> Token:
        """Raises `CredentialsError`. One that is about to expire is still used while the next is fetched."""
        now = time.time()
        is_usable = bool(self._tokens) and now < self._tokens[-1].expires_at and not self._is_refused
        if self._fetching is None and (now >= self._renew_at or not is_usable):
            self._fetching = asyncio.create_task(self._renew())
        if is_usable:
            return self._tokens[-1]
        assert self._fetching
        # A client that leaves must not end the fetch that others wait for.
        fetched = await asyncio.shield(self._fetching)
        if isinstance(fetched, CredentialsError):
            raise CredentialsError(*fetched.args)
        return fetched

    async def replacement(self, sent: Token, reply: Reply) -> Token | None:
        """Another token to try, if the reply refuses this one."""
        if not (reply.status == 401 or (reply.status == 403 and _ABOUT_CREDENTIALS.search(reply.body))):
            return None
        self._is_refused |= sent is self._tokens[-1]
        try:
            token = await self.token()
        except CredentialsError:
            return None
        return None if token.secrets == sent.secrets else token

    def keep(self, token: Token) -> None:
        if self._tokens and self._tokens[-1].secrets == token.secrets:
            self._tokens.pop()
        self._tokens.append(token)
        self._is_refused = False
        now = time.time()
        lifetime = token.expires_at - now
        self._renew_at = now + max(lifetime - _EARLY_SECONDS, lifetime / 2, _PAUSE_SECONDS)

    async def _renew(self) -> Token | CredentialsError:
        try:
            token = await _in_a_thread(lambda: self.fetch(was_refused=self._is_refused))
        except Exception as error:
            self._renew_at = time.time() + _PAUSE_SECONDS
            problem = _problem_with(error)
            self.on_problem(problem)
            return CredentialsError(problem)
        finally:
            self._fetching = None
        self.keep(token)
        return token


def _problem_with(error: Exception) -> str:
    if isinstance(error, CredentialsError):
        return str(error)
    if isinstance(error, TimeoutError):
        return f"its credentials did not come within {FETCH_SECONDS} s"
    return f"the refresh of its credentials failed with {type(error).__name__}"


async def _in_a_thread(work: Callable[[], Result]) -> Result:
    """Raises `TimeoutError`. Unlike a pool's, this thread holds up neither other work nor the end of the process."""
    done = Future[Result]()

    def run() -> None:
        with suppress(InvalidStateError):  # Nobody waits for it any more.
            try:
                done.set_result(work())
            except Exception as error:
                done.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wait_for(asyncio.wrap_future(done), FETCH_SECONDS)
