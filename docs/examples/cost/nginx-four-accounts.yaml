# yaml-language-server: $schema=../../../schemas/gateway.schema.json
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:4000
model: agent
apis: [anthropic-messages]
headers:
  x-session-id: "{session}"
backends:
  east: {port: 9101}
  west: {port: 9102}
  north: {port: 9103}
  south: {port: 9104}
start: [nginx, -p, ., -c, nginx-four-accounts.conf]
