"""The protection policy as a LiteLLM callback. This package needs the `litellm` extra."""

from harness.litellm._callback import Protection
from harness.litellm._requests import read_metadata

__all__ = ["Protection", "read_metadata"]
