# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# sglang-router pins each session to one of two replicas. The proxy that it is told of does not exist.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat]
headers:
  x-smg-routing-key: "{session}"
backends:
  east: {port: 9101, boundary: replicas}
  west: {port: 9102, boundary: replicas}
start: [env, -i, HOME=., "all_proxy=http://127.0.0.1:9103", "https_proxy=http://127.0.0.1:9103", no_proxy=127.0.0.1,
        ../../../.venv-sglang/bin/python, -m, sglang_router.launch_router, --host, 127.0.0.1, --port, "4000",
        --prometheus-host, 127.0.0.1, --prometheus-port, "9104", --policy, manual,
        --worker-urls, "http://127.0.0.1:9101", "http://127.0.0.1:9102"]
