"""The example gateway, as its users meet it. `make scorecard` plays every scenario through it."""

from contextlib import closing

import pytest

from harness.targets.gateway.target import Gateway
from tests import sdks
from tests.gateways.helpers import gate, gateway_file


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with closing(Gateway(gateway_file(tmp_path_factory.mktemp("example")), 60)) as gateway:
        yield gateway.file.url


@pytest.mark.parametrize("loop", sdks.REFUSALS, ids=lambda loop: loop.__name__)
@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_the_official_sdks_work_through_it(url, loop, stream):
    # Each try would have an even chance of meeting the wrong backend.
    assert all(loop(url, url, stream).startswith("Done with ") for _ in range(4))


def test_it_passes_without_ids_on_redis(tmp_path, own_redis):
    path = gateway_file(tmp_path, example="protected-without-ids.yaml")
    result, _ = gate(path, only=["streamed-loop@anthropic-messages"], env={"REDIS_URL": own_redis.patient_url})
    assert result.exit_code == 0, result.stderr
    assert own_redis.client().dbsize() > 0
