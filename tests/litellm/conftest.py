import os

from harness.targets._litellm.sandbox import OFFLINE

# Before LiteLLM is imported, since it would fetch its price list.
os.environ.update(OFFLINE | {"no_proxy": "*"})
