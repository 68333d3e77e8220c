"""`routing-harness init`."""

import os
import shlex
from collections.abc import Iterator
from pathlib import Path

import click

from harness.cli.options import PATH
from harness.cli.output import show
from harness.starter import SHORTHANDS, WORKFLOW, Starter, proxy_files, starter_for
from harness.support.problems import InvalidInputError, Position, Problem
from harness.support.text import printable
from harness.targets.schemes import BUILT_IN, TargetName


def _parse_target(_: click.Context, __: click.Parameter, text: str) -> TargetName:
    if not text.isprintable() or "${{" in text:
        raise click.BadParameter("a workflow cannot hold that command: put it in a script")
    try:
        return TargetName.parse(SHORTHANDS.get(text, text))
    except ValueError as error:
        raise click.BadParameter(f"{error}; or just {', '.join(SHORTHANDS)}") from None


@click.command()
@click.argument("folder", metavar="DIR", type=PATH)
@click.option(
    "--target",
    default=BUILT_IN,
    metavar="TARGET",
    callback=_parse_target,
    help="The router to gate, with paths from DIR. Just python, exec or gateway writes a working start for one.",
)
@click.option("--proxy", is_flag=True, help="Write a file for `routing-harness proxy`, and no gate.")
def init(folder: Path, target: TargetName, proxy: bool) -> None:
    """Write a starter: a corpus or a gateway file with a pull-request workflow, or a proxy's file."""
    go_there = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    if proxy and not target.is_built_in:
        raise click.UsageError("give one of --target and --proxy")
    if proxy:
        _write(folder, proxy_files())
        show([printable(f"Next: {go_there}FIRST_KEY=... SECOND_KEY=... routing-harness proxy proxy.yaml")])
        return
    starter = starter_for(target, folder)
    _write(folder, starter.files)
    for warning in _warnings(folder, target, starter):
        click.echo(printable(f"Warning: {warning}"), err=True)
    show([printable(f"Next: {go_there}routing-harness run {shlex.join(starter.arguments)}")])


def _write(folder: Path, contents: dict[str, bytes]) -> None:
    """Overwrites nothing."""
    files = {folder / name: content for name, content in contents.items()}
    obstacles = [path for path in files if os.path.lexists(path)]
    obstacles += [up for path in files for up in path.parents if os.path.lexists(up) and not up.is_dir()]
    if obstacles:
        problem = Problem(Position(), "already exists, so nothing was written", "move it, or choose another folder")
        raise InvalidInputError({str(path): [problem] for path in obstacles})
    for path, content in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as file:
            file.write(content)
    show(printable(f"Wrote {path}") for path in files)


def _warnings(folder: Path, target: TargetName, starter: Starter) -> Iterator[str]:
    """The ways in which the workflow could be green without having tested the user's router."""
    if target.is_built_in:
        yield "this gates our policy, and not your router. For that, use --target python, exec or gateway."
    if starter.stand_in:
        yield f"{folder / starter.stand_in} runs a stand-in. Edit it to run your router."
    here = folder.resolve()
    root = next((up for up in (here, *here.parents) if (up / ".git").exists()), here)
    if root != here:
        yield (
            f"GitHub reads workflows only at the top of a repository, so it will never run {folder / WORKFLOW}. "
            f"Run init in {os.path.relpath(root)} instead."
        )
