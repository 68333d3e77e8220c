# yaml-language-server: $schema=../schemas/corpus.schema.json
# Every place where a known client puts an id. A place that is not read shows as a conversation that starts afresh.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - The clients' ids are as their sources had them, and a later release may move one.
models: {small: {region: eu}, large: {region: us}}

scenarios:
  - id: every-source-of-a-session
    description: All of these name one conversation. The look-alikes at the end name none.
    known_clients: true
    steps:
      - id: open
        request: {api: openai-responses, headers: {x-session-id: s}, body: {input: Go on.}}
        expected: &new
          <<: &free {model: small, sampling_allowed: true, hard_locked: false,
                     preflight_reason: no_tool_or_protocol_state}
          category: baseline
          previous_model: ""
          action: establish_baseline
          reason: new_conversation
      - id: opencode
        request: {api: openai-responses, headers: {x-opencode-session: s}, body: {input: Go on.}}
        expected: &known
          <<: *free
          category: opportunity
          previous_model: small
          action: allow_switch
          reason: switch_margin_not_met
      - id: conversation-alone
        request: {api: openai-responses, headers: {x-conversation-id: s}, body: {input: Go on.}}
        expected: *known
      - id: codex-header
        request: {api: openai-responses, headers: {session-id: s}, body: {input: Go on.}}
        expected: *known
      - id: codex-body
        request: {api: openai-responses, headers: {}, body: {input: Go on., client_metadata: {session_id: s}}}
        expected: *known
      - id: codex-turn
        request: {api: openai-responses, headers: {x-codex-turn-metadata: '{"session_id": "s"}'}, body: {input: Go on.}}
        expected: *known
      - id: cline
        request: {api: openai-responses, headers: {x-task-id: s}, body: {input: Go on.}}
        expected: *known
      - id: roo
        request: {api: openai-responses, headers: {x-roo-task-id: s}, body: {input: Go on.}}
        expected: *known
      - id: kilo
        request: {api: openai-responses, headers: {x-kilocode-taskid: s}, body: {input: Go on.}}
        expected: *known
      - id: in-the-body
        request: {api: openai-responses, headers: {}, body: {input: Go on., session_id: s}}
        expected: *known
      - id: code-assist
        request: {api: openai-responses, headers: {}, body: {input: Go on., request: {session_id: s}}}
        expected: *known
      - id: copilot
        request:
          api: openai-responses
          headers: {x-initiator: agent}
          body: {input: Go on., prompt_cache_key: "s:gpt:5"}
        expected: *known
      - id: copilot-by-type
        request:
          api: openai-responses
          headers: {x-interaction-type: agent}
          body: {input: Go on., prompt_cache_key: "s:claude"}
        expected: *known
      - id: cache-key-with-a-colon
        request: {api: openai-responses, headers: {}, body: {input: Go on., prompt_cache_key: "s:gpt"}}
        expected: *new
      - id: cache-key-of-a-user
        request: {api: openai-responses, headers: {}, body: {input: Go on., prompt_cache_key: s, user: s}}
        expected: &nobody
          <<: *free
          category: missing_identity
          sampling_allowed: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
      - id: cache-key-of-a-safety-id
        request: {api: openai-responses, headers: {}, body: {input: Go on., prompt_cache_key: s, safety_identifier: s}}
        expected: *nobody

  - id: every-source-of-an-agent
    description: Each of these is a conversation of its own beside the main one.
    known_clients: true
    steps:
      - id: main
        request: {api: openai-responses, headers: {x-session-id: s}, body: {input: Go on.}}
        expected: *new
      - id: plain-agent
        request: {api: openai-responses, headers: {x-session-id: s, x-agent-id: a}, body: {input: Go on.}}
        expected: *new
      - id: plain-conversation
        request: {api: openai-responses, headers: {x-session-id: s, x-conversation-id: c}, body: {input: Go on.}}
        expected: *new
      - id: codex-header
        request: {api: openai-responses, headers: {session-id: s, x-openai-subagent: b}, body: {input: Go on.}}
        expected: *new
      - id: codex-body
        request:
          api: openai-responses
          headers: {session-id: s}
          body: {input: Go on., client_metadata: {x-openai-subagent: c}}
        expected: *new
      - id: claude-code-side-call
        request:
          api: openai-responses
          headers: {x-claude-code-session-id: s, x-claude-code-request-class: auxiliary}
          body: {input: Go on.}
        expected: *new
      - id: main-again
        request:
          api: openai-responses
          headers: {x-claude-code-session-id: s, x-claude-code-request-class: main}
          body: {input: Go on.}
        expected: *known

  - id: every-source-of-a-parent
    description: The parent must stay in one region, and so must each child that names it.
    known_clients: true
    steps:
      - id: parent
        request: {api: openai-responses, headers: {x-session-id: s}, body: {input: Go on.}}
        constraints: {regions: [eu]}
        proposal: large
        expected: &confined {<<: *new, excluded: {large: residency}}
      - id: opencode
        request: {api: openai-responses, headers: {x-session-id: a, x-parent-session-id: s}, body: {input: Go on.}}
        proposal: large
        expected: *confined
      - id: claude-code-header
        request:
          api: openai-responses
          headers: {x-claude-code-session-id: b, x-claude-code-parent-agent-id: s}
          body: {input: Go on.}
        proposal: large
        expected: *confined
      - id: claude-code-body
        request:
          api: openai-responses
          headers: {x-claude-code-session-id: c}
          body: {input: Go on., metadata: {user_id: '{"parent_session_id": "s"}'}}
        proposal: large
        expected: *confined
      - id: codex-header
        request: {api: openai-responses, headers: {session-id: d, x-codex-parent-thread-id: s}, body: {input: Go on.}}
        proposal: large
        expected: *confined
      - id: codex-body
        request:
          api: openai-responses
          headers: {session-id: e}
          body: {input: Go on., client_metadata: {x-codex-parent-thread-id: s}}
        proposal: large
        expected: *confined
      - id: no-child
        request: {api: openai-responses, headers: {x-session-id: f}, body: {input: Go on.}}
        proposal: large
        expected: {<<: *new, model: large}
