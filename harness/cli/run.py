"""`routing-harness run`."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import click
from msgspec.structs import replace

from harness.cli.exits import FAILED
from harness.cli.options import (
    PATH,
    choose,
    corpus_or_shipped,
    live_option,
    portable_option,
    target_option,
    timeout_option,
)
from harness.cli.output import refuse_overwriting, remove_old_outputs, save, show
from harness.cli.progress import progress
from harness.corpus.model import Corpus, Scenario
from harness.replay.players import player_for
from harness.replay.trials.fit import needs_of
from harness.replay.twice import run_twice
from harness.report import html, junit, markdown, terminal
from harness.report.annotations import annotations
from harness.report.evidence import EvidenceFile, evidence_entries
from harness.report.findings import Finding, findings_of
from harness.report.known_failures import read_known_failures, with_known_failures
from harness.report.model import RunReport, to_json
from harness.report.phrases import CorpusLocation, relative
from harness.support.files import is_device
from harness.support.text import printable
from harness.targets.schemes import TargetName, open_target

_RENDERERS: dict[str, Callable[[RunReport, Sequence[Finding]], str]] = {
    "junit": lambda report, _: junit.render(report),
    "markdown": markdown.render,
    "html": html.render,
}
_REPORT = "reports/report.json"


class _Run(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """An earlier PASS must not stand for this run, so it goes before even a bad option can end the run."""
        lenient = click.Context(self, ctx.parent, resilient_parsing=True, ignore_unknown_options=True)
        given, _, used = self.make_parser(lenient).parse_args(list(args))
        plays_nothing = self.get_help_option(ctx) in used or any(option.name == "only_list" for option in used)
        if not (ctx.resilient_parsing or plays_nothing):
            paths = {name: Path(value) for name, value in given.items() if isinstance(value, str)}
            report = paths.get("report_path", Path(_REPORT))
            remove_old_outputs(
                filter(None, map(paths.get, ("corpus_path", "known_failures"))),
                [report, _beside(report), *filter(None, map(paths.get, _RENDERERS))],
            )
        return super().parse_args(ctx, args)


@click.command(cls=_Run)
@corpus_or_shipped
@click.option("--report", "report_path", type=PATH, default=_REPORT, show_default=True, help="The JSON report.")
@click.option("--only", multiple=True, metavar="GLOB", help="Replay only the scenarios whose id matches. Repeatable.")
@click.option("--list", "only_list", is_flag=True, help="Print the scenarios that would be played, and play none.")
@target_option
@timeout_option
@portable_option
@live_option
@click.option("--strict", is_flag=True, help="Fail if one of the scenarios gets no verdict.")
@click.option("--known-failures", type=PATH, help="Steps and causes that must fail for now, one a line.")
@click.option("--junit", type=PATH, help="Also write JUnit XML, one case for each scenario.")
@click.option("--markdown", type=PATH, help="Also write Markdown, for a job summary.")
@click.option("--html", type=PATH, help="Also write one HTML page, with a timeline of each scenario.")
@click.option("-v", "--verbose", is_flag=True, help="Also print every rate, and all missing coverage.")
def run(
    corpus_path: Path | None,
    report_path: Path,
    only: tuple[str, ...],
    only_list: bool,
    target: TargetName,
    timeout: float,
    portable: bool,
    live: bool,
    strict: bool,
    known_failures: Path | None,
    verbose: bool,
    **outputs: Path | None,
) -> None:
    """Replay a corpus twice, grade it, and write the report."""
    renderings = {name: path for name, path in sorted(outputs.items()) if path}
    whole, corpus, options = choose(corpus_path, target, portable=portable, live=live)
    known = read_known_failures(known_failures, whole) if known_failures else None
    corpus = corpus.narrowed(only) if only else corpus
    if only_list:
        show(map(_listed, _playable(corpus, target, timeout)))
        return
    evidence_paths = [_beside(report_path)] if target.is_gateway and not is_device(report_path) else []
    inputs = [*(file.path for file in corpus.files), *filter(None, [known_failures, target.file])]
    refuse_overwriting(inputs, [report_path, *evidence_paths, *renderings.values()])
    scope = target.scope()
    with progress("Replaying", corpus.step_count * (1 if target.is_built_in else 2)) as tick:
        report, error, stories, said = run_twice(corpus, target, timeout, tick)
    report = report if known is None else with_known_failures(report, known)
    report = replace(report, strict=True) if strict else report
    save(report_path, to_json(report))
    for path in evidence_paths:
        save(path, to_json(EvidenceFile(failures=tuple(evidence_entries(stories)), gateway_output=said)))
    location = CorpusLocation(corpus.path, corpus.is_folder, options, target.file)
    accepted = known.causes if known else ()
    for_readers = findings_of(report.rows, stories, _published(location, target), accepted)
    for name, path in renderings.items():
        save(path, _RENDERERS[name](report, for_readers).encode())
    _print_failures(report, findings_of(report.rows, stories, location, accepted), location)
    show(terminal.summary_lines(report, verbose=verbose))
    evidence = [f"Evidence: {path}" for path in evidence_paths if stories]
    show(map(printable, [*scope, f"Report: {report_path}", *evidence]))
    if error:
        raise error
    if not report.accepted:
        sys.exit(FAILED)


def _beside(report_path: Path) -> Path:
    return report_path.parent / f"{report_path.stem}.evidence.json"


def _playable(corpus: Corpus, target: TargetName, timeout: float) -> Iterator[Scenario]:
    """A gateway's file says what it can play. Any other target has to be asked."""
    if target.is_gateway:
        files = target.gateway_files()
        yield from (scenario for scenario in corpus.scenarios() if not needs_of(scenario, *files))
        return
    with closing(open_target(target, timeout)) as router:
        player = player_for(router, is_ours=target.is_built_in)
        yield from (scenario for scenario in corpus.scenarios() if not player.unmet_needs(scenario))


def _listed(scenario: Scenario) -> str:
    description = " ".join(scenario.description.split())
    return printable(f"{scenario.id}: {description}" if description else scenario.id)


def _published(location: CorpusLocation, target: TargetName) -> CorpusLocation:
    """A file is shown to others, so it gets no absolute path, and no command line, which may hold a key."""
    shown = target
    if target.file:
        shown = target._replace(argument=relative(target.file))
    elif target.scheme == "exec":
        shown = target._replace(argument="COMMAND")
    options = tuple(str(shown) if option == str(target) else option for option in location.options)
    return location._replace(corpus=Path(relative(location.corpus)), options=options)


def _print_failures(report: RunReport, findings: Sequence[Finding], corpus_location: CorpusLocation) -> None:
    for line in terminal.all_failure_lines(report, findings, corpus_location):
        click.echo(line, err=True)
    if not report.accepted and os.environ.get("GITHUB_ACTIONS"):
        show(annotations(report, corpus_location))
