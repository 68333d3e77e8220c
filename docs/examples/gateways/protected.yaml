# yaml-language-server: $schema=../../../schemas/gateway.schema.json
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [openai-chat, openai-responses, anthropic-messages, gemini]
headers:
  x-session-id: "{session}"
  x-conversation-id: "{conversation}"
  x-agent-id: "{agent}"
backends:
  east: {port: 9101}
  west: {port: 9102}
start: ["{python}", -m, harness, proxy, config/proxy.yaml]
