# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# Portkey uses the second account when the first fails.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat, openai-responses]
headers:
  x-portkey-config: >-
    {"strategy": {"mode": "fallback"}, "targets": [
    {"provider": "openai", "api_key": "any", "custom_host": "http://127.0.0.1:9101/v1"},
    {"provider": "openai", "api_key": "any", "custom_host": "http://127.0.0.1:9102/v1"}]}
backends:
  east: {port: 9101}
  west: {port: 9102}
start: [node, -r, ./loopback.cjs, ../../../.gateways/node_modules/@portkey-ai/gateway/build/start-server.js,
        --port=4000, --headless]
