"""The command line: argument parsing and printing."""

from importlib import import_module
from keyword import iskeyword

import click

from harness.cli.exits import Program

TASKS = {
    "Find what a router or a gateway breaks": ("run", "init", "check", "diff", "providers"),
    "Keep conversations whole": ("proxy",),
    "Measure whether routing pays": ("cost", "measure"),
    "Write scenarios": ("record", "explain", "import"),
    "Find what a corpus misses": ("simulate", "explore", "audit"),
    "Test a target's protocol": ("serve",),
}


class _ByTask(Program):
    """A command's module is imported when it is asked for, so that none waits for another's imports."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for names in TASKS.values() for name in names]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = self.list_commands(ctx)
        # Click suggests a near name from among the commands that it has.
        for name in [cmd_name] if cmd_name in known else known:
            identifier = f"{name}_" if iskeyword(name) else name
            self.add_command(getattr(import_module(f"{__name__}.{identifier}"), identifier), name)
        return self.commands.get(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for task, names in TASKS.items():
            commands = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(task):
                formatter.write_dl(
                    [(name.ljust(9), one.get_short_help_str(200)) for name, one in commands.items() if one]
                )


@click.group(cls=_ByTask, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="routing-harness")
def main() -> None:
    """Keep an LLM router from breaking agent conversations, and prove it.

    CORPUS is a YAML file or a folder of them. Left out, it is the shipped corpus.

    Exit status: 0 passed, 1 did not pass, 2 bad usage or input, 3 the target or the machine failed.
    """
