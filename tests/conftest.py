import fcntl
import gc
import os
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from harness.policy import AsyncGuard, Guard, MemoryStore, RedisStore, SQLiteStore
from tests.redis_server import RedisServer, why_unavailable
from tests.support import cli

# No cloud library may look for real credentials, or ask a metadata service. google-auth reads this when it is imported.
for variable in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_", "AZURE_"))]:
    del os.environ[variable]
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true", "CLOUDSDK_CONFIG": os.devnull}
os.environ |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), os.devnull)

# A worker holds every test module and three SDKs, which are not worth searching for cycles so often.
gc.set_threshold(50_000)

# The same examples on every run, and no verdict that depends on the machine's speed.
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shipped_report(tmp_path_factory):
    """The path of the gate's report. The first worker that needs it runs the gate for all."""
    own = tmp_path_factory.getbasetemp()
    path = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "shipped-report.json"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            result = cli("run", "--report", path)
            assert result.exit_code == 0, result.stderr
    return path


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


@pytest.fixture(params=[Guard, AsyncGuard])
def door(request):
    return request.param
