# yaml-language-server: $schema=../schemas/corpus.schema.json
# Ids say whose cache to weigh. The state in a request says where it may go.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - A scripted response is always whole. Only live scenarios stream one.
models: {small: {}, large: {}}

scenarios:
  - id: title-call-without-recorded-responses
    description: The request that a history continues says whose loop it is.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Name this chat.}]}}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: result
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
        proposal: large
        expected: {rule: issuer_lock,
                   model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: release
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
              - {role: assistant, content: Fixed.}
              - {role: user, content: Explain it.}
        proposal: large
        expected: {model: large, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: recorded-response-needs-no-ids
    protects_anonymous: true
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response:
          role: assistant
          content:
            - {type: thinking, thinking: Hm., signature: "by+small/1=="}
            - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
        missing_identity: true
        proposal: small
        expected: {model: small, category: missing_identity, previous_model: "", sampling_allowed: false,
                   hard_locked: false, preflight_reason: missing_identity, action: suppress_sampling,
                   reason: missing_identity}
      - id: result
        request:
          api: anthropic-messages
          body: &result
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
        missing_identity: true
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: missing_identity, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: issuer-is-out
        request:
          api: anthropic-messages
          body: *result
        missing_identity: true
        candidates: [large]
        proposal: large
        expected: {rejected: true, category: boundary, previous_model: small, sampling_allowed: false,
                   hard_locked: true, preflight_reason: missing_identity, action: reject, reason: selection_rejected,
                   stripped: 0}
      - id: release
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
              - {role: assistant, content: Fixed.}
              - {role: user, content: Explain it.}
        missing_identity: true
        proposal: large
        expected: {model: large, category: missing_identity, stripped: 1, previous_model: "", sampling_allowed: false,
                   hard_locked: false, preflight_reason: missing_identity, action: suppress_sampling,
                   reason: missing_identity}

  - id: recorded-response-lasts-thirty-days-from-its-last-use
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response:
          role: assistant
          content:
            - {type: thinking, thinking: Hm., signature: "by+small/1=="}
            - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: day-29
        request:
          api: anthropic-messages
          body: &day-29
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
        advance_seconds: 2505600
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: day-59
        request:
          api: anthropic-messages
          body: *day-29
        advance_seconds: 2592000
        dispatch: failed
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: day-60
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Something else.}
              - {role: assistant, content: [{type: tool_use, id: toolu_other0001, name: read, input: {}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_other0001, content: ok}]}
        advance_seconds: 86400
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: false, hard_locked: false,
                   preflight_reason: tool_or_protocol_state, action: establish_baseline, reason: new_conversation}

  - id: tenants-share-nothing
    description: "Another tenant's response, with the same ids and the same call, changes nothing here."
    steps:
      - id: open
        tenant: acme
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response:
          role: assistant
          content:
            - {type: thinking, thinking: Hm., signature: "by+small/1=="}
            - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: other-tenant
        tenant: globex
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response:
          role: assistant
          content:
            - {type: thinking, thinking: Hm., signature: "by+small/1=="}
            - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        conversation: fork
        tenant: acme
        request:
          api: anthropic-messages
          body: &result-2
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: other-result
        conversation: fork
        tenant: globex
        request:
          api: anthropic-messages
          body: *result-2
        proposal: small
        expected: {model: large, category: blocked, previous_model: large, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: release
        tenant: acme
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
              - {role: assistant, content: Fixed.}
              - {role: user, content: Explain it.}
        proposal: large
        expected: {model: large, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: state-of-two-boundaries
    description: No model can read a file of one account and a container of another.
    steps:
      - id: upload
        request:
          api: anthropic-messages
          body:
            messages: [{role: user, content: [{type: document, source: {type: file, file_id: file_1}}]}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: container
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response: {role: assistant, content: [{type: text, text: Done.}], container: {id: c1}}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: both
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: [{type: document, source: {type: file, file_id: file_1}}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            container: c1
        proposal: large
        expected: {rule: split_state, rejected: true, category: boundary, previous_model: large, sampling_allowed: false,
                   hard_locked: true, preflight_reason: tool_or_protocol_state, action: reject,
                   reason: selection_rejected}
      - id: only-the-file
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: [{type: document, source: {type: file, file_id: file_1}}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: reasoning-of-unknown-issuer-is-kept
    tuning: {unknown_reasoning: keep}
    steps:
      - id: resume
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
              - {role: assistant, content: Fixed.}
              - {role: user, content: Explain it.}
        proposal: large
        expected: {model: large, category: baseline, stripped: 0, previous_model: "", sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: establish_baseline,
                   reason: new_conversation, warned: true}

  - id: reasoning-of-unknown-issuer-is-stripped
    steps:
      - id: resume
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
              - {role: assistant, content: Fixed.}
              - {role: user, content: Explain it.}
        proposal: large
        expected: {model: large, category: baseline, stripped: 1, previous_model: "", sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: establish_baseline,
                   reason: new_conversation, warned: false}

  - id: unknown-loop-without-ids-is-rejected
    tuning: {unknown_owner: reject}
    steps:
      - id: result
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Fix the build.}
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: "by+small/1=="}
                  - {type: tool_use, id: toolu_abcdefghi, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_abcdefghi, content: ok}]}
        missing_identity: true
        proposal: large
        expected: {rule: unknown_owner,
                   rejected: true, category: missing_identity, previous_model: "", sampling_allowed: false,
                   hard_locked: true, preflight_reason: missing_identity, action: reject, reason: selection_rejected,
                   stripped: 0}
      - id: release
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        missing_identity: true
        proposal: large
        expected: {model: large, category: missing_identity, previous_model: "", sampling_allowed: false,
                   hard_locked: false, preflight_reason: missing_identity, action: suppress_sampling,
                   reason: missing_identity}

  - id: gemini-loop
    description: "The client has re-encoded the signature, and the call has no id."
    protects_anonymous: true
    steps:
      - id: open
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Fix the build.]}]}}
        response:
          candidates:
            - content: {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: "a+b/cw=="}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        conversation: fork
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Fix the build.]}
              - {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: a-b_cw}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
        coverage: [tool-result]
        proposal: large
        expected: {model: small, category: blocked, stripped: 0, previous_model: small, sampling_allowed: false,
                   hard_locked: true, preflight_reason: tool_or_protocol_state, action: hold_current,
                   reason: tool_or_protocol_state}
      - id: note
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Fix the build.]}
              - {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: a-b_cw}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
              - {role: user, parts: [text: A note.]}
        coverage: [tool-followup]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: empty-answer
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Fix the build.]}
              - {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: a-b_cw}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
              - {role: model, parts: []}
              - {role: user, parts: [text: "Well?"]}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: only-a-thought
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Fix the build.]}
              - {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: a-b_cw}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
              - {role: model, parts: [{text: Hm., thought: true}]}
              - {role: user, parts: [text: "Well?"]}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   stripped: 0}
      - id: snake-case
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Fix the build.]}
              - {role: model, parts: [function_call: {name: read}]}
              - {role: function, parts: [function_response: {name: read}]}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Fix the build.]}
              - {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: a-b_cw}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
              - {role: model, parts: [inlineData: {mimeType: "image/png", data: "aGk="}]}
              - {parts: [text: Explain it.]}
        proposal: large
        expected: {model: large, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: ids-of-claude-code
    known_clients: true
    steps:
      - id: open
        request:
          api: openai-responses
          headers: {X-Claude-Code-Session-Id: s}
          body: {input: [{role: user, content: Fix the build.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: other
        request:
          api: openai-responses
          headers: {x-claude-code-session-id: s, x-claude-code-agent-id: a}
          body: {input: [{role: user, content: Search.}]}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        request:
          api: openai-responses
          headers: {X-Claude-Code-Session-Id: s}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-responses
          headers: {X-Claude-Code-Session-Id: s}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: ids-of-claude-code-side-calls
    known_clients: true
    steps:
      - id: open
        request:
          api: openai-responses
          headers: {}
          body: {input: [{role: user, content: Fix the build.}], metadata: {user_id: "{\"session_id\":\"s\"}"}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: other
        request:
          api: openai-responses
          headers: {x-claude-code-request-class: auxiliary}
          body: {input: [{role: user, content: Search.}], metadata: {user_id: user_ab_account__session_s}}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        request:
          api: openai-responses
          headers: {}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
            metadata: {user_id: "{\"session_id\":\"s\"}"}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-responses
          headers: {}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            metadata: {user_id: "{\"session_id\":\"s\"}"}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: ids-of-codex
    known_clients: true
    steps:
      - id: open
        request:
          api: openai-responses
          headers: {session-id: s, thread-id: t1}
          body: {input: [{role: user, content: Fix the build.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: other
        request:
          api: openai-responses
          headers: {session_id: s, thread_id: t2}
          body: {input: [{role: user, content: Search.}]}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        request:
          api: openai-responses
          headers: {session-id: s, thread-id: t1}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-responses
          headers: {session-id: s, thread-id: t1}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: ids-of-opencode
    known_clients: true
    steps:
      - id: open
        request:
          api: openai-responses
          headers: {x-session-affinity: s1}
          body: {input: [{role: user, content: Fix the build.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: other
        request:
          api: openai-responses
          headers: {x-session-affinity: s2, x-parent-session-id: s1}
          body: {input: [{role: user, content: Search.}]}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        request:
          api: openai-responses
          headers: {x-session-affinity: s1}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-responses
          headers: {x-session-affinity: s1}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: ids-of-a-cache-key
    known_clients: true
    steps:
      - id: open
        request:
          api: openai-responses
          headers: {}
          body: {input: [{role: user, content: Fix the build.}], prompt_cache_key: k1}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: other
        request:
          api: openai-responses
          headers: {}
          body: {input: [{role: user, content: Search.}], prompt_cache_key: k2}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        request:
          api: openai-responses
          headers: {}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
            prompt_cache_key: k1
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-responses
          headers: {}
          body:
            input:
              - {role: user, content: Fix the build.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_1, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            prompt_cache_key: k1
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: encrypted-task-for-a-child
    description: "A child's first request holds what only its parent's model can read."
    known_clients: true
    steps:
      - id: parent
        request:
          api: openai-responses
          headers: {session-id: s, thread-id: t1}
          body: {input: [{role: user, content: Fix the build.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: child
        request:
          api: openai-responses
          headers: {session-id: s, thread-id: t2, x-codex-parent-thread-id: t1}
          body:
            input: [{type: agent_message, content: [{type: encrypted_content, encrypted_content: e1}]}]
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   warned: false}
      - id: plain-task
        request:
          api: openai-responses
          headers: {session-id: s, thread-id: t3, x-codex-parent-thread-id: t1}
          body: {input: [{role: user, content: Search.}]}
        proposal: large
        expected: {model: large, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
