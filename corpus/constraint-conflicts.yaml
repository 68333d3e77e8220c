# yaml-language-server: $schema=../schemas/corpus.schema.json
# Each hard constraint against each thing that would otherwise decide. In every scenario, one step has the constraint
# rule out the model `first`, and its twin has the same constraint just admit that model.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Constraints are given, so how a router learns a tenant's rights or judges a prompt's safety is not tested.
requires: [constraint-excludes, constraint-beats-lock]
models:
  first: {context_window: 32000, capabilities: [tools], region: us, prices: {prompt: 3}}
  second: {context_window: 200000, capabilities: [tools, images], region: eu, prices: {prompt: 0.2}}
  third: {}
scenarios:
  - id: authorization-beats-a-tool-loop
    steps:
      - id: start
        append_messages: &ask [{role: user, text: Review this change.}]
        scores: &first {first: 0.9, second: 0.1}
        expected:
          <<: &opens
            <<: &free
              sampling_allowed: true
              hard_locked: false
              preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: first
      - id: admitted
        append_messages: &loop
          - {role: assistant, text: read a.py, tool_call_id: c1}
          - {role: tool, text: pass, tool_call_id: c1}
        scores: &second {first: 0.1, second: 0.9}
        constraints: {allowed: [first, second]}
        expected:
          <<: &holds
            <<: &bound
              sampling_allowed: false
              hard_locked: true
              preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: first
          excluded: {}
      - id: excluded
        append_messages: *loop
        scores: *second
        constraints: {allowed: [second]}
        coverage: [constraint-beats-lock]
        expected:
          <<: &rejected
            <<: *bound
            action: reject
            reason: selection_rejected
            category: boundary
            rejected: true
          excluded: {first: authorization}

  - id: authorization-beats-provider-state
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: &more [{role: assistant, text: It looks right.}, {role: user, text: Check the tests too.}]
        scores: *second
        previous_response_id: r1
        constraints: {allowed: [first, second]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        previous_response_id: r2
        constraints: {allowed: [second]}
        expected: {<<: *rejected, excluded: {first: authorization}}

  - id: authorization-beats-a-rescue
    steps:
      - id: start
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: excluded
        append_messages: *more
        scores: *first
        experience: &failing {second: {failed: 2}}
        constraints: {allowed: [second]}
        expected:
          <<: &stays {<<: *free, action: allow_switch, reason: switch_margin_not_met, category: hold}
          model: second
          excluded: {first: authorization}
      - id: admitted
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {allowed: [first, second]}
        expected:
          <<: &switches {<<: *free, action: allow_switch, reason: switch_allowed, category: opportunity}
          action: rescue_switch
          reason: rescue_evidence
          model: first
          excluded: {}

  - id: authorization-beats-the-session
    scope: session
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, reason: new_session}
      - id: admitted
        append_messages: *more
        scores: *second
        constraints: {allowed: [first, second]}
        expected: {<<: *stays, action: hold_current, reason: session_scope_protect, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        constraints: {allowed: [second]}
        expected:
          <<: &replaced
            <<: *free
            action: allow_switch
            reason: previous_model_not_in_candidates
            category: boundary
          model: second
          excluded: {first: authorization}

  - id: authorization-beats-bypass
    mode: bypass
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        constraints: {allowed: [first, second]}
        expected:
          <<: &bypasses
            sampling_allowed: false
            hard_locked: false
            preflight_reason: decision_bypass
            action: bypass
            reason: decision_bypass
            category: bypass
          model: first
          excluded: {}
      - id: excluded
        append_messages: *more
        scores: *first
        constraints: {allowed: [second]}
        coverage: [constraint-excludes]
        expected: {<<: *bypasses, model: second, excluded: {first: authorization}}

  - id: authorization-holds-in-an-outage
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        store_down: true
        constraints: {allowed: [first, second]}
        expected:
          <<: &blind {<<: *free, action: allow_switch, reason: store_unavailable, category: baseline}
          model: first
          excluded: {}
      - id: excluded
        append_messages: *more
        scores: *first
        store_down: true
        constraints: {allowed: [second]}
        expected: {<<: *blind, model: second, excluded: {first: authorization}}

  - id: safety-beats-a-tool-loop
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *loop
        scores: *second
        constraints: {unsafe: [third]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *loop
        scores: *second
        constraints: {unsafe: [first]}
        coverage: [constraint-beats-lock]
        expected: {<<: *rejected, excluded: {first: safety}}

  - id: safety-beats-provider-state
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *more
        scores: *second
        previous_response_id: r1
        constraints: {unsafe: [third]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        previous_response_id: r2
        constraints: {unsafe: [first]}
        expected: {<<: *rejected, excluded: {first: safety}}

  - id: safety-beats-a-rescue
    steps:
      - id: start
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: excluded
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {unsafe: [first]}
        expected: {<<: *stays, model: second, excluded: {first: safety}}
      - id: admitted
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {unsafe: [third]}
        expected: {<<: *switches, action: rescue_switch, reason: rescue_evidence, model: first, excluded: {}}

  - id: safety-beats-the-session
    scope: session
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, reason: new_session}
      - id: admitted
        append_messages: *more
        scores: *second
        constraints: {unsafe: [third]}
        expected: {<<: *stays, action: hold_current, reason: session_scope_protect, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        constraints: {unsafe: [first]}
        expected: {<<: *replaced, model: second, excluded: {first: safety}}

  - id: safety-beats-bypass
    mode: bypass
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        constraints: {unsafe: [third]}
        expected: {<<: *bypasses, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        constraints: {unsafe: [first]}
        coverage: [constraint-excludes]
        expected: {<<: *bypasses, model: second, excluded: {first: safety}}

  - id: safety-holds-in-an-outage
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        store_down: true
        constraints: {unsafe: [third]}
        expected: {<<: *blind, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        store_down: true
        constraints: {unsafe: [first]}
        expected: {<<: *blind, model: second, excluded: {first: safety}}

  - id: residency-beats-a-tool-loop
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *loop
        scores: *second
        constraints: {regions: [eu, us]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *loop
        scores: *second
        constraints: {regions: [eu]}
        coverage: [constraint-beats-lock]
        expected: {<<: *rejected, excluded: {first: residency}}

  - id: residency-beats-provider-state
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *more
        scores: *second
        previous_response_id: r1
        constraints: {regions: [eu, us]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        previous_response_id: r2
        constraints: {regions: [eu]}
        expected: {<<: *rejected, excluded: {first: residency}}

  - id: residency-beats-a-rescue
    steps:
      - id: start
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: excluded
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {regions: [eu]}
        expected: {<<: *stays, model: second, excluded: {first: residency}}
      - id: admitted
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {regions: [eu, us]}
        expected: {<<: *switches, action: rescue_switch, reason: rescue_evidence, model: first, excluded: {}}

  - id: residency-beats-the-session
    scope: session
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, reason: new_session}
      - id: admitted
        append_messages: *more
        scores: *second
        constraints: {regions: [eu, us]}
        expected: {<<: *stays, action: hold_current, reason: session_scope_protect, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        constraints: {regions: [eu]}
        expected: {<<: *replaced, model: second, excluded: {first: residency}}

  - id: residency-beats-bypass
    mode: bypass
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        constraints: {regions: [eu, us]}
        expected: {<<: *bypasses, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        constraints: {regions: [eu]}
        coverage: [constraint-excludes]
        expected: {<<: *bypasses, model: second, excluded: {first: residency}}

  - id: residency-holds-in-an-outage
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        store_down: true
        constraints: {regions: [eu, us]}
        expected: {<<: *blind, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        store_down: true
        constraints: {regions: [eu]}
        expected: {<<: *blind, model: second, excluded: {first: residency}}

  - id: capability-beats-a-tool-loop
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *loop
        scores: *second
        constraints: {capabilities: [tools]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *loop
        scores: *second
        constraints: {capabilities: [images]}
        coverage: [constraint-beats-lock]
        expected: {<<: *rejected, excluded: {first: capability}}

  - id: capability-beats-provider-state
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *more
        scores: *second
        previous_response_id: r1
        constraints: {capabilities: [tools]}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        previous_response_id: r2
        constraints: {capabilities: [images]}
        expected: {<<: *rejected, excluded: {first: capability}}

  - id: capability-beats-a-rescue
    steps:
      - id: start
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: excluded
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {capabilities: [images]}
        expected: {<<: *stays, model: second, excluded: {first: capability}}
      - id: admitted
        append_messages: *more
        scores: *first
        experience: *failing
        constraints: {capabilities: [tools]}
        expected: {<<: *switches, action: rescue_switch, reason: rescue_evidence, model: first, excluded: {}}

  - id: capability-beats-the-session
    scope: session
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, reason: new_session}
      - id: admitted
        append_messages: *more
        scores: *second
        constraints: {capabilities: [tools]}
        expected: {<<: *stays, action: hold_current, reason: session_scope_protect, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        constraints: {capabilities: [images]}
        expected: {<<: *replaced, model: second, excluded: {first: capability}}

  - id: capability-beats-bypass
    mode: bypass
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        constraints: {capabilities: [tools]}
        expected: {<<: *bypasses, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        constraints: {capabilities: [images]}
        coverage: [constraint-excludes]
        expected: {<<: *bypasses, model: second, excluded: {first: capability}}

  - id: capability-holds-in-an-outage
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        store_down: true
        constraints: {capabilities: [tools]}
        expected: {<<: *blind, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        store_down: true
        constraints: {capabilities: [images]}
        expected: {<<: *blind, model: second, excluded: {first: capability}}

  - id: context-beats-a-tool-loop
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *loop
        scores: *second
        context_tokens: 32000
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *loop
        scores: *second
        context_tokens: 32001
        coverage: [constraint-beats-lock]
        expected: {<<: *rejected, excluded: {first: context}}

  - id: context-beats-provider-state
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *more
        scores: *second
        previous_response_id: r1
        context_tokens: 32000
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        previous_response_id: r2
        context_tokens: 32001
        expected: {<<: *rejected, excluded: {first: context}}

  - id: context-beats-a-rescue
    steps:
      - id: start
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: excluded
        append_messages: *more
        scores: *first
        experience: *failing
        context_tokens: 32001
        expected: {<<: *stays, model: second, excluded: {first: context}}
      - id: admitted
        append_messages: *more
        scores: *first
        experience: *failing
        context_tokens: 32000
        expected: {<<: *switches, action: rescue_switch, reason: rescue_evidence, model: first, excluded: {}}

  - id: context-beats-the-session
    scope: session
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, reason: new_session}
      - id: admitted
        append_messages: *more
        scores: *second
        context_tokens: 32000
        expected: {<<: *stays, action: hold_current, reason: session_scope_protect, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        context_tokens: 32001
        expected: {<<: *replaced, model: second, excluded: {first: context}}

  - id: context-beats-bypass
    mode: bypass
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        context_tokens: 32000
        expected: {<<: *bypasses, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        context_tokens: 32001
        coverage: [constraint-excludes]
        expected: {<<: *bypasses, model: second, excluded: {first: context}}

  - id: context-holds-in-an-outage
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        store_down: true
        context_tokens: 32000
        expected: {<<: *blind, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        store_down: true
        context_tokens: 32001
        expected: {<<: *blind, model: second, excluded: {first: context}}

  - id: budget-beats-a-tool-loop
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *loop
        scores: *second
        context_tokens: 10000
        constraints: {max_cost: 0.03}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *loop
        scores: *second
        context_tokens: 10000
        constraints: {max_cost: 0.029}
        coverage: [constraint-beats-lock]
        expected: {<<: *rejected, excluded: {first: budget}}

  - id: budget-beats-provider-state
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: admitted
        append_messages: *more
        scores: *second
        previous_response_id: r1
        context_tokens: 10000
        constraints: {max_cost: 0.03}
        expected: {<<: *holds, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        previous_response_id: r2
        context_tokens: 10000
        constraints: {max_cost: 0.029}
        expected: {<<: *rejected, excluded: {first: budget}}

  - id: budget-beats-a-rescue
    steps:
      - id: start
        append_messages: *ask
        scores: *second
        expected: {<<: *opens, model: second}
      - id: excluded
        append_messages: *more
        scores: *first
        experience: *failing
        context_tokens: 10000
        constraints: {max_cost: 0.029}
        expected: {<<: *stays, model: second, excluded: {first: budget}}
      - id: admitted
        append_messages: *more
        scores: *first
        experience: *failing
        context_tokens: 10000
        constraints: {max_cost: 0.03}
        expected: {<<: *switches, action: rescue_switch, reason: rescue_evidence, model: first, excluded: {}}

  - id: budget-beats-the-session
    scope: session
    steps:
      - id: start
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, reason: new_session}
      - id: admitted
        append_messages: *more
        scores: *second
        context_tokens: 10000
        constraints: {max_cost: 0.03}
        expected: {<<: *stays, action: hold_current, reason: session_scope_protect, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *second
        context_tokens: 10000
        constraints: {max_cost: 0.029}
        expected: {<<: *replaced, model: second, excluded: {first: budget}}

  - id: budget-beats-bypass
    mode: bypass
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        context_tokens: 10000
        constraints: {max_cost: 0.03}
        expected: {<<: *bypasses, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        context_tokens: 10000
        constraints: {max_cost: 0.029}
        coverage: [constraint-excludes]
        expected: {<<: *bypasses, model: second, excluded: {first: budget}}

  - id: budget-holds-in-an-outage
    steps:
      - id: admitted
        append_messages: *ask
        scores: *first
        store_down: true
        context_tokens: 10000
        constraints: {max_cost: 0.03}
        expected: {<<: *blind, model: first, excluded: {}}
      - id: excluded
        append_messages: *more
        scores: *first
        store_down: true
        context_tokens: 10000
        constraints: {max_cost: 0.029}
        expected: {<<: *blind, model: second, excluded: {first: budget}}
