"""How an import grows with its capture."""

import tempfile
import tracemalloc
from pathlib import Path

from harness.captures.corpus import import_captures
from harness.providers.emulator import Providers
from harness.providers.parts import Backend
from tests.captures.traffic import Agent, har
from tests.perf.figures import Figure, seconds_per_call


def _capture(conversations, rounds):
    """They all open with the same words, and have no ids: the hardest kind to sort."""
    log, providers = [], Providers({"east": Backend()}, checks=False)
    for _ in range(conversations):
        agent = Agent("anthropic-messages", log, providers=providers).says("Fix it.")
        for _ in range(rounds):
            agent.asks("east", calls=1, reasons=True)
    return har(log)


def _cost(text):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture.har")
        path.write_text(text)
        (seconds,) = seconds_per_call(lambda: import_captures([path], "perf").corpus_file(), calls=1, rounds=3)
        tracemalloc.start()
        import_captures([path], "perf").corpus_file()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    return seconds / len(text), peak / len(text)


def measure():
    for name, small, large in (("conversations", (20, 5), (200, 5)), ("rounds", (1, 30), (1, 300))):
        (time, memory), (more_time, more_memory) = _cost(_capture(*small)), _cost(_capture(*large))
        yield Figure(f"import, ten times the {name}: time for a megabyte", more_time * 1e6, "s")
        yield Figure(f"import, ten times the {name}: time per byte, large / small", more_time / time, limit=1.2)
        yield Figure(f"import, ten times the {name}: memory per byte, large / small", more_memory / memory, limit=1.2)
