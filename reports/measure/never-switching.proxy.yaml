schema_version: routing-harness-proxy.v1
port: 18213
mode: bypass
backends:
  small:
    url: http://127.0.0.1:18201
  large:
    url: http://127.0.0.1:18202
