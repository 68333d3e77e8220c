# With the two files beside it, .ci/run tries the proxy and `measure` of a copy that is installed outside the checkout.
schema_version: routing-harness-gateway.v1
url: http://127.0.0.1:18400
model: agent
apis: [openai-chat]
backends:
  east: {port: 18401}
  west: {port: 18402}
