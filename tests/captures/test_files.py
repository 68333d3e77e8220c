"""Every kind of capture gives one corpus, and a bad one gets its position."""

import gzip
import json
import os
import subprocess
import sys

import pytest
import zstandard

from harness.documents.limits import MAX_FILE_BYTES
from tests.captures.traffic import FORMATS, har, healthy, imported, incident, json_lines, langchain_cassette
from tests.support import cli, replayed, write

LINE = json_lines(healthy("gemini")[:1])
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)) + "interactions: []"


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_every_format_gives_the_same_corpus(stream, tmp_path):
    log = json.loads(json.dumps(incident("openai-responses", session="s", stream=stream), sort_keys=True))
    corpora = {name: imported(tmp_path, save(log))[1].read_text() for name, save in FORMATS.items()}
    assert "request-3" in corpora["HAR"]
    assert [name for name, text in corpora.items() if text != corpora["HAR"]] == []


@pytest.mark.parametrize("kind", ["HAR", "JSON Lines", "cassette"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_capture_as_windows_saves_it_is_the_same(kind, encoding, tmp_path):
    text = FORMATS[kind](healthy("openai-chat"))
    clean = imported(tmp_path, text)[1].read_text()
    result, path = imported(tmp_path, f"\n{text}\n\n".replace("\n", "\r\n").encode(encoding))
    assert (result.exit_code, path.read_text()) == (0, clean)


def test_a_conversation_may_span_files(tmp_path):
    files = [write(tmp_path, json_lines([line]), f"{n}.jsonl") for n, line in enumerate(incident("gemini"))]
    assert "1 scenario, 3 steps, 1 incident" in cli("import", *files, "--output", tmp_path / "out.yaml").stdout


@pytest.mark.parametrize("method", ["rawPredict", "streamRawPredict"])
def test_claude_on_vertex_is_read_as_anthropic_s_api(method, tmp_path):
    url = f"https://vertex.example/v1/publishers/anthropic/models/claude:{method}"
    log = [line | {"url": url} for line in incident("anthropic-messages")]
    assert "1 scenario, 3 steps, 1 incident" in imported(tmp_path, log)[0].stdout


def test_a_line_may_name_its_api_and_model_and_leave_out_the_rest(tmp_path):
    log = [
        {"api": "gemini", "model": model, "request": line["request"], "response": line["response"]}
        for model, line in zip(("a", "a", "b"), incident("gemini"), strict=True)
    ]
    assert "line 3, status 400): a tool loop of a went to b" in imported(tmp_path, log)[0].stdout


@pytest.mark.parametrize(
    ("capture", "problem"),
    [
        ("", "1:1: no request could be imported"),
        ("Dear team,", "1:1: this is not a capture"),
        (gzip.compress(b"{}", mtime=0)[:-4], "1:1: cannot be unpacked"),
        (b'{"log": "\xff"}', "1:10: byte 0xFF is not valid UTF-8"),
        ('{"log": {"entries": [\n', "1:22: invalid JSON"),
        ('{"log": "cut sho', "1:9: invalid JSON: Unterminated string starting here"),
        ('{"log": {"entries": [\n  {"request": {"url": 5}}]}}', "2:23: "),
        ("[{}]", '1:2: missing field "request"'),
        ('{"a":' * 100_000, "1:1: the JSON is nested too deeply"),
        ("interactions:\n- request: {uri: x}\n", '2:3: missing field "response"'),
        ("interactions: [\n", "2:1: invalid YAML"),
        ("interactions: !!python/object:os.system {}", "1:15: invalid YAML"),
        ("interactions: " + "[" * 100_000, "nested deeper than the limit"),
        ("interactions: []\ninteractions: []", '2:15: "interactions" is given twice'),
        ("interactions: []\n---\ninteractions: []", "2:1: invalid YAML: a second document"),
        ('{"log": {"entries": []}}\n{}', "2:1: invalid JSON: Extra data"),
        ("interactions:\n- {request: 2026-13-45}", "2:3: invalid YAML"),
        (BOMB, "1:1: aliases expand"),
        (LINE[:50], "1:"),
        ('\n{"request": {}}', '2:1: the record needs a "url" or an "api"'),
        ('\n{"request": {}, "api": "gemni"}', "2:24: "),
        ('[\n  {"request": {},\n   "api": "gemni"}]', "3:11: "),
        ("requests: [{uri: x}]\nresponses: []", "1:1: it has 1 request and 0 responses"),
        ('{"log": {"entries": []}}', "1:1: no request could be imported"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_gets_its_position_and_nothing_is_written(capture, problem, tmp_path):
    result, path = imported(tmp_path, capture)
    assert (result.exit_code, path.exists()) == (2, False)
    assert result.stderr.startswith(f"{tmp_path / 'capture'}:")
    assert problem in result.stderr


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    os.truncate(path := write(tmp_path, "", "huge.har"), MAX_FILE_BYTES + 1)
    result = cli("import", path, "--output", tmp_path / "out.yaml")
    assert (result.exit_code, "over the limit of 256 MiB" in result.stderr) == (2, True)


def test_what_unpacks_past_the_limit_is_not_read(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.captures.compression.MAX_FILE_BYTES", 2**20)
    assert "1:1: cannot be unpacked: it is over the limit" in imported(tmp_path, gzip.compress(b" " * 2**21))[0].stderr
    bomb = langchain_cassette(healthy("gemini"), lambda body: zstandard.compress(body + b" " * 2**21))
    assert "Skipped 4 requests: its body is not a JSON object" in imported(tmp_path, bomb)[0].stdout


@pytest.mark.parametrize("options", [(), ("--keep-text",)])
def test_it_says_what_it_skipped_and_imports_the_rest(options, tmp_path):
    good = healthy("openai-chat")[0]
    deep = json.loads('{"content":' * 70 + "1" + "}" * 70)
    log = [
        good | {"url": "https://example.com/v1/embeddings"},
        good | {"request": ""},
        good | {"request": "a=b"},
        good | {"request": {"model": "east", "messages": 5}},
        good | {"request": {"messages": []}, "response": ""},
        good | {"request": good["request"] | {"thinking": deep}},
        good | {"request": good["request"] | {"messages": [{"role": "user", "content": "cut \ud83d"}]}},
    ]
    result, path = imported(tmp_path, har(log), *options)
    reasons = [line.partition(": ")[2].partition(" (first at ")[0] for line in result.stdout.splitlines()[:6]]
    assert reasons == [
        "not a request to one of the four APIs",
        "its body was not captured",
        "its body is not a JSON object",
        "malformed openai-chat body: $.messages must be a list",
        "it names no model",
        "its body is nested too deeply",
    ]
    assert "capture, entry 6)" in result.stdout
    assert [row.failures for row in replayed(path).rows] == [()]


def test_nothing_is_overwritten_unasked(tmp_path):
    capture, output = write(tmp_path, LINE, "capture.jsonl"), write(tmp_path, "mine")
    assert cli("import", capture, "--output", output).exit_code == 2
    assert cli("import", capture, "--output", capture, "--force").exit_code == 2
    assert (capture.read_text(), output.read_text()) == (LINE, "mine")
    assert cli("import", capture, "--output", output, "--force").exit_code == 0


@pytest.mark.parametrize("kind", ["JSON Lines", "a JSON list", "a pretty JSON list", "HAR", "cassette in JSON"])
@pytest.mark.parametrize("size", [1, 5])
def test_it_does_not_matter_where_a_read_ends(kind, size, tmp_path, monkeypatch):
    text = FORMATS[kind](incident("gemini")).replace('"version": 1', '"version": -1.5e+30')

    def outputs():
        return [imported(tmp_path, capture)[0].output for capture in (text, text[:-30])]

    expected = outputs()
    assert "3 steps, 1 incident" in expected[0]
    assert "invalid JSON" in expected[1]
    monkeypatch.setattr("harness.captures.source.CHUNK", size)
    monkeypatch.setattr("harness.captures.formats.records.CHUNK", size + 4)
    assert outputs() == expected


def test_a_capture_may_come_through_a_pipe(tmp_path):
    command = [sys.executable, "-m", "harness", "import", "/dev/stdin", "--output", tmp_path / "out.yaml"]
    capture = gzip.compress(har(incident("gemini")).encode())
    assert b"3 steps, 1 incident" in subprocess.run(command, input=capture, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "capture",
    [
        "usual: &usual {uri: /v1/responses, body: *BODY*}\ninteractions:\n- {request: *usual, response: {}}",
        "all: &all [{request: {uri: /v1/responses, body: *BODY*}, response: {}}]\ninteractions: *all",
        "requests:\n- {uri: /v1/responses, body: *BODY*, headers: &none {}}\nresponses:\n- {headers: *none}",
    ],
)
def test_an_alias_may_stand_for_any_part_of_a_cassette(capture, tmp_path):
    result, _ = imported(tmp_path, capture.replace("*BODY*", """'{"model": "east", "input": "Hello"}'"""))
    assert "1 scenario, 1 step, 0 incidents" in result.stdout


def test_requests_are_taken_in_the_order_of_their_times(tmp_path):
    log = [line | {"time": time} for time, line in enumerate(incident("gemini"), 1)]
    assert "line 1, status 400): a tool loop of east went to west" in imported(tmp_path, log[::-1])[0].stdout
