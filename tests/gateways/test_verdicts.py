"""Every gateway gets a verdict, and what could show nothing is never a pass."""

import json

import pytest

from tests.gateways.helpers import failures, gate, gateway_file, translator_file
from tests.support import cli, code_blocks, write

pytestmark = pytest.mark.long

CHAT, LOOP, TITLE = (f"{name}@openai-chat" for name in ("a-chat-arrives", "tool-loop", "title-call-in-a-long-loop"))
OUTAGE, UPLOAD, CACHE = (
    f"{name}@openai-chat" for name in ("failover-between-turns", "uploaded-file", "replicas-keep-the-prompt-cache")
)


def apart(report):
    return {entry["scenario"]: entry["kind"] for entry in report.get("inconclusive", ())}


def graded(report):
    return {row["scenario"] for row in report["rows"]}


def test_with_one_backend_the_rest_is_counted_apart_and_fails_only_under_strict(tmp_path):
    path, only = translator_file(tmp_path, "Plain"), [CHAT, LOOP, OUTAGE, UPLOAD]
    result, report = gate(path, "--junit", tmp_path / "junit.xml", only=only)
    assert result.stdout.startswith("PASS: 3/3 steps passed in 1 scenario; 3 scenarios not exercised;"), result.stderr
    assert (graded(report), apart(report)) == ({CHAT}, dict.fromkeys(only[1:], "not exercised"))
    assert 'skipped="3"' in (tmp_path / "junit.xml").read_text()
    assert gate(path, "--strict", only=only[:2])[0].exit_code == 1


def test_a_router_by_name_is_judged_on_what_it_does(tmp_path):
    path = translator_file(tmp_path, "RoutesByName", backends=2, more="side_model: small\n")
    result, report = gate(path, only=[LOOP, TITLE, OUTAGE])
    assert (result.exit_code, graded(report), set(apart(report))) == (0, {TITLE}, {LOOP, OUTAGE})


def test_a_rule_for_long_contexts_is_found_to_move_a_loop(tmp_path):
    _, report = gate(translator_file(tmp_path, "MovesLongContexts", backends=2), only=["a-loop-that-grows-long@*"])
    assert "tool_loop_stays" in failures(report)["a-loop-that-grows-long@openai-chat/large-result"]


def test_a_second_backend_that_is_never_reached_fails_the_run_after_its_other_verdicts(tmp_path):
    result, report = gate(translator_file(tmp_path, "RoutesByName", backends=2), only=[CHAT])
    assert (result.exit_code, report["passed"], report["unreached"], graded(report)) == (1, False, ["west"], {CHAT})
    assert "No request reached west" in result.stdout


def test_a_gateway_that_hangs_keeps_the_results_so_far(tmp_path):
    result, report = gate(gateway_file(tmp_path, "HangsInAnOutage"), "--timeout", "4", only=[OUTAGE, LOOP])
    assert (result.exit_code, graded(report)) == (3, {LOOP})
    assert "gave no whole answer within 4 s" in report["error"]


def test_two_keys_on_one_url_are_two_backends(tmp_path):
    path = gateway_file(tmp_path, "AddsKeys")
    east, west = (line.partition("port: ")[2].rstrip("}") for line in path.read_text().splitlines() if "{port" in line)
    text = (
        path.read_text()
        .replace(f"{east}}}", f"{east}, key: key-of-east}}")
        .replace(f"{west}}}", f"{east}, key: key-of-west}}")
    )
    result, _ = gate(write(tmp_path, text.replace(west, east), path.name), "--strict", only=[LOOP])
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(("kind", "failed"), [("Example", []), ("Right", [f"{CACHE}/hold"])])
def test_replicas_must_keep_a_conversation_s_cache(tmp_path, kind, failed):
    path = gateway_file(tmp_path, kind)
    assert gate(path, only=[CACHE])[0].exit_code == 2
    path.write_text(path.read_text().replace("{port:", "{boundary: one, port:"))
    result, report = gate(path, only=[CACHE])
    assert (graded(report), list(failures(report))) == ({CACHE}, failed)
    assert ("on one replica" in result.stderr) == bool(failed)


def imported(tmp_path, records):
    cli("import", write(tmp_path, records, "capture.jsonl"), "--output", corpus := tmp_path / "refund.yaml")
    return corpus


@pytest.mark.parametrize(("kind", "failed"), [("Right", []), ("Random", ["refund-1/request-2"])])
def test_an_imported_incident_is_played(tmp_path, kind, failed):
    corpus = imported(tmp_path, code_blocks("docs/incident.md", "jsonl")[0])
    result, report = gate(gateway_file(tmp_path, kind), corpus, "--strict", only=())
    assert (result.exit_code, len(report["rows"]), list(failures(report))) == (len(failed), 2, failed)


def test_an_incident_with_a_stored_history_is_played_only_in_its_own_api(tmp_path):
    def record(model, name, **request):
        answer = {"id": name, "output": [{"type": "message", "role": "assistant", "content": [{"text": "Yes."}]}]}
        fields = {"request": {"input": "Hello.", **request}, "response": answer}
        return json.dumps({"api": "openai-responses", "model": model, "status": 200, **fields}) + "\n"

    corpus = imported(tmp_path, record("small", "resp_1") + record("large", "resp_2", previous_response_id="resp_1"))
    assert list(failures(gate(gateway_file(tmp_path, "Random"), corpus, only=())[1])) == ["refund-1/request-2"]
    assert gate(translator_file(tmp_path, "Plain"), corpus, only=())[1]["unsupported"][0]["scenario"] == "refund-1"
