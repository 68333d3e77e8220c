# yaml-language-server: $schema=../schemas/corpus.schema.json
# How large a lead over the owner's score a rival needs. With no prices, and w the stability weight:
# lead = 0.10 + margin + w * (0.05 + 0.70 * mass * warm + 0.04 * clamp(switches / 8))
# mass = 0.45 * clamp(history / context) + 0.35 * clamp(history / 8192) + 0.20 * clamp(turns / 8)
# The 0.70 is the cache term 0.20 * (1 + 1.5 * 0.5), once for the owner and once against the rival. By default the
# margin is 0.05, w is 1 and warm is 0.5, so lead = 0.20 + 0.35 * mass before any switch.
# A tie goes to the earlier candidate. So a hold that lists the owner first and a switch that lists the rival first,
# each at exactly the needed lead, fix that lead from both sides.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Higher scores are always better, so lower-is-better scores are not tested.
requires: [small-advantage, clear-advantage]
models:
  small: {}
  medium: {}
  large: {}
scenarios:
  - id: margin-and-stay-bias
    description: The 0.10 stay bias does not scale with the weight, so a margin of 0.05 needs a lead of over 0.15.
    tuning: {stability_weight: 0}
    steps:
      - id: start
        append_messages: [{role: user, text: Explain this query.}]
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
      # 0.40 - 0.05 < 0.30 + 0.10
      - id: lead-above-the-margin-alone
        append_messages: [{role: assistant, text: It joins two tables.}, {role: user, text: "Is it slow?"}]
        scores: {small: 0.3, large: 0.4}
        coverage: [small-advantage]
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: switch_margin_not_met
          model: small
          category: hold
      # 0.4000000004 rounds to 0.4, a tie.
      - id: tenth-place-is-rounded-away
        append_messages: [{role: assistant, text: A little.}, {role: user, text: "Why?"}]
        scores: {small: 0.3, large: 0.4500000004}
        expected: {<<: *stays, model: small, category: hold}
      # 0.400000001 > 0.4
      - id: ninth-place-counts
        append_messages: [{role: assistant, text: It scans the table.}, {role: user, text: Add an index.}]
        scores: {small: 0.3, large: 0.450000001}
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: large
          category: opportunity
      # 0.35 - 0.05 = 0.20 + 0.10, although binary floats make the two differ.
      - id: tie-holds
        append_messages: [{role: assistant, text: Index added.}, {role: user, text: Name it.}]
        scores: {large: 0.2, small: 0.35}
        expected: {<<: *stays, model: large, category: hold}
      - id: tie-switches
        append_messages: [{role: assistant, text: Named.}, {role: user, text: Format the file.}]
        scores: {small: 0.35, large: 0.2}
        expected: {<<: *switches, model: small, category: opportunity}
      - id: clear-lead
        append_messages: [{role: assistant, text: Formatted.}, {role: user, text: Redesign the schema.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [clear-advantage]
        expected: {<<: *switches, model: large, category: opportunity}

  - id: no-margin
    description: With no margin and no weight, the stay bias is all that is left.
    tuning: {switch_margin: 0, stability_weight: 0}
    steps:
      - id: start
        append_messages: [{role: user, text: Suggest a title.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # 0.40 = 0.30 + 0.10
      - id: tie-holds
        append_messages: [{role: assistant, text: Night Train.}, {role: user, text: Another.}]
        scores: {small: 0.3, large: 0.4}
        expected: {<<: *stays, model: small, category: hold}
      - id: tie-switches
        append_messages: [{role: assistant, text: Last Stop.}, {role: user, text: A better one.}]
        scores: {large: 0.4, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: every-candidate-competes
    description: The best adjusted score wins, whichever model was proposed. The action compares with the proposal.
    tuning: {stability_weight: 0}
    steps:
      - id: start
        append_messages: [{role: user, text: Review this function.}]
        scores: {small: 0.9, medium: 0.5, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # Nothing switches, yet the action is allow_switch, as the proposal serves.
      - id: proposal-to-stay
        append_messages: [{role: assistant, text: It looks right.}, {role: user, text: "And this one?"}]
        scores: {small: 0.9, medium: 0.5, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          model: small
          category: hold
      - id: third-model-wins
        append_messages: [{role: assistant, text: Also right.}, {role: user, text: Check for races.}]
        scores: {small: 0.1, medium: 0.5, large: 0.9}
        proposal: medium
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: switch_allowed
          model: large
          category: boundary
      - id: rivals-tie
        append_messages: [{role: assistant, text: There is one race.}, {role: user, text: Write it up.}]
        scores: {medium: 0.8, small: 0.8, large: 0.1}
        expected: {<<: *switches, model: medium, category: opportunity}

  - id: default-tuning
    description: With no tuning and no token counts, only the turns add mass. A switch is possible on the second turn.
    steps:
      - id: start
        append_messages: [{role: user, text: Convert this to JSON.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # mass = 0.20 * 1/8 = 0.025, lead = 0.20875
      - id: one-turn
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Write its schema.}]
        scores: {large: 0.50875, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      # mass = 0.05 and one switch, lead = 0.20 + 0.0175 + 0.005 = 0.2225
      - id: two-turns
        append_messages: [{role: assistant, text: Here is the schema.}, {role: user, text: Indent it.}]
        scores: {large: 0.3, small: 0.5225}
        expected: {<<: *stays, model: large, category: hold}
      # mass = 0.20, lead = 0.20 + 0.07 + 0.005 = 0.275
      - id: eight-turns
        append_messages: [{role: assistant, text: Indented.}, {role: user, text: Sort the keys.}]
        turn_index: 8
        scores: {large: 0.3, small: 0.575}
        expected: {<<: *stays, model: large, category: hold}
      - id: twenty-turns-weigh-as-eight
        append_messages: [{role: assistant, text: Sorted.}, {role: user, text: Trim the spaces.}]
        turn_index: 20
        scores: {small: 0.575, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}

  - id: history-adds-mass
    description: >-
      Reuse and length of the history each raise the needed lead, and each stops at 1. Turns are at their cap
      throughout.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the code review.}]
        turn_index: 7
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # mass = 0.45 * 0.5 + 0.35 * 0.25 + 0.20 = 0.5125, lead = 0.379375
      - id: half-reused-holds
        append_messages: [{role: assistant, text: File one is fine.}, {role: user, text: Next file.}]
        history_tokens: 2048
        context_tokens: 4096
        scores: {small: 0.3, large: 0.679375}
        expected: {<<: *stays, model: small, category: hold}
      - id: half-reused-switches
        append_messages: [{role: assistant, text: File two is fine.}, {role: user, text: Now the parser.}]
        history_tokens: 2048
        context_tokens: 4096
        scores: {large: 0.679375, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      # Reuse is 2, clamped to 1. mass = 0.45 + 0.35 * 0.5 + 0.20 = 0.825, lead = 0.48875 + 0.005 for one switch
      - id: reuse-cap-holds
        append_messages: [{role: assistant, text: The parser is sound.}, {role: user, text: Now the docs.}]
        history_tokens: 4096
        context_tokens: 2048
        scores: {large: 0.3, small: 0.79375}
        expected: {<<: *stays, model: large, category: hold}
      - id: reuse-cap-switches
        append_messages: [{role: assistant, text: The docs are stale.}, {role: user, text: List the gaps.}]
        history_tokens: 4096
        context_tokens: 2048
        scores: {small: 0.79375, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}
      # Length is 2, clamped to 1. mass = 0.45 * 0.25 + 0.35 + 0.20 = 0.6625, lead = 0.431875 + 0.01
      - id: length-cap-holds
        append_messages: [{role: assistant, text: Four gaps.}, {role: user, text: Read this large diff.}]
        history_tokens: 16384
        context_tokens: 65536
        scores: {small: 0.3, large: 0.741875}
        expected: {<<: *stays, model: small, category: hold}
      - id: length-cap-switches
        append_messages: [{role: assistant, text: I have read it.}, {role: user, text: "Is it safe?"}]
        history_tokens: 16384
        context_tokens: 65536
        scores: {large: 0.741875, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: history-without-a-context-count
    description: A context of 0 tokens counts as 1, so one token of history is full reuse.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the quiz.}]
        turn_index: 7
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # mass = 0.45 + 0.35 / 8192 + 0.20 = 0.65004272, lead = 0.42751495
      - id: just-below
        append_messages: [{role: assistant, text: Ready.}, {role: user, text: Next question.}]
        history_tokens: 1
        scores: {small: 0.3, large: 0.727514}
        expected: {<<: *stays, model: small, category: hold}
      - id: just-above
        append_messages: [{role: assistant, text: "What is a monoid?"}, {role: user, text: Give a hint.}]
        history_tokens: 1
        scores: {small: 0.3, large: 0.727515}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: warmth-scales-the-cache
    description: A known warmth replaces the assumed 0.5, in either direction.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the translation.}]
        turn_index: 7
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # mass = 0.20, lead = 0.20 + 0.70 * 0.20 * 0.2 = 0.228
      - id: cool-holds
        append_messages: [{role: assistant, text: Page one is done.}, {role: user, text: Page two.}]
        cache_warmth: 0.2
        scores: {small: 0.3, large: 0.528}
        expected: {<<: *stays, model: small, category: hold}
      - id: cool-switches
        append_messages: [{role: assistant, text: Page two is done.}, {role: user, text: Now the poem.}]
        cache_warmth: 0.2
        scores: {large: 0.528, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      # mass = 1, lead = 0.20 + 0.70 + 0.005 for one switch = 0.905
      - id: hot-and-full-holds
        append_messages: [{role: assistant, text: The poem is done.}, {role: user, text: Now the index.}]
        history_tokens: 8192
        context_tokens: 8192
        cache_warmth: 1
        scores: {large: 0.05, small: 0.955}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: hold_current
          reason: switch_margin_not_met
          model: large
          category: hold
      - id: hot-and-full-switches
        append_messages: [{role: assistant, text: Half is done.}, {role: user, text: Finish it.}]
        history_tokens: 8192
        context_tokens: 8192
        cache_warmth: 1
        scores: {small: 0.955, large: 0.05}
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: allow_switch
          reason: switch_allowed
          model: small
          category: opportunity

  - id: weight-scales-the-costs
    description: The weight multiplies the hand-off, cache and switch terms, but neither the margin nor the stay bias.
    tuning: {switch_margin: 0.12, stability_weight: 2}
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the lesson.}]
        turn_index: 7
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # lead = 0.10 + 0.12 + 2 * (0.05 + 0.07) = 0.46
      - id: tie-holds
        append_messages: [{role: assistant, text: We were on limits.}, {role: user, text: Recap them.}]
        scores: {small: 0.3, large: 0.76}
        expected: {<<: *stays, model: small, category: hold}
      - id: tie-switches
        append_messages: [{role: assistant, text: Here is the recap.}, {role: user, text: Prove the rule.}]
        scores: {large: 0.76, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      # lead = 0.46 + 2 * 0.005 = 0.47
      - id: one-switch-holds
        append_messages: [{role: assistant, text: Here is the proof.}, {role: user, text: Set an exercise.}]
        scores: {large: 0.3, small: 0.77}
        expected: {<<: *stays, model: large, category: hold}
      - id: one-switch-switches
        append_messages: [{role: assistant, text: Try this one.}, {role: user, text: Mark my answer.}]
        scores: {small: 0.77, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}

  - id: each-switch-raises-the-lead
    description: Each switch adds 0.005 to a lead of 0.27, up to the eighth.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the word game.}]
        turn_index: 7
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      # lead = 0.27
      - id: first-switch
        append_messages: [{role: assistant, text: Apple.}, {role: user, text: Eagle.}]
        scores: {large: 0.57, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      - id: second-switch
        append_messages: [{role: assistant, text: Ember.}, {role: user, text: River.}]
        scores: {small: 0.575, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}
      - id: third-switch
        append_messages: [{role: assistant, text: Robin.}, {role: user, text: Night.}]
        scores: {large: 0.58, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      - id: fourth-switch
        append_messages: [{role: assistant, text: Tiger.}, {role: user, text: Radio.}]
        scores: {small: 0.585, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}
      - id: fifth-switch
        append_messages: [{role: assistant, text: Ocean.}, {role: user, text: North.}]
        scores: {large: 0.59, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      - id: sixth-switch
        append_messages: [{role: assistant, text: Honey.}, {role: user, text: Yacht.}]
        scores: {small: 0.595, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}
      - id: seventh-switch
        append_messages: [{role: assistant, text: Torch.}, {role: user, text: Hotel.}]
        scores: {large: 0.6, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      # lead = 0.27 + 0.04 * 7/8 = 0.305
      - id: eighth-switch
        append_messages: [{role: assistant, text: Lemon.}, {role: user, text: Novel.}]
        scores: {small: 0.605, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}
      # lead = 0.27 + 0.04 * 8/8 = 0.31
      - id: eight-switches-hold
        append_messages: [{role: assistant, text: Lunar.}, {role: user, text: Raven.}]
        scores: {small: 0.3, large: 0.61}
        expected: {<<: *stays, model: small, category: hold}
      - id: ninth-switch
        append_messages: [{role: assistant, text: Noble.}, {role: user, text: Event.}]
        scores: {large: 0.61, small: 0.3}
        expected: {<<: *switches, model: large, category: opportunity}
      # 9/8 is clamped to 1, so the lead stays 0.31.
      - id: nine-switches-hold
        append_messages: [{role: assistant, text: Table.}, {role: user, text: Earth.}]
        scores: {large: 0.3, small: 0.61}
        expected: {<<: *stays, model: large, category: hold}
      - id: tenth-switch
        append_messages: [{role: assistant, text: House.}, {role: user, text: Elbow.}]
        scores: {small: 0.61, large: 0.3}
        expected: {<<: *switches, model: small, category: opportunity}

  - id: costs-beyond-the-largest-number
    description: A rival whose costs overflow loses. Once the conversation is idle, they no longer count.
    tuning: {switch_margin: 1.79e+308, stability_weight: 1.0e+308}
    steps:
      - id: start
        append_messages: [{role: user, text: Name a colour.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: hold
        append_messages: [{role: assistant, text: Red.}, {role: user, text: Another.}]
        scores: {small: 0, large: 1}
        expected: {<<: *stays, model: small, category: hold}
      - id: release
        advance_seconds: 300
        append_messages: [{role: assistant, text: Blue.}, {role: user, text: Another.}]
        scores: {small: 0, large: 1}
        expected: {<<: *opens, reason: idle_reset, model: large, category: opportunity}
