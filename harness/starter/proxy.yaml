# yaml-language-server: $schema=schemas/proxy.schema.json
schema_version: routing-harness-proxy.v1
port: 4000
backends: # Conversations are spread over these. A key_env names the environment variable that holds a key.
  first: {url: "https://api.anthropic.com", key_env: FIRST_KEY}
  second: {url: "https://api.anthropic.com", key_env: SECOND_KEY}
