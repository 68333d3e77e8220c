"""`make measure`: three ways of routing between two small real models, each behind our proxy."""

import json
import os
import shutil
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

import click
import yaml

from harness.targets.gateway.process import started
from tests.real_models.gguf_files import convert
from tests.real_models.tasks import tasks

HOME = Path(".models").absolute()
LLAMA = "llama.cpp=9222=cpu*"
MODELS = {"small": "HuggingFaceTB/SmolLM2-135M-Instruct", "large": "HuggingFaceTB/SmolLM2-360M-Instruct"}
PORTS = {"small": 18201, "large": 18202, "free": 18211, "protected": 18212, "never-switching": 18213}
# Nobody charges for these. The prices are made up, in proportion to the sizes and with the usual discount for a cache.
PRICES = {
    "small": {"prompt": 0.135, "cached_input": 0.0135, "output": 0.675},
    "large": {"prompt": 0.36, "cached_input": 0.036, "output": 1.8},
}


def llama_server():
    if not (program := HOME / "llama/bin/llama-server").exists():
        if not (installer := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)):
            raise click.ClickException("llama.cpp comes from conda-forge: install micromamba, mamba or conda")
        options = ["--quiet", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix", HOME / "llama"]
        subprocess.run([installer, "create", *options, LLAMA], check=True)
    return program


def serve(stack, name):
    if not (model := HOME / f"{name}.gguf").exists():
        convert(MODELS[name], model)
    options = f"--alias {name} --host 127.0.0.1 --port {PORTS[name]} --offline --no-ui --parallel 1 --ctx-size 2048"
    # Without a cache in RAM, a server holds only the prompt that it saw last.
    options += f" --cache-ram 0 --threads {min(os.cpu_count(), 4)} --poll 0"
    template = Path(__file__).with_name("tools.jinja")
    command = [str(word) for word in (llama_server(), "-m", model, "--chat-template-file", template, *options.split())]
    last_words = stack.enter_context(started(command, HOME, ("127.0.0.1", PORTS[name]), 120))
    # It listens while it still loads.
    for _ in range(600):
        with suppress(OSError):
            return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{_url(name)}/health").close()
        time.sleep(0.2)
    raise click.ClickException("\n".join([f"the {name} model did not load", *last_words(True)]))


def _url(name):
    return f"http://127.0.0.1:{PORTS[name]}"


def write_plan(folder, models, sessions):
    """Every arm has a proxy of its own, and the same random proposals. Only `protected` may overrule one."""
    arms, backends = {}, {name: {"url": _url(model)} for name, model in models.items()}
    for name, mode in (("free", "bypass"), ("protected", "apply"), ("never-switching", "bypass")):
        proxy = {"schema_version": "routing-harness-proxy.v1", "port": PORTS[name], "mode": mode, "backends": backends}
        (folder / f"{name}.proxy.yaml").write_text(yaml.safe_dump(proxy, sort_keys=False))
        start = ["{python}", "-m", "harness", "proxy", f"{name}.proxy.yaml"]
        arms[name] = {"url": _url(name), "model": "agent", "proposals": list(models), "start": start}
    arms["never-switching"]["proposes_once"] = True
    plan = {"schema_version": "routing-harness-measure.v1", "api": "openai-chat", "arms": arms, "prices": PRICES}
    plan |= {"accept": {"quality_loss": 0.1, "cost_ratio": 1.05}, "body": {"temperature": 0, "max_tokens": 48}}
    plan |= {"max_rounds": 3, **tasks(sessions)}
    (path := folder / "plan.yaml").write_text(yaml.safe_dump(plan, sort_keys=False, default_flow_style=None, width=120))
    return path


@click.command(help=__doc__)
@click.option("--sessions", default=14, show_default=True)
@click.option("--small-only", is_flag=True, help="Let the smaller model stand for both.")
@click.option("--folder", type=Path, default="reports/measure", show_default=True)
def main(sessions, small_only, folder):
    models = {name: "small" if small_only else name for name in MODELS}
    for path in (HOME, folder):
        path.mkdir(parents=True, exist_ok=True)
    plan, report = write_plan(folder, models, sessions), folder / "report.json"
    with ExitStack() as stack:
        for name in dict.fromkeys(models.values()):
            serve(stack, name)
        command = [
            sys.executable,
            "-m",
            "harness",
            "measure",
            plan,
            "--report",
            report,
            "--html",
            folder / "report.html",
        ]
        status = subprocess.run(command).returncode
    if status not in (0, 1):
        sys.exit(status)
    result = json.loads(report.read_text())
    if any(arm["cost"] is None or not arm["solved"] or not arm["cached_share"] for arm in result["arms"].values()):
        raise click.ClickException("an arm solved nothing, or reported no usage or no cache: the set-up is broken")
    if any(arm["moves_in_loops"] for name, arm in result["arms"].items() if name != "free"):
        raise click.ClickException("a tool loop moved in an arm that must hold it")
    if result["verdict"] == "inconclusive":
        click.echo(f"{sessions} sessions are too few for a verdict. For more: make measure OPTIONS='--sessions 60'")
    sys.exit(result["verdict"] == "fail")


if __name__ == "__main__":
    main()
