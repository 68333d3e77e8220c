"""`routing-harness explain`."""

from contextlib import closing
from pathlib import Path

import click

from harness.cli.options import PATH, choose, live_option, portable_option, target_option, timeout_option
from harness.corpus.load import load_corpus
from harness.explain.scenario import explain_lines, explain_target, find
from harness.replay.players import player_for
from harness.support.problems import InvalidInputError
from harness.targets.schemes import TargetName, open_target


def _complete_name(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    try:
        scenarios = list(load_corpus(Path(context.params["first"]), draft=True).scenarios())
    except InvalidInputError:
        return []
    names = [scenario.id for scenario in scenarios]
    if "/" in typed:
        names += [f"{scenario.id}/{step.id}" for scenario in scenarios for step in scenario.steps]
    return [name for name in names if name.startswith(typed) and name.isprintable()]


@click.command()
@click.argument("first", metavar="[CORPUS]", shell_complete=PATH.shell_complete)
@click.argument("second", metavar="SCENARIO[/STEP]", required=False, shell_complete=_complete_name)
@target_option
@timeout_option
@portable_option
@live_option
def explain(first: str, second: str | None, target: TargetName, timeout: float, portable: bool, live: bool) -> None:
    """Show how the policy, or another target, decides each step of a scenario."""
    if second is None and not (portable or live or target.is_gateway):
        raise click.UsageError("give a CORPUS and a SCENARIO, or a SCENARIO with --portable or --live")
    path, name = (None, first) if second is None else (Path(first), second)
    found = find(choose(path, target, portable=portable, live=live, draft=True).corpus, name)
    if target.is_built_in:
        explanations = [explain_lines(scenario, step) for scenario, step in found]
    else:
        with closing(open_target(target, timeout)) as router:
            player = player_for(router, is_ours=False)
            explanations = [explain_target(scenario, step, player) for scenario, step in found]
    click.echo("\n\n".join("\n".join(lines) for lines in explanations))
