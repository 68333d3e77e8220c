"""The proxy beside vllm-router, Portkey and LiteLLM's server, each sealed on loopback: `make perf-gateways`."""

import json
import select
import socket
from contextlib import ExitStack, contextmanager

import aiohttp

from harness.targets.gateway.file import KEY_VARIABLE
from tests.perf.backend import mock_backend
from tests.perf.conversations import MODEL
from tests.perf.figures import Figure, as_they_come, median_ratio
from tests.perf.proxy import TRAFFIC, redis_if_available
from tests.perf.servers import ON_SQLITE, ROOT, new_folder, start, usual_servers
from tests.perf.streams import event_costs, event_figures
from tests.perf.turns import turn_costs, turn_figures
from tests.support import free_port, write

VLLM_ROUTER = "vllm-router"
PORTKEY = "Portkey"
LITELLM = "LiteLLM"

# For our CPU against theirs, in a turn and in an event. vllm-router's figure is the goal, and no limit.
LIMITS = {VLLM_ROUTER: None, PORTKEY: 1, LITELLM: 1}
PASSES = 5
# Portkey and LiteLLM are slow, and are set up for Chat alone.
_CASES_FOR_ALL = ("chat", "small")
_KEY = "sk-made-up-for-this-benchmark-0123456789"


@contextmanager
def _refusing_server():
    """Gives the URL of a server that serves nobody. A call stays in its queue, and fails the benchmark."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        callers, _, _ = select.select([listener], [], [], 0)
        assert not callers, "a gateway tried to call out"


def _sealed_folder(stack):
    """The seals of Portkey and LiteLLM note there what they refuse."""
    folder = new_folder(stack)

    def check():
        assert not (folder / "refused.log").exists(), "a gateway tried to call out"

    stack.callback(check)
    return folder


async def _vllm_router(stack, backend):
    folder = new_folder(stack)
    refusing = stack.enter_context(_refusing_server())
    environment = {"HOME": folder, "TMPDIR": folder, "HF_HUB_OFFLINE": 1, "HF_ENDPOINT": refusing}
    proxies = {"http_proxy": refusing, "https_proxy": refusing, "all_proxy": refusing, "no_proxy": "127.0.0.1"}
    for name, value in proxies.items():
        environment[name] = value
        environment[name.upper()] = value
    port = free_port()
    command = [
        *("env", "-i", *[f"{name}={value}" for name, value in environment.items()]),
        *(ROOT / ".venv-vllm-router/bin/python", "-m", "vllm_router.launch_router"),
        *("--host", "127.0.0.1", "--port", port),
        *("--prometheus-host", "127.0.0.1", "--prometheus-port", free_port()),
        *("--policy", "consistent_hash", "--worker-urls", backend.url),
    ]
    return await start(stack, folder, port, command)


async def _portkey(stack, backend):
    seal = ROOT / "docs/examples/llm-gateways/loopback.cjs"
    script = ROOT / ".gateways/node_modules/@portkey-ai/gateway/build/start-server.js"
    config = {"provider": "openai", "api_key": "any", "custom_host": f"{backend.url}/v1"}
    port = free_port()
    command = ["node", "-r", seal, script, f"--port={port}", "--headless"]
    return await start(stack, _sealed_folder(stack), port, command, {"x-portkey-config": json.dumps(config)})


async def _litellm(stack, backend):
    folder = _sealed_folder(stack)
    model = {
        "model_name": MODEL,
        "litellm_params": {"model": f"openai/{MODEL}", "api_base": f"{backend.url}/v1", "api_key": "any"},
    }
    settings = {"model_list": [model], "general_settings": {"disable_model_info_refresh": True}}
    config = write(folder, json.dumps(settings), "litellm/config.yaml")
    port = free_port()
    command = [
        *("env", f"{KEY_VARIABLE}={_KEY}"),
        *(ROOT / ".venv-proxy/bin/python", ROOT / "tests/scorecard/sealed_litellm.py"),
        *("--port", port, "--config", config),
    ]
    return await start(stack, folder, port, command, {"authorization": f"Bearer {_KEY}"})


def _comparisons(title, cpu):
    for name, limit in LIMITS.items():
        if name in cpu:
            yield Figure(f"{title}, {ON_SQLITE}: CPU / {name}", median_ratio(cpu[ON_SQLITE], cpu[name]), limit=limit)


async def _figures():
    async with mock_backend() as backend, aiohttp.ClientSession() as session:
        with ExitStack() as stack:
            fast = await usual_servers(stack, backend, redis_if_available(stack))
            fast[VLLM_ROUTER] = await _vllm_router(stack, backend)
            every = fast | {PORTKEY: await _portkey(stack, backend), LITELLM: await _litellm(stack, backend)}
            for case, traffic in TRAFFIC.items():
                costs = await turn_costs(session, backend, every if case in _CASES_FOR_ALL else fast, traffic, PASSES)
                yield turn_figures(traffic.title, costs, limits={})
                yield _comparisons(traffic.title, costs.cpu)
            events = await event_costs(session, backend, every, PASSES)
            yield event_figures(events, limits={})
            yield _comparisons("a streamed event", events)


def measure():
    return as_they_come(_figures())
