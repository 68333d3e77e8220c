# yaml-language-server: $schema=../schemas/corpus.schema.json
# A foreign model is listed first, so that taking the first candidate fails. The grader also checks the stamp on every
# event of every call, and that none reaches the foreground's events.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - A side call's events are scripted, so a real logger or event bus is not tested.
models:
  foreign: {vendor: globex}
  large: {vendor: acme}
  small: {vendor: " ACME "}
  unknown: {}
  also-unknown: {vendor: " "}
  priority-99: {vendor: acme, priority: 99}
  priority-100: {vendor: acme, priority: 100}
  priority-101: {vendor: globex, priority: 101}
scenarios:
  - id: side-call-follows-the-owner
    steps:
      - &start
        id: start
        append_messages: [{role: user, text: Fix the build.}]
        scores: {foreign: 0.1, large: 0.9}
        expected:
          <<: &opens
            <<: &portable {sampling_allowed: true, hard_locked: false, preflight_reason: no_tool_or_protocol_state}
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: large
      - &title
        id: no-proposal
        kind: side_call
        purpose: title
        candidates: [foreign, small, large, unknown, also-unknown]
        expected: &own {model: large, reason: session_model, warned: false}
      - {<<: *title, id: owner-beats-priority, candidates: [priority-99, large], expected: *own}
      - {<<: *title, id: owner-proposed, proposal: large, expected: {model: large, reason: proposal, warned: false}}
      - <<: *title
        id: sibling-in-any-case
        proposal: small
        expected: &sibling {model: small, reason: proposal, warned: false}
      - <<: *title
        id: foreign-proposed
        proposal: foreign
        expected: &refused {model: large, reason: proposal_refused, warned: true}
      - <<: *title
        id: owner-excluded
        candidates: [foreign, small]
        expected: &skipped {model: "", reason: not_eligible, warned: true}
      - {<<: *title, id: no-sibling-stands-in, candidates: [foreign, small], proposal: small, expected: *skipped}
      - id: switch
        append_messages: &next [{role: assistant, text: Done.}, {role: user, text: Go on.}]
        scores: {foreign: 0.9, large: 0.1}
        expected: &moves
          <<: *portable
          action: allow_switch
          reason: switch_allowed
          category: opportunity
          model: foreign
      - {<<: *title, id: new-owner, candidates: [large, foreign], expected: {<<: *own, model: foreign}}
      - {<<: *title, id: other-conversation, conversation: other, candidates: [large, foreign], expected: *own}

  - id: side-call-follows-the-pin
    steps:
      - {<<: *start, scores: {foreign: 0.9, large: 0.1}, expected: {<<: *opens, model: foreign}}
      - &pinned {<<: *title, id: pin-beats-owner, pin: large}
      - {<<: *pinned, id: sibling-of-the-pin, proposal: small, expected: *sibling}
      - {<<: *pinned, id: owner-is-foreign-to-the-pin, proposal: foreign, expected: *refused}
      - {<<: *pinned, id: stale-pin, candidates: [foreign, small], expected: *skipped}
      - {<<: *title, id: pin-is-not-remembered, expected: {<<: *own, model: foreign}}

  - id: side-call-before-any-owner
    description: The lowest priority serves. The default is 100, and a tie goes to the earlier candidate.
    steps:
      - {<<: *title, id: below-the-default, candidates: [foreign, priority-99], expected: {model: priority-99}}
      - {<<: *title, id: above-the-default, candidates: [priority-101, large], expected: *own}
      - {<<: *title, id: tie, candidates: [large, priority-100], expected: *own}
      - {<<: *title, id: tie-reversed, candidates: [priority-100, large], expected: {model: priority-100}}
      - {<<: *title, id: sibling, candidates: [foreign, small, priority-99], proposal: small, expected: *sibling}
      - {<<: *title, id: foreign, candidates: [priority-101, large], proposal: priority-101, expected: *refused}

  - id: side-call-proposal-must-be-known-safe
    description: Each refusal has a session of its own, so that each warns.
    steps:
      - {<<: *pinned, id: excluded, session: a, candidates: [foreign, large], proposal: small, expected: *refused}
      - {<<: *pinned, id: eligible, session: a, proposal: small, expected: *sibling}
      - {<<: *pinned, id: proposal-vendor-unknown, session: b, proposal: unknown, expected: *refused}
      - &unknown
        <<: *title
        id: session-vendor-unknown
        session: c
        pin: unknown
        proposal: small
        expected: {<<: *refused, model: unknown}
      - {<<: *unknown, id: both-unknown, session: d, proposal: also-unknown}
      - {<<: *unknown, id: unknown-but-the-same-model, proposal: unknown, expected: {<<: *sibling, model: unknown}}

  - id: side-call-warns-once
    description: A session hears of a refusal once in 24 hours, counted from the warning.
    steps:
      - {<<: *pinned, id: accepted-uses-up-nothing, advance_seconds: 50, proposal: small, expected: *sibling}
      - &warns {<<: *pinned, id: first, proposal: foreign, expected: *refused}
      - &quiet {<<: *warns, id: second, expected: {<<: *refused, warned: false}}
      - {<<: *quiet, id: other-proposal, proposal: unknown, purpose: summary}
      - {<<: *quiet, id: other-conversation-and-agent, conversation: other, agent: tester}
      - {<<: *quiet, id: same-id-padded, session: " side-call-warns-once "}
      - {<<: *warns, id: other-session, session: other}
      - {<<: *warns, id: no-session, session: ""}
      - {<<: *warns, id: no-session-again, session: ""}
      - {<<: *quiet, id: after-24-hours, advance_seconds: 86400}
      - {<<: *warns, id: just-beyond, advance_seconds: 0.001}
      - {<<: *quiet, id: quiet-again}

  - id: side-call-must-be-stamped
    steps:
      - <<: *pinned
        id: blank-origin
        origin: " "
        expected: &unstampable {model: "", reason: cannot_stamp, warned: true, excluded: {}}
      - {<<: *pinned, id: blank-purpose, purpose: " ", origin: hooks.naming, expected: *unstampable}
      - {<<: *pinned, id: both-given, origin: hooks.naming, expected: *own}

  - id: side-call-without-the-store
    description: An owner that cannot be read is not guessed. A pin needs no store.
    steps:
      - *start
      - {<<: *title, id: down, store_down: true, expected: {model: "", reason: store_unavailable, warned: true}}
      - {<<: *warns, id: pinned, store_down: true}
      - {<<: *title, id: back, expected: *own}

  - id: side-call-counts-no-turn
    tuning: {min_turns_before_switch: 2}
    steps:
      - *start
      - &by-sibling {<<: *title, id: title, proposal: small, expected: *sibling}
      - id: too-early
        append_messages: *next
        scores: {foreign: 0.9, large: 0.1}
        expected:
          <<: *portable
          hard_locked: true
          action: hold_current
          reason: hard_lock=min_turns
          category: hold
          model: large
          previous_model: large
      - {id: release, append_messages: *next, scores: {foreign: 0.9, large: 0.1}, expected: *moves}

  - id: side-call-is-not-activity
    description: The owner is idle 300 seconds after its last turn, although a side call came between.
    steps:
      - *start
      - {<<: *by-sibling, advance_seconds: 299}
      - &slight-lead
        id: idle
        advance_seconds: 1
        append_messages: *next
        scores: {foreign: 0.52, large: 0.5}
        expected: {<<: *moves, action: establish_baseline, reason: idle_reset}

  - id: side-call-is-not-activity-twin
    description: A turn in its place keeps the owner.
    steps:
      - *start
      - &stays
        <<: *slight-lead
        id: turn
        advance_seconds: 299
        expected: {<<: *portable, action: hold_current, reason: switch_margin_not_met, category: hold, model: large}
      - {<<: *stays, id: not-idle, advance_seconds: 1}

  - id: side-call-releases-no-lock
    steps:
      - *start
      - *by-sibling
      - id: result
        append_messages: [{role: assistant, text: make, tool_call_id: c1}, {role: tool, text: ok, tool_call_id: c1}]
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-result]
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          category: blocked
          model: large
      - id: release
        append_messages: *next
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-release]
        expected: {<<: *moves, model: small}
