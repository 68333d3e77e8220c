import io
import threading

from harness.cli import progress


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.painted = threading.Event()

    def isatty(self):
        return True

    def write(self, text):
        if "1/4" in text:
            self.painted.set()
        return super().write(text)


def test_a_long_run_shows_progress_on_a_terminal(monkeypatch):
    terminal = Terminal()
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("sys.stderr", terminal)
    with progress.progress("Replaying", 4) as tick:
        tick()
        assert terminal.painted.wait(30)
    assert "Replaying" in terminal.getvalue()
