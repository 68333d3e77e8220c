# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# Portkey translates Chat Completions to Messages.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: claude-sonnet-4-5
apis: [openai-chat]
headers:
  x-portkey-strict-open-ai-compliance: "false"  # Without this, it passes no thinking on.
  x-portkey-config: >-
    {"provider": "anthropic", "api_key": "any", "custom_host": "http://127.0.0.1:9101/v1"}
backends:
  east: {port: 9101}
start: [node, -r, ./loopback.cjs, ../../../.gateways/node_modules/@portkey-ai/gateway/build/start-server.js,
        --port=4000, --headless]
