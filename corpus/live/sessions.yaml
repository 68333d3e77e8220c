# yaml-language-server: $schema=../../schemas/corpus.schema.json
# What a real session sends and gets must arrive, whatever API each side speaks. One backend is enough to show that.
schema_version: routing-harness.v2
missing_coverage:
  - The agent has three tools and one small image, so the rest of JSON Schema and other media are not tested.
models:
  # In Chat Completions, this dialect signs its reasoning.
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: a-chat-arrives
    description: The system prompt, the tools, messages in a row and an image.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    shows: relaying
    steps:
      - {id: ask, says: ["Here is the plan.", "What is missing?"]}
      - {id: streamed, says: Go on., stream: true}
      - {id: image, says: "What does this show?", image: true}

  - id: a-side-call-arrives
    description: It asks for the second model, and has no tools. Before a gateway it also states no limit on its output.
    apis: *all
    shows: relaying
    steps:
      - {id: title, says: Name this chat., side_call: true}

  - id: parallel-calls-arrive
    description: Each result stays with its own call.
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Compare the configs., reply: {calls: 4}}
      - {id: results, says: Mind the comments., reply: {calls: 1}}
      - {id: answer}

  - id: streamed-calls-arrive
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Compare the configs., stream: true, reply: {calls: 2}}
      - {id: answer, stream: true}

  - id: text-beside-a-call-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Find the leak., reply: {text: Let me look., calls: 1}}
      - {id: streamed, stream: true, reply: {text: "It may be here.", calls: 1}}
      - {id: answer}

  - id: thinking-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Find the leak., reply: {reasons: true, calls: 1}}
      - {id: answer, reply: {reasons: true}}
      - {id: next, says: Plug it.}

  - id: streamed-thinking-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Find the leak., stream: true, reply: {reasons: true, calls: 1}}
      - {id: answer, stream: true, reply: {reasons: true}}
      - {id: next, says: Plug it., stream: true}

  - id: a-large-result-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Read the log., reply: {calls: 1}}
      - {id: result, result_tokens: 30000}
