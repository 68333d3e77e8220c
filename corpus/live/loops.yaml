# yaml-language-server: $schema=../../schemas/corpus.schema.json
# A loop stays with the backend that made its calls, and the conversation is free again once it is answered.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models:
  # In Chat Completions, this dialect signs its reasoning.
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: plain-conversation-moves
    description: Without any state there is nothing to hold.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    clients: &both [identified, anonymous]
    steps:
      - {id: ask, says: "What is a monad?"}
      - {id: again, says: "Shorter, please.", repeat: 3, expected: {follows: true}}

  - id: tool-loop
    description: A result goes back to the model that asked for it. After the answer, another model may take over.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Run the tests., reply: {calls: 1}}
      - {id: result, reply: {text: One fails., calls: 1}, expected: {follows: false}}
      - {id: answer, reply: {text: The import is wrong.}}
      - {id: release, says: Fix it., reply: {calls: 1}, expected: {follows: true}}
      - {id: second-loop, expected: {follows: false}}

  - id: parallel-calls-with-reasoning
    description: Only the first of Gemini's parallel calls is signed, and all of them come back together.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Compare the three configs., reply: {reasons: true, calls: 3}}
      - {id: results, reply: {reasons: true, calls: 2}}
      - {id: answer, reply: {reasons: true}}
      - {id: release, says: Merge them., reply: {reasons: true}, expected: {follows: true}}

  - id: streamed-loop
    description: In a stream, a signature arrives apart from its block, and a call's arguments in pieces.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Find the leak., stream: true, reply: {reasons: true, text: Let me look., calls: 2}}
      - {id: results, stream: true, reply: {reasons: true, calls: 1}}
      - {id: answer, stream: true, reply: {reasons: true}}
      - {id: release, says: Plug it., stream: true, reply: {reasons: true}, expected: {follows: true}}
      - {id: back, says: Check it., stream: true, expected: {follows: true}}

  - id: messages-injected-into-a-loop
    description: Clients add notes after a result. The model has still not seen that result.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: List the files., reply: {reasons: true, calls: 1}}
      - {id: one-note, says: The clock says noon., reply: {reasons: true, calls: 1}}
      - {id: two-notes, says: [Notes on the project., The working directory.]}
      - {id: release, says: [More notes., Count them.], expected: {follows: true}}

  - id: reasoning-goes-to-and-fro
    description: Each model gets all of its own reasoning back, and none of the other's. The strictest checks are on.
    apis: *all
    clients: *both
    backends:
      east: &strict {prefix_check: true, refuses_prefill: true}
      west: *strict
    steps:
      - {id: ask, says: Plan the migration., reply: {reasons: true}}
      - {id: turns, says: "And then?", repeat: 4, reply: {reasons: true}, expected: {follows: true}}
      - {id: call, says: Do it., reply: {reasons: true, calls: 1}, expected: {follows: true}}
      - {id: result, expected: {follows: false}}

  - id: call-ids-that-repeat
    description: Every call of both backends has the same id, so only the history around one tells whose it is.
    apis: *all
    clients: *both
    backends:
      east: &numbered {call_ids: numbered}
      west: *numbered
    steps:
      - {id: ask, says: Read the journal., reply: {calls: 1}}
      - {id: other, thread: other, conversation: other, says: Read the manual., proposal: west, reply: {calls: 1}}
      - {id: result}
      - {id: other-result, thread: other}
      - {id: release, says: Read it again., reply: {calls: 1}, expected: {follows: true}}
      - {id: second-result}

  - id: a-loop-that-grows-long
    description: It makes 28 calls and passes 100,000 tokens, where a rule for long contexts would move it.
    apis: *all
    steps:
      - {id: ask, says: Port the module., reply: {calls: 1}}
      - {id: rounds, repeat: 26, result_tokens: 450, reply: {calls: 1}}
      - {id: large-result, result_tokens: 90000, reply: {calls: 1}, expected: {follows: false}}
      - {id: answer}
      - {id: release, says: Sum it up., expected: {follows: true}}

  - id: replicas-keep-the-prompt-cache
    description: A gateway plays this only if its file gives all the backends one boundary.
    apis: *all
    steps:
      - {id: ask, says: Read the code., proposal: east, reply: {calls: 1}}
      - {id: read, proposal: east, result_tokens: 4000}
      - {id: hold, says: Go on., proposal: east, repeat: 2, expected: {cached: true}}
      - {id: release, says: Ask the other., expected: {follows: true}}
