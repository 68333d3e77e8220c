# yaml-language-server: $schema=../../../schemas/gateway.schema.json
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4001
model: {openai-chat: gpt, openai-responses: gpt, anthropic-messages: claude, gemini: gemini}
apis: [openai-chat, openai-responses, anthropic-messages, gemini]
headers:
  x-claude-code-session-id: "{session}"
  x-claude-code-agent-id: "{agent}"
backends:
  east: {port: 9101}
  west: {port: 9102}
start: ["{python}", ../../../tests/scorecard/sealed_litellm.py, --port, "4001", --config, config/protected.yaml]
