schema_version: routing-harness-measure.v1
api: openai-chat
arms:
  direct: {url: "http://127.0.0.1:18401", model: agent, start: ["{python}", -m, harness, providers, gateway.yaml]}
  proxied: {url: "http://127.0.0.1:18400", model: agent, start: ["{python}", -m, harness, proxy, proxy.yaml]}
prices:
  "*": {prompt: 1, output: 4}
accept: {quality_loss: 0.5}
tools:
  - {name: read, parameters: {properties: {path: {type: string}}, required: [path]}}
sessions:
  - {id: first, turns: &turns [{says: Read it., answer: {contains: Done, calls: read}}]}
  - {id: second, turns: *turns}
  - {id: third, turns: *turns}
  - {id: fourth, turns: *turns}
  - {id: fifth, turns: *turns}
  - {id: sixth, turns: *turns}
  - {id: seventh, turns: *turns}
  - {id: eighth, turns: *turns}
