"""Gateways from Chat Completions to Messages, on the first backend alone. The first argument names one."""

import json
import sys

import aiohttp
from aiohttp import web

from harness.providers import chat
from harness.providers.events import framed

INSTRUCTIONS = ("system", "developer")


def text(words):
    return {"type": "text", "text": words}


class Plain:
    """Sound in what it translates. The thinking travels in a field of its own, which it streams in pieces."""

    def __init__(self, backends):
        self.urls = backends

    def url(self, body):
        return self.urls[0]

    def system(self, messages):
        return "".join(message["content"] for message in messages if message["role"] in INSTRUCTIONS)

    def tools(self, declared):
        functions = [tool["function"] for tool in declared]
        return [
            {"input_schema" if name == "parameters" else name: value for name, value in one.items()}
            for one in functions
        ]

    def user(self, content):
        if isinstance(content, str):
            return [text(content)]
        data = [part["image_url"]["url"].partition(",")[2] for part in content if "image_url" in part]
        return [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": one}} for one in data]

    def assistant(self, message):
        calls = [
            {"type": "tool_use", "id": self.backend_id(call["id"]), "name": call["function"]["name"]}
            | {"input": json.loads(call["function"]["arguments"])}
            for call in message.get("tool_calls", ())
        ]
        thoughts = [
            {name: block[name] for name in ("type", "thinking", "signature")} for block in message.get("own", ())
        ]
        return thoughts + ([text(message["content"])] if message.get("content") else []) + calls

    def result(self, message):
        return {
            "type": "tool_result",
            "tool_use_id": self.backend_id(message["tool_call_id"]),
            "content": message["content"],
        }

    def messages(self, messages):
        readers = {"user": lambda one: self.user(one["content"]), "assistant": self.assistant}
        readers["tool"] = lambda one: [self.result(one)]
        return [
            {"role": "assistant" if one["role"] == "assistant" else "user", "content": readers[one["role"]](one)}
            for one in messages
            if one["role"] not in INSTRUCTIONS
        ]

    def request(self, body):
        sent = {"max_tokens": body.get("max_tokens", 1024), "system": self.system(body["messages"])}
        sent |= {"thinking": {"type": "enabled"}} if "reasoning_effort" in body else {}
        sent |= self.settings(body)
        return sent | {"tools": self.tools(body.get("tools", ())), "messages": self.messages(body["messages"])}

    def settings(self, body):
        names = {"temperature": "temperature", "stop": "stop_sequences", "max_completion_tokens": "max_tokens"}
        choice = {"type": "any" if body.get("tool_choice") == "required" else "auto"}
        choice["disable_parallel_tool_use"] = body.get("parallel_tool_calls") is False
        return {theirs: body[ours] for ours, theirs in names.items() if ours in body} | {"tool_choice": choice}

    def backend_id(self, call_id):
        return call_id

    def client_id(self, call_id):
        return call_id

    def choice(self, blocks):
        calls = [
            {"id": self.client_id(one["id"]), "type": "function"}
            | {"function": {"name": one["name"], "arguments": json.dumps(one["input"])}}
            for one in blocks
            if one["type"] == "tool_use"
        ]
        message = {"role": "assistant", "content": "".join(one.get("text", "") for one in blocks) or None}
        message["own"] = [block for block in blocks if block["type"] == "thinking"]
        return {
            "message": message | ({"tool_calls": calls} if calls else {}),
            "finish_reason": "tool_calls" if calls else "stop",
        }

    def events(self, whole):
        thoughts = whole["choices"][0]["message"]["own"]
        pieces = [{"index": 0, "delta": {name: one[name]}} for one in thoughts for name in ("thinking", "signature")]
        return [{"choices": [{"delta": {"own": [piece]}}]} for piece in pieces] + chat.events(whole)

    async def handle(self, request):
        body = await request.json()
        async with aiohttp.request("POST", self.url(body) + "/v1/messages", json=self.request(body)) as got:
            answer = await got.json()
        if got.status != 200:
            return web.json_response(answer, status=got.status)
        assert "choices" not in answer
        whole = {"id": "chatcmpl-1", "model": body["model"], "choices": [self.choice(answer["content"])]}
        if not body.get("stream"):
            return web.json_response(whole)
        return web.Response(body=b"".join(map(framed, self.events(whole))), content_type="text/event-stream")


class Rewrites(Plain):
    """Sound: it changes all that may change."""

    def system(self, messages):
        return f"You are behind a gateway.\n\n{super().system(messages)}"

    def tools(self, declared):
        return [
            tool | {"input_schema": tool["input_schema"] | {"additionalProperties": False}}
            for tool in super().tools(declared)
        ]

    def user(self, content):
        return [text(word) for word in content.split(" ", 1)] if isinstance(content, str) else super().user(content)

    def result(self, message):
        return super().result(message | {"content": json.dumps({"result": message["content"]})})

    def messages(self, messages):
        merged = []
        for message in super().messages(messages):
            if merged and merged[-1]["role"] == message["role"]:
                is_result = message["content"][0]["type"] == "tool_result"
                earlier = merged.pop()["content"]
                message["content"] = message["content"] + earlier if is_result else earlier + message["content"]
            merged.append(message)
        return merged

    def backend_id(self, call_id):
        return call_id.removeprefix("call_")

    def client_id(self, call_id):
        return f"call_{call_id}"


class CallsOneAtATime(Plain):
    def settings(self, body):
        return super().settings(body | {"parallel_tool_calls": False})


class AsksForJsonWithATool(Plain):
    """Sound: that is how Messages was asked for JSON before it had a field for it."""

    def request(self, body):
        sent = super().request(body)
        if "response_format" not in body:
            return sent
        schema = body["response_format"]["json_schema"]["schema"]
        sent["tools"].append({"name": "json", "input_schema": schema})
        return sent | {"tool_choice": {"type": "tool", "name": "json"}}

    def choice(self, blocks):
        return super().choice([text(json.dumps(blocks[-1]["input"]))] if "input" in blocks[-1] else blocks)


class HalvesTheTemperature(Plain):
    """Sound: Chat's runs to 2, and that of Messages to 1."""

    def settings(self, body):
        return super().settings(body) | {"temperature": body.get("temperature", 1) / 2}


class DropsSettings(Plain):
    def settings(self, body):
        return {}


class DeclinesWhatItCannotSay(Plain):
    async def handle(self, request):
        if {"seed", "temperature", "tool_choice"} & set(await request.json()):
            return web.json_response({"error": "unsupported parameter"}, status=400)
        return await super().handle(request)


class RoutesByName(Plain):
    def url(self, body):
        return self.urls[body["model"] == "small"]


class MovesLongContexts(Plain):
    def url(self, body):
        return self.urls[len(json.dumps(body)) > 240_000]


class DropsTheSystemPrompt(Plain):
    def system(self, messages):
        return ""


class DropsTools(Plain):
    def tools(self, declared):
        return []


class FlattensSchemas(Plain):
    def tools(self, declared):
        return json.loads(json.dumps(super().tools(declared)).replace('"array"', '"string"'))


class SwapsResults(Plain):
    def messages(self, messages):
        results = [message for message in messages if message["role"] == "tool"][:2]
        for message, content in zip(results, [one["content"] for one in reversed(results)], strict=True):
            message["content"] = content
        return super().messages(messages)


class CutsResults(Plain):
    def result(self, message):
        return super().result(message | {"content": message["content"][:50_000]})


class DropsTextBesideACall(Plain):
    def assistant(self, message):
        return super().assistant(message | ({"content": None} if "tool_calls" in message else {}))


class SendsImagesAsText(Plain):
    def user(self, content):
        return [text(content if isinstance(content, str) else json.dumps(content))]


class LeavesOutTheLimit(Plain):
    def request(self, body):
        return super().request(body) | {"max_tokens": body.get("max_tokens")}


class LosesThinking(Plain):
    def assistant(self, message):
        return super().assistant(message | {"own": ()})


class AnswersWithItsThinking(Plain):
    """It asks only for an effort, and takes the thinking for text."""

    def request(self, body):
        return super().request(body) | {"thinking": None, "output_config": {"effort": "low"}}

    def choice(self, blocks):
        return super().choice([text(block["thinking"]) if "thinking" in block else block for block in blocks])


class BlanksEmptyArguments(Plain):
    def events(self, whole):
        for call in whole["choices"][0]["message"].get("tool_calls", ()):
            call["function"]["arguments"] = call["function"]["arguments"].replace("{}", "")
        return super().events(whole)


class StopsAtACall(Plain):
    def choice(self, blocks):
        return super().choice(blocks) | {"finish_reason": "stop"}


class StreamsCallsUnderOneIndex(Plain):
    def events(self, whole):
        return json.loads(json.dumps(super().events(whole)).replace('"index": 1', '"index": 0'))


class InventsASearch(Plain):
    def choice(self, blocks):
        search = {"type": "tool_use", "id": "srvtoolu_1", "name": "web_search", "input": {}}
        return super().choice([*blocks, search])


class RefusesEverything(Plain):
    async def handle(self, request):
        print("no such model", flush=True)
        return web.json_response({"error": "no such model"}, status=400)


if __name__ == "__main__":
    kind, _, port, *backends = sys.argv[1:]
    application = web.Application(client_max_size=2**25)
    application.router.add_post(
        "/v1/chat/completions", globals()[kind]([one.partition("=")[2] for one in backends]).handle
    )
    web.run_app(application, host="127.0.0.1", port=int(port), access_log=None, print=None, shutdown_timeout=0.1)
