"""Every kind of capture gives one corpus, and a bad one gets its position."""

import gzip
import json
import os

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
