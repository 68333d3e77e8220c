import os

from harness.litellm import Protection
from harness.policy import Policy, RedisStore

url = os.environ.get("REDIS_URL")
callback = Protection(Policy(store=RedisStore(url) if url else None))
