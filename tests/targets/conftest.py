import pytest

from tests.support import TOOL_LOOP, write


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """A tool loop and its release, in the current folder."""
    monkeypatch.chdir(tmp_path)
    return write(tmp_path, TOOL_LOOP)
