"""How each client is started: with an empty environment and home, a made-up key, and every outside call turned off."""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness.providers.drafts import Favourite
from tests.support import write

HERE = Path(__file__).parent
MODULES = HERE.parents[1] / ".clients/node_modules"
TASK = "Read the note."
NOTE = "The parcel is in the shed."
KEY = "made-up"
RETRIES = 2
"""An impatient client's. With its defaults, one that meets a lasting error takes minutes to give up."""


class Program(NamedTuple):
    command: list | Callable
    environment: dict
    tool: Favourite
    dialect: str = "openai"


def _read(note, name="read", field="path"):
    return Favourite(name, {field: str(note)})


def _for_the_sdks(url):
    urls = {"OPENAI_BASE_URL": f"{url}/v1", "ANTHROPIC_BASE_URL": url}
    return urls | {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY}


def in_this_process(loop):
    """An SDK takes longer to import than to run, so its many runs share a process."""

    def program(url, home, note, refuser):
        # Loopback needs no certificates, and loading the usual ones takes most of a run.
        return Program(loop, _for_the_sdks(url) | {"SSL_CERT_DIR": str(home)}, _read(note))

    return program


def in_python(name, dialect="openai"):
    def program(url, home, note, refuser):
        environment = _for_the_sdks(url) | {"OPENAI_AGENTS_DISABLE_TRACING": "1", "LANGSMITH_TRACING": "false"}
        return Program([sys.executable, HERE / "agents_in_python.py", name, TASK], environment, _read(note), dialect)

    return program


def vercel(url, home, note, refuser):
    environment = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "NODE_PATH": str(MODULES)}
    return Program(["node", HERE / "vercel.cjs", TASK], environment, _read(note))


def claude_code(url, home, note, refuser):
    own = ("NONESSENTIAL_TRAFFIC", "FEATURE_FLAGS", "OFFICIAL_MARKETPLACE_AUTOINSTALL", "FAST_MODE", "WEB_FETCH")
    off = [f"CLAUDE_CODE_DISABLE_{name}" for name in own]
    off += [f"DISABLE_{name}" for name in ("TELEMETRY", "ERROR_REPORTING", "AUTOUPDATER", "GROWTHBOOK")]
    environment = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "ENABLE_CLAUDEAI_MCP_SERVERS": "false"}
    program = next(MODULES.glob("@anthropic-ai/claude-code-*/claude"))
    return Program([program, "-p", TASK], environment | dict.fromkeys(off, "1"), _read(note, "Read", "file_path"))


def impatient_claude_code(url, home, note, refuser):
    program = claude_code(url, home, note, refuser)
    return program._replace(environment=program.environment | {"CLAUDE_CODE_MAX_RETRIES": str(RETRIES)})


def resumed(program, words):
    """Claude Code's user comes back to the last conversation, and says something."""
    return program._replace(command=[program.command[0], "--continue", "-p", words])


_CODEX = """\
model_provider = "proxy"
chatgpt_base_url = "{refuser}"
check_for_update_on_startup = false
web_search = "disabled"
sandbox_mode = "danger-full-access" # Its sandbox needs namespaces. The one command that it is given reads a file.
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
features = {{ plugins = false, remote_plugin = false, apps = false }}
model_providers.proxy = {{ name = "proxy", base_url = "{url}/v1", env_key = "PROXY_KEY", wire_api = "responses" }}
model = "gpt-5.4"
"""


def codex(url, home, note, refuser):
    write(home, _CODEX.format(url=url, refuser=refuser), ".codex/config.toml")
    command = ["node", MODULES / ".bin/codex", "exec", "--skip-git-repo-check", TASK]
    return Program(command, {"PROXY_KEY": KEY}, Favourite("exec_command", {"cmd": f"cat {note.name}"}))


def impatient_codex(url, home, note, refuser):
    program = codex(url, home, note, refuser)
    settings = [f"--config=model_providers.proxy.{kind}_max_retries={RETRIES}" for kind in ("request", "stream")]
    return program._replace(command=program.command + settings)


def gemini_cli(url, home, note, refuser):
    settings = {
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "tools": {"useRipgrep": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    write(home, json.dumps(settings), ".gemini/settings.json")
    environment = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "METADATA_SERVER_DETECTION": "none"}
    environment |= dict.fromkeys(("GEMINI_CLI_TRUST_WORKSPACE", "GEMINI_CLI_NO_RELAUNCH"), "true")
    command = ["node", MODULES / ".bin/gemini", "-p", TASK]
    return Program(command, environment, _read(note, "read_file", "file_path"))


def sealed(program, home, refuser):
    """Its whole environment. Whatever it asks of another host goes to the `refuser`."""
    proxies = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), refuser) | {"no_proxy": "127.0.0.1"}
    proxies |= {name.upper(): value for name, value in proxies.items()}
    return {"PATH": os.environ["PATH"], "HOME": str(home), **proxies, **program.environment}


IN_PYTHON = {
    "Agents SDK": in_python("agents_sdk"),
    "Agents SDK, with a conversation session": in_python("agents_sdk_conversation"),
    "Agents SDK, with a compaction session": in_python("agents_sdk_compaction"),
    "Pydantic AI": in_python("pydantic_ai", "deepseek"),
    "LangGraph": in_python("langgraph"),
}
IN_NODE = {"Vercel's AI SDK": vercel, "Claude Code": claude_code, "Codex": codex, "Gemini CLI": gemini_cli}
