from pathlib import Path

from harness.targets._protocol import Target


def litellm_target(config: Path) -> Target:
    raise NotImplementedError
