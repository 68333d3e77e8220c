# yaml-language-server: $schema=../../schemas/corpus.schema.json
# A router's settings reach its front door, and what it has learnt from responses reaches its rules.
schema_version: routing-harness.v2
missing_coverage:
  - No live step reports an outcome, so a live request meets the progress gate only without evidence.
models:
  east: {dialect: anthropic}
  west: {dialect: anthropic, max_output_tokens: 8000}
roles:
  worker: {models: [east]}
  reviewer: {models: [west]}
scenarios:
  - id: a-session-has-one-owner
    scope: session
    apis: [openai-chat]
    steps:
      - &ask {id: ask, says: Plan the migration., proposal: east, expected: {follows: true}}
      - {id: sibling, thread: two, conversation: two, says: Hello., expected: {follows: false, rule: session_scope}}
      - {id: release, thread: three, session: other, says: Hello., proposal: west, expected: {follows: true}}

  - id: the-gate-holds-without-evidence
    progress_gate: {calibration_id: live@1, mode: enforce}
    apis: [openai-chat]
    steps:
      - *ask
      - {id: hold, says: Start., expected: {stays: true, rule: best_score}}
      - {id: release, says: Go on., down: issuer, expected: {follows: true}}

  - id: a-limit-on-output-is-lowered
    description: The client chose it for another model, and this one would refuse it.
    apis: [openai-chat, openai-responses, anthropic-messages, gemini]
    steps:
      - {<<: *ask, max_output_tokens: 32000}
      - {id: moves, says: Start., max_output_tokens: 32000, expected: {asked: [west], follows: true}}

  - id: a-loop-keeps-the-role-that-began-it
    description: Without ids, only the recorded response says under which role the call was made.
    apis: [openai-chat, anthropic-messages]
    clients: [anonymous]
    steps:
      - {id: ask, says: Run the tests., role: worker, reply: {calls: 1}, expected: {final_role: worker}}
      - {id: call, role: reviewer, reply: {reasons: true, calls: 1}, expected: &held {stays: true, final_role: worker}}
      - {id: thought, role: reviewer, expected: *held}
      - {id: release, says: Review it., role: reviewer, expected: {stays: false, final_role: reviewer}}

  - id: a-loop-that-was-never-recorded
    description: The router is set to refuse a guess, and says that this is why.
    tuning: {unknown_owner: reject}
    apis: [openai-chat]
    steps:
      - *ask
      - {id: unrecorded, says: Run the tests., store_down: true, reply: {calls: 1}}
      - {id: result, expected: {rejected: true, rule: unrecorded_state}}
      - {id: release, after: ask, says: Start over., expected: {follows: true}}

  - id: a-cold-cache-holds-nothing
    description: The backend has said that it read nothing from its cache. Once it has, the same lead is too small.
    apis: [openai-chat]
    steps:
      - {id: ask, says: Read the code., proposal: east, reply: {calls: 1}}
      - {id: read, result_tokens: 20000}
      - {id: cold, says: Go on., proposal: west, scores: {east: 0.2, west: 0.74}, expected: {follows: true}}
      - {id: warms, says: Go on., proposal: west, expected: {follows: true}}
      - {id: hold, says: Go on., proposal: east, scores: {east: 0.74, west: 0.2}, expected: {stays: true, rule: best_score}}

  - id: a-tenant-is-known-beside-a-clients-ids
    apis: [anthropic-messages]
    clients: [claude-code]
    tuning: {min_turns_before_switch: 3}
    steps:
      - {<<: *ask, tenant: one}
      - {id: another-tenant, thread: two, tenant: two, says: Hello., proposal: west, expected: {follows: true}}
      - {id: hold, says: Go on., proposal: west, expected: {stays: true, rule: min_turns}}
