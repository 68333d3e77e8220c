"""The command line: argument parsing and printing."""

import click

from harness.cli.audit import audit
from harness.cli.check import check
from harness.cli.diff import diff
from harness.cli.exits import Program
from harness.cli.explain import explain
from harness.cli.explore import explore
from harness.cli.import_ import import_
from harness.cli.init import init
from harness.cli.measure import measure
from harness.cli.providers import providers
from harness.cli.proxy import proxy
from harness.cli.record import record
from harness.cli.run import run
from harness.cli.serve import serve
from harness.cli.simulate import simulate


@click.group(
    cls=Program,
    commands=[
        run,
        check,
        record,
        explain,
        init,
        diff,
        audit,
        explore,
        simulate,
        import_,
        providers,
        serve,
        proxy,
        measure,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="routing-harness")
def main() -> None:
    """Prove that a router does not break agent conversations.

    CORPUS is a YAML file or a folder of them. Left out, it is the shipped corpus.

    Exit status: 0 passed, 1 a contract failed, 2 bad usage or input, 3 the target or the machine failed.
    """
