"""What the tests' programs start with. It needs only the standard library, so that they start quickly."""

import json
import os
import sys
import urllib.error
import urllib.request
from pathlib import Path

HERE = Path(sys.argv[0]).parent
HELLO = {"model": "own", "messages": [{"role": "user", "content": "Hello."}]}


def ask(body=HELLO, path="/v1/chat/completions", headers=None):
    """The response, whatever its status. Like an SDK, it heeds the proxy variables."""
    data = json.dumps(body).encode() if isinstance(body, dict) else body
    headers = {"authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"} | (headers or {})
    try:
        return urllib.request.urlopen(urllib.request.Request(os.environ["ANTHROPIC_BASE_URL"] + path, data, headers))
    except urllib.error.HTTPError as error:
        return error


def note(value):
    with (HERE / "notes.jsonl").open("a") as file:
        print(json.dumps(value), file=file)
