# yaml-language-server: $schema=../schemas/corpus.schema.json
# State that another model must not get, and that is no reason to hold a conversation.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models: {small: {}, large: {}}

scenarios:
  - id: removable-openai-chat-reasoning-content
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response: {choices: [message: {role: assistant, content: Done., reasoning_content: Hm.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done., reasoning_content: Hm.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: openai-chat
          body: *history
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-chat-reasoning
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response: {choices: [message: {role: assistant, content: Done., reasoning: Well.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-2
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done., reasoning: Well.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-2
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-2
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-chat-reasoning-details
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message:
                role: assistant
                content: Done.
                reasoning_details:
                  - {type: reasoning.encrypted, data: d1}
                  - {type: reasoning.text, text: So., signature: s1}
                  - {type: reasoning.summary, summary: In short.}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-3
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content: Done.
                reasoning_details:
                  - {type: reasoning.encrypted, data: d1}
                  - {type: reasoning.text, text: So., signature: s1}
                  - {type: reasoning.summary, summary: In short.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-3
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-3
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 2

  - id: removable-openai-chat-reasoning-items
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message: {role: assistant, content: Done., reasoning_items: [{id: rs_1, encrypted_content: e1}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-4
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done., reasoning_items: [{id: rs_1, encrypted_content: e1}]}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-4
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-4
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-openai-chat-unsigned-thinking
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message:
                role: assistant
                content: Done.
                thinking_blocks: [{type: thinking, thinking: Let me see.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-5
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content: Done.
                thinking_blocks: [{type: thinking, thinking: Let me see.}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-5
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-5
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-chat-gateway-fields
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message:
                role: assistant
                content: Done.
                provider_specific_fields: {thought_signatures: [s2], thinking_blocks: [{thinking: Hm., signature: s3}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-6
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content: Done.
                provider_specific_fields: {thought_signatures: [s2], thinking_blocks: [{thinking: Hm., signature: s3}]}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-6
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-6
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-openai-chat-signature-on-a-message
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message: {role: assistant, content: Done., extra_content: {google: {thought_signature: s4}}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-7
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done., extra_content: {google: {thought_signature: s4}}}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-7
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-7
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-openai-chat-thinking-part
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message:
                role: assistant
                content: [{type: thinking, thinking: Perhaps.}, {type: text, text: Done.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-8
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content: [{type: thinking, thinking: Perhaps.}, {type: text, text: Done.}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-8
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          warned: false
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-8
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: [{type: text, text: Done.}]}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-chat-signature-in-a-call-id
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message:
                role: assistant
                content:
                tool_calls: [{id: call_abcdefghi__thought__s5, type: function, function: {name: read, arguments: "{}"}}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-9
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                tool_calls: [{id: call_abcdefghi__thought__s5, type: function, function: {name: read, arguments: "{}"}}]
              - {role: tool, tool_call_id: call_abcdefghi__thought__s5, content: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-9
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
          warned: false
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-9
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                tool_calls: [{id: call_abcdefghi, type: function, function: {name: read, arguments: "{}"}}]
              - {role: tool, tool_call_id: call_abcdefghi, content: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-openai-chat-gateway-field-of-a-call
    steps:
      - id: issue
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        response:
          choices:
            - message:
                role: assistant
                content:
                tool_calls:
                  - id: call_abcdefghi
                    type: function
                    function: {name: read, arguments: "{}"}
                    provider_specific_fields: {thought_signature: s6}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-chat
          body: &history-10
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                tool_calls:
                  - id: call_abcdefghi
                    type: function
                    function: {name: read, arguments: "{}"}
                    provider_specific_fields: {thought_signature: s6}
              - {role: tool, tool_call_id: call_abcdefghi, content: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-10
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-chat
          body: *history-10
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                tool_calls: [{id: call_abcdefghi, type: function, function: {name: read, arguments: "{}"}}]
              - {role: tool, tool_call_id: call_abcdefghi, content: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-openai-responses-reasoning-by-id
    steps:
      - id: issue
        request: {api: openai-responses, body: {input: [{role: user, content: Start.}]}}
        response:
          output:
            - {type: reasoning, summary: [], id: rs_1}
            - type: message
              id: msg_1
              status: completed
              role: assistant
              content: [{type: output_text, text: Done.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-responses
          body: &history-11
            input:
              - {role: user, content: Start.}
              - {type: reasoning, summary: [], id: rs_1}
              - type: message
                id: msg_1
                status: completed
                role: assistant
                content: [{type: output_text, text: Done.}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-11
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: openai-responses
          body: *history-11
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            input:
              - {role: user, content: Start.}
              - {type: message, role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-responses-item-id
    steps:
      - id: issue
        request: {api: openai-responses, body: {input: [{role: user, content: Start.}]}}
        response:
          output:
            - type: message
              id: msg_2
              status: completed
              role: assistant
              content: [{type: output_text, text: Done.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-responses
          body: &history-12
            input:
              - {role: user, content: Start.}
              - type: message
                id: msg_2
                status: completed
                role: assistant
                content: [{type: output_text, text: Done.}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-12
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: openai-responses
          body: *history-12
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            input:
              - {role: user, content: Start.}
              - {type: message, role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-responses-plain-reasoning
    steps:
      - id: issue
        request: {api: openai-responses, body: {input: [{role: user, content: Start.}]}}
        response:
          output:
            - {type: reasoning, summary: [], content: [{type: reasoning_text, text: Hm.}]}
            - {type: message, role: assistant, content: Done.}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-responses
          body: &history-13
            input:
              - {role: user, content: Start.}
              - {type: reasoning, summary: [], content: [{type: reasoning_text, text: Hm.}]}
              - {type: message, role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-13
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: openai-responses
          body: *history-13
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            input:
              - {role: user, content: Start.}
              - {type: message, role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-openai-responses-hosted-call
    steps:
      - id: issue
        request: {api: openai-responses, body: {input: [{role: user, content: Start.}]}}
        response:
          output:
            - {type: reasoning, summary: [], id: rs_3, encrypted_content: e1}
            - {type: web_search_call, id: ws_1}
            - type: message
              id: msg_3
              status: completed
              role: assistant
              content: [{type: output_text, text: Done.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-responses
          body: &history-14
            input:
              - {role: user, content: Start.}
              - {type: reasoning, summary: [], id: rs_3, encrypted_content: e1}
              - {type: web_search_call, id: ws_1}
              - type: message
                id: msg_3
                status: completed
                role: assistant
                content: [{type: output_text, text: Done.}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-14
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-responses
          body: *history-14
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            input:
              - {role: user, content: Start.}
              - {type: message, role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-openai-responses-signature-in-a-call-id
    steps:
      - id: issue
        request: {api: openai-responses, body: {input: [{role: user, content: Start.}]}}
        response:
          output: [{type: function_call, call_id: call_abcdefghi__thought__s1, name: read, arguments: "{}"}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: openai-responses
          body: &history-15
            input:
              - {role: user, content: Start.}
              - {type: function_call, call_id: call_abcdefghi__thought__s1, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_abcdefghi__thought__s1, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-15
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: openai-responses
          body: *history-15
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            input:
              - {role: user, content: Start.}
              - {type: function_call, call_id: call_abcdefghi, name: read, arguments: "{}"}
              - {type: function_call_output, call_id: call_abcdefghi, output: ok}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-anthropic-messages-unsigned-thinking
    steps:
      - id: issue
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Start.}]}}
        response:
          role: assistant
          content: [{type: thinking, thinking: Hm., signature: ""}, {type: text, text: Done.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: anthropic-messages
          body: &history-16
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content: [{type: thinking, thinking: Hm., signature: ""}, {type: text, text: Done.}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-16
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: anthropic-messages
          body: *history-16
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: [{type: text, text: Done.}]}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-anthropic-messages-search-result
    steps:
      - id: issue
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Start.}]}}
        response:
          role: assistant
          content:
            - {type: server_tool_use, id: srvtoolu_1, name: read, input: {}}
            - type: web_search_tool_result
              tool_use_id: srvtoolu_1
              content: [{type: web_search_result, encrypted_content: e1}]
            - type: text
              text: Done.
              citations: [{type: web_search_result_location, encrypted_index: i1}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: anthropic-messages
          body: &history-17
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                  - {type: server_tool_use, id: srvtoolu_1, name: read, input: {}}
                  - type: web_search_tool_result
                    tool_use_id: srvtoolu_1
                    content: [{type: web_search_result, encrypted_content: e1}]
                  - type: text
                    text: Done.
                    citations: [{type: web_search_result_location, encrypted_index: i1}]
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-17
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
          warned: false
      - id: another-does-not
        request:
          api: anthropic-messages
          body: *history-17
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: [{type: text, text: Done.}]}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-anthropic-messages-encrypted-output
    steps:
      - id: issue
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Start.}]}}
        response:
          role: assistant
          content:
            - {type: server_tool_use, id: srvtoolu_2, name: read, input: {}}
            - {type: code_execution_tool_result, tool_use_id: srvtoolu_2, content: {encrypted_stdout: e2}}
            - {type: text, text: Done.}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: anthropic-messages
          body: &history-18
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                  - {type: server_tool_use, id: srvtoolu_2, name: read, input: {}}
                  - {type: code_execution_tool_result, tool_use_id: srvtoolu_2, content: {encrypted_stdout: e2}}
                  - {type: text, text: Done.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-18
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: anthropic-messages
          body: *history-18
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: [{type: text, text: Done.}]}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-anthropic-messages-foreign-server-call
    steps:
      - id: issue
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Start.}]}}
        response:
          role: assistant
          content:
            - {type: server_tool_use, id: call_abcdefghi, name: read, input: {}}
            - {type: web_search_tool_result, tool_use_id: call_abcdefghi, content: []}
            - {type: text, text: Done.}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: anthropic-messages
          body: &history-19
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content:
                  - {type: server_tool_use, id: call_abcdefghi, name: read, input: {}}
                  - {type: web_search_tool_result, tool_use_id: call_abcdefghi, content: []}
                  - {type: text, text: Done.}
              - {role: user, content: Go on.}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-19
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: anthropic-messages
          body: *history-19
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: [{type: text, text: Done.}]}
              - {role: user, content: Go on.}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-gemini-signed-text
    steps:
      - id: issue
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        response:
          candidates:
            - content: {role: model, parts: [{text: Hm., thought: true}, {text: Done., thoughtSignature: s1}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: gemini
          body: &history-20
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [{text: Hm., thought: true}, {text: Done., thoughtSignature: s1}]}
              - {role: user, parts: [text: Go on.]}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-20
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: gemini
          body: *history-20
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-thoughts-that-read-alike
    description: Two models think the same words. Each keeps its own, and the other's goes.
    steps:
      - id: small-thinks
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        response:
          candidates:
            - content: &small-thought {role: model, parts: [{text: Hm., thought: true}, {text: Done., thoughtSignature: s1}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: large-thinks-the-same
        request:
          api: gemini
          body: {contents: [{role: user, parts: [text: Start.]}, *small-thought, {role: user, parts: [text: Go on.]}]}
        response:
          candidates:
            - content: &large-thought {role: model, parts: [{text: Hm., thought: true}, {text: Fine., thoughtSignature: l1}]}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: allow_switch, reason: switch_allowed, stripped: 1}
      - id: large-keeps-its-own
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - *small-thought
              - {role: user, parts: [text: Go on.]}
              - *large-thought
              - {role: user, parts: [text: Say more.]}
        proposal: large
        expected:
          model: large
          category: hold
          sent_body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
              - *large-thought
              - {role: user, parts: [text: Say more.]}
          previous_model: large
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 1

  - id: removable-gemini-unsigned-thought
    steps:
      - id: issue
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        response:
          candidates: [content: {role: model, parts: [{text: Well., thought: true}, text: Done.]}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: gemini
          body: &history-21
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [{text: Well., thought: true}, text: Done.]}
              - {role: user, parts: [text: Go on.]}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-21
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: another-does-not
        request:
          api: gemini
          body: *history-21
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed

  - id: removable-gemini-signature-on-its-own
    steps:
      - id: issue
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        response:
          candidates: [content: {role: model, parts: [text: Done., {text: "", thought_signature: s2}]}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: gemini
          body: &history-22
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done., {text: "", thought_signature: s2}]}
              - {role: user, parts: [text: Go on.]}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-22
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: gemini
          body: *history-22
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-gemini-signed-call
    steps:
      - id: issue
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        response:
          candidates:
            - content: {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: s3}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: gemini
          body: &history-23
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [{functionCall: {name: read, args: {}}, thoughtSignature: s3}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-23
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: gemini
          body: *history-23
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [functionCall: {name: read, args: {}}]}
              - {role: user, parts: [functionResponse: {name: read, response: {output: ok}}]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 1

  - id: removable-gemini-hosted-call
    steps:
      - id: issue
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        response:
          candidates:
            - content:
                role: model
                parts:
                  - {toolCall: {id: "1"}, thoughtSignature: s4}
                  - {toolResponse: {id: "1"}, thoughtSignature: s5}
                  - {text: Done.}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: its-issuer-keeps-it
        request:
          api: gemini
          body: &history-24
            contents:
              - {role: user, parts: [text: Start.]}
              - role: model
                parts:
                  - {toolCall: {id: "1"}, thoughtSignature: s4}
                  - {toolResponse: {id: "1"}, thoughtSignature: s5}
                  - {text: Done.}
              - {role: user, parts: [text: Go on.]}
        proposal: small
        expected:
          model: small
          category: hold
          sent_body: *history-24
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          stripped: 0
      - id: another-does-not
        request:
          api: gemini
          body: *history-24
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
          previous_model: small
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_allowed
          stripped: 2
