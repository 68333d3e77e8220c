"""Real agents do a task that has tests, through `measure`. One arm's model mends the code, and the other only talks."""

import json
import os
import sys
from contextlib import closing

import pytest

from harness.providers.apis import APIS
from harness.providers.drafts import Favourite
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Reply
from harness.providers.server import Server
from tests.clients import programs
from tests.support import write

MENDED = "def double(number): return 2 * number"
MEND = f"echo '{MENDED}' > double.py"
ARMS_KEY = "made-up-for-the-arms"
SCRIPT = """\
set -e
python=$1
shift
cp "$(dirname "$0")"/code/* .
"$@"
"$python" -m unittest
"""
TEST = """\
import unittest
from double import double

class Test(unittest.TestCase):
    def test_three(self):
        self.assertEqual(double(3), 6)
"""


def agents_sdk(*place):
    program = programs.in_python("agents_sdk")(*place)
    command = [sys.executable, programs.HERE / "fixer.py", programs.TASK]
    return program._replace(command=command, tool=Favourite("write", {"path": "double.py", "content": MENDED}))


def claude_code(*place):
    program = programs.claude_code(*place)
    command = [*program.command, "--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
    return program._replace(command=command, tool=Favourite("Bash", {"command": MEND}))


def codex(*place):
    """It has settings of its own for the address and the key."""
    program = programs.codex(*place)
    setting = "--config=model_providers.proxy"
    line = f'exec "$@" {setting}.base_url="$OPENAI_BASE_URL" {setting}.env_key=OPENAI_API_KEY'
    command = ["sh", "-c", line, "sh", *program.command]
    return program._replace(command=command, tool=Favourite("exec_command", {"cmd": MEND}))


def gemini_cli(*place):
    program = programs.gemini_cli(*place)
    tool = Favourite("write_file", {"file_path": "double.py", "content": MENDED})
    return program._replace(command=[*program.command, "--approval-mode", "auto_edit"], tool=tool)


class OnlyOneMends(Providers):
    """The backend `mends` calls the program's tool once. A request without that tool is a side call."""

    def __init__(self, program):
        super().__init__({})
        self.favourite = program.tool
        self._has_mended = False

    def handle(self, backend, api, body, **options):
        has_the_tool = self.favourite.name in [tool.name for tool in APIS[api].ask(body).tools]
        mends = has_the_tool and backend == "mends" and not self._has_mended
        self._has_mended |= mends
        self.script = FaultScript(reply=Reply(reasons=True, calls=int(mends)))
        return super().handle(backend, api, body, **options)


@pytest.mark.parametrize(
    ("make", "api"),
    [
        pytest.param(agents_sdk, "openai-responses", id="python-Agents-SDK"),
        pytest.param(claude_code, "anthropic-messages", id="node-Claude-Code"),
        pytest.param(codex, "openai-responses", id="node-Codex"),
        pytest.param(gemini_cli, "gemini", id="node-Gemini-CLI"),
    ],
)
def test_only_the_arm_that_mends_the_code_solves_the_task(tmp_path, place, make, api):
    write(tmp_path, SCRIPT, "task.sh")
    write(tmp_path, "def double(number): return 2 + number\n", "code/double.py")
    write(tmp_path, TEST, "code/test_double.py")
    with closing(Server(lambda _: providers)) as server:
        # A client that keeps this address has gone past the relay.
        providers = OnlyOneMends(program := place.program(make, server.url("past-the-relay")))
        arms = {name: {"url": server.url(name), "model": name, "key_env": "ARMS_KEY"} for name in ("mends", "talks")}
        run = ["sh", "{plan_folder}/task.sh", "{python}", *map(str, program.command)]
        plan = {"schema_version": "routing-harness-measure.v1", "api": api, "arms": arms, "task_timeout_seconds": 80}
        plan |= {"prices": {name: {"prompt": 1, "output": 4} for name in arms}, "sessions": [{"id": "t", "run": run}]}
        path = write(tmp_path, json.dumps(plan), "plan.yaml")
        command = [sys.executable, "-m", "harness", "measure", path, "--report", tmp_path / "report.json"]
        environment = program.environment | {"ARMS_KEY": ARMS_KEY, "CLOUDSDK_CONFIG": os.devnull}
        environment |= dict.fromkeys(("AWS_EC2_METADATA_DISABLED", "NO_GCE_CHECK"), "true")
        done = place.run(program._replace(command=command, environment=environment))
    said = done.stdout + done.stderr
    assert (tmp_path / "report.json").exists(), said
    figures = json.loads((tmp_path / "report.json").read_bytes())["arms"]
    assert [(arm["solved"], arm["errors"]) for arm in figures.values()] == [(1, 0), (0, 0)], said
    assert "AssertionError: 5 != 6" in done.stdout
    assert {(entry.backend, entry.model) for entry in providers.journal} == {(name, name) for name in arms}
    for name, arm in figures.items():
        served = [entry for entry in providers.journal if entry.backend == name]
        assert (arm["requests"], arm["moves_in_loops"], arm["cost"] > 0) == (len(served), 0, True), said
    assert [entry.refusal for entry in providers.journal if entry.refusal] == []
