"""`routing-harness measure`."""

import shlex
import sys
from pathlib import Path

import click

from harness.cli.exits import FAILED
from harness.cli.options import PATH
from harness.cli.output import refuse_overwriting, remove_old_outputs, save, show
from harness.cli.progress import logged_progress
from harness.measure import page, words
from harness.measure.caps import CappedError
from harness.measure.outcomes import Outcomes, begin, resume
from harness.measure.plan import Plan, check_keys, read_plan
from harness.report.model import to_json
from harness.support.extras import require_extra
from harness.support.files import is_device
from harness.support.text import counted, printable
from harness.targets import TargetError

_REPORT = Path("reports/measure.json")


@click.command()
@click.argument("path", metavar="PLAN.yaml", type=PATH)
@click.option("--report", "report_path", type=PATH, default=_REPORT, show_default=True, help="The JSON report.")
@click.option("--html", type=PATH, help="Also write one HTML page, which draws the intervals.")
@click.option("--resume", "resumes", is_flag=True, help="Go on from the outcomes that lie beside the report.")
def measure(path: Path, report_path: Path, html: Path | None, resumes: bool) -> None:
    """Play the same sessions through several endpoints, and compare quality, cost and time. Only a pass exits 0."""
    outputs = [report_path, *filter(None, [html])]
    remove_old_outputs([path], outputs)
    plan = read_plan(path)
    require_extra("measure", "aiohttp", "psutil", "scipy")
    from harness.measure.analysis import analyse

    beside = _REPORT if is_device(report_path) else report_path
    outcomes_path = beside.with_name(f"{beside.stem}.outcomes.jsonl")
    refuse_overwriting([path, path.parent / plan.sessions_file], [outcomes_path, *outputs])
    outcomes = resume(outcomes_path, plan) if resumes else _fresh(outcomes_path, plan, path)
    error = _play(plan, path, outcomes)
    report = analyse(plan, outcomes)
    save(report_path, to_json(report))
    if html:
        save(html, page.render(report).encode())
    show([*words.terminal_lines(report), *words.first_failures(report, outcomes)])
    show(map(printable, (f"Report: {report_path}", f"Outcomes: {outcomes_path}")))
    if error:
        raise error
    if report.verdict != "pass":
        sys.exit(FAILED)


def _fresh(outcomes_path: Path, plan: Plan, path: Path) -> Outcomes:
    check_keys(path)
    outcomes, moved = begin(outcomes_path, plan)
    if moved:
        _say(f"The earlier outcomes are now in {moved}.")
    return outcomes


def _play(plan: Plan, path: Path, outcomes: Outcomes) -> TargetError | KeyboardInterrupt | None:
    """The turns that are left. Gives what stopped it, unless that was a cap."""
    from harness.measure.player import play_plan

    if not (left := plan.turn_count - sum(1 for _ in outcomes)):
        return None
    check_keys(path)
    _announce(plan, outcomes, left)
    try:
        with logged_progress("Measuring", left, "turns") as tick:
            play_plan(plan, path.parent, outcomes, tick)
    except CappedError as cap:
        _say(f"The run stopped, since {cap}. Mend the plan, and go on with --resume.")
    except (TargetError, KeyboardInterrupt) as error:
        _say("The run stopped. Its outcomes so far are kept: go on with --resume.")
        return error
    return None


def _announce(plan: Plan, outcomes: Outcomes, left: int) -> None:
    tasks = [session for session in plan.sessions if session.run]
    runs_left = len(tasks) * len(plan.arms) * plan.repeats - sum(1 for one in outcomes if one.task)
    if runs_left:
        first = shlex.join(tasks[0].run)
        _say(f"This plan runs programs with your rights, {counted(runs_left, 'time')}. The first it lists is: {first}")
        cap = plan.max_requests
        requests = f"at most {counted(cap, 'request')}" if cap else "as many requests as the programs make"
    else:
        most = min(left * plan.rounds, plan.max_requests or sys.maxsize)
        requests = counted(most, "request") if most <= left else f"{left} to {most} requests"
    _say(f"Playing {counted(left, 'turn')} through {len(plan.arms)} arms, in {requests}.")


def _say(line: str) -> None:
    click.echo(printable(line), err=True)
