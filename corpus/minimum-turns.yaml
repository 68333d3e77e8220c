# yaml-language-server: $schema=../schemas/corpus.schema.json
# No switch before min_turns_before_switch turns, where turns = max(committed turn count, turn index).
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, a backend fails at once, so a slow failure is not tested.
models:
  small: {}
  large: {}
tuning: {min_turns_before_switch: 3}
scenarios:
  - id: minimum-turns-counts-commits
    description: With no assistant messages the turn index stays 0, and the committed count decides.
    steps:
      - id: start
        append_messages: [{role: user, text: Name a colour.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
          model: small
          category: baseline
      # 1 < 3. A lock reads hold_current even when the owner is the proposal.
      - id: one-turn
        append_messages: [{role: user, text: Name its complement.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &too-early
            sampling_allowed: true
            hard_locked: true
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: hard_lock=min_turns
          rule: min_turns
          model: small
          category: hold
      # 2 < 3
      - id: two-turns
        append_messages: [{role: user, text: Explain colour spaces.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *too-early, model: small, category: hold}
      # 3 >= 3
      - id: three-turns
        append_messages: [{role: user, text: Derive the conversion.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: large
          category: opportunity

  - id: minimum-turns-counts-assistant-messages
    description: The turn index defaults to the number of assistant messages, so imported history counts.
    tuning: {min_turns_before_switch: 4}
    steps:
      - id: start
        append_messages: [{role: user, text: Hello.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # max(1, 3) = 3 < 4
      - id: three-answers
        append_messages:
          - {role: assistant, text: Hello.}
          - {role: user, text: "Any news?"}
          - {role: assistant, text: A release.}
          - {role: user, text: "When?"}
          - {role: assistant, text: Today.}
          - {role: user, text: Assess the risk.}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *too-early, model: small, category: hold}
      # The last commit stored max(1 + 1, 3 + 1) = 4.
      - id: count-caught-up
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: minimum-turns-takes-a-given-index
    description: A turn index from the caller replaces the count of assistant messages.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume my essay.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # max(1, 3) = 3 >= 3
      - id: index-three
        append_messages: [{role: assistant, text: Here is the ending.}, {role: user, text: Sharpen the thesis.}]
        turn_index: 3
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: minimum-turns-remembers-a-given-index
    description: A commit stores one more than the turn index, and a rejected turn does not count.
    steps:
      # Stores max(0 + 1, 1 + 1) = 2.
      - id: start
        append_messages: [{role: user, text: Resume my audit.}]
        turn_index: 1
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: rejected-turn
        append_messages: [{role: user, text: Check March.}]
        previous_response_id: resp_1
        scores: {large: 0.9}
        expected:
          rule: owner_excluded_bound
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: reject
          reason: selection_rejected
          rejected: true
          category: boundary
      # max(2, 0) = 2 < 3
      - id: two-turns
        append_messages: [{role: user, text: Check April.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *too-early, model: small, category: hold}
      - id: three-turns
        append_messages: [{role: user, text: Reconcile the year.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: minimum-turns-gives-way
    description: The tool lock is named before this one, and both drift and the idle timeout lift this one.
    tuning: {min_turns_before_switch: 10}
    steps:
      - id: start
        decision: chat
        append_messages: [{role: user, text: Check the weather.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: tool-lock-comes-first
        decision: chat
        append_messages:
          - {role: assistant, text: forecast, tool_call_id: c1}
          - {role: tool, text: rain, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          model: small
          category: blocked
      - id: too-early
        decision: chat
        append_messages: [{role: assistant, text: It will rain.}, {role: user, text: "Why?"}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *too-early, model: small, category: hold}
      - id: drift
        decision: code
        append_messages: [{role: assistant, text: A front is passing.}, {role: user, text: Code a model of it.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, category: opportunity}
      - id: too-early-again
        decision: code
        append_messages: [{role: assistant, text: Here is the code.}, {role: user, text: Rename it.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *too-early, model: large, category: hold}
      - id: idle
        advance_seconds: 300
        decision: code
        append_messages: [{role: assistant, text: Renamed.}, {role: user, text: Add a comment.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          model: small
          category: opportunity
