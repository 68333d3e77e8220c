# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Real agents run several histories under one id, and wind them back. The state in a request says where it may go.
schema_version: routing-harness.v2
missing_coverage:
  - Requests overlap only on a virtual clock, so races between threads are not tested.
models:
  # In Chat Completions, this dialect signs its reasoning.
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: title-call-in-a-long-loop
    description: A title call shares the conversation's ids. It may go anywhere, and changes nothing for the loop.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    clients: &both [identified, anonymous]
    steps:
      - {id: ask, says: Fix the build., reply: {reasons: true, calls: 2}}
      - {id: work, repeat: 12, reply: {reasons: true, calls: 1}}
      - {id: title, thread: title, side_call: true, says: Name this chat., expected: {follows: true}}
      - {id: more-work, repeat: 2, reply: {reasons: true, calls: 1}}
      - {id: done, reply: {text: Fixed.}}
      - {id: release, says: Explain the fix., expected: {follows: true}}

  - id: title-call-races-the-first-turn
    description: Both are sent at once, and the title's answer comes first.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Fix the build., overlaps: true, reply: {reasons: true, calls: 1}}
      - {id: title, thread: title, side_call: true, says: Name this chat., expected: {follows: true}}
      - {id: result}
      - {id: release, says: Explain the fix., expected: {follows: true}}

  - id: sub-agent-under-its-parents-ids
    description: Two loops take turns under one id, each on its own model.
    apis: *all
    clients: *both
    steps:
      - {id: delegate, says: Review the change., reply: {reasons: true, calls: 1}}
      - {id: child, thread: child, says: Search the docs., reply: {reasons: true, calls: 1}, expected: {follows: true}}
      - {id: parent-result, reply: {reasons: true, calls: 1}}
      - {id: child-result, thread: child, reply: {reasons: true}}
      - {id: parent-answer}
      - {id: release, says: Approve it., expected: {follows: true}}

  - id: sub-agent-with-its-own-id
    description: The same, from the clients that name their agents, each in its own headers.
    apis: *all
    clients: [identified, claude-code, codex, opencode]
    steps:
      - {id: delegate, says: Review the change., reply: {reasons: true, calls: 1}}
      - id: child
        thread: child
        agent: searcher
        says: Search the docs.
        reply: {reasons: true, calls: 1}
        expected: {follows: true}
      - {id: child-result, thread: child}
      - {id: parent-result}
      - {id: release, says: Approve it., expected: {follows: true}}

  - id: fork-under-a-new-id
    description: A fork has its parent's history and an id that the router has never seen.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Try a fix., reply: {reasons: true, calls: 1}}
      - {id: answer, reply: {reasons: true}}
      - {id: fork-in-the-loop, thread: fork, conversation: fork, after: ask}
      - {id: release, thread: free, conversation: free, after: answer, says: Try another., expected: {follows: true}}

  - id: rewind-into-a-loop
    description: The conversation has moved on to another model when the user goes back.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Rename the module., reply: {reasons: true, calls: 1}}
      - {id: answer, reply: {reasons: true}}
      - {id: move, says: Now the package., reply: {reasons: true}, expected: {follows: true}}
      - {id: rewind, after: ask, reply: {reasons: true}}
      - {id: release, says: Leave the package., expected: {follows: true}}

  - id: regenerated-answer
    description: Another model answers the same request, and the user keeps the first answer.
    apis: *all
    clients: *both
    steps:
      - {id: ask, says: Write the changelog., reply: {reasons: true}}
      - {id: regenerate, again: ask, proposal: west, reply: {reasons: true}, expected: {follows: true}}
      - {id: keep-the-first, after: ask, says: Shorter., proposal: west, reply: {calls: 1}, expected: {follows: true}}
      - {id: other-call, again: keep-the-first, proposal: east, reply: {calls: 1}, expected: {follows: true}}
      - {id: keep-the-first-call, after: keep-the-first}
