"""Plans and scripted arms, for the tests of `measure`."""

import json

from tests.support import cli, write

PRICES = {"m*": {"prompt": 1, "cached_input": 0.1, "output": 4}}
ACCEPT = {"quality_loss": 0.1, "cost_ratio": 1.05}
USAGE = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 500}}
TOOL = {"name": "stock", "parameters": {"properties": {"item": {"type": "string"}}, "required": ["item"]}}


def saying(words="Lima", usage=USAGE, model="m1"):
    return {"model": model, "choices": [{"message": {"role": "assistant", "content": words}}], "usage": usage}


def sessions(count, turns=1, **turn):
    turn = {"says": "The capital?", "answer": {"contains": "Lima"}} | turn
    return [{"id": f"s{number}", "turns": [turn] * turns} for number in range(count)]


def arms_of(world, old=None, new=None):
    return world.scripted("old", old or saying(), model="m") | world.scripted("new", new or saying(), model="m")


def measure(folder, arms, *options, env=None, **fields):
    plan = {"schema_version": "routing-harness-measure.v1", "api": "openai-chat", "arms": arms}
    plan |= {"prices": PRICES, "accept": ACCEPT, "sessions": sessions(40)} | fields
    path, report = write(folder, json.dumps(plan, indent=1), "plan.yaml"), folder / "report.json"
    result = cli("measure", path, "--report", report, "--html", folder / "report.html", *options, env=env)
    return result, json.loads(report.read_bytes()) if report.exists() else None
