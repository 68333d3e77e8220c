"""The proxy passes the gate with each platform behind it. The backends demand made-up credentials."""

import json

import pytest
import yaml

from tests.gateways.helpers import EXAMPLES, failures, gate
from tests.support import on_free_ports, write

pytestmark = pytest.mark.long

KEY = "made-up-secret"
ENVIRONMENT = {"AWS_ACCESS_KEY_ID": "MADEUP", "AWS_SECRET_ACCESS_KEY": KEY, "BACKEND_KEY": KEY}
AZURE = {"add_version": False, "query": {"api-version": "2024-10-21"}, "key_header": "api-key"}

# The APIs, the path in a backend's URL, and its other settings in the proxy's file.
PLATFORMS = {
    "bedrock": (["anthropic-messages"], "", {"platform": "bedrock", "aws_region": "eu-west-1"}),
    "vertex": (
        ["anthropic-messages", "gemini"],
        "/v1/projects/acme/locations/global",
        {"platform": "vertex", "key_env": "BACKEND_KEY"},
    ),
    "azure": (["openai-chat"], "/openai/deployments/agent", AZURE | {"key_env": "BACKEND_KEY"}),
}


def platform_file(folder, platform):
    """The example of the protected gateway, with both backends on the platform."""
    apis, path, settings = PLATFORMS[platform]
    texts = on_free_ports(*((EXAMPLES / name).read_text() for name in ("protected.yaml", "config/proxy.yaml")))
    gateway, proxy = map(yaml.safe_load, texts)
    for name, backend in proxy["backends"].items():
        backend |= settings | {"url": backend["url"] + path}
        gateway["backends"][name]["key"] = KEY
    write(folder, json.dumps(proxy), "config/proxy.yaml")
    return write(folder, json.dumps(gateway | {"apis": apis}), "gateway.yaml")


@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_proxy_passes_a_slice_of_the_gate(tmp_path, platform):
    scenarios = [f"{name}@{api}" for name in ("tool-loop", "broken-streams") for api in PLATFORMS[platform][0]]
    result, report = gate(platform_file(tmp_path, platform), "--strict", only=scenarios, env=ENVIRONMENT)
    assert result.exit_code == 0, result.stdout + result.stderr
    assert failures(report) == {}
    assert {row["scenario"] for row in report["rows"]} == set(scenarios)
