"""The guide's example: Claude Code runs on Anthropic, with Bedrock and Vertex in reserve."""

import json
from contextlib import closing
from urllib.parse import urlsplit

import pytest
import yaml

from harness.providers.apis import APIS
from harness.providers.emulator import FaultScript, Providers
from harness.providers.parts import Backend, Reply, of_kind
from harness.providers.server import Server
from tests.clients.backends import CALLS
from tests.clients.programs import NOTE, claude_code
from tests.proxy.world import running
from tests.support import code_blocks, write

KEYS = {"anthropic": "made-up-key", "aws": "made-up-secret", "google": "made-up-token"}
ENVIRONMENT = {
    "ANTHROPIC_KEY": KEYS["anthropic"],
    "AWS_ACCESS_KEY_ID": "MADEUP",
    "AWS_SECRET_ACCESS_KEY": KEYS["aws"],
    "GOOGLE_TOKEN": KEYS["google"],
}
MODELS = {"aws": "eu.anthropic.claude-sonnet-4-5-20250929-v1:0", "google": "claude-sonnet-4-5@20250929"}
REFUSED_BETA = "claude-code-20250219"


class Clouds(Providers):
    """The model calls the tool twice, and then answers. After so many turns, some backends have no credit."""

    def __init__(self, tool, failing, after_turns):
        super().__init__({"anthropic": Backend()}, default=Backend(refused_betas=(REFUSED_BETA,)))
        self.favourite = tool
        self._failures = dict.fromkeys(failing, "no_credit")
        self._after_turns = after_turns

    @property
    def turns(self):
        return [entry for entry in self.journal if entry.is_served and self._is_a_turn(entry.api, entry.body)]

    def handle(self, backend, api, body, **options):
        served = len(self.turns)
        reply = Reply(reasons=True, calls=int(served < CALLS)) if self._is_a_turn(api, body) else None
        self.script = FaultScript(reply=reply, failures=self._failures if served >= self._after_turns else {})
        return super().handle(backend, api, body, **options)

    def _is_a_turn(self, api, body):
        return self.favourite.name in [tool.name for tool in APIS[api].ask(body).tools]


def guides_example(folder, urls):
    """The guide's file, with every backend on loopback, and a free port."""
    file = yaml.safe_load(code_blocks("docs/platforms.md", "yaml")[0])
    for name, backend in file["backends"].items():
        backend["url"] = urls[name] + urlsplit(backend["url"]).path
    # Without a key, google-auth would look for real credentials.
    file["backends"]["google"]["key_env"] = "GOOGLE_TOKEN"
    return write(folder, json.dumps(file | {"port": 0}), "proxy.yaml")


@pytest.mark.parametrize("after_turns", [0, 1], ids=["from-the-start", "in-the-loop"])
@pytest.mark.parametrize(
    ("failing", "reserve"),
    [(["anthropic"], "aws"), (["anthropic", "aws"], "google")],
    ids=["node-Bedrock", "node-Vertex"],
)
def test_claude_code_finishes_its_loop_on_a_cloud(tmp_path, place, failing, reserve, after_turns):
    with closing(Server(lambda _: clouds)) as server:
        path = guides_example(tmp_path, {name: server.url(name, key=key) for name, key in KEYS.items()})
        with running(path, **ENVIRONMENT) as proxy:
            program = place.program(claude_code, proxy.url)
            clouds = Clouds(program.tool, failing, after_turns)
            done = place.run(program._replace(command=[*program.command, "--model", "claude-sonnet-4-5"]))
    assert (done.returncode, "Done with" in done.stdout) == (0, True), done.stdout + done.stderr
    turns = clouds.turns
    assert [entry.backend for entry in turns] == ["anthropic"] * after_turns + [reserve] * (CALLS + 1 - after_turns)
    assert turns[-1].body["model"] == MODELS[reserve]
    # Claude Code asks again without a stream if it cannot read one.
    assert all(entry.response.is_stream for entry in turns)
    assert len(of_kind(turns[-1].history, "result")) == CALLS
    assert NOTE in of_kind(turns[-1].history, "result")[0].text
    assert [entry.lost for entry in clouds.journal if entry.lost] == []
    # Each cloud refuses the beta once, and the proxy remembers that.
    refusals = [(entry.backend, entry.refusal.rule) for entry in clouds.journal if entry.refusal]
    assert refusals == [("aws", "bedrock-beta"), ("google", "anthropic-beta")][: len(failing)]
