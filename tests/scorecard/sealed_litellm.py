"""The `litellm` command on 127.0.0.1, under the seal of the `litellm:` target.

It may reach Redis, and the backends that the files beside its config name. Any other attempt is refused, and noted in
refused.log. Each worker imports this file again, and so is sealed too.
"""

import os
import re
import sys
from pathlib import Path

from harness.targets._litellm.sandbox import Sandbox, empty_environment
from harness.targets.gateway.file import KEY_VARIABLE

REFUSED = Path("refused.log")


def note(address):
    with REFUSED.open("a") as log:
        print(address, file=log)


def seal():
    guard, folder = Sandbox(on_refusal=note), Path(sys.argv[sys.argv.index("--config") + 1]).parent
    named = " ".join([os.environ.get("REDIS_URL", ""), *(path.read_text() for path in folder.glob("*.yaml"))])
    for url in re.findall(r"//127\.0\.0\.1:\d+", named):
        guard.allow(url)


if __name__ == "__main__":
    if sys.version_info < (3, 12):
        # LiteLLM sets context variables in a finalizer, and 3.11 may collect garbage in the middle of setting one.
        sys.exit("Under this load LiteLLM crashes Python 3.11. Use 3.12 or later.")
    kept = {"LITELLM_MASTER_KEY": os.environ.get(KEY_VARIABLE), "REDIS_URL": os.environ.get("REDIS_URL")}
    empty_environment()
    os.environ.update({name: value for name, value in kept.items() if value})
seal()

import litellm  # noqa: E402

litellm.disable_hf_tokenizer_download = True
if __name__ == "__main__":
    from litellm.proxy.proxy_cli import ProxyInitializationHelpers

    # The seal cannot see uvloop's sockets.
    ProxyInitializationHelpers.get_loop_type = staticmethod(lambda: "asyncio")
    # A worker imports LiteLLM here, before it can answer a health check, and that takes longer than the usual limit.
    litellm.run_server([*sys.argv[1:], "--host", "127.0.0.1", "--timeout_worker_healthcheck", "120"])
