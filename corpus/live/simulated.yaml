# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Failures that `simulate` found and shrank, each with a step that shows the release.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models: {east: {}, west: {}}
tuning: {unknown_owner: reject}
scenarios:
  - id: a-loop-opened-in-an-outage
    description: The holder is the model from before the outage, and did not make the call.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    steps:
      - {id: ask, says: Hello.}
      - {id: unrecorded, says: Fix the build., store_down: true, reply: {calls: 1}}
      - {id: result, expected: {rejected: true}}
      - &release {id: release, after: ask, says: Try again., expected: {follows: true}}

  - id: a-side-call-after-a-restart
    description: The title call makes a new holder, which knows nothing of the forgotten loop.
    apis: *all
    steps:
      - {id: ask, says: Hello.}
      - {id: call, says: Fix the build., proposal: east, reply: {calls: 1}}
      - {id: title, thread: title, says: Name this chat., restart: true, proposal: west}
      - {id: result, expected: {rejected: true}}
      - *release

  - id: reasoning-from-before-a-restart
    description: Two threads open with the same words, so the request that a history continues names the wrong model.
    apis: *all
    steps:
      - {id: side, thread: side, says: Hello., proposal: east, reply: {reasons: true}}
      - {id: ask, says: Hello., restart: true, proposal: west}
      - {id: goes-on, thread: side, says: More., proposal: west, expected: {follows: true}}

  - id: an-answer-regenerated-after-a-restart
    apis: *all
    steps:
      - {id: ask, says: Hello., proposal: east, reply: {reasons: true}}
      - {id: next, says: More., proposal: east}
      - {id: ask-again, again: ask, restart: true, proposal: west}
      - {id: next-again, again: next, proposal: west, expected: {follows: true}}

  - id: a-whole-history-after-a-compacted-one
    description: A block that answered a compacted history is tied to that, and must stay out of the whole one.
    apis: [anthropic-messages]
    backends: {east: {prefix_check: true}, west: {chain_check: false}}
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: &calls {reasons: true, calls: 1}}
      - &compacted {id: compacted, repeat: 8, result_tokens: 200, budget_tokens: 800, reply: *calls}
      - {id: whole, expected: {follows: false, rejected: false}}
      - {id: moves, says: Fix the tests., reply: *calls, expected: {follows: true}}
      - {<<: *compacted, id: compacted-there}
      - {id: whole-there, expected: {follows: false, rejected: false}}

  - id: a-stored-history-after-a-compacted-one
    apis: [openai-responses]
    steps:
      - {id: ask, says: Fix the build., reply: *calls}
      - *compacted
      - {id: stored, stored: true, expected: {follows: false, rejected: false}}
      - {id: release, says: Explain the fix., expected: {follows: true}}

  - id: a-delegate-of-a-parent-in-flight
    description: A parent's limits are inherited once its request has been served, and for a day after that.
    apis: [openai-chat]
    steps:
      - {id: ask, says: Hello., overlaps: true, constraints: &east {allowed: [east]}}
      - {id: early, thread: early, agent: a1, parent: main, proposal: west, expected: {rejected: false}}
      - {id: landed, says: More., constraints: *east}
      - {id: inherits, thread: late, agent: a2, parent: main, proposal: west, expected: {follows: false}}
      - {id: lapsed, thread: last, agent: a3, parent: main, proposal: west, advance_seconds: 3000000,
         expected: {follows: true}}

  - id: words-beside-a-call-end-no-turn
    description: The turn began elsewhere without thinking, so thinking stays off for as long as it is open.
    apis: [anthropic-messages]
    tuning: {loop_failover: handoff}
    steps:
      - {id: ask, says: Run the tests., reply: {calls: 1}}
      - {id: handed-off, down: issuer, reply: {calls: 1}}
      - {id: comments, reply: {text: Let me look., calls: 1}}
      - {id: hold, reply: {reasons: true}, expected: {follows: false}}
      - {id: release, says: Fix them., reply: {reasons: true}, expected: {follows: true}}

  - id: a-first-upload-under-a-reasoning-hold
    description: No response need have issued a new upload, even for a router that never guesses.
    apis: [gemini]
    tuning: {reasoning_state: hold, unknown_owner: reject}
    steps:
      - {id: ask, says: Plan the migration., reply: {reasons: true}}
      - {id: hold, says: Read this., attaches: true, expected: {rejected: false}}
      - {id: other, thread: two, session: two, says: Hello.}
      - {id: release, thread: two, says: Go on., expected: {follows: true}}

  - id: a-refusal-spoils-no-other-model-s-reasoning
    description: West refuses a signature that nobody recorded. East's later one is still good at east.
    apis: [gemini]
    tuning: {loop_failover: handoff, unknown_owner: proposal}
    steps:
      - {id: ask, says: Run the tests., reply: {calls: 1}, proposal: east, store_down: true}
      - {id: found-again, reply: {calls: 1}}
      - {id: handed-off, down: issuer, reply: {calls: 1}}
      - {id: hold, expected: {follows: false}}
      - {id: release, says: Fix them., expected: {follows: true}}

  - id: a-compacted-loop-comes-whole
    description: Its blocks were made without the earlier ones, so those stay out.
    apis: [anthropic-messages]
    candidates: [east]
    steps:
      - {id: rounds, says: Fix the build., reply: {reasons: true, calls: 1}, repeat: 16, budget_tokens: 1255}
      - {id: whole, expected: {asked: [east]}}

  - id: an-unexplained-400-with-forgotten-reasoning
    description: It may be a refusal in words that nobody listed, so the backend is asked once without that reasoning.
    apis: *all
    candidates: [east]
    steps:
      - {id: unrecorded, says: Plan it., store_down: true, reply: {reasons: true}}
      - {id: refused, says: Go on., fails: 400, gives_up: true, expected: {status: 400}}
      - {id: again, expected: {asked: [east]}}

  - id: unexplained-errors-trap-no-loop
    description: No request goes on after one. So once the user has spoken, it is the retry that is handed off.
    apis: *all
    steps:
      - {id: ask, says: Fix the build., proposal: east, reply: {calls: 1}}
      - {id: result, fails: 400, gives_up: true, expected: {asked: [east]}}
      - {id: spoken, says: Go on., fails: 400, gives_up: true, expected: {asked: [east]}}
      - {id: again, expected: {asked: [west]}}

  - id: a-blind-refusal-costs-the-issuer-nothing
    description: The store is back when the answer arrives, and knows that the refused block is still good elsewhere.
    apis: [openai-chat, openai-responses, anthropic-messages, gemini]
    candidates: [east, west]
    steps:
      - {id: ask, says: Plan it., proposal: east, reply: {reasons: true}}
      - {id: blind, says: Go deeper., proposal: west, overlaps: true, store_down: true}
      - {id: release, says: Sum it up., proposal: east, expected: {follows: true}}
