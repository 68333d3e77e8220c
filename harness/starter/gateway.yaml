# yaml-language-server: $schema=@SCHEMAS@/gateway.schema.json
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent # What clients ask your gateway for.
apis: [openai-chat, openai-responses, anthropic-messages, gemini] # Keep those that it serves.
headers: # The ids that your clients send, if any.
  x-session-id: "{session}"
  x-conversation-id: "{conversation}"
  x-agent-id: "{agent}"
backends: # The harness runs these. Point your gateway's upstreams at them.
  east: {port: 9101}
  west: {port: 9102}
# Replace this stand-in with the command that runs your gateway.
start: ["{python}", -m, harness, proxy, stand_in_proxy.yaml]
