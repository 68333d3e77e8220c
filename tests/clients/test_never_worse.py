"""A real client meets each kind of error with us and without us, and ends no worse with us."""

import json
import os
from typing import NamedTuple
from unittest.mock import patch

import pytest

from tests.clients import sdks
from tests.clients.backends import Front
from tests.clients.faults import EXPIRED_LOGIN, FAULTS, SAFETY_BLOCKS, UNEXPLAINED
from tests.clients.programs import KEY, impatient_claude_code, impatient_codex, in_this_process
from tests.proxy.world import World

CLIENTS = {
    "python-openai-chat": in_this_process(sdks.chat),
    "python-openai-responses": in_this_process(sdks.responses),
    "python-anthropic": in_this_process(sdks.messages),
    "node-Claude-Code": impatient_claude_code,
    "node-Codex": impatient_codex,
}
FIRST_REQUEST, MID_LOOP = 0, 1
OWN_KEY = {"key_env": "ACCOUNT_KEY"}
PASSED_KEY = {"pass_client_key": True}

each_client = pytest.mark.parametrize("client", CLIENTS)
at_each_moment = pytest.mark.parametrize("moment", [FIRST_REQUEST, MID_LOOP], ids=["first-request", "mid-loop"])


class Ending(NamedTuple):
    status: int | str
    """An exit status, or the class of an exception."""
    words: str
    """What the user is told last."""

    @property
    def is_finished(self):
        return self.status == 0 and "Done with" in self.words


class Run(NamedTuple):
    ending: Ending
    asked: list[str]
    """The backend of each request since the fault struck."""


@pytest.fixture
def meet(place, tmp_path, monkeypatch):
    """Runs a client into a fault. With `accounts`, which are the backends' settings, a proxy stands between."""
    monkeypatch.setenv("ACCOUNT_KEY", KEY)

    def meet(client, fault, moment, accounts=None, **file):
        with World(tmp_path) as world:
            urls = {name: world.server.url(name, key=KEY) for name in accounts or ["first"]}
            url = urls["first"]
            if accounts:
                backends = {name: {"url": urls[name], **settings} for name, settings in accounts.items()}
                url = str(world.proxy(backends, **file).base_url).rstrip("/")
            program = place.program(CLIENTS[client], url)
            world.providers = front = Front(program, fault, after_turns=moment)
            status, words = _call(program) if callable(program.command) else _run(place, program)
        # Some clients name the address, which differs from run to run.
        run = Run(Ending(status, words.replace(url.removeprefix("http://"), "URL")), front.asked_since)
        # Pytest shows this when the test fails.
        print("Through the proxy:" if accounts else "Straight:", run, *map(json.dumps, world.log), sep="\n  ")
        assert run.asked, "the client never met the fault"
        return run

    return meet


def _call(program):
    with patch.dict(os.environ, program.environment, clear=True):
        try:
            return 0, program.command()
        except Exception as error:
            return type(error).__name__, str(error)


def _run(place, program):
    done = place.run(program)
    # Codex tells of a failure in its log, and Claude Code in place of the answer.
    errors = [line for line in done.stderr.splitlines() if line.startswith("ERROR:")]
    return done.returncode, done.stdout.strip() or (errors[-1] if errors else done.stderr)


@each_client
@pytest.mark.parametrize("name", FAULTS)
def test_it_ends_no_worse_through_the_proxy(meet, client, name):
    fault = FAULTS[name]
    straight = meet(client, fault, MID_LOOP)
    proxied = meet(client, fault, MID_LOOP, {"first": PASSED_KEY if fault is EXPIRED_LOGIN else OWN_KEY})
    if (client, name) == ("node-Claude-Code", "stream-cut-before-output"):
        # It asks again without a stream. That connection drops before any byte, so the words can only be our 502's.
        assert (proxied.ending.status, "502" in proxied.ending.words) == (straight.ending.status, True)
    else:
        assert proxied.ending.is_finished or proxied.ending == straight.ending
    assert len(proxied.asked) <= 2 * len(straight.asked)


@each_client
@at_each_moment
@pytest.mark.parametrize("name", SAFETY_BLOCKS | UNEXPLAINED)
def test_a_safety_block_never_reaches_a_second_account(meet, client, moment, name):
    """An error that nobody listed may be one. Claude Code meets it with a dozen variants of its request."""
    run = meet(client, FAULTS[name], moment, {"first": OWN_KEY, "second": OWN_KEY})
    assert len(set(run.asked)) == 1
    assert not run.ending.is_finished


@each_client
@at_each_moment
def test_an_expired_login_is_not_hidden_by_a_paid_fallback(meet, client, moment):
    routes = {"*": {"to": ["first"], "fallback": ["paid"]}}
    run = meet(client, EXPIRED_LOGIN, moment, {"first": PASSED_KEY, "paid": OWN_KEY}, routes=routes)
    assert set(run.asked) == {"first"}
    assert "401" in run.ending.words
