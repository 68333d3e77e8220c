"""`routing-harness explain`."""

from pathlib import Path

import click

from harness._problems import InvalidInputError
from harness.cli.options import PATH
from harness.cli.output import show


def _complete_name(context: click.Context, _: click.Parameter, typed: str) -> list[str]:
    from harness.corpus.load import load_corpus

    try:
        scenarios = list(load_corpus(context.params["corpus_path"], draft=True).scenarios())
    except InvalidInputError:
        return []
    names = [scenario.id for scenario in scenarios]
    if "/" in typed:
        names += [f"{scenario.id}/{step.id}" for scenario in scenarios for step in scenario.steps]
    return [name for name in names if name.startswith(typed) and name.isprintable()]


@click.command()
@click.argument("corpus_path", metavar="CORPUS", type=PATH)
@click.argument("name", metavar="SCENARIO[/STEP]", shell_complete=_complete_name)
def explain(corpus_path: Path, name: str) -> None:
    """Show how the policy decides each step of a scenario."""
    from harness.corpus.load import load_corpus
    from harness.explain.scenario import explain_lines, find

    show(explain_lines(*find(load_corpus(corpus_path, draft=True), name)))
