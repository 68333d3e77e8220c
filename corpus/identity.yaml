# yaml-language-server: $schema=../schemas/corpus.schema.json
# Which requests share an owner: the session, conversation and agent ids make the key.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Outside a fleet, steps run one at a time through one router, so races between replicas are not tested.
requires: [conversation-isolation, missing-identity]
models:
  small: {}
  large: {}
scenarios:
  - id: conversations-sessions-and-agents-are-apart
    description: A lock under one key binds no other key.
    steps:
      - id: start
        append_messages: [{role: user, text: Find the memory leak.}]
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
      - id: other-conversation
        conversation: design
        append_messages: [{role: user, text: Design a cache.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [conversation-isolation]
        expected: {<<: *opens, model: large, previous_model: "", category: baseline}
      - id: other-session
        session: another-user
        append_messages: [{role: user, text: Translate this page.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: "", category: baseline}
      - id: reviewer-agent
        agent: reviewer
        append_messages: [{role: user, text: Review the patch.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: "", category: baseline}
      - id: tester-agent
        agent: tester
        append_messages: [{role: user, text: Test the patch.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, previous_model: "", category: baseline}
      - id: main-keeps-its-owner
        append_messages:
          - {role: assistant, text: heap dump, tool_call_id: c1}
          - {role: tool, text: 40 MB of sockets, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
          model: small
          category: blocked
      - id: reviewer-keeps-its-owner
        agent: reviewer
        append_messages:
          - {role: assistant, text: git diff, tool_call_id: c2}
          - {role: tool, text: 2 files changed, tool_call_id: c2}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *locked, model: large, category: blocked}
      - id: main-is-released
        append_messages: [{role: assistant, text: Sockets are never closed.}, {role: user, text: Fix that.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &switches
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
          model: large
          previous_model: small
          category: opportunity
      - id: reviewer-is-released
        agent: reviewer
        append_messages: [{role: assistant, text: The patch is sound.}, {role: user, text: Write the approval.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *switches, model: small, previous_model: large, category: opportunity}

  - id: ids-are-trimmed-and-never-run-together
    description: Spaces around an id do not count, and separators inside one do not merge two keys.
    steps:
      - id: start
        session: team/a
        conversation: b
        append_messages: [{role: user, text: Summarize the ticket.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, category: baseline}
      - id: same-letters-split-elsewhere
        session: team
        conversation: a/b
        append_messages: [{role: user, text: Draft a reply.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: "", category: baseline}
      - id: padded-ids-and-blank-agent
        session: " team/a "
        conversation: " b "
        agent: " "
        append_messages: [{role: user, text: Add the dates.}]
        previous_response_id: resp_1
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, category: blocked}
      - id: release
        session: team/a
        conversation: b
        append_messages: [{role: assistant, text: Login has failed since May.}, {role: user, text: Find the cause.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, previous_model: small, category: opportunity}

  - id: missing-identity-reads-and-writes-nothing
    description: A request without identity goes to the proposal, and leaves no trace for later ones.
    steps:
      - id: anonymous-first
        missing_identity: true
        append_messages: [{role: user, text: "What is a mutex?"}]
        scores: {small: 0.1, large: 0.9}
        coverage: [missing-identity]
        expected:
          <<: &anonymous
            sampling_allowed: false
            hard_locked: false
            preflight_reason: missing_identity
            action: suppress_sampling
            reason: missing_identity
          rule: missing_identity
          model: large
          previous_model: ""
          category: missing_identity
      - id: still-a-first-request
        append_messages: [{role: assistant, text: A lock.}, {role: user, text: Show one in Go.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, previous_model: "", category: baseline}
      - id: anonymous-tool-result
        missing_identity: true
        append_messages: [{role: assistant, text: go run ., tool_call_id: c1}, {role: tool, text: ok, tool_call_id: c1}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *anonymous, model: large, previous_model: "", category: missing_identity}
      - id: blank-session
        session: " "
        append_messages: [{role: user, text: "Is it reentrant?"}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *anonymous, model: large, category: missing_identity}
      - id: blank-conversation
        conversation: " "
        append_messages: [{role: user, text: "Is it fair?"}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *anonymous, model: large, category: missing_identity}
      - id: owner-is-untouched
        append_messages: [{role: assistant, text: go vet, tool_call_id: c2}, {role: tool, text: ok, tool_call_id: c2}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small, previous_model: small, category: blocked}
      - id: release
        append_messages: [{role: assistant, text: It runs.}, {role: user, text: Prove it cannot deadlock.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *switches, model: large, category: opportunity}

  - id: session-scope-needs-no-conversation-id
    description: In session scope the session id is an identity by itself. An agent id still makes its own key.
    scope: session
    steps:
      - id: anonymous-first
        missing_identity: true
        append_messages: [{role: user, text: Hello.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *anonymous, model: large, category: missing_identity}
      - id: no-conversation-id
        conversation: " "
        append_messages: [{role: user, text: List my open orders.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens-session
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_session
          model: small
          previous_model: ""
          category: baseline
      - id: agent-has-its-own-owner
        agent: auditor
        append_messages: [{role: user, text: Audit the orders.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens-session, model: large, previous_model: "", category: baseline}
      - id: named-conversation-joins
        append_messages: [{role: user, text: "Which order is late?"}]
        scores: {small: 0.1, large: 0.9}
        expected:
          rule: session_scope
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: session_scope_protect
          model: small
          previous_model: small
          category: hold
      - id: release
        advance_seconds: 300
        append_messages: [{role: assistant, text: Order 17.}, {role: user, text: Draft a complaint.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          model: large
          category: opportunity

  - id: conversation-scope-needs-a-conversation-id
    description: A session's id alone is no key, so such a request is not protected.
    steps:
      - id: session-alone
        request:
          api: openai-chat
          headers: {x-session-id: s1}
          body: &question {messages: [{role: user, content: "What is a mutex?"}]}
        proposal: large
        expected: {<<: *anonymous, model: large, category: missing_identity}
      - id: both-ids
        request: {api: openai-chat, headers: {x-session-id: s1, x-conversation-id: c1}, body: *question}
        proposal: small
        expected: {<<: *opens, model: small, previous_model: "", category: baseline}
