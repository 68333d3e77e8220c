import os

from harness.litellm import Protection
from harness.policy import Config, Policy, RedisStore

url = os.environ.get("REDIS_URL")
callback = Protection(Policy(Config(records_responses=True), store=RedisStore(url) if url else None))
