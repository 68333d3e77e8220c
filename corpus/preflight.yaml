# yaml-language-server: $schema=../schemas/corpus.schema.json
# Before there is a proposal, preflight says whether the proposer may explore at random.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Proposals are scripted, so how a router learns or improves them is not tested.
requires: [warm-cache]
models:
  small: {}
  large: {}
scenarios:
  - id: warm-cache-stops-sampling
    description: From a warmth of 0.65 an owner turns sampling off. That is no lock, so a clear lead still switches.
    tuning: {stability_weight: 0}
    steps:
      - id: warm-without-an-owner
        append_messages: [{role: user, text: Outline the chapter.}]
        cache_warmth: 0.9
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          model: small
          category: baseline
      # 0.649999 < 0.65
      - id: just-below
        append_messages: [{role: assistant, text: It has three parts.}, {role: user, text: Expand the first.}]
        cache_warmth: 0.649999
        scores: {small: 0.5, large: 0.52}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: switch_margin_not_met
          model: small
          category: hold
      # 0.65 >= 0.65
      - id: at-the-threshold
        append_messages: [{role: assistant, text: Here is part one.}, {role: user, text: Now the second.}]
        cache_warmth: 0.65
        scores: {small: 0.5, large: 0.52}
        coverage: [warm-cache]
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: hold_current
          reason: switch_margin_not_met
          model: small
          category: hold
      - id: bound-comes-before-warm
        append_messages:
          - {role: assistant, text: count words, tool_call_id: c1}
          - {role: tool, text: 1200 words, tool_call_id: c1}
        cache_warmth: 1
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          model: small
          category: blocked
      - id: clear-lead
        append_messages: [{role: assistant, text: It has 1200 words.}, {role: user, text: Rework the argument.}]
        cache_warmth: 1
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: allow_switch
          reason: switch_allowed
          model: large
          category: opportunity
      - id: idle-owner
        advance_seconds: 300
        append_messages: [{role: assistant, text: Here is the new draft.}, {role: user, text: Fix the commas.}]
        cache_warmth: 0.9
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: establish_baseline
          reason: idle_reset
          model: small
          category: opportunity
      - id: excluded-owner
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Describe the figure.}]
        cache_warmth: 0.9
        scores: {large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: allow_switch
          reason: previous_model_not_in_candidates
          model: large
          category: boundary

  - id: preflight-order
    description: >-
      Bypass comes before missing identity, which comes before observe. A bound request needs no owner to stop sampling.
    steps:
      - id: anonymous-bypass
        missing_identity: true
        mode: bypass
        append_messages: [{role: user, text: Ping.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: decision_bypass
          action: bypass
          reason: decision_bypass
          model: small
          previous_model: ""
          category: bypass
      - id: anonymous-observe
        missing_identity: true
        mode: observe
        append_messages: [{role: assistant, text: Pong.}, {role: user, text: Ping again.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          model: small
          category: missing_identity
      - id: bound-without-an-owner
        append_messages:
          - {role: assistant, text: ping db, tool_call_id: c1}
          - {role: tool, text: 2 ms, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          model: large
          previous_model: ""
          category: baseline
      - id: sampling-returns
        append_messages: [{role: assistant, text: The database is up.}, {role: user, text: Thanks.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          model: large
          category: hold
