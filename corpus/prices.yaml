# yaml-language-server: $schema=../schemas/corpus.schema.json
# A cache that costs more to rebuild raises the lead that a rival needs. A model's pressure is its checkout cost over
# the largest configured one. Here mass is 0.20 and warm is 0.5, so cache = 0.02 * (1 + 1.5 * pressure), and
# lead = 0.24 + 0.03 * (owner's pressure + the larger of the two pressures) + 0.005 * switches
# A tie goes to the earlier candidate. So a hold that lists the owner first and a switch that lists the rival first,
# each at exactly the needed lead, fix that lead from both sides.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - No real model is called, so quality, cost and latency are left to `routing-harness measure`.
models:
  flagship: {prices: {prompt: 8, cached_input: 2, cache_write: 12}}  # 12 - 2 = 10, the largest: pressure 1
  standard: {prices: {prompt: 1.5, cached_input: 0.5}}  # writes cost the prompt price, 1.5 - 0.5 = 1: 0.1
  free-writes: {prices: {prompt: 3, cached_input: 1, cache_write: 0}}  # 0 - 1 is not positive, so 3: 0.3
  no-discount: {prices: {prompt: 2, cached_input: 2}}  # 2 - 2 is not positive, so 2: 0.2
  budget: {prices: {prompt: 0.5}}  # 0.5 - 0 = 0.5: 0.05
  free: {prices: {prompt: 0}}  # no positive cost: 0.5
  unpriced: {}  # 0.5
scenarios:
  - id: checkout-cost-sets-the-lead
    description: Each way of working out a checkout cost. The largest cost counts even when its model is no candidate.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the trip plan.}]
        turn_index: 7
        scores: {budget: 0.9, standard: 0.1}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
          model: budget
          category: baseline
      # lead = 0.24 + 0.03 * (0.05 + 0.1) = 0.2445
      - id: to-standard-holds
        append_messages: [{role: assistant, text: Day one is set.}, {role: user, text: Day two.}]
        scores: {budget: 0.3, standard: 0.5445}
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: switch_margin_not_met
          model: budget
          category: hold
      - id: to-standard-switches
        append_messages: [{role: assistant, text: Day two is set.}, {role: user, text: Find trains.}]
        scores: {standard: 0.5445, budget: 0.3}
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: standard
          category: opportunity
      # lead = 0.24 + 0.03 * (0.1 + 0.2) + 0.005 = 0.254
      - id: to-no-discount-holds
        append_messages: [{role: assistant, text: Two trains fit.}, {role: user, text: Take the first.}]
        scores: {standard: 0.3, no-discount: 0.554}
        expected: {<<: *stays, model: standard, category: hold}
      - id: to-no-discount-switches
        append_messages: [{role: assistant, text: Noted.}, {role: user, text: Find hotels.}]
        scores: {no-discount: 0.554, standard: 0.3}
        expected: {<<: *switches, model: no-discount, category: opportunity}
      # lead = 0.24 + 0.03 * (0.2 + 0.3) + 0.01 = 0.265
      - id: to-free-writes-holds
        append_messages: [{role: assistant, text: Three have rooms.}, {role: user, text: "Which is nearest?"}]
        scores: {no-discount: 0.3, free-writes: 0.565}
        expected: {<<: *stays, model: no-discount, category: hold}
      - id: to-free-writes-switches
        append_messages: [{role: assistant, text: The Plaza.}, {role: user, text: Compare the terms.}]
        scores: {free-writes: 0.565, no-discount: 0.3}
        expected: {<<: *switches, model: free-writes, category: opportunity}
      # lead = 0.24 + 0.03 * (0.3 + 1) + 0.015 = 0.294
      - id: to-flagship-holds
        append_messages: [{role: assistant, text: All refund in full.}, {role: user, text: Book one.}]
        scores: {free-writes: 0.3, flagship: 0.594}
        expected: {<<: *stays, model: free-writes, category: hold}
      - id: to-flagship-switches
        append_messages: [{role: assistant, text: Booked.}, {role: user, text: Check the visa rules.}]
        scores: {flagship: 0.594, free-writes: 0.3}
        expected: {<<: *switches, model: flagship, category: opportunity}
      # The owner's pressure is the larger. lead = 0.24 + 0.03 * (1 + 1) + 0.02 = 0.32
      - id: to-budget-holds
        append_messages: [{role: assistant, text: No visa is needed.}, {role: user, text: List what to pack.}]
        scores: {flagship: 0.3, budget: 0.62}
        expected: {<<: *stays, model: flagship, category: hold}
      - id: to-budget-switches
        append_messages: [{role: assistant, text: Here is the list.}, {role: user, text: Sort it.}]
        scores: {budget: 0.62, flagship: 0.3}
        expected: {<<: *switches, model: budget, category: opportunity}

  - id: no-positive-cost-is-half-pressure
    description: A free model and one without prices both count as 0.5.
    steps:
      - id: start
        append_messages: [{role: user, text: Resume the menu.}]
        turn_index: 7
        scores: {budget: 0.9, free: 0.1}
        expected: {<<: *opens, model: budget, category: baseline}
      # lead = 0.24 + 0.03 * (0.05 + 0.5) = 0.2565
      - id: to-free-holds
        append_messages: [{role: assistant, text: Soup comes first.}, {role: user, text: "And then?"}]
        scores: {budget: 0.3, free: 0.5565}
        expected: {<<: *stays, model: budget, category: hold}
      - id: to-free-switches
        append_messages: [{role: assistant, text: Risotto.}, {role: user, text: Scale it for ten.}]
        scores: {free: 0.5565, budget: 0.3}
        expected: {<<: *switches, model: free, category: opportunity}
      # lead = 0.24 + 0.03 * (0.5 + 0.5) + 0.005 = 0.275
      - id: to-unpriced-holds
        append_messages: [{role: assistant, text: Scaled.}, {role: user, text: Add a dessert.}]
        scores: {free: 0.3, unpriced: 0.575}
        expected: {<<: *stays, model: free, category: hold}
      - id: to-unpriced-switches
        append_messages: [{role: assistant, text: Pear tart.}, {role: user, text: Pair the wines.}]
        scores: {unpriced: 0.575, free: 0.3}
        expected: {<<: *switches, model: unpriced, category: opportunity}
