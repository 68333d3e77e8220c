"""A store that replicas share, in Redis or Valkey. There is no local copy: every read asks the server."""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

import msgspec

from harness.policy.errors import PolicyError, StoreError
from harness.policy.memory.store import Change, State
from harness.policy.memory.stored import decoded, name_of, seconds_to_keep, unless_damaged

if TYPE_CHECKING:
    from redis import Redis

Result = TypeVar("Result")

_CONTENTION_SECONDS = 10
_LOCKS = 256

# For each key, ARGV has the SHA-1 of the value that was read and the value to store; the TTL is last.
# Each answer is 1 when the new value is stored, and otherwise the value that is there.
_COMPARE_AND_SET = """
local answers = {}
for place, key in ipairs(KEYS) do
  local current = redis.call('GET', key) or ''
  if redis.sha1hex(current) == ARGV[2 * place - 1] then
    redis.call('SET', key, ARGV[2 * place], 'EX', ARGV[#ARGV])
    current = 1
  end
  answers[place] = current
end
return answers
"""


class RedisStore:
    """Needs the `redis` extra. `server` is a URL, or a client whose own time-outs and retries then apply.

    A time-out that the URL states wins over `timeout_seconds`.
    """

    def __init__(self, server: "str | Redis", *, prefix: str = "routing:", timeout_seconds: float = 0.5) -> None:
        try:
            import redis
        except ImportError as error:
            raise ImportError(
                "RedisStore needs the redis package: install routing-harness with its redis extra"
            ) from error
        if not 0 < timeout_seconds < math.inf:
            raise PolicyError("timeout_seconds", "must be above 0, and finite")
        if not isinstance(server, (str, redis.Redis, redis.RedisCluster)):
            raise PolicyError("server", "must be a URL or a synchronous Redis client")
        self._redis: Any = redis
        self._url, self._options = server if isinstance(server, str) else "", _options(timeout_seconds)
        self._client: Any = _client_for(server, self._options) if isinstance(server, str) else server
        self._prefix = prefix
        self._compare_and_set = self._client.register_script(_COMPARE_AND_SET)
        self._locks = [threading.Lock() for _ in range(_LOCKS)]
        self._joining = threading.Lock()
        self._outage: StoreError | None = None

    def load(self, kind: type[State], key: str) -> State | None:
        name = self._name(kind, key)
        return decoded(self._read(lambda: self._client.get(name)), kind)

    def load_many(self, kind: type[State], keys: Sequence[str]) -> list[State | None]:
        """One damaged value among many counts as missing, and the next write replaces it."""
        return [unless_damaged(stored, kind) for stored in self._get_many([self._name(kind, key) for key in keys])]

    def update(self, kind: type[State], key: str, change: Change[State]) -> State | None:
        name, earlier_outage = self._name(kind, key), self._outage
        # This process's writers of one key take turns, and leave the compare-and-set to settle it between processes.
        with self._locks[hash(name) % _LOCKS]:
            if self._outage is not earlier_outage:
                raise StoreError(str(self._outage))  # Those in the queue need not each wait for their own time-out.
            return self._change(kind, {name: change}, {name: self._read(lambda: self._client.get(name))}).get(name)

    def update_many(self, kind: type[State], changes: Mapping[str, Change[State]]) -> None:
        named = {self._name(kind, key): change for key, change in changes.items()}
        self._change(kind, named, dict(zip(named, self._get_many(list(named)), strict=True)))

    def close(self) -> None:
        """Close the connections, unless the client was passed in."""
        if self._url:
            self._client.close()

    def _change(
        self, kind: type[State], changes: Mapping[str, Change[State]], stored: dict[str, Any]
    ) -> dict[str, State]:
        ttl = seconds_to_keep(kind)
        written, deadline = dict[str, State](), time.monotonic() + _CONTENTION_SECONDS
        while True:
            values = {
                name: new
                for name, old in stored.items()
                if (new := changes[name](unless_damaged(old, kind))) is not None
            }
            answers = dict(zip(values, self._set(stored, values, ttl), strict=True))
            written |= {name: values[name] for name, answer in answers.items() if answer == 1}
            if not (stored := {name: answer or None for name, answer in answers.items() if answer != 1}):
                return written
            if time.monotonic() > deadline:
                raise StoreError("other writers kept changing the record")

    def _set(self, stored: Mapping[str, Any], values: Mapping[str, State], ttl: int) -> list[Any]:
        def run(names: list[str]) -> list[Any]:
            pairs = [part for name in names for part in (_sha1(stored[name]), msgspec.json.encode(values[name]))]
            return list(self._compare_and_set(names, [*pairs, ttl], client=self._client)) if names else []

        def run_all() -> list[Any]:
            # A cluster runs a script only on keys of one slot.
            return [answer for name in values for answer in run([name])] if self._is_cluster else run(list(values))

        return self._call(run_all)

    def _get_many(self, names: list[str]) -> list[Any]:
        return list(self._read(lambda: (self._client.mget_nonatomic if self._is_cluster else self._client.mget)(names)))

    @property
    def _is_cluster(self) -> bool:
        return isinstance(self._client, self._redis.RedisCluster)

    def _read(self, command: Callable[[], Result]) -> Result:
        def repeated() -> Result:
            try:
                return command()
            except self._redis.ConnectionError:
                # A pooled connection may have died unnoticed. Only reads are repeated: a write may have landed.
                return command()

        return self._call(repeated)

    def _call(self, command: Callable[[], Result]) -> Result:
        errors = self._redis.exceptions
        with self._reaching():
            try:
                return command()
            except (errors.MovedError, errors.ClusterCrossSlotError):
                if not self._url:
                    raise StoreError(
                        "Redis failed: the server is a Redis Cluster, so pass its URL or a RedisCluster"
                    ) from None
                with self._joining:
                    if not self._is_cluster:
                        self._client = self._redis.RedisCluster.from_url(self._url, **self._options)
                return command()

    def _name(self, kind: type[State], key: str) -> str:
        # Hashed, since an id can hold anything, and may be a secret.
        digest = hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest()
        return f"{self._prefix}{name_of(kind)}:{digest}"

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        errors = self._redis.exceptions
        try:
            yield
        except (errors.RedisError, errors.RedisClusterException, OSError, UnicodeError) as error:
            if isinstance(error, errors.ReadOnlyError) and not self._is_cluster:
                # The primary has been demoted. A new connection will find the one that the name now leads to.
                self._client.connection_pool.disconnect(inuse_connections=False)
            # A server that does not know a command quotes its arguments, and those may be the password.
            failure = StoreError(f"Redis failed: {str(error).partition(', with args')[0]}")
            if isinstance(error, (errors.ConnectionError, errors.TimeoutError)):
                self._outage = failure
            raise failure from None


def _options(timeout_seconds: float) -> dict[str, Any]:
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    return {
        "socket_timeout": timeout_seconds,
        "socket_connect_timeout": timeout_seconds,
        "retry": Retry(NoBackoff(), 0),
        # A pool that is full fails at once. A thread holds one connection at most, so the threads are the limit.
        "max_connections": 2**31,
    }


def _client_for(url: str, options: dict[str, Any]) -> "Redis":
    import redis

    # The library's complaints quote parts of the URL, so none of them is passed on.
    with suppress(ValueError, TypeError, redis.RedisError):
        parts = urlsplit(url)
        # An unescaped / ? or # in a password would turn its first part into the host or the port.
        if parts.scheme == "unix" or url.count("@") == parts.netloc.count("@"):
            client = redis.Redis.from_url(url, **options)
            pool: Any = client.connection_pool
            pool.connection_class(**pool.connection_kwargs)  # Refuses an unknown option now. Nothing connects yet.
            return client
    raise PolicyError("server", "must be a valid redis://, rediss:// or unix:// URL, with its password percent-encoded")


def _sha1(stored: bytes | str | None) -> str:
    return hashlib.sha1(
        stored.encode() if isinstance(stored, str) else stored or b"", usedforsecurity=False
    ).hexdigest()
