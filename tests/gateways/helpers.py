import json
import re
import socket
from pathlib import Path

import yaml

from tests.support import cli, on_free_ports, write

EXAMPLES = Path(__file__).parents[2] / "docs/examples/gateways"
LOOP = "tool-loop@anthropic-messages"


def gateway_file(folder, kind="Right", example="protected.yaml"):
    """The example's file on free ports, starting one of the gateways in wrong.py."""
    backends = ["east=http://127.0.0.1:9101", "west=http://127.0.0.1:9102"]
    command = ["{python}", str(Path(__file__).with_name("wrong.py")), kind, "--port", "4000", *backends]
    text = (EXAMPLES / example).read_text().partition("start:")[0] + f"start: {json.dumps(command)}\n"
    return write(folder, on_free_ports(text)[0], "gateway.yaml")


def translator_file(folder, kind, backends=1, more=""):
    """The same for those in translators.py."""
    text = gateway_file(folder, kind).read_text().replace("wrong.py", "translators.py")
    text = re.sub(r"(?m)^apis: .*", "apis: [openai-chat]", text)
    return write(folder, (text if backends == 2 else re.sub(r"(?m)^  west: .*\n", "", text)) + more, "gateway.yaml")


def relay_file(folder, kind, backends=1):
    """The same for those in relays.py."""
    text = gateway_file(folder, kind).read_text().replace("wrong.py", "relays.py")
    without_west = re.sub(r'(?m)^  west: .*\n|, "west=[^"]*"', "", text)
    return write(folder, text if backends == 2 else without_west, "gateway.yaml")


def gate(path, *options, only=(LOOP,), env=None):
    """The result of `run`, and its report."""
    report, globs = path.with_name("report.json"), [word for glob in only for word in ("--only", glob)]
    result = cli("run", "--target", f"gateway:{path}", "--report", report, *globs, *options, env=env)
    return result, json.loads(report.read_bytes()) if report.exists() else None


def failures(report):
    return {f"{row['scenario']}/{row['step']}": " ".join(row["failures"]) for row in report["rows"] if row["failures"]}


def causes(report):
    return [cause for row in report["rows"] for cause in row.get("causes", ())]


def ports_of(path):
    """The gateway's comes first."""
    file = yaml.safe_load(path.read_text())
    return [int(file["url"].rpartition(":")[2]), *(backend["port"] for backend in file["backends"].values())]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
