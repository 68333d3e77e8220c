import pytest

from harness.replay.trials import probes, verdict


@pytest.fixture
def few_trials(monkeypatch):
    """For a gateway with one backend, where no verdict depends on chance."""
    monkeypatch.setattr(verdict, "TRIALS", 3)
    monkeypatch.setattr(verdict, "TRIALS_OF_A_FAILURE", 4)
    monkeypatch.setattr(probes, "_PROBES", 6)
