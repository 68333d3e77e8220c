# yaml-language-server: $schema=../../../schemas/proxy.schema.json
schema_version: routing-harness-proxy.v1
host: 127.0.0.1 # In a container, or with nginx on another machine, use 0.0.0.0.
port: 4000
backends:
  east: {url: "https://api.anthropic.com", key_file: keys/east}
  west: {url: "https://api.anthropic.com", key_file: keys/west}
clients:
  team-a: {key_file: keys/team-a}
store_env: STORE
