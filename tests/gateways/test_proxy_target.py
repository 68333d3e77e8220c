"""`--target proxy:FILE` gates an operator's own file, and touches nothing that the file names."""

import json
import select
import socket
import subprocess
import sys

import pytest
import yaml

from harness.support.files import shipped
from harness.targets.proxy import lanes
from harness.targets.proxy.lanes import read_plan
from harness.targets.proxy.stand_in import stand_in_for
from tests.gateways.helpers import causes
from tests.support import cli, code_blocks, write

CHAT, MESSAGES = "openai-chat", "anthropic-messages"
LOOP = f"tool-loop@{CHAT}"
SECRET = "made-up-secret-of-the-operator"
OWN = {"url": "http://127.0.0.1:1", "apis": [CHAT]}
BEDROCK = {"url": "https://bedrock-runtime.eu-west-1.amazonaws.com", "platform": "bedrock"}
VERTEX = {"url": "https://aiplatform.googleapis.com/v1/projects/acme/locations/global", "platform": "vertex"}
AZURE = {"url": "https://acme.openai.azure.com/openai/deployments/coder", "add_version": False}


def proxy_file(folder, backends, **settings):
    document = {"schema_version": "routing-harness-proxy.v1", "backends": backends, **settings}
    return write(folder, yaml.safe_dump(json.loads(json.dumps(document)), sort_keys=False), "own/proxy.yaml")


def gate(path, *options, only=(LOOP,), env=None):
    report, globs = path.parent.with_name("report.json"), [word for glob in only for word in ("--only", glob)]
    result = cli("run", "--target", f"proxy:{path}", "--report", report, *globs, *options, env=env)
    return result, json.loads(report.read_bytes()) if report.exists() else None


def lanes_in(path):
    return [(lane.route, lane.model, lane.client, lane.apis, [*lane.backends]) for lane in read_plan(path).lanes]


