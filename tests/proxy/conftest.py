import pytest

from tests.proxy.world import World


@pytest.fixture
def world(tmp_path, monkeypatch):
    for name in ("EAST", "WEST", "A", "B"):
        monkeypatch.setenv(f"{name}_KEY", f"secret-of-{name.lower()}")
    with World(tmp_path) as world:
        yield world
