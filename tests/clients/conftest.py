import socket
import subprocess
from pathlib import Path
from tempfile import mkdtemp

import pytest

from tests.clients.programs import NOTE, sealed
from tests.support import write


class Place:
    """A scratch folder with a note in it, where clients run."""

    def __init__(self, folder, refuser):
        self._folder, self._refuser = folder, refuser
        self._note = write(folder, NOTE, "work/note.txt")

    def program(self, make, url):
        """Each has a new home, so that no run learns from an earlier one."""
        home = Path(mkdtemp(prefix="home-", dir=self._folder))
        program = make(url, home, self._note, self._refuser)
        return program._replace(environment=sealed(program, home, self._refuser))

    def run(self, program):
        options = {"cwd": self._note.parent, "stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        return subprocess.run(program.command, env=program.environment, timeout=180, **options)


@pytest.fixture
def place(tmp_path):
    """The test fails if a client has asked for another host."""
    with socket.create_server(("127.0.0.1", 0)) as refuser:
        yield Place(tmp_path, f"http://127.0.0.1:{refuser.getsockname()[1]}")
        refuser.setblocking(False)
        with pytest.raises(BlockingIOError):
            refuser.accept()
