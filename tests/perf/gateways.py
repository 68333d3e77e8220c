"""The proxy beside Portkey and LiteLLM's server, each sealed on loopback: `make perf-gateways`."""

import asyncio
import json
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness.targets.gateway.file import KEY_VARIABLE
from tests.perf.figures import Figure
from tests.perf.proxy import OURS, ROOT, cost_figures, costs, start, usual_servers
from tests.support import write

_KEY = "sk-made-up-for-this-benchmark-0123456789"


def _portkey(stack, folder, url):
    seal = ROOT / "docs/examples/llm-gateways/loopback.cjs"
    script = ROOT / ".gateways/node_modules/@portkey-ai/gateway/build/start-server.js"
    config = {"x-portkey-config": json.dumps({"provider": "openai", "api_key": "any", "custom_host": f"{url}/v1"})}
    return start(stack, folder, lambda port: ["node", "-r", seal, script, f"--port={port}", "--headless"], config)


def _litellm(stack, folder, url):
    model = {
        "model_name": "mock",
        "litellm_params": {"model": "openai/mock", "api_base": f"{url}/v1", "api_key": "any"},
    }
    settings = {"model_list": [model], "general_settings": {"disable_model_info_refresh": True}}
    config = write(folder, json.dumps(settings), "litellm/config.yaml")
    command = [
        "env",
        f"{KEY_VARIABLE}={_KEY}",
        ROOT / ".venv-proxy/bin/python",
        ROOT / "tests/scorecard/sealed_litellm.py",
    ]
    return start(
        stack, folder, lambda port: [*command, "--port", port, "--config", config], {"authorization": f"Bearer {_KEY}"}
    )


def measure():
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        servers = usual_servers(stack, folder := Path(name))
        others = {"Portkey": _portkey, "LiteLLM": _litellm}
        servers |= {name: starter(stack, folder, servers["direct"].url) for name, starter in others.items()}
        measured = asyncio.run(costs(servers, rounds=5))
        assert not (folder / "refused.log").exists()
    yield from cost_figures(measured)
    for name in others:
        yield Figure(f"the proxy / {name}: CPU for a turn", measured[OURS][0] / measured[name][0], limit=1)
        yield Figure(f"the proxy / {name}: CPU for an event", measured[OURS][2] / measured[name][2], limit=1)
