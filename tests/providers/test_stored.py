"""What the official SDKs call beside the four APIs, and how the server is reached."""

import json
import socket
from urllib.request import Request, urlopen

import anthropic
import openai
import pytest
from google import genai
from google.genai import types

from tests.sdks import ASK
from tests.support import READ, on_free_ports

TOOLS = [{"type": "function", "name": "read", "parameters": READ.schema}]


@pytest.fixture
def east(server):
    return openai.OpenAI(base_url=server.url("east") + "/v1", api_key="any", max_retries=0)


@pytest.fixture
def west(server):
    return openai.OpenAI(base_url=server.url("west") + "/v1", api_key="any", max_retries=0)


def result_for(response):
    return [{"type": "function_call_output", "call_id": response.output[-1].call_id, "output": "ok"}]


def test_each_api_counts_tokens(server, east):
    text, url = "word" * 25, server.url("east")
    claude = anthropic.Anthropic(base_url=url, api_key="any")
    with genai.Client(api_key="any", vertexai=False, http_options=types.HttpOptions(base_url=url)) as gemini:
        assert gemini.models.count_tokens(model="m", contents=text).total_tokens == 25
    assert claude.messages.count_tokens(model="m", messages=[{"role": "user", "content": text}]).input_tokens == 25
    assert east.responses.input_tokens.count(model="m", input=text).input_tokens == 25


@pytest.mark.parametrize("field", ["previous_response_id", "conversation"])
def test_a_stored_history_gets_a_call_in_every_turn(east, field):
    held = {"conversation": east.conversations.create().id} if field == "conversation" else {}
    kinds, added = [], [ASK]
    for _ in range(4):
        response = east.responses.create(model="m", input=added, tools=TOOLS, **held)
        held = held if field == "conversation" else {field: response.id}
        kinds.append(response.output[-1].type)
        added = result_for(response) if kinds[-1] == "function_call" else [ASK]
    assert kinds == ["function_call", "message"] * 2


def test_a_conversation_lists_its_items_on_its_own_backend_until_it_is_deleted(east, west):
    name = east.conversations.create(items=[ASK]).id
    east.responses.create(model="m", input="And then?", conversation=name)
    (added,) = east.conversations.items.create(name, items=[ASK]).data
    east.conversations.items.delete(added.id, conversation_id=name)
    assert [item.role for item in east.conversations.items.list(name, limit=2)] == ["assistant", "user", "user"]
    with pytest.raises(openai.NotFoundError):
        west.conversations.items.list(name)
    assert east.conversations.delete(name).deleted
    with pytest.raises(openai.NotFoundError):
        east.conversations.retrieve(name)


def test_a_response_is_fetched_by_id_only_where_it_was_stored(east, west):
    kept, unkept = (east.responses.create(model="m", input="Hello.", store=store) for store in (True, False))
    assert east.responses.retrieve(kept.id) == kept
    assert [item.content[0].text for item in east.responses.input_items.list(kept.id)] == ["Hello."]
    for client, response in ((west, kept), (east, unkept)):
        with pytest.raises(openai.NotFoundError):
            client.responses.retrieve(response.id)


def test_a_compacted_history_goes_on_only_at_its_backend(east, west):
    first = east.responses.create(model="m", input=[ASK], tools=TOOLS)
    compacted = east.responses.compact(model="m", previous_response_id=first.id, input=result_for(first))
    history = [*(item.to_dict(warnings=False) for item in compacted.output), ASK]
    assert [item.type for item in compacted.output] == ["message", "compaction"]
    assert east.responses.create(model="m", input=history).output_text
    with pytest.raises(openai.BadRequestError):
        west.responses.create(model="m", input=history)


def test_two_backends_share_a_port_by_their_keys(server, providers):
    port = int(on_free_ports("9101")[0])
    (url,) = {server.url(name, port=port, key=f"key-{name}") for name in ("east", "west")}
    anthropic.Anthropic(base_url=url, api_key="key-west").messages.create(model="m", max_tokens=9, messages=[ASK])
    openai.OpenAI(base_url=url + "/v1", api_key="key-east").responses.create(model="m", input=[ASK])
    with pytest.raises(openai.AuthenticationError):
        openai.OpenAI(base_url=url + "/v1", api_key="other").responses.create(model="m", input=[ASK])
    assert [entry.backend for entry in providers.journal] == ["west", "east"]


def test_gemini_s_array_has_a_return_between_its_entries(server):
    body = json.dumps({"contents": [{"parts": [{"text": "Hello."}]}]}).encode()
    data = urlopen(Request(server.url("east") + "/v1beta/models/m:streamGenerateContent", body)).read()
    assert len(data.split(b",\r\n")) == len(json.loads(data)) > 1


def test_a_probe_in_another_protocol_is_refused_quietly(server, caplog):
    with socket.create_connection(("127.0.0.1", int(server.url("east").rpartition(":")[2]))) as probe:
        probe.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\4\0\0\0\0\0")
        assert b" 400 " in probe.recv(100)
    assert caplog.text == ""
