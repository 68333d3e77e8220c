# yaml-language-server: $schema=../../../schemas/gateway.schema.json
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4001
model: {openai-chat: gpt, openai-responses: gpt, anthropic-messages: claude, gemini: gemini}
apis: [openai-chat, openai-responses, anthropic-messages, gemini]
headers:
  connection: close # Or one worker would keep the few connections, and get every request.
backends:
  east: {port: 9101}
  west: {port: 9102}
# The workers share their memory through the Redis at REDIS_URL.
start: ["{python}", ../../../tests/scorecard/sealed_litellm.py, --port, "4001", --config, config/protected.yaml,
        --num_workers, "2"]
