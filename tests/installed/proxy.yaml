schema_version: routing-harness-proxy.v1
port: 18400
backends:
  east: {url: "http://127.0.0.1:18401"}
  west: {url: "http://127.0.0.1:18402"}
