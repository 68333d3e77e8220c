"""`routing-harness proxy`."""

from pathlib import Path

import click

from harness.cli.options import PATH
from harness.cli.output import show
from harness.policy import PolicyError, StoreError
from harness.proxy.needless import read_proxy_with_warnings
from harness.proxy.platforms import platform_named
from harness.support.problems import InvalidInputError
from harness.targets.http import require_extra


@click.command()
@click.argument("path", metavar="PROXY.yaml", type=PATH)
def proxy(path: Path) -> None:
    """Serve the policy as a proxy in front of your backends, until stopped."""
    file, warnings = read_proxy_with_warnings(path, needs_keys=True)
    if warnings:
        click.echo(InvalidInputError({str(path): warnings}), err=True)
    require_extra("aiohttp", "prometheus_client", extra="proxy")
    for backend in file.backends.values():
        require_extra(*platform_named(backend.platform).extra_packages(backend), extra="cloud")
    from harness.proxy.server import run_proxy

    try:
        run_proxy(file, path, lambda url: show([f"Ready: {url}, in front of {', '.join(file.backends)}"]))
    except PolicyError as error:
        raise InvalidInputError.about(path, f"the store {error.problem}") from None
    except (StoreError, ImportError) as error:
        raise OSError(str(error)) from None
