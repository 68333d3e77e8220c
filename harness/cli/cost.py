"""`routing-harness cost`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import get_args

import click
from click.core import ParameterSource

from harness.cli.exits import FAILED
from harness.cli.options import PATH, target_option, timeout_option
from harness.cli.output import refuse_overwriting, remove_old_outputs, save, show
from harness.cli.progress import logged_progress
from harness.cost import pictures
from harness.cost.play import ClientSettings
from harness.cost.routers import Proposals, open_router
from harness.cost.schedule import Workload, play_all
from harness.cost.sources import Gaps, files_in, read_sessions
from harness.cost.sources.generated import DEFAULT_SESSIONS, generated_sessions
from harness.documents.files import refuse
from harness.providers.parts import Api
from harness.report.model import to_json
from harness.support.extras import require_extra
from harness.support.problems import InvalidInputError
from harness.support.text import printable
from harness.targets.schemes import TargetName

_REPORT = Path("reports/cost.json")
_MAX_LISTED = 20
_PROPOSALS = Proposals()


def _not_nan(_: click.Context, __: click.Parameter, number: float) -> float:
    if number != number:
        raise click.BadParameter("must be a number")
    return number


@click.command()
@click.argument("traces", metavar="[TRACE]...", nargs=-1, type=PATH)
@target_option
@click.option("--report", "report_path", type=PATH, default=_REPORT, show_default=True, help="The JSON report.")
@click.option("--html", type=PATH, help="Also write one HTML page, which draws where the money went.")
@click.option("--api", type=click.Choice(get_args(Api)), help="The API to speak. Default: the gateway's first.")
@click.option("--model", default="", metavar="NAME", help="The model to ask a gateway for. Default: its file's.")
@click.option(
    "--sessions",
    type=click.IntRange(1, 1_000_000),
    metavar="COUNT",
    help=f"Play only so many. Without a trace, the default is {DEFAULT_SESSIONS}.",
)
@click.option("--without-ids", is_flag=True, help="Send no id of a session or an agent, as many clients do not.")
@click.option("--full-size", is_flag=True, help="Send bodies as long as their tokens, for a router that looks at that.")
@click.option(
    "--small-share",
    type=click.FloatRange(0, 1),
    default=_PROPOSALS.small_share,
    show_default=True,
    callback=_not_nan,
    help="For a target that is no gateway: the share of requests for which a small model is proposed.",
)
@click.option(
    "--small-price",
    type=click.FloatRange(0, 1000),
    default=_PROPOSALS.small_price,
    show_default=True,
    callback=_not_nan,
    help="And that model's prices, as a share of the large one's.",
)
@timeout_option
def cost(
    traces: Sequence[Path],
    target: TargetName,
    report_path: Path,
    html: Path | None,
    api: Api | None,
    model: str,
    sessions: int | None,
    without_ids: bool,
    full_size: bool,
    timeout: float,
    **proposals: float,
) -> None:
    """Price a router on an agent's sessions, without a model. A TRACE may also be a capture or the proxy's log."""
    _refuse_proposals(target)
    if model and not target.is_gateway:
        raise click.UsageError("--model is only for a gateway or a proxy")
    outputs = [report_path, *filter(None, [html])]
    inputs = [*traces, *filter(None, [target.file])]
    remove_old_outputs(inputs, outputs)
    files = files_in(traces)
    refuse_overwriting([*inputs, *files], outputs)
    require_extra("measure", "scipy")
    from harness.cost.analysis import analyse

    with (
        _workload(traces, files, sessions) as (workload, gaps),
        open_router(target, timeout, api, model, Proposals(**proposals)) as router,
        logged_progress("Playing", workload.requests, "requests") as tick,
    ):
        client = ClientSettings(sends_ids=not without_ids, is_full_size=full_size)
        tallies = play_all(workload, router, client, workload.sha256, on_request=tick)
        report = analyse(tallies, router, client, workload.sha256, generated=not traces, gaps=gaps)
    save(report_path, to_json(report))
    if html:
        save(html, pictures.render(report).encode())
    show(pictures.terminal_lines(report))
    if router.first_error:
        show([printable(f"The first request without an answer: {router.first_error}")])
    show(printable(f"{label}: {path}") for label, path in zip(("Report", "Page"), outputs, strict=False))
    if report.unserved == report.requests:
        sys.exit(FAILED)


def _refuse_proposals(target: TargetName) -> None:
    context = click.get_current_context()
    for name in Proposals._fields if target.is_gateway else ():
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name.replace('_', '-')} is not for a gateway: give its backends `prices`")


@contextmanager
def _workload(traces: Sequence[Path], files: list[Path], count: int | None) -> Iterator[tuple[Workload, Gaps]]:
    """All is read before the gateway starts, so a bad file shows at once."""
    for path in traces:
        try:
            path.stat()
        except OSError as error:
            refuse(error, path)
    gaps = Gaps()
    found = read_sessions(files, gaps) if traces else generated_sessions(count or DEFAULT_SESSIONS)
    with TemporaryFile() as spool:
        workload = Workload(islice(found, count), spool)
        if not (workload or gaps.damage):
            hint = "give traces, captures, or a log of the proxy's with requests that it has served"
            raise InvalidInputError.about(traces[0], "there is no session to play", " ".join(gaps.warnings) or hint)
        if not workload:
            raise InvalidInputError({path: problems[:_MAX_LISTED] for path, problems in gaps.damage.items()})
        for line in gaps.skipped()[:_MAX_LISTED]:
            click.echo(f"Skipped: {line}", err=True)
        yield workload, gaps
