# yaml-language-server: $schema=../../../schemas/proxy.schema.json
schema_version: routing-harness-proxy.v1
backends:
  east: {url: "https://api.anthropic.com", key_env: EAST_KEY}
  west: {url: "https://api.anthropic.com", key_env: WEST_KEY}
  north: {url: "https://api.anthropic.com", key_env: NORTH_KEY}
  south: {url: "https://api.anthropic.com", key_env: SOUTH_KEY}
