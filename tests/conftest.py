import os
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from harness.policy import MemoryStore, RedisStore, SQLiteStore
from tests.redis_server import RedisServer, why_unavailable

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def redis_installed():
    if reason := why_unavailable():
        (pytest.fail if os.environ.get("REQUIRE_TEST_TOOLS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def shared_redis(redis_installed):
    """One server for all tests of this process. Keep to a prefix of your own, and leave it running."""
    with RedisServer() as server:
        yield server


@pytest.fixture
def own_redis(redis_installed):
    """A server that the test may kill, freeze or reconfigure."""
    with RedisServer() as server:
        yield server


@pytest.fixture(params=["memory", "redis", "sqlite"])
def store(request):
    """An empty store of each kind."""
    if request.param == "memory":
        yield MemoryStore()
    elif request.param == "sqlite":
        with closing(SQLiteStore(request.getfixturevalue("tmp_path") / "store.sqlite")) as it:
            yield it
    else:
        with closing(RedisStore(request.getfixturevalue("shared_redis").patient_url, prefix=f"{uuid.uuid4()}:")) as it:
            yield it
