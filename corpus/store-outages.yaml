# yaml-language-server: $schema=../schemas/corpus.schema.json
# While the store is down, a portable turn takes the proposal without any reasoning, and a bound one is rejected.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, steps run one at a time through one router, so races between replicas are not tested.
  - A store answers or fails at once, so a slow store and an unreadable record are not tested.
models:
  small: {}
  large: {}
scenarios:
  - id: outage-guesses-nothing
    description: The commit of a turn in the outage is lost, and the record is intact afterwards.
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [&ask {role: user, content: Fix the build.}]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: small
      - id: tool-loop
        store_down: true
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &tool-use {role: assistant, content: [{type: tool_use, id: c1, name: make, input: {}}]}
              - &tool-result {role: user, content: [{type: tool_result, tool_use_id: c1, content: ok}]}
        scores: {small: 0.9, large: 0.1}
        expected: &refused
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: reject
          reason: store_unavailable
          category: baseline
          rejected: true
      - id: server-state
        store_down: true
        request:
          api: anthropic-messages
          body: {container: cntr_1, messages: [&next {role: user, content: Now speed it up.}]}
        scores: {small: 0.9, large: 0.1}
        expected: *refused
      - id: observed
        mode: observe
        store_down: true
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &by-small
                role: assistant
                content:
                  - {type: thinking, thinking: Let me see., signature: small-1}
                  - &text {type: text, text: Here is what I found.}
              - *next
              - *tool-use
              - *tool-result
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: observe_only
          action: observe
          reason: observe_only
          category: observe
          model: large
          stripped: 0
      - id: portable
        store_down: true
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.5, large: 0.51}
        expected:
          <<: &unprotected
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: store_unavailable
            category: baseline
          rule: store_unavailable
          model: large
          stripped: 1
      - id: store-is-back
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-small, *next, &answer {role: assistant, content: It is fixed.}, *next]}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          category: opportunity
          model: large
          previous_model: small
          stripped: 1

  - id: outage-ends-before-the-commit
    description: A turn decided in the outage is remembered if it is accepted afterwards, with its blocks' issuer.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: in-the-outage
        advance_seconds: 1
        store_down: true
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.1, large: 0.9}
        dispatch: pending
        expected: {<<: *unprotected, model: large, stripped: 1}
      - id: accepted
        kind: settle
        step: in-the-outage
        dispatch: ok
        expected: {owner: large}
      - id: afterwards
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *by-small
              - *next
              - {role: assistant, content: [{type: redacted_thinking, data: large-2}, *text]}
              - *next
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          category: hold
          model: large
          stripped: 1

  - id: outage-with-held-reasoning
    description: Under hold any block may be the owner's, so its request counts as bound.
    tuning: {reasoning_state: hold}
    steps:
      - id: with-a-block
        store_down: true
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected: *refused
      - id: without-it
        store_down: true
        request: {api: anthropic-messages, body: {messages: [*ask, *answer, *next]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *unprotected, model: large}

  - id: blind-decision-outranks-an-earlier-one
    description: It read no version of the record, yet it is newer than what was pending before the outage.
    steps:
      - id: start
        append_messages: [&hello {role: user, text: Hello.}]
        proposal: small
        expected: {<<: *opens, model: small}
      - id: slow
        advance_seconds: 1
        append_messages: [*hello]
        proposal: small
        dispatch: pending
        expected: &stays
          <<: *opens
          model: small
          category: hold
          action: allow_switch
          reason: switch_margin_not_met
      - id: blind
        advance_seconds: 1
        store_down: true
        append_messages: [*hello]
        proposal: large
        dispatch: pending
        expected: {<<: *unprotected, model: large}
      - {id: blind-lands, kind: settle, step: blind, expected: {owner: large}}
      - {id: slow-lands, kind: settle, step: slow, expected: {owner: large}}

  - id: blind-decision-yields-to-a-later-one
    steps:
      - id: start
        append_messages: [*hello]
        proposal: small
        expected: {<<: *opens, model: small}
      - id: blind
        advance_seconds: 1
        store_down: true
        append_messages: [*hello]
        proposal: large
        dispatch: pending
        expected: {<<: *unprotected, model: large}
      - id: recovered
        advance_seconds: 1
        append_messages: [*hello]
        proposal: small
        expected: *stays
      - {id: blind-lands, kind: settle, step: blind, expected: {owner: small}}

  - id: a-stale-owner-has-no-claim
    description: The turn that switched and opened the loop was not stored, so the loop is not locked to the old owner.
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        response: &looked {role: assistant, content: [*text]}
        proposal: small
        expected: {<<: *opens, model: small}
      - id: lost
        store_down: true
        request: {api: anthropic-messages, continues: start, body: {messages: [*looked, *next]}}
        response: &profiles {role: assistant, content: [{type: tool_use, id: toolu_01profile, name: run, input: {}}]}
        proposal: large
        expected: {<<: *unprotected, model: large}
      - id: result
        request:
          api: anthropic-messages
          continues: lost
          body:
            messages:
              - *profiles
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_01profile, content: ok}]}
        issued_by: large
        response: &tunes {role: assistant, content: [{type: tool_use, id: toolu_01tuneloop, name: edit, input: {}}]}
        proposal: large
        expected: {rule: unknown_origin,
                   model: large, category: opportunity, previous_model: small, sampling_allowed: false,
                   hard_locked: false, preflight_reason: tool_or_protocol_state, action: allow_switch,
                   reason: unknown_origin}
      - id: hold
        request:
          api: anthropic-messages
          continues: result
          body:
            messages:
              - *tunes
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_01tuneloop, content: ok}]}
        response: *looked
        proposal: small
        expected: {model: large, category: blocked, previous_model: large, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request: {api: anthropic-messages, continues: hold, body: {messages: [*looked, {role: user, content: Thanks.}]}}
        proposal: small
        expected: {model: small, category: opportunity, previous_model: large, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: a-loop-without-ids-in-an-outage
    description: Only the store could name its issuer, so it is rejected. Afterwards it is served, as any without ids.
    steps:
      - id: in-the-outage
        store_down: true
        missing_identity: true
        request: &loop {api: anthropic-messages, body: {messages: [*ask, *tool-use, *tool-result]}}
        proposal: large
        expected: {<<: *refused, preflight_reason: missing_identity, category: missing_identity}
      - id: store-is-back
        missing_identity: true
        request: *loop
        proposal: large
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          category: missing_identity
          model: large

  - id: a-delegate-waits-for-the-store-without-regions
    description: No model has a region, but its parent may have other limits.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: parent
        append_messages: [*hello]
        proposal: small
        constraints: {allowed: [small]}
        expected: {<<: *opens, model: small}
      - id: in-the-outage
        agent: child
        store_down: true
        append_messages: [*hello]
        proposal: large
        expected: &unplaced
          <<: *refused
          sampling_allowed: true
          preflight_reason: no_tool_or_protocol_state
          rule: parent_unavailable
      - id: without-a-conversation
        agent: another
        conversation: " "
        store_down: true
        append_messages: [*hello]
        proposal: large
        expected: {<<: *unplaced, sampling_allowed: false, preflight_reason: missing_identity,
                   category: missing_identity}
      - id: store-is-back
        agent: child
        append_messages: [*hello]
        proposal: large
        expected: {<<: *opens, model: small, excluded: {large: authorization}}

  - id: a-block-from-an-outage-keeps-older-ones-out
    description: It was made without them, and Anthropic would refuse them together.
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        response: *by-small
        proposal: small
        expected: {<<: *opens, model: small}
      - id: in-the-outage
        store_down: true
        request: {api: anthropic-messages, continues: start, body: {messages: [*by-small, *next]}}
        response: &measures
          role: assistant
          content:
            - {type: thinking, thinking: Measure first., signature: small-2}
            - {type: tool_use, id: toolu_01profile, name: run, input: {}}
        proposal: small
        expected: {<<: *unprotected, model: small, stripped: 1}
      - id: result
        request:
          api: anthropic-messages
          continues: in-the-outage
          body:
            messages:
              - *measures
              - &measured {role: user, content: [{type: tool_result, tool_use_id: toolu_01profile, content: ok}]}
        proposal: small
        expected:
          <<: *unprotected
          model: small
          category: hold
          sampling_allowed: false
          preflight_reason: tool_or_protocol_state
          reason: unknown_origin
          sent_body: {messages: [*ask, *looked, *next, *measures, *measured]}
