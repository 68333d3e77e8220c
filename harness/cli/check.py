"""`routing-harness check`."""

import re
from collections.abc import Callable
from pathlib import Path

import click

from harness.cli.options import PATH
from harness.corpus.load import load_corpus
from harness.documents.encoding import reading, to_utf8
from harness.documents.files import read_bytes
from harness.measure.plan import read_plan
from harness.proxy.needless import read_proxy_with_warnings
from harness.support.files import shipped
from harness.support.problems import InvalidInputError
from harness.support.text import counted
from harness.targets.gateway.file import read_gateway


def _corpus(path: Path) -> str:
    corpus = load_corpus(path)
    scenarios = counted(sum(1 for _ in corpus.scenarios()), "scenario")
    return f"{counted(len(corpus.files), 'file')}, {scenarios}, {counted(corpus.step_count, 'step')}"


def _gateway(path: Path) -> str:
    return f"a gateway with {counted(len(read_gateway(path).backends), 'backend')}"


def _proxy(path: Path) -> str:
    file, warnings = read_proxy_with_warnings(path, needs_keys=False)
    if warnings:
        raise InvalidInputError({str(path): warnings})
    return f"a proxy with {counted(len(file.backends), 'backend')}"


def _plan(path: Path) -> str:
    plan = read_plan(path)
    return (
        f"a plan with {len(plan.arms)} arms, {counted(len(plan.sessions), 'session')}, {plan.turn_count} turns in all"
    )


_CHECKS: dict[bytes, Callable[[Path], str]] = {b"gateway": _gateway, b"proxy": _proxy, b"measure": _plan}
_BY_FIELD = {b"scenarios": b"", b"arms": b"measure", b"url": b"gateway", b"backends": b"proxy"}
_FORMAT = re.compile(
    rb"""(?:^|[\r{,])[ \t]*["']?schema_version["']?\s*:\s*["']?routing-harness-(\w+)\.""", re.MULTILINE
)


@click.command()
@click.argument("path", metavar="[FILE]", type=PATH, required=False)
def check(path: Path | None) -> None:
    """Validate a corpus, a gateway file, a proxy's file or a plan, and run nothing."""
    path = path or shipped("corpus")
    with reading(path):
        text = to_utf8(read_bytes(path)) if path.is_file() else b""
    click.echo(f"Valid: {_CHECKS.get(_format_of(text), _corpus)(path)}")


def _format_of(text: bytes) -> bytes:
    """A file that does not state it is known by a field, so that it is told the right version to add."""
    if stated := _FORMAT.search(text):
        return stated[1]
    fields = re.findall(rb"^\w+(?=:)", text, re.MULTILINE)
    return next((name for field, name in _BY_FIELD.items() if field in fields), b"")
