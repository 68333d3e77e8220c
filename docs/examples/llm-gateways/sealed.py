"""Runs a gateway with an empty environment, a home that is thrown away, and its outside calls turned off.

A call that no switch here stops goes to --proxy, if the gateway heeds the proxy variables. Give an address on loopback
that serves nobody.
"""

import argparse
import signal
import subprocess
import sys
import tempfile

SWITCHES = {
    # vllm-router's tokenizers.
    "HF_HUB_OFFLINE": "1",
    # MLflow's telemetry, and its catalog of prices.
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "OTEL_SDK_DISABLED": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    # The metadata services, where cloud SDKs look for credentials.
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
}


def environment(home, proxy):
    proxies = {"http_proxy": proxy, "https_proxy": proxy, "all_proxy": proxy, "no_proxy": "127.0.0.1"}
    capitals = {name.upper(): value for name, value in proxies.items()}
    return SWITCHES | proxies | capitals | {"HF_ENDPOINT": proxy, "HOME": home, "TMPDIR": home}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--proxy", required=True)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gateway-", ignore_cleanup_errors=True) as home:
        gateway = subprocess.Popen(given.command, env=environment(home, given.proxy))
        signal.signal(signal.SIGTERM, lambda *_: gateway.terminate())
        return gateway.wait()


if __name__ == "__main__":
    sys.exit(main())
