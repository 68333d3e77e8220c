# yaml-language-server: $schema=../schemas/corpus.schema.json
# What the filter reads, from the request and from its body, and what happens when it leaves nothing.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Tokens are estimated from text length, so a real tokenizer's counts are not tested.
requires: [no-eligible-model]
models:
  first: {vendor: acme, context_window: 100, capabilities: [], region: us, prices: {prompt: 3}}
  second: {vendor: acme, region: eu, prices: {prompt: 0.2}}
  third: {vendor: acme}
scenarios:
  - id: first-reason-is-given
    description: A model that fails several constraints is given the first. One without a region or a price fails those.
    steps:
      - id: all-fail
        append_messages: &ask [{role: user, text: Review this change.}]
        context_tokens: 5000
        coverage: [no-eligible-model]
        constraints: {unsafe: [second], regions: [eu], capabilities: [audio], max_cost: 0}
        expected:
          <<: &nothing
            <<: &free
              sampling_allowed: true
              hard_locked: false
              preflight_reason: no_tool_or_protocol_state
            hard_locked: true
            action: reject
            reason: no_eligible_model
            rejected: true
          category: baseline
          excluded: {first: residency, second: safety, third: residency}
      - id: nobody-is-allowed
        append_messages: &more [{role: assistant, text: It looks right.}, {role: user, text: Check the tests too.}]
        constraints: {allowed: [], unsafe: [first]}
        expected:
          <<: *nothing
          category: baseline
          excluded: {first: authorization, second: authorization, third: authorization}
      - id: no-price
        append_messages: *more
        proposal: third
        constraints: {max_cost: 1}
        expected:
          <<: &opens {<<: *free, action: establish_baseline, reason: new_conversation, category: baseline}
          model: first
          excluded: {third: budget}
          fell_back_from: [{model: third, failure: budget}]

  - id: best-of-the-rest
    description: An excluded proposal gives way to the best scored of the rest, in observe mode and without ids too.
    steps:
      - id: observed
        append_messages: *ask
        scores: &three {first: 0.95, second: 0.1, third: 0.2}
        mode: observe
        constraints: {unsafe: [first]}
        expected:
          <<: *free
          preflight_reason: observe_only
          action: observe
          reason: observe_only
          category: observe
          model: third
      - id: anonymous
        append_messages: *more
        scores: *three
        missing_identity: true
        constraints: {unsafe: [first]}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          category: missing_identity
          model: third
      - id: unconstrained
        append_messages: *more
        scores: *three
        expected:
          <<: {<<: *free, action: allow_switch, reason: switch_allowed, category: opportunity}
          model: first
          fell_back_from: []

  - id: larger-count-is-the-prompt
    steps:
      - id: fits
        append_messages: *ask
        scores: &first {first: 0.9, second: 0.1}
        history_tokens: 100
        context_tokens: 10
        expected: {<<: *opens, model: first}
      - id: outgrown
        append_messages: *more
        scores: *first
        history_tokens: 101
        context_tokens: 10
        expected:
          <<:
            <<: *free
            action: allow_switch
            reason: previous_model_not_in_candidates
            category: boundary
          model: second
          fell_back_from: [{model: first, failure: context}]

  - id: the-body-says-what-it-needs
    description: Each request is a new conversation that proposes the model without capabilities.
    steps:
      - id: plain
        conversation: plain
        scores: *first
        request: {api: openai-chat, body: {messages: [{role: user, content: Hi.}], max_tokens: 80}}
        expected: {<<: *opens, model: first, excluded: {}}
      - id: output
        conversation: output
        scores: *first
        request: {api: openai-chat, body: {messages: [{role: user, content: Hi.}], max_tokens: 100}}
        expected: {<<: *opens, model: second, excluded: {first: context}}
      - id: long-text
        conversation: long-text
        scores: *first
        request:
          api: openai-responses
          body:
            input:
              - role: user
                content: &long This sentence is here only to take up room in a very small context window.
              - role: user
                content: *long
              - role: user
                content: *long
              - role: user
                content: *long
              - role: user
                content: *long
        expected: {<<: *opens, model: second, excluded: {first: context}}
      - id: tools
        conversation: tools
        scores: *first
        request:
          api: openai-chat
          body: {messages: [{role: user, content: Hi.}], tools: [{type: function, function: {name: ls}}]}
        expected: {<<: *opens, model: second, excluded: {first: capability}}
      - id: image
        conversation: image
        scores: *first
        request:
          api: openai-responses
          body:
            input:
              - role: user
                content: [{type: input_image, image_url: 'data:image/png;base64,AAAA'}]
        expected: {<<: *opens, model: second, excluded: {first: capability}}
      - id: audio
        conversation: audio
        scores: *first
        request:
          api: gemini
          body: {contents: [{role: user, parts: [inlineData: {mimeType: audio/wav, data: AAAA}]}]}
        expected: {<<: *opens, model: second, excluded: {first: capability}}
      - id: document
        conversation: document
        scores: *first
        request:
          api: anthropic-messages
          body:
            messages:
              - role: user
                content:
                  - type: document
                    source: {type: base64, media_type: application/pdf, data: AAAA}
        expected: {<<: *opens, model: second, excluded: {first: capability}}
      - id: prefill
        conversation: prefill
        scores: *first
        request:
          api: anthropic-messages
          body: {messages: [{role: user, content: Hi.}, {role: assistant, content: There is}]}
        expected: {<<: *opens, model: second, excluded: {first: capability}}

  - id: side-calls-are-constrained
    steps:
      - id: start
        append_messages: *ask
        scores: {first: 0.1, second: 0.9}
        expected: {<<: *opens, model: second}
      - id: admitted
        kind: side_call
        purpose: title
        candidates: [first, second]
        proposal: first
        context_tokens: 100
        expected: {model: first, excluded: {}}
      - id: too-long
        kind: side_call
        purpose: title
        candidates: [first, second]
        proposal: first
        context_tokens: 101
        expected: {model: second, reason: proposal_refused, excluded: {first: context}}
      - id: wrong-region
        kind: side_call
        purpose: title
        candidates: [first, second]
        proposal: first
        constraints: {regions: [eu]}
        expected: {model: second, excluded: {first: residency}}
      - id: pinned-to-an-unsafe-model
        kind: side_call
        purpose: title
        candidates: [first, second]
        pin: first
        constraints: {unsafe: [first]}
        expected: {model: "", reason: not_eligible}

  - id: a-rejection-keeps-the-owner
    description: A turn that no model may serve names the owner, and the next turn still has it.
    steps:
      - id: start
        append_messages: *ask
        proposal: second
        expected: {<<: *opens, model: second}
      - id: nobody-is-allowed
        append_messages: *more
        constraints: {allowed: []}
        expected: {<<: *nothing, category: boundary, previous_model: second, gate: null}
      - id: release
        append_messages: *more
        proposal: third
        expected: {<<: *free, model: third, previous_model: second, category: opportunity, action: allow_switch,
                   reason: switch_allowed}
