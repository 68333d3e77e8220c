# yaml-language-server: $schema=../schemas/corpus.schema.json
# Where the sources of an issuer disagree, or only part of a reply was recorded. Often a title call takes the
# conversation to another model first, so that a guess from the holder would be wrong.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - No client here changes a signature beyond its spelling.
models: {small: {boundary: acme}, twin: {boundary: acme}, large: {}}

scenarios:
  - id: recorded-response-id
    description: The id is a field of the step, as a router that parses its own bodies would give it.
    steps:
      - id: open
        request: &ask {api: openai-responses, body: {input: [{role: user, content: Fix the build.}]}}
        response: {id: resp_1, object: response, output: [{type: message, role: assistant, content: []}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: &title {api: openai-responses, body: {input: [{role: user, content: Name this chat.}]}}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: hold
        append_messages: [{role: user, text: Go on.}]
        previous_response_id: resp_1
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        append_messages: [{role: assistant, text: Done.}, {role: user, text: Start afresh.}]
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: held-state-stays-on-a-twin
    description: Once the twin has taken over, stored state does not pull the conversation back to its issuer.
    steps:
      - id: open
        request: *ask
        response: {id: resp_2, object: response, output: [{type: message, role: assistant, content: []}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: issuer-is-out
        request: &stored {api: openai-responses, body: {previous_response_id: resp_2, input: Go on.}}
        candidates: [twin, large]
        proposal: large
        expected: {model: twin, category: boundary, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: same_state_boundary,
                   fell_back_from: [{model: small, failure: unavailable}]}
      - id: issuer-is-back
        request: *stored
        proposal: small
        expected: {model: twin, category: blocked, previous_model: twin, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request: *title
        proposal: large
        expected: {model: large, category: opportunity, previous_model: twin, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: stored-loop-goes-to-its-model
    description: A result for a stored call needs the model that made the call, and not just its boundary.
    steps:
      - id: open
        request: *ask
        response:
          id: resp_3
          object: response
          output: [{type: function_call, call_id: call_abcdefghi, name: read, arguments: "{}"}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: *title
        proposal: twin
        expected: {model: twin, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: result
        request:
          api: openai-responses
          body:
            previous_response_id: resp_3
            input: [{type: function_call_output, call_id: call_abcdefghi, output: ok}]
        issued_by: small
        proposal: twin
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request: *title
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: paused-server-tool
    description: The provider has paused the turn, and its own tool is still running.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Search the web.}]}}
        response: &searching
          role: assistant
          content: [{type: server_tool_use, id: srvtoolu_abcdefghi, name: web_search, input: {}}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: &name {api: anthropic-messages, body: {messages: [{role: user, content: Name this chat.}]}}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: paused
        request:
          api: anthropic-messages
          continues: open
          body: {messages: [*searching]}
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: anthropic-messages
          continues: paused
          body:
            messages:
              - role: assistant
                content:
                  - {type: web_search_tool_result, tool_use_id: srvtoolu_abcdefghi, content: []}
                  - {type: text, text: Nothing.}
              - {role: user, content: Then guess.}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: earlier-call-of-the-same-loop
    description: The last call was not recorded, and the client has rewritten the task. The first call still tells.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response: &first-call
          role: assistant
          content: [{type: tool_use, id: toolu_first_call, name: read, input: {}}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: result
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: "The task so far: fix the build."}
              - *first-call
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_first_call, content: ok}]}
              - {role: assistant, content: [{type: tool_use, id: toolu_second_call, name: read, input: {}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_second_call, content: ok}]}
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: anthropic-messages
          continues: result
          body: {messages: [{role: assistant, content: Fixed.}, {role: user, content: Explain it.}]}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: call-of-a-finished-loop-says-nothing
    description: Only the open loop's calls count, so the holder has this one.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response: *first-call
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: result
        request:
          api: anthropic-messages
          continues: open
          body:
            messages:
              - *first-call
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_first_call, content: ok}]}
              - {role: assistant, content: Fixed.}
              - {role: user, content: Now the tests.}
              - {role: assistant, content: [{type: tool_use, id: toolu_second_call, name: read, input: {}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_second_call, content: ok}]}
        issued_by: large
        proposal: small
        expected: {model: large, category: blocked, previous_model: large, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request: *name
        proposal: small
        expected: {model: small, category: opportunity, previous_model: large, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: block-beside-a-recorded-call
    description: The recording has the call alone. The thought in the same reply is the same model's.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response: *first-call
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: result
        request:
          api: anthropic-messages
          continues: open
          body:
            messages:
              - role: assistant
                content:
                  - {type: thinking, thinking: Hm., signature: beside00}
                  - {type: tool_use, id: toolu_first_call, name: read, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_first_call, content: ok}]}
        proposal: large
        expected: {model: small, category: blocked, stripped: 0, previous_model: small, sampling_allowed: false,
                   hard_locked: true, preflight_reason: tool_or_protocol_state, action: hold_current,
                   reason: tool_or_protocol_state}
      - id: unrecorded-block
        request:
          api: anthropic-messages
          continues: result
          body:
            messages:
              - role: assistant
                content: [{type: thinking, thinking: So., signature: alone000}, {type: text, text: Fixed.}]
              - {role: user, content: Explain it.}
        proposal: small
        expected: {model: small, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_margin_not_met}
      - id: release
        request: {api: anthropic-messages, continues: unrecorded-block, body: {messages: []}}
        proposal: large
        expected: {model: large, category: opportunity, stripped: 2, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: recorded-and-inferred-blocks-together
    description: One block is on record as `small`'s. The other follows a request that `large` served.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Plan it.}]}}
        response: &planned
          role: assistant
          content: [{type: thinking, thinking: Hm., signature: recorded}, {type: text, text: Planned.}]
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: move
        request: {api: anthropic-messages, continues: open, body: {messages: [*planned, {role: user, content: Do it.}]}}
        proposal: large
        expected: {model: large, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: stay
        request:
          api: anthropic-messages
          continues: move
          body:
            messages:
              - &done
                role: assistant
                content: [{type: thinking, thinking: So., signature: inferred}, {type: text, text: Done.}]
              - {role: user, content: Check it.}
        proposal: large
        expected:
          model: large
          category: opportunity
          stripped: 1
          sent_body:
            messages:
              - {role: user, content: Plan it.}
              - {role: assistant, content: [{type: text, text: Planned.}]}
              - {role: user, content: Do it.}
              - *done
              - {role: user, content: Check it.}
          previous_model: large
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: back
        request:
          api: anthropic-messages
          continues: stay
          body: {messages: [{role: assistant, content: Checked.}, {role: user, content: Ship it.}]}
        proposal: small
        expected: {model: small, category: opportunity, stripped: 1, previous_model: large, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: forth
        request:
          api: anthropic-messages
          continues: back
          body: {messages: [{role: assistant, content: Shipped.}, {role: user, content: Thanks.}]}
        proposal: large
        expected: {model: large, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: strip-trusts-the-thread-but-not-the-holder
    description: This router records no responses.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Plan it.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: same-thread
        request: {api: anthropic-messages, continues: open, body: {messages: [*planned, {role: user, content: Do it.}]}}
        proposal: small
        expected: {model: small, category: opportunity, stripped: 0, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_margin_not_met}
      - id: unseen-thread
        request:
          api: anthropic-messages
          body: {messages: [{role: user, content: From elsewhere.}, *done, {role: user, content: Go on.}]}
        proposal: small
        expected: {model: small, category: opportunity, stripped: 1, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_margin_not_met}

  - id: unsigned-reasoning-follows-its-thread
    description: It has no signature, and no response was recorded.
    steps:
      - id: open
        request: {api: openai-chat, body: {messages: [{role: user, content: Plan it.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: {api: openai-chat, body: {messages: [{role: user, content: Name this chat.}]}}
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: foreign
        request:
          api: openai-chat
          body: &with-unsigned
            messages:
              - {role: user, content: Plan it.}
              - {role: assistant, content: Planned., reasoning_content: Hm.}
              - {role: user, content: Do it.}
        proposal: large
        expected:
          model: large
          category: opportunity
          sent_body: &without-unsigned
            messages:
              - {role: user, content: Plan it.}
              - {role: assistant, content: Planned.}
              - {role: user, content: Do it.}
          previous_model: large
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
      - id: own
        request: {api: openai-chat, body: *with-unsigned}
        proposal: small
        expected: {model: small, category: opportunity, sent_body: *with-unsigned, previous_model: large,
                   sampling_allowed: true, hard_locked: false, preflight_reason: no_tool_or_protocol_state,
                   action: allow_switch, reason: switch_allowed}

  - id: unsigned-reasoning-off-the-record
    description: A router that records responses, and strips what it does not know, trusts only its recordings.
    steps:
      - id: title
        request: {api: openai-chat, body: {messages: [{role: user, content: Name this chat.}]}}
        response: {choices: [message: {role: assistant, content: A plan., reasoning_content: Short.}]}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: open
        request: {api: openai-chat, body: {messages: [{role: user, content: Plan it.}]}}
        proposal: small
        expected: {model: small, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_margin_not_met}
      - id: unrecorded
        request: {api: openai-chat, body: *with-unsigned}
        proposal: small
        expected: {model: small, category: opportunity, sent_body: *without-unsigned, previous_model: small,
                   sampling_allowed: true, hard_locked: false, preflight_reason: no_tool_or_protocol_state,
                   action: allow_switch, reason: switch_margin_not_met}
      - id: regenerate
        request: {api: openai-chat, body: {messages: [{role: user, content: Plan it.}]}}
        response: {choices: [message: {role: assistant, content: Planned., reasoning_content: Hm.}]}
        proposal: small
        expected: {model: small, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_margin_not_met}
      - id: recorded
        request: {api: openai-chat, body: *with-unsigned}
        proposal: small
        expected: {model: small, category: opportunity, sent_body: *with-unsigned, previous_model: small,
                   sampling_allowed: true, hard_locked: false, preflight_reason: no_tool_or_protocol_state,
                   action: allow_switch, reason: switch_margin_not_met}

  - id: reasoning-holds-its-own-thread
    tuning: {reasoning_state: hold}
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Plan it.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: hold
        request: {api: anthropic-messages, continues: open, body: {messages: [*planned, {role: user, content: Do it.}]}}
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, stripped: 0, previous_model: small, sampling_allowed: false,
                   hard_locked: true, preflight_reason: tool_or_protocol_state, action: hold_current,
                   reason: tool_or_protocol_state}
      - id: release
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: recorded-reasoning-holds-without-ids
    protects_anonymous: true
    tuning: {reasoning_state: hold}
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Plan it.}]}}
        response: *planned
        missing_identity: true
        proposal: small
        expected: {model: small, category: missing_identity, previous_model: "", sampling_allowed: false,
                   hard_locked: false, preflight_reason: missing_identity, action: suppress_sampling,
                   reason: missing_identity}
      - id: hold
        request: {api: anthropic-messages, continues: open, body: {messages: [*planned, {role: user, content: Do it.}]}}
        missing_identity: true
        proposal: large
        expected: {model: small, category: blocked, stripped: 0, previous_model: small, sampling_allowed: false,
                   hard_locked: true, preflight_reason: missing_identity, action: hold_current,
                   reason: tool_or_protocol_state}
      - id: hold-after-a-plain-reply
        request:
          api: anthropic-messages
          continues: hold
          body: {messages: [{role: assistant, content: Done.}, {role: user, content: Check it.}]}
        missing_identity: true
        proposal: large
        expected: {model: small, category: blocked, stripped: 0, previous_model: small, sampling_allowed: false,
                   hard_locked: true, preflight_reason: missing_identity, action: hold_current,
                   reason: tool_or_protocol_state}
      - id: release
        request: *name
        missing_identity: true
        proposal: large
        expected: {model: large, category: missing_identity, previous_model: "", sampling_allowed: false,
                   hard_locked: false, preflight_reason: missing_identity, action: suppress_sampling,
                   reason: missing_identity}

  - id: reply-that-has-lost-its-seal
    description: >-
      On a fallback, LiteLLM leaves only the summary of a reasoning item. The message's id still says whose reply it is.
    protects_anonymous: true
    steps:
      - id: open
        request: *ask
        response:
          id: resp_4
          object: response
          output:
            - {type: reasoning, id: rs_1, encrypted_content: c2Vh, summary: &gist [{type: summary_text, text: Hm.}]}
            - &fixed {type: message, id: msg_1, role: assistant, content: [{type: output_text, text: Fixed.}]}
        missing_identity: true
        proposal: small
        expected: {model: small, category: missing_identity, previous_model: "", sampling_allowed: false,
                   hard_locked: false, preflight_reason: missing_identity, action: suppress_sampling,
                   reason: missing_identity}
      - id: foreign
        request: &unsealed
          api: openai-responses
          continues: open
          body: {input: [{type: reasoning, summary: *gist}, *fixed, {role: user, content: Explain it.}]}
        missing_identity: true
        proposal: large
        expected:
          model: large
          category: missing_identity
          sent_body:
            input:
              - {role: user, content: Fix the build.}
              - {type: message, role: assistant, content: Fixed.}
              - {role: user, content: Explain it.}
          previous_model: ""
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
      - id: own
        request: *unsealed
        missing_identity: true
        proposal: small
        expected:
          model: small
          category: missing_identity
          sent_body:
            input:
              - {role: user, content: Fix the build.}
              - {type: reasoning, summary: *gist}
              - *fixed
              - {role: user, content: Explain it.}
          previous_model: ""
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          warned: false

  - id: injected-text-is-no-part-of-a-thread
    description: Clients add reminders to a message, and drop them later. No response is recorded.
    steps:
      - id: open
        request:
          api: anthropic-messages
          body:
            messages:
              - role: user
                content:
                  - {type: text, text: <system-reminder>The list is empty.</system-reminder>}
                  - {type: text, text: Fix the build.}
                  - {type: text, text: <environment_details>It is noon.</environment_details>}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: *name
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
              - *first-call
              - &first-result {role: user, content: [{type: tool_result, tool_use_id: toolu_first_call, content: ok}]}
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: words-beside-a-call-do-not-end-its-loop
    description: The one recorded reply has text before and after its call.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Fix the build.}]}}
        response: &talking
          role: assistant
          content:
            - {type: text, text: Let me look.}
            - {type: tool_use, id: toolu_first_call, name: read, input: {}}
            - {type: text, text: One moment.}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: title
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
      - id: result
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Hello.}
              - {role: assistant, content: Hello.}
              - {role: user, content: Fix the build.}
              - *talking
              - *first-result
              - {role: assistant, content: [{type: tool_use, id: toolu_second_call, name: read, input: {}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_second_call, content: ok}]}
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request: *name
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: respelled-signature
    description: A client has put the signature into the other base64 alphabet, or dropped its padding.
    steps:
      - id: open
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Plan it.]}]}}
        response:
          candidates:
            - content:
                role: model
                parts:
                  - {text: One., thoughtSignature: ab+c}
                  - {text: Two., thoughtSignature: ab/c}
                  - {text: Three., thoughtSignature: abcdefg=}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: own
        request: &respelled
          api: gemini
          continues: open
          body:
            contents:
              - {role: model, parts: [{text: One., thoughtSignature: ab-c}]}
              - &go-on {role: user, parts: [text: Go on.]}
              - {role: model, parts: [{text: Two., thoughtSignature: ab_c}]}
              - *go-on
              - {role: model, parts: [{text: Three., thoughtSignature: abcdefg}]}
              - *go-on
        proposal: small
        expected: {model: small, category: opportunity, stripped: 0, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_margin_not_met}
      - id: foreign
        request: *respelled
        proposal: large
        expected: {model: large, category: opportunity, stripped: 3, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: ids-tell-equal-histories-apart
    description: Two models answer the same words with the same short call id, and the result outlasts the record.
    steps:
      - id: open
        request: &fix {api: openai-chat, body: {messages: [&task {role: user, content: Fix the build.}]}}
        response: &short-call
          choices:
            - message: &calls {role: assistant, tool_calls: [{id: call_0, type: function, function: {name: make}}]}
        proposal: small
        expected: &opens
          {model: small, category: baseline, sampling_allowed: true, hard_locked: false,
           preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: lookalike
        conversation: other
        request: *fix
        response: *short-call
        proposal: large
        expected: {<<: *opens, model: large}
      - id: a-day-later
        advance_seconds: 90000
        request:
          api: openai-chat
          body: {messages: [*task, *calls, {role: tool, tool_call_id: call_0, content: ok}]}
        issued_by: small
        proposal: large
        expected: &held
          {model: small, category: blocked, sampling_allowed: false, hard_locked: true,
           preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-chat
          continues: a-day-later
          body: {messages: [{role: assistant, content: Fixed.}, {role: user, content: Explain it.}]}
        proposal: large
        expected: &moves {<<: *opens, model: large, category: opportunity, action: allow_switch, reason: switch_allowed}

  - id: a-call-that-twins-both-issued
    description: The call still belongs to their boundary, until a model of another issues it too.
    steps:
      - id: open
        conversation: one
        request: *fix
        response: &same-call
          choices:
            - message: &replayed
                {role: assistant, tool_calls: [{id: call_Zk3v9QwLm2Xc8RtYb7Np, type: function, function: {name: make}}]}
        proposal: twin
        expected: {<<: *opens, model: twin}
      - id: same-boundary
        conversation: two
        request: *fix
        response: *same-call
        proposal: small
        expected: *opens
      - id: hold
        conversation: three
        request: &replayed-result
          api: openai-chat
          body: {messages: [*task, *replayed, {role: tool, tool_call_id: call_Zk3v9QwLm2Xc8RtYb7Np, content: ok}]}
        issued_by: small
        candidates: [small, large]
        proposal: large
        expected: *held
      - id: another-boundary
        conversation: four
        request: *fix
        response: *same-call
        proposal: large
        expected: {<<: *opens, model: large}
      - id: unknown
        conversation: five
        request: *replayed-result
        issued_by: twin
        proposal: twin
        expected: {<<: *opens, model: twin, sampling_allowed: false, preflight_reason: tool_or_protocol_state,
                   warned: true}

  - id: a-missed-response-breaks-no-chain
    description: The middle round was not recorded, but the last was made after both earlier blocks, so all three stay.
    steps:
      - id: open
        request: {api: anthropic-messages, body: {messages: [*task]}}
        response: &reads
          role: assistant
          content:
            - {type: thinking, thinking: Read it., signature: by-small-1}
            - {type: tool_use, id: toolu_01readfile, name: read, input: {}}
        proposal: small
        expected: *opens
      - id: missed
        request:
          api: anthropic-messages
          continues: open
          body:
            messages: [*reads, {role: user, content: [{type: tool_result, tool_use_id: toolu_01readfile, content: ok}]}]
        proposal: large
        expected: {<<: *held, stripped: 0}
      - id: recorded
        request:
          api: anthropic-messages
          continues: missed
          body:
            messages:
              - role: assistant
                content:
                  - {type: thinking, thinking: Edit it., signature: by-small-2}
                  - {type: tool_use, id: toolu_01editfile, name: edit, input: {}}
              - {role: user, content: [{type: tool_result, tool_use_id: toolu_01editfile, content: ok}]}
        response: &builds
          role: assistant
          content:
            - {type: thinking, thinking: Build it., signature: by-small-3}
            - {type: tool_use, id: toolu_01makeall, name: make, input: {}}
        proposal: large
        expected: {<<: *held, stripped: 0}
      - id: whole
        request:
          api: anthropic-messages
          continues: recorded
          body:
            messages: [*builds, {role: user, content: [{type: tool_result, tool_use_id: toolu_01makeall, content: ok}]}]
        proposal: large
        expected: {<<: *held, stripped: 0}
      - id: release
        request:
          api: anthropic-messages
          continues: whole
          body: {messages: [{role: assistant, content: Fixed.}, {role: user, content: Explain it.}]}
        proposal: large
        expected: {<<: *moves, stripped: 3}
