# yaml-language-server: $schema=../schemas/corpus.schema.json
# Another model's calls are changed only as far as a dialect demands, and every replica must change them alike.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  maker: {}
  claude: {dialect: anthropic}
  gpt: {dialect: openai}
  kimi: {dialect: kimi}
  gemini: {dialect: gemini}
scenarios:
  - id: foreign-calls-in-chat
    description: Were a new id to differ between turns or replicas, each request would miss the prompt cache.
    steps:
      - id: into-anthropic
        conversation: one
        proposal: claude
        request: &repeats-an-id
          api: openai-chat
          body:
            messages:
              - &task {role: user, content: Read both files.}
              - &calls {role: assistant, tool_calls: [&call {id: "read:0", type: function, function: {name: read}}]}
              - &result {role: tool, tool_call_id: "read:0", content: ok}
              - *calls
              - *result
              - &done {role: assistant, content: Done.}
              - &go-on {role: user, content: Go on.}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: claude
          sent_body:
            messages:
              - *task
              - {role: assistant, tool_calls: [{<<: *call, id: &first call_b7bd7064b3d9a2e428fd56e0}]}
              - {<<: *result, tool_call_id: *first}
              - {role: assistant, tool_calls: [{<<: *call, id: &second call_e541e6d83a05f16482ddc5a3}]}
              - {<<: *result, tool_call_id: *second}
              - *done
              - *go-on
      - id: into-kimi
        conversation: two
        proposal: kimi
        request: *repeats-an-id
        expected:
          <<: *opens
          model: kimi
          sent_body:
            messages:
              [*task, &padded {<<: *calls, reasoning_content: " "}, *result, *padded, *result,
               {<<: *done, reasoning_content: " "}, *go-on]
      - id: into-gemini
        conversation: three
        proposal: gemini
        request: *repeats-an-id
        expected:
          <<: *opens
          model: gemini
          sent_body:
            messages:
              - *task
              - &vouched
                role: assistant
                tool_calls: [{<<: *call, extra_content: {google: {thought_signature: skip_thought_signature_validator}}}]
              - *result
              - *vouched
              - *result
              - *done
              - *go-on

  - id: a-models-own-calls-stay-in-chat
    steps:
      - id: call
        proposal: claude
        request: {api: openai-chat, body: {messages: [*task]}}
        response: {choices: [message: *calls]}
        expected: {<<: *opens, model: claude}
      - id: result
        proposal: maker
        request: {api: openai-chat, body: &own-call {messages: [*task, *calls, *result]}}
        expected:
          <<: &held
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: claude
          sent_body: *own-call
      - id: release
        proposal: maker
        request: {api: openai-chat, continues: result, body: {messages: [*done, *go-on]}}
        expected: {<<: &moves {<<: *opens, action: allow_switch, reason: switch_allowed, category: opportunity}, model: maker}

  - id: foreign-calls-in-responses
    description: OpenAI refuses a call id of over 64 characters, and a call whose item id does not begin with fc.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: into-openai
        proposal: gpt
        request:
          api: openai-responses
          body: &foreign
            input:
              - *task
              - &long-call
                type: function_call
                call_id: &long call_of_a_server_that_spells_out_the_tool_and_the_turn_and_its_own_name
                name: read
              - &long-result {type: function_call_output, call_id: *long, output: ok}
              - &fits {type: function_call, id: fc_2, call_id: b, name: read}
              - &its-result {type: function_call_output, call_id: b, output: ok}
              - {type: function_call, id: item_3, call_id: c, name: read}
              - &last-result {type: function_call_output, call_id: c, output: ok}
              - &says {type: message, id: msg_1, role: assistant, content: Done.}
              - *go-on
        expected:
          <<: *opens
          model: gpt
          sent_body:
            input:
              - *task
              - {<<: *long-call, call_id: &short call_52e4cfa3842b201f4aa6fdd5}
              - {<<: *long-result, call_id: *short}
              - *fits
              - *its-result
              - {type: function_call, call_id: c, name: read}
              - *last-result
              - *says
              - *go-on
      - id: into-another-dialect
        conversation: two
        proposal: claude
        request: {api: openai-responses, body: *foreign}
        expected: {<<: *opens, model: claude, sent_body: *foreign}

  - id: a-models-own-calls-stay-in-responses
    description: The ids go only of the items that belong with foreign reasoning. A user's message or a result ends those.
    steps:
      - id: foreign
        proposal: maker
        request: {api: openai-responses, body: {input: [*task]}}
        response: {output: [&thinks {type: reasoning, id: rs_1, summary: [], encrypted_content: b25l}, *says]}
        expected: {<<: *opens, model: maker}
      - id: call
        proposal: gpt
        request: {api: openai-responses, continues: foreign, body: {input: [*thinks, *says, *go-on]}}
        response: {output: [&own {<<: *long-call, id: fc_own}]}
        expected: {<<: *moves, model: gpt}
      - id: result
        proposal: maker
        request: {api: openai-responses, continues: call, body: {input: [*own, *long-result]}}
        expected:
          <<: *held
          model: gpt
          sent_body: {input: [*task, {type: message, role: assistant, content: Done.}, *go-on, *own, *long-result]}
      - id: release
        proposal: maker
        request: {api: openai-responses, continues: result, body: {input: [*done, *go-on]}}
        expected: {<<: *moves, model: maker}

  - id: what-is-no-signature-travels
    description: A placeholder belongs to nobody, and neither does a search that Anthropic ran and that has no seal.
    steps:
      - id: placeholders
        conversation: one
        request:
          api: openai-chat
          body: &placeholders
            messages:
              - *task
              - role: assistant
                tool_calls:
                  - {<<: *call, extra_content: {google: {thought_signature: skip_thought_signature_validator}}}
                  - {<<: *call, extra_content: {google: {thought_signature: context_engineering_is_the_way_to_go}}}
              - *result
              - *result
              - *done
              - *go-on
        expected: {<<: *opens, model: maker, warned: false, sent_body: *placeholders}
      - id: search
        conversation: two
        request:
          api: anthropic-messages
          body: &searched
            messages:
              - *task
              - role: assistant
                content:
                  - {type: server_tool_use, id: srvtoolu_abcdefghi, name: web_search, input: {}}
                  - {type: web_search_tool_result, tool_use_id: srvtoolu_abcdefghi, content: []}
                  - {type: text, text: Nothing.}
              - *go-on
        expected: {<<: *opens, model: maker, sent_body: *searched}
      - id: two-calls-of-one-tool
        conversation: three
        request:
          api: gemini
          body:
            contents:
              - &asks {role: user, parts: [text: Read both files.]}
              - {role: model, parts: [&reads {functionCall: {name: read}}, *reads]}
              - {role: user, parts: [&has-read {functionResponse: {name: read, response: {}}}, *has-read]}
              - {role: model, parts: [text: Done.]}
              - *asks
        expected: {<<: *opens, model: maker, warned: false}

  - id: hosted-calls-go-with-their-reasoning
    description: Their provider refuses them without it, and they cannot go without their ids.
    steps:
      - id: foreign
        request:
          api: openai-responses
          body:
            input:
              - *task
              - *thinks
              - {type: file_search_call, id: fs_1, queries: [make]}
              - {type: image_generation_call, id: ig_1}
              - {type: mcp_call, id: mcp_1, server_label: ci, name: status, arguments: "{}"}
              - *done
              - *go-on
        expected: {<<: *opens, model: maker, warned: false, sent_body: {input: [*task, *done, *go-on]}}
