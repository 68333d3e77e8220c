# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# claude-code-router translates Messages to DeepSeek's Chat Completions, and routes side calls and long contexts to west.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: claude-sonnet-4-5
side_model: claude-3-5-haiku-latest
apis: [anthropic-messages]
backends:
  east: {port: 9101, dialect: deepseek}
  west: {port: 9102, dialect: deepseek}
start: [env, CCR_CONFIG=ccr-messages-to-chat.json, node, -r, ./loopback.cjs,
        ../../../.gateways/node_modules/@musistudio/claude-code-router/dist/cli.js, start]
