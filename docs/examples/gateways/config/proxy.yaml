# yaml-language-server: $schema=../../../../schemas/proxy.schema.json
schema_version: routing-harness-proxy.v1
port: 4000
backends:
  east: {url: "http://127.0.0.1:9101"}
  west: {url: "http://127.0.0.1:9102"}
