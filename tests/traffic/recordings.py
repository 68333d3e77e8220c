"""Reads a folder of VCR.py cassettes. The folder is not part of this repository: TRAFFIC names it."""

import json
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

import pytest
import yaml

from harness.providers.apis import APIS

_APIS = {
    "/chat/completions": "openai-chat",
    "/responses": "openai-responses",
    "/messages": "anthropic-messages",
    "enerateContent": "gemini",
}
CASSETTES = sorted(Path(os.environ["TRAFFIC"]).rglob("*.yaml"))
assert CASSETTES, "TRAFFIC names no folder of cassettes"
every_cassette = pytest.mark.parametrize("cassette", CASSETTES, ids=lambda path: path.stem)


class Exchange(NamedTuple):
    host: str
    model: str
    api: str
    body: dict
    status: int
    payloads: list
    """The response, or a stream's events."""
    is_stream: bool

    @property
    def whole(self):
        return APIS[self.api].assemble(self.payloads) if self.is_stream else self.payloads[0]


def interactions(cassette):
    return yaml.load(cassette.read_bytes(), yaml.CSafeLoader)["interactions"]


def api_of(request):
    """None unless it is a turn of an API that we speak."""
    path = urlsplit(request["uri"]).path
    return next((api for ending, api in _APIS.items() if path.endswith(ending)), None)


def exchanges(cassette):
    found = []
    for interaction in interactions(cassette):
        request, response = interaction["request"], interaction["response"]
        url = urlsplit(request["uri"])
        if api := api_of(request):
            text = "" if "parsed_body" in response else response["body"]["string"]
            events = [json.loads(data) for data in re.findall(r"^data: (\{.*)", text, re.MULTILINE)]
            payloads = events or [response.get("parsed_body") or json.loads(text)]
            body = request["parsed_body"]
            model = body.get("model") or url.path.rpartition("/")[2].partition(":")[0]
            found.append(Exchange(url.hostname, model, api, body, response["status"]["code"], payloads, bool(events)))
    return found
