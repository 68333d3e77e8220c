"""A store that replicas share, in Redis or Valkey. There is no local copy: every read asks the server.

A load is one MGET. A save is one script, which writes each key that still holds what the writer expects, and returns
what the others hold. Those are changed again, and sent again.
"""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import urlsplit

from harness.policy.errors import PolicyError, StoreError
from harness.policy.stores.encoding import Stored, changed, decode_into, encode, name_of, seconds_to_keep
from harness.policy.stores.protocol import BatchStore, Change, Kind, Load, Result, Save, Values, WouldBlockError

if TYPE_CHECKING:
    from redis import Redis

_CONTENTION_SECONDS = 10
_LOCKS = 256

# For each key, ARGV has the SHA-1 of the value that is expected, the value to store if any, and its TTL.
# Each answer is 1 when the key held what was expected, and otherwise the value that is there.
_COMPARE_AND_SET = """
local answers = {}
for place, key in ipairs(KEYS) do
  local current = redis.call('GET', key) or ''
  if redis.sha1hex(current) == ARGV[3 * place - 2] then
    if ARGV[3 * place - 1] ~= '' then
      redis.call('SET', key, ARGV[3 * place - 1], 'EX', ARGV[3 * place])
    end
    current = 1
  end
  answers[place] = current
end
return answers
"""
_AS_EXPECTED = 1


class _RefusedError(StoreError):
    """The server works, so waiting will not help."""


class _Update(NamedTuple):
    kind: Kind
    key: str
    name: str
    """The key as Redis knows it."""
    change: Change[Any]


class RedisStore(BatchStore):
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
        self._url = server if isinstance(server, str) else ""
        self._options = _options(timeout_seconds)
        self._client: Any = _client_for(server, self._options) if isinstance(server, str) else server
        self._prefix = prefix
        self._script = self._client.register_script(_COMPARE_AND_SET)
        self._locks = [threading.Lock() for _ in range(_LOCKS)]
        self._joining = threading.Lock()
        self._outages = 0
        self._last_outage = ""

    def check_login(self) -> None:
        """Raises `StoreError` if the server refuses this client, as for a wrong password. One that is down passes."""
        try:
            self._get([self._prefix])
        except _RefusedError:
            raise
        except StoreError:
            return

    def close(self) -> None:
        """Close the connections, unless the client was passed in."""
        if self._url:
            self._client.close()

    def _load(self, load: Load, *, may_block: bool) -> Result:
        if not may_block:
            raise WouldBlockError
        names = [name for kind, keys in load.keys.items() for name in self._names(kind, keys)]
        found = iter(self._get(names))
        result = Result()
        for kind, keys in load.keys.items():
            decode_into(result, kind, zip(keys, found, strict=False), ignores_damage=kind in load.in_bulk)
        return result

    def _save(self, save: Save, *, may_block: bool) -> Result:
        if not may_block:
            raise WouldBlockError
        updates = [
            _Update(kind, key, name, changes[key])
            for kind, changes in save.changes().items()
            for key, name in zip(changes, self._names(kind, list(changes)), strict=True)
        ]
        if not updates:
            return Result()
        outages_before = self._outages
        # This process's writers of one record take turns, so that they do not keep undoing each other's work.
        with self._locks[hash(updates[0].name) % _LOCKS]:
            if self._outages != outages_before:
                raise StoreError(self._last_outage)  # Those in the queue need not each wait for their own time-out.
            return self._until_written(dict(zip(updates, self._expected(updates, save.expected), strict=True)))

    def _expected(self, updates: list[_Update], values: Values | None) -> list[Stored]:
        if values is None:
            return self._get([update.name for update in updates])
        seen = (values.get(update.kind, {}).get(update.key) for update in updates)
        return [None if value is None else encode(value) for value in seen]

    def _until_written(self, pending: dict[_Update, Stored]) -> Result:
        """`pending` has what each key is expected to hold."""
        result = Result()
        deadline = time.monotonic() + _CONTENTION_SECONDS
        while pending:
            if time.monotonic() > deadline:
                raise StoreError("other writers kept changing the record")
            new = {update: changed(result, update.kind, old, update.change) for update, old in pending.items()}
            answers = dict(zip(pending, self._compare_and_set(pending, new), strict=True))
            for update, answer in answers.items():
                if answer == _AS_EXPECTED and new[update] is not None:
                    result.values.setdefault(update.kind, {})[update.key] = new[update]
            pending = {update: answer or None for update, answer in answers.items() if answer != _AS_EXPECTED}
        return result

    def _compare_and_set(self, old: dict[_Update, Stored], new: dict[_Update, Any]) -> list[Any]:
        def run(updates: list[_Update]) -> list[Any]:
            arguments: list[str | bytes | int] = []
            for update in updates:
                value = b"" if new[update] is None else encode(new[update])
                arguments += (_sha1(old[update]), value, seconds_to_keep(update.kind))
            return list(self._script([update.name for update in updates], arguments, client=self._client))

        def run_all() -> list[Any]:
            if not self._is_cluster:
                return run(list(old))
            # A cluster runs a script only on keys of one slot.
            return [answer for update in old for answer in run([update])]

        return self._call(run_all)

    def _get(self, names: list[str]) -> list[Stored]:
        def read() -> list[Stored]:
            mget = self._client.mget_nonatomic if self._is_cluster else self._client.mget
            try:
                return list(mget(names))
            except self._redis.ConnectionError:
                # A pooled connection may have died unnoticed. Only reads are repeated: a write may have landed.
                return list(mget(names))

        return self._call(read) if names else []

    @property
    def _is_cluster(self) -> bool:
        return isinstance(self._client, self._redis.RedisCluster)

    def _call(self, command: Callable[[], list[Any]]) -> list[Any]:
        errors = self._redis.exceptions
        with self._translating_errors():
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

    def _names(self, kind: Kind, keys: Sequence[str]) -> list[str]:
        """Keys are hashed, since an id can hold anything, and may be a secret."""
        start = f"{self._prefix}{name_of(kind)}:"
        return [start + hashlib.sha256(key.encode("utf-8", "surrogatepass")).hexdigest() for key in keys]

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        errors = self._redis.exceptions
        try:
            yield
        except (errors.RedisError, errors.RedisClusterException, OSError, UnicodeError) as error:
            if isinstance(error, errors.ReadOnlyError) and not self._is_cluster:
                # The primary has been demoted. A new connection will find the one that the name now leads to.
                self._client.connection_pool.disconnect(inuse_connections=False)
            # A server that does not know a command quotes its arguments, and those may be the password.
            cause = f"Redis failed: {str(error).partition(', with args')[0]}"
            if isinstance(error, (errors.ConnectionError, errors.TimeoutError)):
                self._last_outage = cause
                self._outages += 1
            refusals = (errors.AuthenticationError, errors.NoPermissionError)
            is_refused = isinstance(error, refusals) or type(error) is errors.ResponseError
            raise (_RefusedError if is_refused else StoreError)(cause) from None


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


def _sha1(stored: Stored) -> str:
    data = stored.encode() if isinstance(stored, str) else stored or b""
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()
