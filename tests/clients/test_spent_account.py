"""A loop outlives the account that it began on."""

import re
from contextlib import closing

import pytest

from harness.providers.parts import of_kind
from harness.providers.server import Server
from tests.clients.backends import CALLS, Front
from tests.clients.faults import SPENDING_CAP
from tests.clients.programs import NOTE, claude_code, codex, resumed
from tests.proxy.world import proxy_file, running
from tests.support import cli

KEYS = {"first": "made-up-first", "second": "made-up-second"}


def readme_example(folder, urls):
    """The file that `init --proxy` writes, with other URLs and a free port."""
    assert cli("init", folder, "--proxy").exit_code == 0
    path = folder / "proxy.yaml"
    text = path.read_text().replace("port: 4000", "port: 0")
    for url in urls:
        text = text.replace("https://api.anthropic.com", url, 1)
    # The proxy must not start with a real provider in its file.
    assert re.findall(r'url: "(.*?)"', text) == urls
    path.write_text(text)
    return path


def assert_finished_elsewhere(done, front):
    assert (done.returncode, "Done with" in done.stdout) == (0, True), done.stdout + done.stderr
    began, *rest = [entry for entry in front.turns if entry.is_served]
    assert began.backend == front.struck
    assert [entry.backend == front.struck for entry in rest] == [False] * CALLS
    # The other account got the whole loop, and nothing that only the first can read.
    assert [NOTE in part.text for part in of_kind(rest[0].history, "result")] == [True]
    assert [entry.refusal or entry.lost for entry in front.journal if entry.refusal or entry.lost] == []


@pytest.mark.parametrize("make", [claude_code, codex], ids=["node-Claude-Code", "node-Codex"])
def test_the_readme_example_needs_no_word_from_the_user(tmp_path, place, make):
    with closing(Server(lambda _: front)) as server:
        path = readme_example(tmp_path / "my-proxy", [server.url(name, key=key) for name, key in KEYS.items()])
        with running(path, FIRST_KEY=KEYS["first"], SECOND_KEY=KEYS["second"]) as proxy:
            program = place.program(make, proxy.url)
            front = Front(program, SPENDING_CAP, after_turns=1)
            done = place.run(program)
    assert_finished_elsewhere(done, front)
    assert front.asked_since.count(front.struck) == 1


def test_another_model_takes_over_once_claude_codes_user_speaks(tmp_path, place):
    with closing(Server(lambda _: front)) as server:
        backends = {"first": {"url": server.url("first")}, "other": {"url": server.url("other"), "model": "another"}}
        with running(proxy_file(tmp_path, backends, routes={"*": {"to": ["first"], "fallback": ["other"]}})) as proxy:
            program = place.program(claude_code, proxy.url)
            front = Front(program, SPENDING_CAP, after_turns=1)
            stuck = place.run(program)
            assert (stuck.returncode, "usage limits" in stuck.stdout) == (1, True), stuck.stdout + stuck.stderr
            assert set(front.asked_since) == {"first"}
            done = place.run(resumed(program, "Go on"))
    assert_finished_elsewhere(done, front)
    assert front.turns[-1].body["model"] == "another"
