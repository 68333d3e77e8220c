"""Traffic between an agent and the emulators, saved in each kind of capture."""

import base64
import copy
import gzip
import json

import yaml
import zstandard
from msgspec.structs import replace

from harness.providers.apis import APIS, as_sent, reply_parts
from harness.providers.emulator import FaultScript, Providers
from harness.providers.events import framed
from harness.providers.parts import Backend, Part, Reply, of_kind
from harness.targets import Capabilities
from tests.miniatures import TakesProposals
from tests.support import READ, cli, replayed, write

KEY = "sk-PRIVATE-key"


class Follower(TakesProposals):
    """It does what the recorded router did, and hears no responses."""

    capabilities = Capabilities(evidence="a test", honours=(*APIS, "missing_identity"))


class Agent:
    """It adds each of its requests to `log`, as a line of a JSON Lines capture."""

    def __init__(self, api, log=None, *, session="", stream=False, providers=None):
        self.api, self.log, self.stream = api, [] if log is None else log, stream
        self.providers = providers or Providers({"east": Backend(), "west": Backend()})
        self.headers = {"Cookie": "PRIVATE-cookie"} | ({"X-Claude-Code-Session-Id": session} if session else {})
        self.history = []

    def says(self, text):
        self.history += APIS[self.api].render([Part("user", text)])
        return self

    def asks(self, model, *, calls=0, reasons=False, fails=None, **fields):
        speech = APIS[self.api]
        body = speech.request(
            list(self.history), model, tools=[replace(READ, name="PRIVATE_tool")], reasons=reasons, stream=self.stream
        )
        path, headers, body = as_sent(self.api, body | fields, model, KEY, stream=self.stream)
        reply = Reply(calls=calls, reasons=reasons, text="" if calls else f"PRIVATE answer {len(self.log)}")
        self.providers.script = FaultScript(reply=reply, failures={model: fails} if fails else {})
        response = self.providers.handle(model, self.api, body, stream=self.stream)
        text = b"".join(map(framed, response.payloads)).decode()
        self.log.append(
            {
                "url": f"https://PRIVATE.example{path}{'&' if '?' in path else '?'}key={KEY}",
                "headers": headers | self.headers,
                "request": body,
                "status": response.status,
                "response": text if response.is_stream else response.payloads[0],
            }
        )
        self.whole = speech.assemble(response.payloads) if response.is_stream else response.payloads[0]
        if response.status == 200 and self.whole:
            self.history += speech.returned(self.whole)
            self.history += speech.render(
                [
                    Part("result", "PRIVATE result", call.id, at="PRIVATE_tool")
                    for call in of_kind(reply_parts(self.api, self.whole), "call")
                ]
            )
        return self


def healthy(api, **options):
    agent = Agent(api, **options).says("PRIVATE question").asks("east", calls=2).asks("east", calls=1).asks("east")
    if api == "gemini":
        agent.history = copy.deepcopy(agent.history)
        for part in (part for content in agent.history for part in content["parts"]):
            part.pop("thoughtSignature", None)
    return agent.says("PRIVATE follow-up").asks("west").log


def incident(api, **options):
    """The third request takes a tool loop to another model."""
    agent = Agent(api, **options).says("PRIVATE question")
    return agent.asks("east", calls=1, reasons=True).asks("east", calls=1, reasons=True).asks("west", reasons=True).log


def _text(body):
    return body if isinstance(body, str) else json.dumps(body)


def json_lines(log):
    return "".join(json.dumps(line) + "\n" for line in log)


def pretty(log):
    return "".join(json.dumps(line, indent=2) + "\n" for line in log)


def har(log, content=lambda text: {"text": text}):
    entries = [
        {
            "request": {
                "method": "POST",
                "url": line["url"],
                "headers": [{"name": name, "value": value} for name, value in line["headers"].items()],
                "postData": {"text": _text(line["request"])},
            },
            "response": {"status": line["status"], "content": content(_text(line["response"]))},
        }
        for line in log
    ]
    return json.dumps({"log": {"entries": entries}}, indent=2)


def cassette(log, body=lambda value: {"body": {"string": _text(value)}}, dump=yaml.safe_dump):
    interactions = [
        {
            "request": {
                "method": "POST",
                "uri": line["url"],
                "headers": {name: [value] for name, value in line["headers"].items()},
                "body": _text(line["request"]),
            },
            "response": {"status": {"code": line["status"]}, **body(line["response"])},
        }
        for line in log
    ]
    return dump({"interactions": interactions, "version": 1})


def interactions_of(log):
    return cassette(log, dump=dict)["interactions"]


def ruby_cassette(log, body=lambda text: {"encoding": "UTF-8", "string": text}, dump=yaml.safe_dump):
    interactions = [
        {
            "request": one["request"] | {"method": "post", "body": body(one["request"]["body"])},
            "response": one["response"] | {"body": body(one["response"]["body"]["string"])},
            "recorded_at": "Sat, 31 Jan 2026 09:00:00 GMT",
        }
        for one in interactions_of(log)
    ]
    return "---\n" * (dump is yaml.safe_dump) + dump({"http_interactions": interactions, "recorded_with": "VCR 6.3.1"})


def langchain_cassette(log, pack=bytes):
    interactions = interactions_of(log)
    requests = [one["request"] | {"body": pack(one["request"]["body"].encode())} for one in interactions]
    responses = [one["response"] for one in interactions]
    return gzip.compress(yaml.safe_dump({"requests": requests, "responses": responses}).encode())


FORMATS = {
    "pretty JSON": pretty,
    "a JSON list": json.dumps,
    "a pretty JSON list": lambda log: json.dumps(log, indent="\t"),
    "gzipped JSON Lines": lambda log: b"".join(gzip.compress(json_lines([line]).encode()) for line in log),
    "Ruby's cassette": ruby_cassette,
    "Ruby's binary cassette": lambda log: ruby_cassette(log, lambda text: {"string": text.encode()}).replace(
        "!!binary", "!binary"
    ),
    "Ruby's cassette in JSON": lambda log: ruby_cassette(
        log, lambda text: {"base64_string": base64.encodebytes(text.encode()).decode()}, json.dumps
    ),
    "LangChain's cassette": langchain_cassette,
    "requests in zstd": lambda log: langchain_cassette(log, zstandard.compress),
    "JSON Lines": json_lines,
    "HAR": har,
    "HAR in base64": lambda log: har(
        log, lambda text: {"text": base64.b64encode(text.encode()).decode(), "encoding": "base64"}
    ),
    "cassette": cassette,
    "cassette in JSON": lambda log: cassette(log, dump=json.dumps),
    "parsed cassette": lambda log: cassette(
        log, lambda value: {"body": {"string": value}} if isinstance(value, str) else {"parsed_body": value}
    ),
    "gzipped cassette": lambda log: cassette(
        log, lambda value: {"body": {"string": gzip.compress(_text(value).encode())}}
    ),
}


def failing(path, target=None):
    return [f"{row.scenario}/{row.step}" for row in replayed(path, target).rows if row.failures]


def imported(folder, capture, *options):
    """The result of `import`, and the file that it was to write."""
    output = folder / "incident.yaml"
    source = write(folder, json_lines(capture) if isinstance(capture, list) else capture, "capture")
    return cli("import", source, "--output", output, "--force", *options), output
