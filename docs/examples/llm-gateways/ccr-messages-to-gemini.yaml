# yaml-language-server: $schema=../../../schemas/gateway.schema.json
# claude-code-router translates Messages to Gemini's API, and routes side calls and long contexts to west.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: claude-sonnet-4-5
side_model: claude-3-5-haiku-latest
apis: [anthropic-messages]
backends:
  east: {port: 9101}
  west: {port: 9102}
start: [env, CCR_CONFIG=ccr-messages-to-gemini.json, node, -r, ./loopback.cjs,
        ../../../.gateways/node_modules/@musistudio/claude-code-router/dist/cli.js, start]
