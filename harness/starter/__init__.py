"""The files that `init` writes. Internal."""

import shlex
from pathlib import Path
from typing import NamedTuple

from harness.support.files import shipped
from harness.targets.schemes import PROXY, TargetName

WORKFLOW = ".github/workflows/routing-gate.yml"
SHORTHANDS = {
    "python": "python:router_target:Router",
    "exec": "exec:python3 router_target.py",
    "gateway": "gateway:gateway.yaml",
}
_HERE = Path(__file__).parent
_STAND_IN = "stand_in_proxy.yaml"
_SERVERS = " aiohttp prometheus-client psutil uvloop"
_PACKAGES = {"gateway": _SERVERS, "proxy": f"{_SERVERS} botocore", "litellm": " aiohttp litellm"}


class Starter(NamedTuple):
    files: dict[str, bytes]
    """The contents of each file, by its path in the new project."""
    stand_in: str
    """The file that stands in for the user's router, if one is written."""
    arguments: tuple[str, ...]
    """The arguments of the `run` command that gates the target, from the project's folder."""


def starter_for(target: TargetName, folder: Path) -> Starter:
    """A target's own file is written only where the project has none yet."""
    own, files = _own_files(target)
    exists = bool(own) and (folder / own).exists()
    if not own or exists or not (folder / own).resolve().is_relative_to(folder.resolve()):
        files = {}
    stand_in = next(iter(files), "")
    inputs = [own] if files or exists else []
    arguments = (*target.options(), *([] if target.is_built_in else ["--strict"]))
    schema = target.scheme if target.is_gateway else "corpus"
    files[f"schemas/{schema}.schema.json"] = (shipped("schemas") / f"{schema}.schema.json").read_bytes()
    if not target.is_gateway:
        arguments = ("corpus", *arguments)
        inputs = ["corpus", *inputs]
        files = {
            "corpus/tool-loop.yaml": (_HERE / "corpus.yaml").read_bytes(),
            "corpus/.gitattributes": b"# Keeps the corpus's SHA-256 the same on Windows.\n* text=auto eol=lf\n",
        } | files
    workflow = (_HERE / "workflow.yml.in").read_text().replace("@PACKAGES@", _PACKAGES.get(target.scheme, ""))
    workflow = workflow.replace("@INPUTS@", shlex.join(inputs)).replace("@ARGUMENTS@", shlex.join(arguments))
    return Starter(files | {WORKFLOW: workflow.encode()}, stand_in, arguments)


def proxy_files() -> dict[str, bytes]:
    schema = (shipped("schemas") / "proxy.schema.json").read_bytes()
    return {"proxy.yaml": (_HERE / "proxy.yaml").read_bytes(), "schemas/proxy.schema.json": schema}


def _own_files(target: TargetName) -> tuple[str, dict[str, bytes]]:
    """The file that the target names, and a working start for it."""
    if target.scheme == PROXY:
        return target.argument, {target.argument: (_HERE / "proxy.yaml").read_bytes()}
    if target.is_gateway:
        path = Path(target.argument)
        schemas = "../" * (len(path.parts) - 1) + "schemas"
        return target.argument, {
            target.argument: (_HERE / "gateway.yaml").read_text().replace("@SCHEMAS@", schemas).encode(),
            str(path.with_name(_STAND_IN)): (_HERE / _STAND_IN).read_bytes(),
        }
    if target.scheme == "python":
        module, _, factory = target.argument.partition(":")
        name = module.replace(".", "/") + ".py"
        source = (_HERE / "python_target.py.in").read_text()
        if "." in module or "." in factory:
            return name, {}
        return name, {name: source.replace("@FACTORY@", factory).encode()}
    if str(target) == SHORTHANDS["exec"]:
        return "router_target.py", {"router_target.py": (_HERE / "exec_target.py.in").read_bytes()}
    return str(target.file or ""), {}
