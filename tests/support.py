"""Small builders that tests share."""

import json
import os
import random
import re
import shutil
import signal
import socket
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import pytest
from click.testing import CliRunner

from harness.cli import main
from harness.corpus.load import load_corpus
from harness.policy.wire import without_state
from harness.providers.apis import APIS
from harness.providers.parts import Tool
from harness.replay.locate import located
from harness.replay.loop import replay
from harness.replay.needs import unmet_needs
from harness.report.build import build_report
from harness.targets import PolicyTarget

_USUAL_PORTS = ("4000", "4001", "9101", "9102", "9103", "9104")
READ = Tool("read", schema={"properties": {"path": {"type": "string"}}, "required": ["path"]})
HEADER = """\
schema_version: routing-harness.v2
missing_coverage: [No model is called.]
models:
  small: {vendor: acme, quality: 0.2}
  large: {vendor: acme, quality: 0.9}
"""

TOOL_LOOP = (
    HEADER
    + """\
scenarios:
  - id: loop
    steps:
      - id: start
        append_messages: [{role: user, text: Rename the module.}]
        scores: {small: 0.9, large: 0.1}
        expected: {model: small, category: baseline}
      - id: result
        append_messages:
          - {role: assistant, text: git mv, tool_call_id: c1}
          - {role: tool, text: moved, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {model: small, category: blocked, hard_locked: true}
      - id: release
        append_messages: [{role: assistant, text: Renamed.}, {role: user, text: Now redesign it.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
"""
)


def cli(*arguments, env=None):
    """Runs the command in this process. An exception that escapes fails the test."""
    environment = {"GITHUB_ACTIONS": None, **(env or {})}
    return CliRunner().invoke(main, [str(argument) for argument in arguments], env=environment, catch_exceptions=False)


def write(folder, text, name="corpus.yaml"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def run(corpus, folder, *options):
    """The result of `run`, and its report."""
    report = folder / "report.json"
    result = cli("run", corpus, "--report", report, *options)
    return result, json.loads(report.read_bytes()) if report.exists() else None


def replayed(path, target=None):
    """The report of one replay in this process."""
    corpus, target = load_corpus(path), target or PolicyTarget()
    is_ours = type(target) is PolicyTarget
    scenarios = [
        one for one in corpus.scenarios() if not (one.world and unmet_needs(one, target.capabilities, is_ours=is_ours))
    ]
    graded = [played.graded for scenario in scenarios for played in replay(scenario, target)]
    return build_report(corpus, list(located(corpus.files, graded)), evidence="a test", deterministic=True)


def rows(path, target=None):
    return {row.step: row for row in replayed(path, target).rows}


def code_blocks(page, language):
    """The fenced blocks of one language in a page of the manual."""
    text = (Path(__file__).parent.parent / page).read_text()
    return re.findall(rf"^```{language}\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)


def heed_signals():
    """A `preexec_fn` for a child that a test interrupts. In a background job it would inherit an ignored SIGINT."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)


def _own_ports():
    """Below those that the system hands out, and apart from other workers', so that none is taken before its use."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    first = 12_000 + worker % 10 * 2000
    return islice(cycle(range(first, first + 2000)), random.SystemRandom().randrange(2000), None)


_PORTS = _own_ports()


def free_port():
    while True:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            return port


def on_free_ports(*texts):
    """The examples' texts, with ports that no other test has."""
    ports = {usual: str(free_port()) for usual in _USUAL_PORTS}
    return [re.sub(rf"\b({'|'.join(_USUAL_PORTS)})\b", lambda found: ports[found[0]], text) for text in texts]


def without_signed(api, body, blocks):
    return without_state(api, body, {block.digest for block in blocks}, None)


def agent_request(api, history, model="m", *, stream=False):
    """It declares tools and asks for reasoning, so an emulator may follow any script."""
    return APIS[api].request(list(history), model, tools=[READ], reasons=True, stream=stream)


def require_tool(name):
    if not shutil.which(name):
        (pytest.fail if os.environ.get("REQUIRE_TEST_TOOLS") else pytest.skip)(f"{name} is not installed")
