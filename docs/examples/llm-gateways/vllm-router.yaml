# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# vllm-router hashes each session to one of two replicas, with its default retries and circuit breaker.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat]
headers:
  x-session-id: "{session}"
backends:
  east: {port: 9101, boundary: replicas}
  west: {port: 9102, boundary: replicas}
start: ["{python}", sealed.py, "--proxy=http://127.0.0.1:9103",
        ../../../.venv-vllm-router/bin/python, -m, vllm_router.launch_router, --host, 127.0.0.1, --port, "4000",
        --prometheus-host, 127.0.0.1, --prometheus-port, "9104", --policy, consistent_hash,
        --worker-urls, "http://127.0.0.1:9101", "http://127.0.0.1:9102"]
