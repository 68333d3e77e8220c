"""All that one reading of the proxy's file sets up. A request keeps the setup that it began with."""

import asyncio
from pathlib import Path
from typing import NamedTuple

from harness.policy import AsyncGuard, Store
from harness.proxy.access import Access
from harness.proxy.backends import Backends, Pool
from harness.proxy.capture import CaptureFile
from harness.proxy.endpoints import Patterns, with_opened
from harness.proxy.file import ProxyFile
from harness.proxy.router import Router
from harness.proxy.telemetry import Telemetry
from harness.support.files import path_from


class Lasting(NamedTuple):
    """What every setup of one process shares."""

    path: Path
    """That of the proxy's file."""
    store: Store
    pool: Pool
    capture: CaptureFile
    telemetry: Telemetry


class Setup(NamedTuple):
    file: ProxyFile
    access: Access
    endpoints: Patterns
    backends: Backends
    router: Router


async def set_up(file: ProxyFile, lasting: Lasting, earlier: Setup | None = None) -> Setup:
    """Raises `OSError` for a key that is missing. Then nothing has changed."""
    folder = lasting.path.parent
    telemetry = lasting.telemetry
    access = await asyncio.to_thread(Access, file, folder)
    backends = Backends(file, folder, lasting.pool)
    await backends.start(telemetry.note_backend_problem, earlier.backends if earlier else None)
    guard = AsyncGuard(
        {name: backend.settings() for name, backend in file.backends.items()},
        store=lasting.store,
        tuning=file.tuning,
        limits_delegates=False,
        checks_ids=bool(file.clients),
        shared_ids={name: backend.shared_ids for name, backend in file.backends.items()},
        error_rules={name: backend.error_rules for name, backend in file.backends.items()},
        weights={name: backend.weight for name, backend in file.backends.items()},
        trusts_send=True,
        on_store_error=telemetry.note_store_error,
        replaces=earlier.router.guard if earlier else None,
    )
    router = Router(file, guard, backends, lasting.capture)
    lasting.capture.use(path_from(folder, file.capture) if file.capture else None, file.capture_max_mib)
    has_prices = {name: bool(backend.prices or backend.model_prices) for name, backend in file.backends.items()}
    telemetry.metrics.expect(file.clients or [""], has_prices)
    return Setup(file, access, with_opened(file.paths), backends, router)
