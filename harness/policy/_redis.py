"""A store that replicas share, in Redis or Valkey. There is no local copy: every read asks the server."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from harness.policy._errors import PolicyError, StoreError
from harness.policy._record import LIFETIME_SECONDS
from harness.policy._store import State

if TYPE_CHECKING:
    from redis import Redis

# The policy's own clock ends a record's life. The TTL only frees the memory, so it errs on the long side.
_TTL_SECONDS = LIFETIME_SECONDS + 60 * 60
_CONTENTION_SECONDS = 5

# Answers 1 when the new value is stored, and otherwise the value that is there.
_COMPARE_AND_SET = """
local current = redis.call('GET', KEYS[1]) or ''
if current ~= ARGV[1] then return current end
redis.call('SET', KEYS[1], ARGV[2], 'EX', ARGV[3])
return 1
"""


class _DamagedError(StoreError):
    pass


class RedisStore:
    """Needs the `redis` extra. `server` is a URL, or a client whose own time-outs and retries then apply."""

    def __init__(self, server: "str | Redis", *, prefix: str = "routing:", timeout_seconds: float = 0.5) -> None:
        try:
            import redis
        except ImportError as error:
            raise ImportError(
                "RedisStore needs the redis package: install routing-harness with its redis extra"
            ) from error
        if not 0 < timeout_seconds < math.inf:
            raise PolicyError("timeout_seconds", "must be above 0, and finite")
        self._owns_client = isinstance(server, str)
        if isinstance(server, str):
            server = _client_for(server, timeout_seconds)
        elif not isinstance(server, (redis.Redis, redis.RedisCluster)):
            raise PolicyError("server", "must be a URL or a synchronous Redis client")
        self._client: Any = server
        self._prefix = prefix
        self._compare_and_set = self._client.register_script(_COMPARE_AND_SET)
        self._disconnected = redis.ConnectionError
        self._failures = (redis.RedisError, redis.exceptions.RedisClusterException, OSError, UnicodeError)

    def load(self, kind: type[State], key: str) -> State | None:
        with self._reaching():
            return _decoded(self._get(self._name(kind, key)), kind)

    def update(self, kind: type[State], key: str, change: Callable[[State | None], State | None]) -> State | None:
        name, deadline = self._name(kind, key), time.monotonic() + _CONTENTION_SECONDS
        with self._reaching():
            stored = self._get(name)
            while time.monotonic() < deadline:
                try:
                    value = change(_decoded(stored, kind))
                except _DamagedError:
                    value = change(None)
                if value is None:
                    return None
                answer = self._compare_and_set([name], [stored or b"", msgspec.json.encode(value), _TTL_SECONDS])
                if answer == 1:
                    return value
                stored = answer or None
        raise StoreError("other writers kept changing the record")

    def close(self) -> None:
        """Close the connections, unless the client was passed in."""
        if self._owns_client:
            self._client.close()

    def _get(self, name: str) -> Any:
        try:
            return self._client.get(name)
        except self._disconnected:
            # A pooled connection may have died unnoticed. Only reads are repeated: a write may have landed.
            return self._client.get(name)

    def _name(self, kind: type[State], key: str) -> str:
        # Hashed, since an id can hold anything, and may be a secret.
        digest = hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()
        return f"{self._prefix}{_format(kind).partition('.')[0]}:{digest}"

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except self._failures as error:
            # A server that does not know a command quotes its arguments, and those may be the password.
            raise StoreError(f"Redis failed: {str(error).partition(', with args')[0]}") from None


def _client_for(url: str, timeout_seconds: float) -> "Redis":
    import redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    # The library's complaints quote parts of the URL, so none of them is passed on.
    with suppress(ValueError, TypeError, redis.RedisError):
        parts = urlsplit(url)
        # An unescaped / ? or # in a password would turn its first part into the host or the port.
        if parts.scheme == "unix" or url.count("@") == parts.netloc.count("@"):
            client = redis.Redis.from_url(
                url, socket_timeout=timeout_seconds, socket_connect_timeout=timeout_seconds, retry=Retry(NoBackoff(), 0)
            )
            pool: Any = client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # Refuses an unknown option now. Nothing connects yet.
            return client
    raise PolicyError("server", "must be a valid redis://, rediss:// or unix:// URL, with its password percent-encoded")


def _format(kind: type[State]) -> str:
    return str(kind.__struct_config__.tag)


def _decoded(stored: bytes | str | None, kind: type[State]) -> State | None:
    if stored is None:
        return None
    try:
        return msgspec.json.decode(stored, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        damage = _DamagedError(f"a record is damaged: {error}")
    try:
        found = msgspec.json.decode(stored, type=dict).get(kind.__struct_config__.tag_field)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise damage from None
    if not isinstance(found, str) or found == _format(kind):
        raise damage
    # A later release's record is not damaged, and must outlive a rolling upgrade.
    raise StoreError(f"a record has the unknown format {found[:40]!r}")
