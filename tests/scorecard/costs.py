"""Prices the example gateways and routers on some traces, and prints the manual's tables: `make cost-tables`."""

import json
import os
import secrets
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.targets.gateway.file import KEY_VARIABLE
from tests.scorecard.card import ROOT, copy

MESSAGES = ("--api", "anthropic-messages")
GATEWAYS = {
    "nginx, in turn": ("gateways", "gateway:nginx-round-robin.yaml", *MESSAGES),
    "nginx, sticky": ("gateways", "gateway:nginx-sticky-failover.yaml", *MESSAGES),
    "Portkey, balancing": ("llm-gateways", "gateway:portkey-balance.yaml"),
    "LiteLLM, by default": ("litellm-proxy", "gateway:litellm-default.yaml", *MESSAGES),
    "LiteLLM, with affinity": ("litellm-proxy", "gateway:litellm-affinity.yaml", *MESSAGES),
    "vllm-router": ("llm-gateways", "gateway:vllm-router.yaml"),
    "Our proxy": ("gateways", "gateway:protected.yaml", *MESSAGES),
    "nginx, in turn, over four": ("cost", "gateway:nginx-four-accounts.yaml"),
    "Our proxy, over four": ("cost", "proxy:proxy-four-accounts.yaml"),
}
ROUTERS = {
    "Free": ("cost", "python:routers:Free"),
    "Protected": ("cost", "policy"),
    "Only when cold": ("cost", "python:routers:OnlyWhenCold"),
}


def priced(traces, examples, target, *options):
    def with_its_own_python(text):
        return text.replace("{python}", str(ROOT / ".venv-proxy/bin/python")) if "sealed_litellm" in text else text

    with TemporaryDirectory() as name:
        folder = Path(name)
        copy(ROOT / "docs/examples" / examples, folder, with_its_own_python)
        command = [sys.executable, "-m", "harness", "cost", *traces, "--target", target, "--timeout", "180", *options]
        environment = os.environ | {KEY_VARIABLE: f"sk-{secrets.token_hex(16)}"}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert not (folder / "refused.log").exists()
        report = json.loads((folder / "reports/cost.json").read_text())
    assert not report["unserved"], done.stdout
    return "{estimate:.2f} ({low:.2f} to {high:.2f})".format(**report["cost"]) + f" | {report['loops_cut']}"


def main():
    traces = [Path(name).resolve() for name in sys.argv[1:]]
    only = os.environ.get("ONLY", "*")
    print("| Gateway | With a session header | Loops cut | Without | Loops cut |\n|---|---|---|---|---|")
    for name, arguments in GATEWAYS.items():
        if fnmatch(name, only):
            cells = [priced(traces, *arguments, *more) for more in ([], ["--without-ids"])]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| Router | Cost | Loops cut |\n|---|---|---|")
    for name, arguments in ROUTERS.items():
        if fnmatch(name, only):
            print(f"| {name} | {priced(traces, *arguments)} |", flush=True)


if __name__ == "__main__":
    main()
