schema_version: routing-harness-proxy.v1
port: 18212
mode: apply
backends:
  small:
    url: http://127.0.0.1:18201
  large:
    url: http://127.0.0.1:18202
