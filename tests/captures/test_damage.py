"""What cannot be read is skipped and placed, and the rest is imported."""

import gzip
import json

import pytest

from tests.captures.traffic import cassette, har, healthy, imported, incident, json_lines, pretty
from tests.support import cli, write

LOG = incident("openai-chat")
LINES = json_lines(LOG).encode().splitlines(keepends=True)
CUT = '{"api": "gemini", "request": {"contents": "\N{SNOWMAN}'.encode()


@pytest.mark.parametrize("place", [0, 1, 3], ids=["first", "inner", "last"])
@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (CUT, "invalid JSON"),
        (CUT[:-1], "invalid JSON"),
        (CUT[:-1] + b'"}}', "byte 0xE2 is not valid UTF-8"),
        (b'{"request": ', "invalid JSON"),
        (b'ssages": []}, "status": 200}', "invalid JSON"),
        (b'{"request": {}}', 'the record needs a "url" or an "api"'),
        (b'{"request": {}, "api": "gemni"}', '"gemni"'),
        (b'{"request": {}, "api": "gemini", "time": "noon"}', '"time" must be'),
        (b'{"request": {}, "api": "gemini", "time": 1769850002000}', "time"),
        (b'{"a":' * 100_000, "nested too deeply"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_one_damaged_line_is_skipped(damage, problem, place, tmp_path):
    whole = imported(tmp_path, LOG)[1].read_text()
    result, path = imported(tmp_path, b"".join([*LINES[:place], damage + b"\n" * (place < 3), *LINES[place:]]))
    assert (result.exit_code, path.read_text()) == (0, whole)
    (skipped,) = [line for line in result.stdout.splitlines() if line.startswith("Skipped")]
    assert skipped.startswith(f"Skipped: {tmp_path / 'capture'}:{place + 1}:")
    assert problem in skipped
    assert f"capture, line {3 + (place < 3)}, status" in result.stdout


@pytest.mark.parametrize("save", [pretty, lambda log: json.dumps(log, indent=2)], ids=["records", "list"])
def test_pretty_json_that_is_cut_keeps_its_whole_records(save, tmp_path):
    text = save([*LOG, LOG[0]])[:-40].rstrip()
    result, _ = imported(tmp_path, text)
    assert f"capture:{len(text.splitlines())}:" in result.stdout
    assert "3 steps, 1 incident, no verdict on 1 record" in result.stdout


@pytest.mark.parametrize(("save", "field"), [(har, '"url"'), (cassette, "uri:")])
def test_one_damaged_entry_is_skipped(save, field, tmp_path):
    result, _ = imported(tmp_path, save([LOG[0], *LOG]).replace(field, field.replace("ur", "hos"), 1))
    assert "missing field" in result.stdout
    assert "3 steps, 1 incident, no verdict on 1 record" in result.stdout


def test_a_folder_is_read_with_its_subfolders(tmp_path):
    for name, line in zip(("a.jsonl", "b/c.jsonl", "d.jsonl"), LINES, strict=True):
        write(tmp_path / "logs", line, name)
    for name, text in {".gitkeep": "", ".git/HEAD": "ref: main", "b/empty.jsonl": "\n"}.items():
        write(tmp_path / "logs", text, name)
    result = cli("import", tmp_path / "logs", "--output", tmp_path / "out.yaml")
    assert "1 scenario, 3 steps, 1 incident\n" in result.stdout


def test_an_empty_file_hides_nothing_and_an_unreadable_one_may(tmp_path):
    files = [write(tmp_path, json_lines(healthy("gemini")), "log"), write(tmp_path, "", ".gitkeep")]
    assert "4 steps, 0 incidents\n" in cli("import", *files, "--output", tmp_path / "1.yaml").stdout
    files.append(write(tmp_path, gzip.compress(LINES[0])[:-20], "cut.gz"))
    result = cli("import", *files, "--output", tmp_path / "2.yaml")
    assert "cut.gz:1:1: cannot be unpacked" in result.stdout
    assert "4 steps, no verdict on 1 record\n" in result.stdout


def test_the_output_may_not_be_among_a_folder_s_captures(tmp_path):
    capture = write(tmp_path, LINES[0], "log")
    assert cli("import", tmp_path, "--output", capture, "--force").exit_code == 2
    assert capture.read_bytes() == LINES[0]
