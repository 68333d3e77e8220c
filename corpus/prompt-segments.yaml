# yaml-language-server: $schema=../schemas/corpus.schema.json
# A manifest is checked against the prompt that was delivered, and a changed segment makes the cache cold.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - A step asserts which prompt segments are traced, not their hashes or sizes.
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
tuning: {min_turns_before_switch: 0}
scenarios:
  - id: manifest-whole-or-not-at-all
    description: Any violation refuses the whole manifest, and the turn is still routed.
    prompt_segments: [role, rules, style]
    steps:
      - id: accepted
        system: You review code. Never push. Be brief.
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        append_messages: [{role: user, text: Review this.}]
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
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: []
      - id: first-missing
        manifest: [{id: rules, text: Never push.}, {id: style, text: Be brief.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_margin_not_met
            category: hold
          model: small
          channel: pack-only
          segments: []
          changed_segments: []
      - id: last-missing
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: empty
        manifest: []
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: foreign
        manifest:
          - {id: role, text: You review code.}
          - {id: rules, text: Never push.}
          - {id: style, text: Be brief.}
          - {id: extra, text: Be brief.}
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: repeated
        manifest:
          - {id: role, text: You review code.}
          - {id: rules, text: Never push.}
          - {id: style, text: Be brief.}
          - {id: style, text: Be brief.}
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: reordered
        manifest: [{id: role, text: You review code.}, {id: style, text: Be brief.}, {id: rules, text: Never push.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: blank
        manifest: [{id: role, text: You review code.}, {id: rules, text: " "}, {id: style, text: Be brief.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: not-verbatim
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: be brief.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: no-manifest
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: message-prepend, segments: [], changed_segments: []}
      - id: prompt-replaced
        system: You review code. Be brief.
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: any-order-in-the-prompt
        system: Be brief. Never push. Hello. You review code.
        manifest:
          - {id: role, text: You review code.}
          - {id: rules, text: Never push., version: 2}
          - {id: style, text: Be brief.}
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [role, rules, style], changed_segments: []}
  - id: manifest-against-a-body
    description: The prompt is what the request carries as one. A user's message is no part of it.
    prompt_segments: [role, rules, style]
    steps:
      - id: anthropic
        request:
          api: anthropic-messages
          body:
            system: [{type: text, text: You review code.}, {type: text, text: Never push. Be brief.}]
            messages: [{role: user, content: Go on.}]
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [role, rules, style], changed_segments: []}
      - id: responses
        request: {api: openai-responses, body: {instructions: You review code. Never push. Be brief., input: Go on.}}
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [role, rules, style], changed_segments: []}
      - id: chat
        request:
          api: openai-chat
          body:
            messages:
              - {role: system, content: You review code. Never push.}
              - {role: developer, content: Be brief.}
              - {role: user, content: Go on.}
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [role, rules, style], changed_segments: []}
      - id: said-by-the-user
        request:
          api: openai-chat
          body: {messages: [{role: system, content: You review code. Never push.}, {role: user, content: Be brief.}]}
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: pack-only, segments: [], changed_segments: [], warned: true}
  - id: changed-segment-cools-preflight
    description: A change ends the steady state until it is committed. A first or refused manifest does not.
    prompt_segments: [role, rules, style]
    steps:
      - id: start
        append_messages: [{role: user, text: Review this.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: message-prepend, segments: [], changed_segments: []}
      - id: first-manifest
        system: You review code. Never push. Be brief.
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &warm-stays
            sampling_allowed: false
            hard_locked: false
            preflight_reason: steady_state
            action: allow_switch
            reason: switch_margin_not_met
            category: hold
          model: small
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: []
      - id: refused-change
        system: You review code. Push often. Be brief.
        manifest: [{id: role, text: You review code.}, {id: rules, text: Push often.}]
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *warm-stays, model: small, channel: pack-only, segments: [], changed_segments: []}
      - id: change-fails
        manifest: [{id: role, text: You review code.}, {id: rules, text: Push often.}, {id: style, text: Be brief.}]
        dispatch: failed
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *stays
          model: small
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: [rules]
      - id: store-down
        manifest: [{id: role, text: You review code.}, {id: rules, text: Push often.}, {id: style, text: Be brief.}]
        store_down: true
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &outage
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: store_unavailable
            category: baseline
          model: small
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: []
      - id: change-commits
        manifest: [{id: role, text: You review code.}, {id: rules, text: Push often.}, {id: style, text: Be brief.}]
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *stays
          model: small
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: [rules]
      - id: warm-again
        manifest: [{id: role, text: You review code.}, {id: rules, text: Push often.}, {id: style, text: Be brief.}]
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: *warm-stays
          model: small
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: []
  - id: changed-segment-cools-the-scores
    description: A lead of 0.3 beats the 0.2 that a cold switch costs, but not a warm cache as well.
    prompt_segments: [role, rules, style]
    steps:
      - id: start
        system: You review code. Never push. Be brief.
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        append_messages: [{role: user, text: Review this.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [role, rules, style], changed_segments: []}
      - id: unchanged
        manifest: [{id: role, text: You review code.}, {id: rules, text: Never push.}, {id: style, text: Be brief.}]
        scores: {small: 0.4, large: 0.7}
        history_tokens: 8192
        context_tokens: 8192
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        expected:
          <<: &warm-holds
            sampling_allowed: false
            hard_locked: false
            preflight_reason: steady_state
            action: hold_current
            reason: switch_margin_not_met
            category: hold
          model: small
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: []
      - id: changed
        system: You write code. Never push. Be thorough.
        manifest: [{id: role, text: You write code.}, {id: rules, text: Never push.}, {id: style, text: Be thorough.}]
        scores: {small: 0.4, large: 0.7}
        history_tokens: 8192
        context_tokens: 8192
        cache_warmth: 0.9
        append_messages: [{role: user, text: Go on.}]
        expected:
          <<: &moves
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
            category: opportunity
          model: large
          channel: native-l0
          segments: [role, rules, style]
          changed_segments: [role, style]
  - id: hashes-follow-commits
    description: A pending turn stores nothing, and one that was overtaken never does.
    prompt_segments: [rules]
    steps:
      - id: start
        system: Rule one.
        manifest: [{id: rules, text: Rule one.}]
        append_messages: [{role: user, text: Review this.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: slow
        dispatch: pending
        system: Rule two.
        manifest: [{id: rules, text: Rule two.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [rules], changed_segments: [rules]}
      - id: fast
        advance_seconds: 1
        system: Rule one.
        manifest: [{id: rules, text: Rule one.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: slow-ends
        kind: settle
        step: slow
        expected: {owner: small}
      - id: unchanged
        system: Rule one.
        manifest: [{id: rules, text: Rule one.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [rules], changed_segments: []}
  - id: hashes-are-per-conversation
    description: Each session, conversation and agent has its own, for 24 hours.
    prompt_segments: [rules]
    tuning: {idle_timeout_seconds: 0}
    steps:
      - id: start
        system: Rule one.
        manifest: [{id: rules, text: Rule one.}]
        append_messages: [{role: user, text: Review this.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: another-session
        session: other
        system: Rule two.
        manifest: [{id: rules, text: Rule two.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: another-conversation
        conversation: side
        system: Rule two.
        manifest: [{id: rules, text: Rule two.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: another-agent
        agent: reviewer
        system: Rule two.
        manifest: [{id: rules, text: Rule two.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: no-identity
        missing_identity: true
        system: Rule two.
        manifest: [{id: rules, text: Rule two.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &anonymous
            sampling_allowed: false
            hard_locked: false
            preflight_reason: missing_identity
            action: suppress_sampling
            reason: missing_identity
            category: missing_identity
          model: small
          channel: native-l0
          segments: [rules]
          changed_segments: []
      - id: after-24-hours
        advance_seconds: 86400
        system: Rule three.
        manifest: [{id: rules, text: Rule three.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [rules], changed_segments: [rules]}
      - id: a-second-longer
        advance_seconds: 86401
        system: Rule four.
        manifest: [{id: rules, text: Rule four.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, channel: native-l0, segments: [rules], changed_segments: []}
      - id: remembered-afresh
        system: Rule five.
        manifest: [{id: rules, text: Rule five.}]
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small, channel: native-l0, segments: [rules], changed_segments: [rules]}
