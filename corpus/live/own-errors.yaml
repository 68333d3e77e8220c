# yaml-language-server: $schema=../../schemas/corpus.schema.json
# Where no backend has answered, the error is the router's. A client compacts on an overflow, and retries a 5xx.
schema_version: routing-harness.v2
missing_coverage:
  - The providers are emulated, so what a real one does beyond their rules is not tested.
models:
  east: {context_window: 6000, region: eu}
  west: {context_window: 8000, region: us}
scenarios:
  - id: a-loop-overflows-its-model
    description: The client hears its own model's window, and not that of one which may not take the loop.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    steps:
      - &ask {id: ask, says: Read it., proposal: east, reply: {calls: 1}, expected: {follows: true, status: 200}}
      - {id: too-long, result_tokens: 9000, expected: {status: 400, error: "6000", rule: no_eligible_model, asked: []}}
      - &release {id: release, thread: new, session: new, says: Start again., expected: {follows: true}}

  - id: a-history-overflows-what-is-allowed
    description: The client hears the window of the model that its constraints leave.
    apis: [openai-chat]
    steps:
      - {id: ask, says: Read it., proposal: west, reply: {calls: 1}}
      - {id: fits, result_tokens: 7000}
      - {id: in-the-region, says: Go on., constraints: {regions: [eu]}, expected: {status: 400, error: length is 6000 tokens}}
      - *release

  - id: the-output-overflows-the-window
    description: OpenAI counts what is asked for too, so the client must not hear a size that seems to fit.
    apis: [openai-responses]
    steps:
      - *ask
      - {id: too-much, max_output_tokens: 90000, expected: {status: 400, error: "of this model: 90"}}
      - {id: too-much-together, max_output_tokens: 5999, expected: {status: 400, error: "of this model: 6"}}
      - {id: fits, max_output_tokens: 3000, expected: {stays: true}}
      - *release

  - id: a-constraint-is-no-overflow
    description: A shorter history would not help, so the client must not be told to compact.
    apis: *all
    steps:
      - {id: ask, says: Read it., proposal: west, reply: {calls: 1}}
      - id: excluded
        result_tokens: 6500
        constraints: {regions: [eu]}
        expected: {status: 503, error: west runs in us (residency), rule: no_eligible_model, final_role: ""}
      - {id: release, expected: {stays: true}}

  - id: an-error-names-each-constraint
    description: Whoever reads it learns which setting to change.
    apis: [openai-chat]
    steps:
      - {id: not-allowed, says: Hello., constraints: {allowed: [west], regions: [eu]},
         expected: {status: 503, error: east is not allowed (authorization); west runs in us (residency)}}
      - {id: no-price, constraints: {max_cost: 1}, expected: {status: 503, error: east has no price (budget)}}
      - *release

  - id: an-error-names-what-ties-the-request
    apis: [openai-responses]
    clients: [identified, anonymous]
    steps:
      - {id: ask, says: Plan it., proposal: east}
      - {id: stored, says: Go on., stored: true, down: issuer,
         expected: {status: 503, error: "server_error: provider state (previous_response_id) ties the request to east, which"}}
      - {id: upload, thread: two, session: two, says: Read this., attaches: true, proposal: east}
      - {id: uploaded, thread: two, says: Go on., down: issuer,
         expected: {status: 503, error: provider state (file) ties the request to east}}
      - *release

  - id: nobody-answers
    apis: *all
    steps:
      - &silence
        id: silence
        thread: other
        session: other
        says: Hello.
        proposal: east
        fails: silence
        gives_up: true
        expected: {status: 502, error: east failed with ConnectionResetError; west failed with ConnectionResetError}
      - {id: release, thread: other, session: other, advance_seconds: 60, expected: {follows: true}}

  - id: errors-in-the-words-of-openai-chat
    apis: [openai-chat]
    steps:
      - *ask
      - id: too-long
        result_tokens: 9000
        expected: {status: 400, error: "invalid_request_error: context_length_exceeded: This model's maximum context length"}
      - {<<: *silence, expected: {status: 502, error: "server_error: no model"}}

  - id: errors-in-the-words-of-openai-responses
    apis: [openai-responses]
    steps:
      - *ask
      - id: too-long
        result_tokens: 9000
        expected: {status: 400, error: "invalid_request_error: context_length_exceeded: Your input exceeds the context window"}
      - {<<: *silence, expected: {status: 502, error: "server_error: no model"}}

  - id: errors-in-the-words-of-anthropic-messages
    apis: [anthropic-messages]
    steps:
      - *ask
      - id: too-long
        result_tokens: 9000
        expected: {status: 400, error: "error: invalid_request_error: prompt is too long: 9"}
      - {<<: *silence, expected: {status: 502, error: "error: api_error: no model"}}

  - id: errors-in-the-words-of-gemini
    apis: [gemini]
    steps:
      - *ask
      - id: too-long
        result_tokens: 9000
        expected: {status: 400, error: "INVALID_ARGUMENT: 400: The input token count"}
      - {<<: *silence, expected: {status: 502, error: "UNAVAILABLE: 502: no model"}}
