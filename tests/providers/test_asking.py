"""The emulators obey the request that reached them."""

import json

import jsonschema
import pytest

from harness.providers.apis import APIS
from harness.providers.drafts import Favourite
from harness.providers.emulator import FaultScript, Providers
from harness.providers.examples import example_of
from harness.providers.parts import Backend, Part, Reply, Tool, call_of, name_of, of_kind
from harness.replay.live.prompts import MAIN

CHAT, RESPONSES, ANTHROPIC, GEMINI = APIS
EAGER = Reply(reasons=True, calls=3)
VERDICT = {"type": "object", "properties": {"hard": {"type": "boolean"}}, "required": ["hard"]}


def reply(api, script=EAGER, tools=MAIN.tools, reasons=False, favourite=None, **fields):
    providers, speech = Providers({}, default=Backend(dialect="anthropic", requires_signatures=False)), APIS[api]
    providers.script, providers.favourite = FaultScript(reply=script), favourite or Favourite()
    body = speech.request(speech.render([Part("user", "Go.")]), "m", tools=tools, reasons=reasons) | fields
    providers.handle("east", api, body, stream=False)
    return providers.journal[0].reply


def called(*arguments, **fields):
    return [name_of(call) for call in of_kind(reply(*arguments, **fields), "call")]


def calling(**config):
    return {"toolConfig": {"functionCallingConfig": config}}


@pytest.mark.parametrize("api", APIS)
def test_they_call_only_what_was_declared_with_arguments_that_fit(api):
    calls = list(map(call_of, of_kind(reply(api), "call")))
    for tool, (name, arguments) in zip(MAIN.tools, calls, strict=True):
        assert name == tool.name
        jsonschema.validate(arguments, tool.schema)
    assert [part.kind for part in of_kind(reply(api, tools=()), "call", "text")] == ["text"]


@pytest.mark.parametrize("api", APIS)
def test_they_reason_only_when_asked(api):
    assert [bool(of_kind(reply(api, reasons=asked), "reasoning")) for asked in (False, True)] == [False, True]


@pytest.mark.parametrize(
    ("api", "forbids", "forces"),
    [
        (CHAT, {"tool_choice": "none"}, {"tool_choice": {"type": "function", "function": {"name": "edit"}}}),
        (RESPONSES, {"tool_choice": "none"}, {"tool_choice": {"type": "function", "name": "edit"}}),
        (ANTHROPIC, {"tool_choice": {"type": "none"}}, {"tool_choice": {"type": "tool", "name": "edit"}}),
        (GEMINI, calling(mode="NONE"), calling(mode="ANY", allowedFunctionNames=["edit"])),
    ],
)
def test_they_heed_the_choice_of_tool(api, forbids, forces):
    assert (called(api, **forbids), called(api, Reply(), **forces)) == ([], ["edit"])


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        (CHAT, {"parallel_tool_calls": False}),
        (RESPONSES, {"parallel_tool_calls": False}),
        (ANTHROPIC, {"tool_choice": {"type": "auto", "disable_parallel_tool_use": True}}),
    ],
)
def test_they_make_one_call_where_more_are_forbidden(api, fields):
    assert called(api, **fields) == ["read"]


@pytest.mark.parametrize(
    ("api", "fields"),
    [
        (CHAT, {"response_format": {"type": "json_schema", "json_schema": {"schema": VERDICT}}}),
        (RESPONSES, {"text": {"format": {"type": "json_schema", "schema": VERDICT}}}),
        (ANTHROPIC, {"output_config": {"format": {"type": "json_schema", "schema": VERDICT}}}),
        (GEMINI, {"generationConfig": {"responseMimeType": "application/json", "responseJsonSchema": VERDICT}}),
    ],
)
def test_they_heed_a_schema_for_the_output(api, fields):
    (text,) = of_kind(reply(api, None, tools=(), **fields), "text")
    jsonschema.validate(json.loads(text.text), VERDICT)


def test_tools_may_be_declared_in_an_item_and_in_a_namespace():
    inner = [{"type": "namespace", "name": "functions", "tools": [{"type": "function", "name": "exec_command"}]}]
    history = [{"type": "additional_tools", "role": "developer", "tools": inner}, {"role": "user", "content": "Go."}]
    (call,) = Providers({}).handle("east", RESPONSES, {"input": history}, stream=False).payloads[0]["output"]
    assert (call["namespace"], call["name"]) == ("functions", "exec_command")


def test_without_a_script_they_pick_a_harmless_tool_or_the_one_that_is_named():
    tools = [Tool("delete"), Tool("Bash"), Tool("Read")]
    assert called(ANTHROPIC, None, tools) == ["Read"]
    (call,) = of_kind(reply(ANTHROPIC, None, tools, favourite=Favourite("Bash", {"command": "date"})), "call")
    assert call_of(call) == ("Bash", {"command": "date"})


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["delete_widget", "weather"], ["weather"]),
        (["make", "widget", "mcp__docs__listPages"], ["mcp__docs__listPages"]),
        (["deletefile", "DBDrop", "S3Delete", "HTTPPost", "make", "websearch"], ["websearch"]),
        (["deletefile", "DBDrop", "S3Delete", "HTTPPost"], []),
        (["drop_database", "sendMail", "get_and_delete"], []),
    ],
)
def test_without_a_script_they_call_no_tool_whose_name_tells_of_harm(names, chosen):
    assert called(ANTHROPIC, None, list(map(Tool, names))) == chosen


def required(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


NODE = required(name={"type": "string"}, next={"anyOf": [{"$ref": "#/$defs/node"}, {"type": "null"}]})


@pytest.mark.parametrize(
    "schema",
    [
        required(a={"type": "integer", "minimum": 10, "multipleOf": 4}, b={"type": "integer", "exclusiveMaximum": 0}),
        required(a={"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1}, b={"type": ["null", "boolean"]}),
        required(a={"type": "string", "minLength": 30}, b={"type": "string", "maxLength": 2}, c={"const": 3}),
        required(a={"type": "array", "minItems": 2, "items": required(b={"enum": ["x", "y"]})}, c={}),
        required(a={"type": "array", "prefixItems": [{"type": "integer"}, {"type": "string"}], "minItems": 2}),
        required(a={"type": "string", "format": "date"}, b={"type": "string", "pattern": "^v1$", "examples": ["v1"]}),
        {"allOf": [required(a={"type": "string"}), required(b={"type": "number"})]},
        {"$ref": "#/$defs/node", "$defs": {"node": NODE}},
        required(children={"type": "array", "items": {"$ref": "#"}}),
    ],
)
def test_an_example_fits_its_schema(schema):
    jsonschema.validate(example_of(schema, "word"), schema, format_checker=jsonschema.FormatChecker())


def test_a_schema_that_nothing_fits_still_gets_an_answer():
    endless = required(**{name: {"$ref": "#"} for name in "abcdefghij"})
    assert example_of(endless, "word").keys() == set("abcdefghij")
