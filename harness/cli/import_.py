"""`routing-harness import`."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from harness.cli.options import PATH
from harness.cli.output import refuse_overwriting, save, show
from harness.support.files import is_device
from harness.support.problems import InvalidInputError
from harness.support.text import counted, printable, visible

_MAX_LISTED = 20


@click.command("import")
@click.argument("captures", metavar="CAPTURE...", nargs=-1, required=True, type=PATH)
@click.option("--output", type=PATH, required=True, help="The corpus file to write. Its name starts each id.")
@click.option("--keep-text", is_flag=True, help="Keep text, arguments and ids. Credentials still go.")
@click.option("--force", is_flag=True, help="Replace the output if it exists.")
def import_(captures: Sequence[Path], output: Path, keep_text: bool, force: bool) -> None:
    """Turn HAR files, VCR cassettes, JSON records or folders of them into scenarios without what is private."""
    from harness.captures.corpus import import_captures  # Its YAML writer is slow to import.
    from harness.captures.formats import capture_files

    files = capture_files(captures)
    refuse_overwriting(files, [output])
    if os.path.lexists(output) and not (force or is_device(output)):
        raise InvalidInputError.about(output, "already exists, so nothing was written", "--force replaces it")
    result = import_captures(files, visible(output.stem), keeps_text=keep_text)
    lines = [
        f"Skipped {counted(len(places), 'request')}: {reason} (first at {places[0]})"
        for reason, places in result.skipped.items()
    ]
    if not result.scenarios:
        show(map(printable, lines))
        if result.damage:
            raise InvalidInputError({path: problems[:_MAX_LISTED] for path, problems in result.damage.items()})
        raise InvalidInputError.about(captures[0], "no request could be imported, so nothing was written")
    save(output, result.corpus_file())
    steps = sum(len(scenario.steps) for scenario in result.scenarios)
    lines += _listed("Skipped", str(InvalidInputError(result.damage)).splitlines())
    lines += _listed("Cannot tell", result.doubts)
    lines += _listed("Refused, though no state had moved", result.unexplained)
    lines += _listed("Incident", result.incidents)
    lines += [
        f"Wrote {output}: {counted(len(result.scenarios), 'scenario')}, {counted(steps, 'step')}, "
        f"{_findings(len(result.incidents), result.unjudged)}",
        f"Next: {shlex.join(['routing-harness', 'run', str(output)])} --target YOUR_ROUTER",
    ]
    click.echo("\n".join(map(printable, lines)), err=is_device(output))


def _findings(incidents: int, unjudged: int) -> str:
    """Finding none says nothing of a capture that was not judged whole."""
    found = [counted(incidents, "incident")] if incidents or not unjudged else []
    return ", ".join([*found, f"no verdict on {counted(unjudged, 'record')}"] if unjudged else found)


def _listed(label: str, entries: Sequence[str]) -> Iterator[str]:
    yield from (f"{label}: {entry}" for entry in entries[:_MAX_LISTED])
    if len(entries) > _MAX_LISTED:
        yield f"{label}: and {len(entries) - _MAX_LISTED} more"
