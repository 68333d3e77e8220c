# yaml-language-server: $schema=../schemas/corpus.schema.json
# Options and rare items of a body that decide whether a model can take it, and in what form.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  roomy: {}
  other: {}
  terse: {max_output_tokens: 4000, dialect: anthropic}
  curt: {max_output_tokens: 1024, dialect: anthropic}
  narrow: {context_window: 1000}
  plain: {capabilities: [tools]}
  signer: {dialect: anthropic}
  gpt: {dialect: openai}
  mistral: {dialect: mistral}
  google: {dialect: gemini}
  tiny: {context_window: 30}
scenarios:
  - id: a-thinking-budget-stays-below-the-output-limit
    description: Anthropic takes no budget at or above max_tokens, and none under 1,024.
    steps:
      - id: halved
        request:
          api: anthropic-messages
          body:
            max_tokens: 16000
            thinking: {type: enabled, budget_tokens: 4000}
            messages: &hello [&ask {role: user, content: Plan it.}]
        proposal: terse
        expected:
          <<: &first {category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                      preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
          model: terse
          sent_body: {max_tokens: 4000, thinking: {type: enabled, budget_tokens: 2000}, messages: *hello}
      - id: already-below
        session: second
        request:
          api: anthropic-messages
          body: {max_tokens: 16000, thinking: &below {type: enabled, budget_tokens: 3999}, messages: *hello}
        proposal: terse
        expected: {<<: *first, model: terse, sent_body: {max_tokens: 4000, thinking: *below, messages: *hello}}
      - id: no-room-to-think
        session: third
        request:
          api: anthropic-messages
          body:
            max_tokens: 16000
            thinking: *below
            context_management: {edits: [{type: clear_thinking_20251015}, &clear {type: clear_tool_uses_20250919}]}
            messages: *hello
        proposal: curt
        expected:
          <<: *first
          model: curt
          sent_body: {max_tokens: 1024, thinking: {type: disabled}, context_management: {edits: [*clear]}, messages: *hello}

  - id: a-body-that-may-be-truncated-fits-any-window
    steps:
      - id: too-long
        context_tokens: 5000
        request: {api: openai-responses, body: {input: *hello}}
        candidates: [narrow, roomy]
        proposal: narrow
        expected: {<<: *first, model: roomy, excluded: {narrow: context}}
      - id: truncated
        session: second
        context_tokens: 5000
        request: {api: openai-responses, body: {input: *hello, truncation: auto}}
        candidates: [narrow, roomy]
        proposal: narrow
        expected: {<<: *first, model: narrow, excluded: {}}

  - id: a-best-effort-credit-ties-nothing
    description: Another account serves the request, and only the discount is lost.
    steps:
      - &start
        id: start
        request: {api: anthropic-messages, body: {messages: *hello}}
        candidates: [roomy, other]
        proposal: roomy
        expected: {<<: *first, model: roomy}
      - id: strict
        request: {api: anthropic-messages, body: {messages: *hello, fallback_credit_token: {token: t1}}}
        candidates: [roomy, other]
        proposal: other
        coverage: [provider-bound]
        expected: &held {model: roomy, previous_model: roomy, category: blocked, sampling_allowed: false, hard_locked: true,
                         preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: best-effort
        request: {api: anthropic-messages, body: {messages: *hello, fallback_credit_token: {token: t1, mode: best_effort}}}
        candidates: [roomy, other]
        proposal: other
        expected: &moves {model: other, previous_model: roomy, category: opportunity, sampling_allowed: true,
                          hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                          reason: switch_allowed}

  - id: a-system-message-waits-for-the-next-answer
    description: Its answer was only reasoning, and is removed. Anthropic takes a system message only before an answer.
    steps:
      - <<: *start
        response: {role: assistant, type: message, content: &thought [{type: thinking, thinking: Hm., signature: s1}]}
      - id: moves
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &system {role: system, content: Be brief.}
              - {role: assistant, content: *thought}
              - &again {role: user, content: Go on.}
              - &answer {role: assistant, content: Done.}
              - &thanks {role: user, content: Thanks.}
        candidates: [roomy, other]
        proposal: other
        expected: {<<: *moves, sent_body: {messages: [*ask, *again, *system, *answer, *thanks]}}

  - id: a-hosted-tools-result-needs-a-model-that-reads-it
    steps:
      - id: fetched-document
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content:
                  - {type: server_tool_use, id: s1, name: web_fetch, input: {}}
                  - type: web_fetch_tool_result
                    tool_use_id: s1
                    content:
                      type: web_fetch_result
                      content: {type: document, source: {type: base64, media_type: application/pdf, data: JVBERi0=}}
                  - &read {type: text, text: I have read it.}
              - *thanks
        candidates: [plain, roomy]
        proposal: plain
        expected: {<<: *first, model: roomy, excluded: {plain: capability}}
      - id: found-tool
        session: second
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content:
                  - {type: server_tool_use, id: s2, name: tool_search_tool_regex, input: {}}
                  - type: tool_search_tool_result
                    tool_use_id: s2
                    content: {type: tool_search_tool_search_result, tool_references: [{type: tool_reference, tool_name: ls}]}
                  - *read
              - *thanks
        candidates: [plain, roomy]
        proposal: plain
        expected: {<<: *first, model: roomy, excluded: {plain: capability}}

  - id: openais-own-skills-tie-nothing
    steps:
      - <<: *start
        request:
          api: openai-responses
          body:
            input: *hello
            tools: &uploaded
              - {type: shell, environment: {type: container_auto, skills: [{type: skill_reference, skill_id: skill_1}]}}
      - id: uploaded-skill
        request: {api: openai-responses, body: {input: &history [*ask, *answer, *again], tools: *uploaded}}
        candidates: [roomy, other]
        proposal: other
        coverage: [provider-bound]
        expected: *held
      - id: offered-skill
        request:
          api: openai-responses
          body:
            input: *history
            tools:
              - {type: shell, environment: {type: container_auto, skills: [{type: skill_reference, skill_id: openai-docs}]}}
        candidates: [roomy, other]
        proposal: other
        expected: *moves

  - id: a-models-own-loop-is-sent-as-it-came
    description: Only a loop that began elsewhere has its ids rewritten and its thinking turned off.
    steps:
      - id: start
        request: {api: anthropic-messages, body: {thinking: *below, messages: *hello}}
        response: {role: assistant, type: message, content: &call [{type: tool_use, id: "ls:1", name: ls, input: {}}]}
        proposal: signer
        expected: {<<: *first, model: signer}
      - id: result
        request:
          api: anthropic-messages
          body: &own-loop
            thinking: *below
            messages:
              - *ask
              - {role: assistant, content: *call}
              - &result {role: user, content: [{type: tool_result, tool_use_id: "ls:1", content: ok}]}
        proposal: other
        expected: {<<: *held, model: signer, previous_model: signer, sent_body: *own-loop}
      - id: next-turn
        request: &finished-loop
          api: anthropic-messages
          body: &as-it-came {messages: [*ask, {role: assistant, content: *call}, *result, *answer, *thanks]}
        proposal: signer
        expected: {<<: *moves, model: signer, previous_model: signer, category: hold, reason: switch_margin_not_met,
                   sent_body: *as-it-came}
      - id: release
        request: *finished-loop
        proposal: other
        expected: {<<: *moves, previous_model: signer}

  - id: a-hand-off-spares-no-reasoning
    description: An open turn keeps reasoning of unknown origin, until it goes to a model that surely cannot read it.
    tuning: {loop_failover: handoff}
    steps:
      - id: resumed
        request: &resumed
          api: anthropic-messages
          body:
            messages:
              - *ask
              - role: assistant
                content: [{type: thinking, thinking: Hm., signature: s2}, {type: tool_use, id: c2, name: ls, input: {}}]
              - {role: user, content: [{type: tool_result, tool_use_id: c2, content: ok}]}
        proposal: roomy
        expected:
          <<: *first
          model: roomy
          sampling_allowed: false
          preflight_reason: tool_or_protocol_state
          stripped: 0
      - id: handed-off
        request: *resumed
        candidates: [other]
        proposal: other
        expected: {<<: *held, model: other, category: boundary, hard_locked: false, action: allow_switch,
                   reason: loop_handoff, stripped: 1}

  - id: a-calls-reasoning-of-unknown-origin
    description: A model whose dialect is not known may be one that refuses a call without it.
    steps:
      - id: unknown-dialect
        request: &old-call
          api: openai-chat
          body: &with-reasoning
            messages:
              - *ask
              - role: assistant
                reasoning_content: Hm.
                tool_calls: &calls [{id: c3, type: function, function: {name: ls, arguments: "{}"}}]
              - &chat-result {role: tool, tool_call_id: c3, content: ok}
              - *answer
              - *thanks
        proposal: roomy
        expected: {<<: *first, model: roomy, sent_body: *with-reasoning}
      - id: known-dialect
        session: second
        request: *old-call
        proposal: signer
        expected:
          <<: *first
          model: signer
          sent_body: {messages: [*ask, {role: assistant, tool_calls: *calls}, *chat-result, *answer, *thanks]}

  - id: an-id-that-the-model-takes-is-not-rewritten
    description: Rewriting it would cost the client its prompt cache for nothing.
    steps:
      - id: openai
        request: &foreign-call
          api: openai-chat
          body: &plain-id
            messages:
              - *ask
              - {role: assistant, tool_calls: [{id: Call9abcZ, type: function, function: {name: ls, arguments: "{}"}}]}
              - {role: tool, tool_call_id: Call9abcZ, content: ok}
              - {role: assistant, content: [*read]}
              - *thanks
        proposal: gpt
        expected: {<<: *first, model: gpt, sent_body: *plain-id, warned: false}
      - {id: mistral, session: second, request: *foreign-call, proposal: mistral,
         expected: {<<: *first, model: mistral, sent_body: *plain-id}}
      - {id: anthropic, session: third, request: *foreign-call, proposal: signer,
         expected: {<<: *first, model: signer, sent_body: *plain-id}}
      - id: in-messages
        session: fourth
        request:
          api: anthropic-messages
          body: &plain-use
            messages:
              - *ask
              - {role: assistant, content: [{type: tool_use, id: Call_9-z, name: ls, input: {}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: Call_9-z, content: ok}]}
              - *system
              - *answer
              - *thanks
        proposal: signer
        expected: {<<: *first, model: signer, sent_body: *plain-use, warned: false}

  - id: instructions-and-tools-take-room
    steps:
      - id: the-question-alone-fits
        request: {api: anthropic-messages, body: {messages: *hello}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: {<<: *first, model: tiny}
      - id: system
        session: system
        request:
          api: anthropic-messages
          body:
            messages: *hello
            system: &long >-
              Read every file before you change it, run the tests after each change, keep the public names as they are,
              and say in your answer which files you changed, which tests you ran, and what each of them showed.
        candidates: [tiny, roomy]
        proposal: tiny
        expected: &too-small {<<: *first, model: roomy, excluded: {tiny: context}}
      - id: messages-tools
        session: messages-tools
        request: {api: anthropic-messages, body: {messages: *hello, tools: [&tool {name: ls, description: *long}]}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small
      - id: chat-tools
        session: chat-tools
        request: {api: openai-chat, body: {messages: *hello, tools: [{type: function, function: *tool}]}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small
      - id: instructions
        session: instructions
        request: {api: openai-responses, body: {input: *hello, instructions: *long}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small
      - id: responses-tools
        session: responses-tools
        request: {api: openai-responses, body: {input: *hello, tools: [{<<: *tool, type: function}]}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small
      - id: system-instruction
        session: system-instruction
        request: {api: gemini, body: {contents: &asks [parts: [text: Plan it.]], systemInstruction: {parts: [text: *long]}}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small
      - id: gemini-tools
        session: gemini-tools
        request: {api: gemini, body: {contents: *asks, tools: [functionDeclarations: [*tool]]}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small

  - id: a-foreign-call-gets-geminis-placeholder
    description: Gemini refuses a call without a signature. The placeholder goes on the first call, and not on the text.
    steps:
      - id: moves
        request:
          api: gemini
          body:
            contents:
              - &user-asks {role: user, parts: [text: Plan it.]}
              - {role: model, parts: [text: Let me look., function_call: &ls {name: ls, args: {}}]}
              - &listed {role: function, parts: [function_response: {name: ls, response: {files: none}}]}
              - &model-answers {role: model, parts: [text: Done.]}
              - *user-asks
        proposal: google
        expected:
          <<: *first
          model: google
          warned: false
          sent_body:
            contents:
              - *user-asks
              - role: model
                parts: [text: Let me look., {function_call: *ls, thoughtSignature: skip_thought_signature_validator}]
              - *listed
              - *model-answers
              - *user-asks

  - id: calls-and-results-that-do-not-pair-are-warned-of
    description: A provider refuses such a history, and whoever reads the log should learn that the client sent it so.
    steps:
      - id: paired
        session: paired
        request: {api: openai-chat, body: {messages: [*ask, &chat-call {role: assistant, tool_calls: *calls}, *chat-result, *answer, *thanks]}}
        proposal: roomy
        expected: {<<: *first, model: roomy, warned: false}
      - id: no-result
        session: no-result
        request: {api: openai-chat, body: {messages: [*ask, *chat-call, *answer, *thanks]}}
        proposal: roomy
        expected: {<<: *first, model: roomy, warned: true}
      - id: no-call
        session: no-call
        request: {api: openai-chat, body: {messages: [*ask, *chat-result, *answer, *thanks]}}
        proposal: roomy
        expected: {<<: *first, model: roomy, warned: true}
      - id: by-name
        session: by-name
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - &legacy-call {role: assistant, function_call: {name: ls, arguments: "{}"}}
              - {role: function, name: ls, content: ok}
              - *answer
              - *thanks
        proposal: roomy
        expected: {<<: *first, model: roomy, warned: false}
      - id: another-name
        session: another-name
        request: {api: openai-chat, body: {messages: [*ask, *legacy-call, {role: function, name: cat}, *answer, *thanks]}}
        proposal: roomy
        expected: {<<: *first, model: roomy, warned: true}

  - id: media-take-no-room
    description: A provider counts an image by its pixels, so the length of its data says nothing of the prompt's size.
    steps:
      - id: messages
        request:
          api: anthropic-messages
          body:
            messages:
              - role: user
                content:
                  - type: image
                    source:
                      type: base64
                      media_type: image/png
                      data: &pixels "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5E\
                        iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5E"
        candidates: [tiny, roomy]
        proposal: tiny
        expected: {<<: *first, model: tiny}
      - id: gemini
        session: gemini
        request: {api: gemini, body: {contents: [parts: [inlineData: {mimeType: image/png, data: *pixels}]]}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: {<<: *first, model: tiny}
      - id: the-same-as-text
        session: text
        request: {api: anthropic-messages, body: {messages: [{role: user, content: *pixels}]}}
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small

  - id: only-an-unknown-part-is-warned-of
    description: The rarer parts that a provider's SDK names are known, so a warning means that the API has changed.
    steps:
      - id: messages
        request:
          api: anthropic-messages
          body:
            messages:
              - role: user
                content:
                  - {type: search_result, source: wiki, title: Plans, content: [{type: text, text: None yet.}]}
                  - {type: container_upload, file_id: file_1}
              - role: system
                content: [{type: tool_addition, tool: {type: tool_reference, name: ls}}]
        proposal: roomy
        expected: {<<: *first, model: roomy, warned: false}
      - id: chat
        session: chat
        request:
          api: openai-chat
          body:
            messages:
              - role: user
                content:
                  - {type: input_audio, input_audio: {format: wav, data: UklGRg==}}
                  - {type: file, file: {filename: plan.pdf, file_data: JVBERi0=}}
        proposal: roomy
        expected: &known {<<: *first, model: roomy, warned: false}
      - id: responses
        session: responses
        request:
          api: openai-responses
          body:
            input:
              - {role: system, content: Be brief.}
              - {role: user, content: [{type: input_file, filename: plan.pdf, file_data: JVBERi0=}]}
              - {type: code_interpreter_call, code: print(1), status: completed}
              - *answer
              - *thanks
        proposal: roomy
        expected: *known
      - id: unknown
        session: unknown
        request: {api: openai-chat, body: {messages: [{role: user, content: [{type: hologram}]}]}}
        proposal: roomy
        expected: {<<: *known, warned: true}

  - id: thinking-stays-on-while-the-open-turn-has-some
    description: The loop is handed off and comes back, so its first model gets its own thinking block again.
    tuning: {loop_failover: handoff}
    steps:
      - &thinks
        id: start
        request: {api: anthropic-messages, body: {thinking: *below, messages: *hello}}
        response: &thinking-call
          role: assistant
          content: [&hm {type: thinking, thinking: Hm., signature: s3}, {type: tool_use, id: c4, name: ls, input: {}}]
        proposal: signer
        expected: {<<: *first, model: signer}
      - id: handed-off
        request:
          api: anthropic-messages
          body:
            thinking: *below
            messages:
              - *ask
              - *thinking-call
              - &first-result {role: user, content: [{type: tool_result, tool_use_id: c4, content: ok}]}
        response: &bare-call {role: assistant, content: [{type: tool_use, id: c5, name: ls, input: {}}]}
        candidates: [other]
        expected:
          <<: &handed-off {<<: *held, category: boundary, hard_locked: false, action: allow_switch, reason: loop_handoff}
          model: other
          previous_model: signer
          stripped: 1
      - id: handed-back
        request:
          api: anthropic-messages
          body: &thinking-loop
            thinking: *below
            messages:
              - *ask
              - *thinking-call
              - *first-result
              - *bare-call
              - &its-result {role: user, content: [{type: tool_result, tool_use_id: c5, content: ok}]}
        candidates: [signer]
        expected: {<<: *handed-off, model: signer, previous_model: other, sent_body: *thinking-loop}

  - id: an-earlier-turns-thinking-does-not-keep-it-on
    description: Anthropic refuses to think in a turn that another model began without thinking.
    tuning: {loop_failover: handoff}
    steps:
      - <<: *thinks
        response: &planned {role: assistant, content: [*hm, {type: text, text: Planned.}]}
      - id: switch
        request: {api: anthropic-messages, body: {messages: [*ask, *planned, &do-it {role: user, content: Do it.}]}}
        response: *bare-call
        proposal: other
        expected: {<<: *moves, previous_model: signer}
      - id: handed-off
        request:
          api: anthropic-messages
          body: {thinking: *below, messages: &bare-loop [*ask, *planned, *do-it, *bare-call, *its-result]}
        candidates: [signer]
        expected:
          <<: *handed-off
          model: signer
          previous_model: other
          sent_body: {thinking: {type: disabled}, messages: *bare-loop}

  - id: removed-reasoning-content-leaves-no-placeholder
    description: The call had no signature, so a hand-off puts none of Gemini's placeholders on it.
    tuning: {loop_failover: handoff}
    steps:
      - id: resumed
        request: &chat-loop
          api: openai-chat
          body: {messages: [*ask, {role: assistant, reasoning_content: Hm., tool_calls: *calls}, *chat-result]}
        proposal: roomy
        expected: {<<: *first, model: roomy, sampling_allowed: false, preflight_reason: tool_or_protocol_state}
      - id: handed-off
        request: *chat-loop
        candidates: [gpt]
        expected: {<<: *handed-off, model: gpt, sent_body: {messages: [*ask, *chat-call, *chat-result]}}

  - id: a-prompt-may-fill-the-window
    description: A body that asks for no output needs no room for any.
    steps:
      - id: exactly
        request: &bare {api: openai-chat, body: {messages: *hello}}
        context_tokens: 30
        candidates: [tiny, roomy]
        proposal: tiny
        expected: {<<: *first, model: tiny}
      - id: output-is-not-counted-in-messages
        session: messages
        request: {api: anthropic-messages, body: {max_tokens: 10, messages: *hello}}
        context_tokens: 30
        candidates: [tiny, roomy]
        proposal: tiny
        expected: {<<: *first, model: tiny}
      - id: one-more
        session: more
        request: *bare
        context_tokens: 31
        candidates: [tiny, roomy]
        proposal: tiny
        expected: *too-small
