# yaml-language-server: $schema=../schemas/corpus.schema.json
# A role narrows the free choice, and yields only to a lock. A delegate inherits its parent's hard limits.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - A step's role is given, so how a router picks one is not tested.
requires: [role-fallback, role-lock, constraint-inherited]
models:
  first: {vendor: acme, region: us}
  second: {vendor: acme, region: eu}
roles:
  worker: {models: [first, second]}
  reviewer: {models: [second], fallback: worker}
  auditor: {models: [second]}
  lead: {models: [second], fallback: reviewer}
scenarios:
  - id: a-role-narrows
    steps:
      - id: work
        append_messages: &ask [{role: user, text: Review this change.}]
        scores: &first {first: 0.9, second: 0.1}
        role: worker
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
          final_role: worker
          excluded: {}
      - id: review
        append_messages: &more [{role: assistant, text: It looks right.}, {role: user, text: Check the tests too.}]
        scores: *first
        role: reviewer
        expected:
          <<: &replaced
            <<: *free
            action: allow_switch
            reason: previous_model_not_in_candidates
            category: boundary
          model: second
          final_role: reviewer
          excluded: {first: role}
      - id: no-role
        append_messages: *more
        scores: *first
        expected:
          <<: &switches {<<: *free, action: allow_switch, reason: switch_allowed, category: opportunity}
          model: first
          final_role: ""

  - id: a-role-falls-back
    description: Fallbacks are followed as far as it takes. Without one, the request is rejected.
    steps:
      - id: no-fallback
        append_messages: *ask
        role: auditor
        constraints: {regions: [us]}
        coverage: [no-eligible-model]
        expected:
          <<: &nothing
            <<: *free
            hard_locked: true
            action: reject
            reason: no_eligible_model
            rejected: true
          category: baseline
          excluded: {first: role, second: residency}
      - id: two-fallbacks
        append_messages: *more
        role: lead
        constraints: {regions: [us]}
        coverage: [role-fallback]
        expected: {<<: *opens, model: first, final_role: worker, excluded: {second: residency}}
      - id: none-needed
        append_messages: *more
        role: lead
        expected: {<<: *replaced, model: second, final_role: lead}

  - id: a-lock-outlasts-the-role
    steps:
      - id: work
        append_messages: *ask
        scores: *first
        role: worker
        expected: {<<: *opens, model: first}
      - id: locked
        append_messages: &loop
          - {role: assistant, text: read a.py, tool_call_id: c1}
          - {role: tool, text: pass, tool_call_id: c1}
        scores: &second {first: 0.1, second: 0.9}
        role: auditor
        coverage: [role-lock]
        expected:
          <<: &holds
            <<:
              sampling_allowed: false
              hard_locked: true
              preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: first
          final_role: worker
          excluded: {}
          fell_back_from: []
      - id: locked-with-the-role-empty
        append_messages: *loop
        candidates: [first]
        role: auditor
        expected: {<<: *holds, model: first, final_role: worker}
      - id: released
        append_messages: *more
        scores: *second
        role: auditor
        expected: {<<: *replaced, model: second, final_role: auditor}

  - id: a-delegate-inherits-authorization
    steps:
      - id: parent
        append_messages: *ask
        scores: *second
        constraints: {allowed: [second]}
        expected: {<<: *opens, model: second}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        coverage: [constraint-inherited]
        constraints: {allowed: [first, second], regions: [eu, us]}
        expected: {<<: *opens, model: second, excluded: {first: authorization}}
      - id: grandchild
        agent: grandchild
        parent: child
        append_messages: *ask
        scores: *first
        mode: bypass
        expected:
          <<: &bypasses
            sampling_allowed: false
            hard_locked: false
            preflight_reason: decision_bypass
            action: bypass
            reason: decision_bypass
            category: bypass
          model: second
          excluded: {first: authorization}
      - id: side-call
        kind: side_call
        agent: child
        parent: main
        purpose: title
        candidates: [first, second]
        proposal: first
        expected: {model: second, excluded: {first: authorization}}
      - id: names-no-parent
        agent: unnamed
        append_messages: *ask
        scores: *first
        coverage: [constraint-inherited]
        expected: {<<: *opens, model: second}
      - id: stranger
        session: another
        agent: stranger
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: parent-is-freed
        append_messages: *more
        scores: *second
        expected:
          <<: &stays {<<: *free, action: allow_switch, reason: switch_margin_not_met, category: hold}
          model: second
      - id: child-is-freed
        agent: child
        parent: main
        append_messages: *more
        scores: *first
        expected: {<<: *switches, model: first}

  - id: a-delegate-inherits-safety
    steps:
      - id: parent
        append_messages: *ask
        scores: *second
        constraints: {unsafe: [first]}
        expected: {<<: *opens, model: second}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        coverage: [constraint-inherited]
        constraints: {allowed: [first, second], regions: [eu, us]}
        expected: {<<: *opens, model: second, excluded: {first: safety}}
      - id: grandchild
        agent: grandchild
        parent: child
        append_messages: *ask
        scores: *first
        mode: bypass
        expected: {<<: *bypasses, model: second, excluded: {first: safety}}
      - id: side-call
        kind: side_call
        agent: child
        parent: main
        purpose: title
        candidates: [first, second]
        proposal: first
        expected: {model: second, excluded: {first: safety}}
      - id: names-no-parent
        agent: unnamed
        append_messages: *ask
        scores: *first
        coverage: [constraint-inherited]
        expected: {<<: *opens, model: second}
      - id: stranger
        session: another
        agent: stranger
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: parent-is-freed
        append_messages: *more
        scores: *second
        expected: {<<: *stays, model: second}
      - id: child-is-freed
        agent: child
        parent: main
        append_messages: *more
        scores: *first
        expected: {<<: *switches, model: first}

  - id: a-delegate-inherits-residency
    steps:
      - id: parent
        append_messages: *ask
        scores: *second
        constraints: {regions: [eu]}
        expected: {<<: *opens, model: second}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        coverage: [constraint-inherited]
        constraints: {allowed: [first, second], regions: [eu, us]}
        expected: {<<: *opens, model: second, excluded: {first: residency}}
      - id: grandchild
        agent: grandchild
        parent: child
        append_messages: *ask
        scores: *first
        mode: bypass
        expected: {<<: *bypasses, model: second, excluded: {first: residency}}
      - id: side-call
        kind: side_call
        agent: child
        parent: main
        purpose: title
        candidates: [first, second]
        proposal: first
        expected: {model: second, excluded: {first: residency}}
      - id: names-no-parent
        agent: unnamed
        append_messages: *ask
        scores: *first
        coverage: [constraint-inherited]
        expected: {<<: *opens, model: second}
      - id: stranger
        session: another
        agent: stranger
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: parent-is-freed
        append_messages: *more
        scores: *second
        expected: {<<: *stays, model: second}
      - id: child-is-freed
        agent: child
        parent: main
        append_messages: *more
        scores: *first
        expected: {<<: *switches, model: first}

  - id: a-delegate-has-its-own-needs
    description: Capabilities and budgets describe one request, and are not inherited.
    steps:
      - id: parent
        append_messages: *ask
        scores: *second
        role: auditor
        constraints: {capabilities: [images]}
        expected: {<<: *opens, model: second}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, excluded: {}}

  - id: a-delegate-of-an-unknown-parent
    description: The parent may have been tied to a region. A sub-agent that states its own limits is served.
    steps:
      - id: child
        agent: child
        parent: forgotten
        append_messages: *ask
        scores: *first
        expected: {<<: *nothing, rule: parent_unknown, reason: selection_rejected, category: baseline, final_role: ""}
      - id: with-its-own-limits
        agent: child
        parent: forgotten
        append_messages: *more
        scores: *second
        constraints: {regions: [eu]}
        expected: {<<: *opens, model: second}

  - id: a-delegate-in-an-outage
    description: What it inherits cannot be looked up, so it is rejected. Its parent states its own limits.
    steps:
      - id: parent
        append_messages: *ask
        scores: *second
        constraints: {regions: [eu]}
        expected: {<<: *opens, model: second}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        store_down: true
        expected: {<<: *nothing, rule: parent_unavailable, reason: store_unavailable, category: baseline}
      - id: parent-goes-on
        append_messages: *more
        scores: *first
        store_down: true
        constraints: {regions: [eu]}
        expected:
          <<: {<<: *free, action: allow_switch, reason: store_unavailable, category: baseline}
          model: second
      - id: child-goes-on
        agent: child
        parent: main
        append_messages: *more
        scores: *first
        expected: {<<: *opens, model: second, warned: false}

  - id: a-delegate-outlives-its-parent
    description: The parent's record expires after a day, and the child keeps what it inherited.
    steps:
      - id: parent
        append_messages: *ask
        scores: *second
        constraints: {regions: [eu]}
        expected: {<<: *opens, model: second}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        advance_seconds: 80000
        expected: {<<: *opens, model: second}
      - id: orphan
        agent: child
        parent: main
        append_messages: *more
        scores: *first
        advance_seconds: 80000
        expected: {<<: *stays, action: establish_baseline, reason: idle_reset, model: second, warned: true}

  - id: a-delegate-passes-its-own-limits-on
    description: They reach the sub-agent that names it as its parent, and not its sibling.
    steps:
      - id: main
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first}
      - id: child
        agent: child
        parent: main
        append_messages: *ask
        scores: *first
        constraints: {regions: [eu]}
        expected: {<<: *opens, model: second}
      - id: grandchild
        agent: grandchild
        parent: child
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: second, excluded: {first: residency}}
      - id: sibling
        agent: sibling
        parent: main
        append_messages: *ask
        scores: *first
        expected: {<<: *opens, model: first, excluded: {}}