def test_nothing_that_the_file_names_is_touched_or_shown(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as real, socket.create_server(("127.0.0.1", 0)) as running:
        url = f"http://127.0.0.1:{real.getsockname()[1]}"
        own = OWN | {"url": url, "headers": {"x-token": SECRET}, "query": {"sig": SECRET}}
        backends = {
            "east": own | {"key_env": "UNSET_KEY", "weight": 1000},
            "west": own | {"key_command": ["touch", str(tmp_path / "own/ran")], "prices": {"prompt": 1e-7}},
            "north": own | {"key_file": "missing", "dialect": "deepseek"},
            "south": own | {"pass_client_key": True},
        }
        clients = {"team": {"key_env": "UNSET_TEAM_KEY"}}
        path = proxy_file(tmp_path, backends, port=running.getsockname()[1], clients=clients, store_env="STORE")
        env = {"STORE": url.replace("http", "redis"), "ROUTING_HARNESS_KEY": SECRET, "NO_PROXY": None, "no_proxy": None}
        env |= dict.fromkeys(("HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "ALL_PROXY"), url)
        result, report = gate(path, "--strict", env=env)
        assert select.select([real, running], [], [], 0)[0] == []
    assert result.exit_code == 0, result.output
    assert {row["scenario"] for row in report["rows"]} == {LOOP}
    assert list(path.parent.iterdir()) == [path]
    assert SECRET not in result.output + json.dumps(report)


def test_the_copy_has_no_secret_store_or_capture():
    own = OWN | {"headers": {"x-token": SECRET, "Anthropic-Beta": "a-beta"}, "query": {"sig": SECRET}}
    kept = dict.fromkeys(("store", "store_env", "capture", "capture_max_mib", "host"), SECRET)
    written = {
        "backends": {"east": own | {"key_command": SECRET}, "aws": BEDROCK, "google": VERTEX},
        "clients": {"team": {"key_env": [SECRET, SECRET], "key_file": SECRET}},
        **kept,
    }
    copy, environment = stand_in_for(written, 4001, dict.fromkeys(written["backends"], "http://127.0.0.1:9101"))
    assert SECRET not in json.dumps(copy)
    assert copy.keys().isdisjoint(kept)
    assert copy["backends"]["east"]["headers"]["Anthropic-Beta"] == "a-beta"
    # With a key, no cloud's library looks for credentials.
    assert all(environment[one["key_env"]] for one in [*copy["backends"].values(), copy["clients"]["team"]])


@pytest.mark.long
def test_each_route_is_gated_and_a_failure_names_its_own(tmp_path):
    routes = {"good-*": {"to": ["east", "west"]}, "bad-*": {"to": ["azure"]}}
    path = proxy_file(tmp_path, {"east": OWN, "west": OWN, "azure": AZURE | {"apis": [CHAT]}}, routes=routes)
    result, report = gate(path)
    assert (result.exit_code, report["deterministic"]) == (1, True)
    assert "Resource not found" in result.stderr  # It has no api-version.
    assert [row["explanation"] for row in report["rows"] if row["failures"]] == [
        "it fails on the route bad-*, asked for bad-agent"
    ]
    known = write(tmp_path, "".join(f"cause: {cause}\n" for cause in causes(report)), "known.txt")
    result, again = gate(path, "--known-failures", known)
    assert result.exit_code == 0
    del again["known_failures"], again["rows"][-1]["known_failure"]
    assert again == report


@pytest.mark.long
def test_a_client_may_use_the_file_that_a_scenario_attaches(tmp_path):
    backends = {name: {"url": OWN["url"]} for name in ("east", "west")}
    path = proxy_file(tmp_path, backends, clients={"team": {"key_env": "UNSET_KEY"}})
    result, report = gate(path, "--strict", only=["uploaded-file"])
    assert result.exit_code == 0, result.output
    assert report["scenarios"] == 4


def test_a_request_that_leaves_its_lane_fails(tmp_path, monkeypatch):
    monkeypatch.setattr(lanes, "may_use", lambda policy, constraints, name: name != "west")
    result, report = gate(proxy_file(tmp_path, {"east": OWN, "west": OWN}), only=[f"a-chat-arrives@{CHAT}"])
    assert result.exit_code == 1
    assert causes(report)


@pytest.mark.long
def test_the_clouds_pass_without_credentials(tmp_path):
    path = proxy_file(tmp_path, {"aws": BEDROCK, "google": VERTEX})
    result, report = gate(path, "--strict", only=[f"streamed-loop@{MESSAGES}", f"fields-messages-[od]*@{MESSAGES}"])
    assert result.exit_code == 0, result.output
    assert f"streamed-loop@{MESSAGES}" in {row["scenario"] for row in report["rows"]}


@pytest.mark.parametrize(("other", "is_played"), [(VERTEX, False), (OWN | {"apis": [MESSAGES]}, True)])
def test_a_scenario_is_left_out_if_every_platform_lacks_its_feature(tmp_path, other, is_played):
    result, _ = gate(proxy_file(tmp_path, {"aws": BEDROCK, "other": other}), "--list", only=())
    assert f"tool-loop@{MESSAGES}" in result.stdout
    assert (f"uploaded-file@{MESSAGES}" in result.stdout) is is_played
    assert LOOP not in result.stdout


def test_a_proxy_that_only_observes_gets_no_pass(tmp_path):
    result, _ = gate(proxy_file(tmp_path, {"east": OWN}, mode="observe"))
    assert result.exit_code == 1
    assert result.stdout.startswith("INCOMPLETE")
    assert "mode: observe" in result.stdout


def test_one_backend_is_judged_on_what_it_relays(tmp_path):
    routes = {"*": {"to": ["east"]}, "late": {"to": ["east"]}}
    path = proxy_file(tmp_path, {"east": OWN}, routes=routes)
    result, report = gate(path, only=[LOOP, f"a-chat-arrives@{CHAT}"])
    assert result.exit_code == 0, result.output
    assert [(one["scenario"], one["kind"]) for one in report["inconclusive"]] == [(LOOP, "not exercised")]
    gap = "Not gated: the route late, since no model's name was found that it serves"
    assert gap in result.stdout
    assert gap in report["evidence"]
    assert list(path.parent.iterdir()) == [path]


def test_models_and_clients_that_reach_other_backends_get_lanes_of_their_own(tmp_path):
    backends = {
        "east": OWN | {"region": "us"},
        "west": OWN | {"region": "eu", "models": {"*-sonnet": None}},
        "idle": OWN,
    }
    clients = {
        "all": {"key_env": "A"},
        "same": {"key_env": "B", "constraints": {"max_cost": 1}},
        "eu": {"key_env": "C", "constraints": {"regions": ["eu"]}},
        "none": {"key_env": "D", "constraints": {"allowed": ["idle"]}},
    }
    path = proxy_file(tmp_path, backends, routes={"claude-[45]?*": {"to": ["east", "west"]}}, clients=clients)
    assert [lane[1:] for lane in lanes_in(path)] == [
        ("claude-4aagent", "all", (CHAT,), ["east"]),
        ("claude-4aagent-sonnet", "all", (CHAT,), ["east", "west"]),
        ("claude-4aagent-sonnet", "eu", (CHAT,), ["west"]),
    ]
    assert [gap.partition(",")[0] for gap in read_plan(path).gaps] == [
        "the backend idle",
        "the max_cost of the client same",
        "the client none",
    ]


def test_a_route_behind_a_wider_one_is_found_by_another_name(tmp_path):
    path = proxy_file(tmp_path, {"east": OWN}, routes={"a*": {"to": ["east"]}, "*": {"to": ["east"]}})
    assert [lane[0] for lane in lanes_in(path)] == ["a*", "*"]


def test_azure_is_asked_only_in_the_api_that_it_has(tmp_path):
    assert lanes_in(proxy_file(tmp_path, {"azure": AZURE})) == [("*", "agent", "", (CHAT,), ["azure"])]


@pytest.mark.long
def test_no_emulator_answers_in_an_api_that_its_vendor_lacks(tmp_path):
    path = proxy_file(
        tmp_path, {"east": {"url": "https://api.anthropic.com"}, "west": {"url": "https://api.openai.com"}}
    )
    assert [lane[3:] for lane in lanes_in(path)] == [((CHAT, "openai-responses"), ["west"]), ((MESSAGES,), ["east"])]
    _, report = gate(path, only=[f"{name}@openai-responses" for name in ("outage-in-a-loop", "a-chat-arrives")])
    assert [one["scenario"] for one in report["inconclusive"]] == ["outage-in-a-loop@openai-responses"]
    assert causes(report) == []


def test_the_manual_shows_what_is_gated(tmp_path):
    plan = read_plan(write(tmp_path, code_blocks("docs/gateway.md", "yaml")[-1], "proxy.yaml"))
    assert plan.lines() == code_blocks("docs/gateway.md", "text")[-1].splitlines()


@pytest.mark.parametrize(
    ("routes", "message"),
    [
        ({"*": {"to": ["eats"]}}, 'proxy.yaml:12:7: "eats" is not a backend'),
        ({"other": {"to": ["east"]}}, "proxy.yaml:1:1: nothing in it can be gated"),
    ],
)
def test_a_bad_file_is_bad_input(tmp_path, routes, message):
    result, report = gate(proxy_file(tmp_path, {"east": OWN | {"models": {"one": None}}}, routes=routes))
    assert (result.exit_code, report) == (2, None)
    assert message in result.stderr


@pytest.mark.long
def test_explain_and_the_pytest_plugin_take_the_target(tmp_path):
    target = f"proxy:{proxy_file(tmp_path, {'east': OWN, 'west': OWN})}"
    assert "Step result: pass" in cli("explain", "--target", target, f"{LOOP}/result").stdout
    corpus = write(tmp_path, (shipped("corpus/live") / "loops.yaml").read_text())
    options = ["--routing-corpus", corpus, "--routing-target", target, "-k", "streamed-loop", corpus]
    done = subprocess.run([sys.executable, "-m", "pytest", *options], cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed, 6 skipped" in done.stdout, done.stdout


def test_init_writes_a_workflow_for_the_file(tmp_path):
    result = cli("init", tmp_path, "--target", "proxy:proxy.yaml")
    assert "routing-harness run --target proxy:proxy.yaml" in result.stdout
    assert lanes_in(tmp_path / "proxy.yaml") == [("*", "agent", "", (MESSAGES,), ["first", "second"])]
