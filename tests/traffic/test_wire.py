"""Every recorded turn arrives through a proxy of one backend with its bytes, in both directions."""

import json
import re
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest

from harness.policy import read_body
from tests.proxy.wire import PATHS, Answer, Wire
from tests.proxy.world import World
from tests.traffic.recordings import CASSETTES, api_of, interactions

WITHHELD = re.compile(
    "connection|keep-alive|content-length|transfer-encoding"  # These describe one hop.
    "|alt-svc|strict-transport-security|access-control-.*"  # These would be said of the proxy's address.
    "|openai-organization|openai-project"  # These name the backend's account.
)


class Turn(NamedTuple):
    api: str
    path: str
    data: bytes
    answer: Answer


def turns_in(cassette):
    return [_turn(api, **one) for one in interactions(cassette) if (api := api_of(one["request"]))]


def _turn(api, request, response):
    """A cassette keeps JSON parsed. It is spelled as the proxy never would, so that a body written anew shows."""
    url = urlsplit(request["uri"])
    path = PATHS.get(api) or f"/v1beta/models/{url.path.rpartition('/')[2]}"
    headers = {name.lower(): ", ".join(lines) for name, lines in response["headers"].items()}
    text = json.dumps(response["parsed_body"], indent=2) if "parsed_body" in response else response["body"]["string"]
    status = response["status"]["code"]
    answer = Answer(
        status,
        {name: value for name, value in headers.items() if not WITHHELD.fullmatch(name)},
        re.split(rb"(?<=\n\n)|(?<=\r\n\r\n)", text.encode()),
        framing="chunks" if "transfer-encoding" in headers else "length",
        is_error=status >= 400,
    )
    data = json.dumps(request["parsed_body"], indent=1).encode()
    return Turn(api, f"{path}?{url.query}" if url.query else path, data, answer)


RECORDINGS = {f"{path.parent.name}/{path.stem}": turns for path in CASSETTES if (turns := turns_in(path))}
TURNS = {f"{name}/{number}": turn for name, turns in RECORDINGS.items() for number, turn in enumerate(turns)}


@pytest.fixture
def wire(tmp_path, monkeypatch):
    monkeypatch.setenv("EAST_KEY", "secret-of-east")
    with World(tmp_path) as world:
        yield Wire(world)


@pytest.mark.parametrize("name", TURNS)
def test_a_turn_arrives_with_a_fresh_store(wire, name):
    turn = TURNS[name]
    wire.check(wire.proxy(), turn.path, turn.data, turn.answer)


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_arrives_in_order(wire, name):
    client = wire.proxy()
    for turn in RECORDINGS[name]:
        wire.check(client, turn.path, turn.data, turn.answer)


def test_the_readers_take_whatever_a_provider_accepted():
    """A body that they refuse still passes a wire, but nothing protects its loop."""
    for turn in TURNS.values():
        if not turn.answer.is_error:
            read_body(turn.api, json.loads(turn.data))
