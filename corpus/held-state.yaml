# yaml-language-server: $schema=../schemas/corpus.schema.json
# State that cannot be removed from a request, and so ties it to its issuer.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models: {small: {}, large: {}}

scenarios:
  - id: held-state-openai-chat
    description: Each kind binds the request. The last step has a look-alike that any model can read.
    steps:
      - id: start
        request: {api: openai-chat, body: {messages: [{role: user, content: Start.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: container
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            container: c1
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: container-object
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            container: {id: c2}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: cached-content
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            cached_content: "cachedContents/1"
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: cached-content-in-extra-body
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            extra_body: {google: {cached_content: "cachedContents/2"}}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: file
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - {role: user, content: [{type: file, file: {file_id: file-1}}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: compaction
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - role: assistant
                content: So far.
                provider_specific_fields: {compaction_blocks: [encrypted_content: e1]}
              - {role: user, content: Go on.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: openai-chat
          body:
            messages:
              - {role: user, content: Start.}
              - {role: user, content: [{type: file, file: {file_data: "aGk="}}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        coverage: [provider-release]
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: held-state-openai-responses
    description: Each kind binds the request. The last step has a look-alike that any model can read.
    steps:
      - id: start
        request: {api: openai-responses, body: {input: [{role: user, content: Start.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: file
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {role: user, content: [{type: input_file, file_id: file-1}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: vector-store
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            tools: [{type: file_search, vector_store_ids: [vs_1]}]
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: container-files
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            tools: [{type: code_interpreter, container: {type: auto, file_ids: [file-2]}}]
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: stored-prompt
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            prompt: {id: pmpt_1}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: container-in-added-tools
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {type: additional_tools, tools: [{type: code_interpreter, container: cntr_1}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   warned: false}
      - id: store-in-added-tools
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {type: additional_tools, tools: [{type: file_search, vector_store_ids: [vs_2]}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: encrypted-agent-message
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {type: agent_message, content: [{type: encrypted_content, encrypted_content: e1}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: encrypted-output
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {type: function_call, call_id: call_1, name: read, arguments: "{}"}
              - type: function_call_output
                call_id: call_1
                output: [{type: encrypted_content, encrypted_content: e2}]
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: program
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {type: program, fingerprint: p1}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state,
                   warned: false}
      - id: release
        request:
          api: openai-responses
          body:
            input:
              - {role: user, content: Start.}
              - {role: user, content: [{type: input_file, file_url: "https://example.com/a.pdf"}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        coverage: [provider-release]
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: held-state-anthropic-messages
    description: Each kind binds the request. The last step has a look-alike that any model can read.
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [{role: user, content: Start.}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: file
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Start.}
              - {role: user, content: [{type: document, source: {type: file, file_id: file_1}}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: container-upload
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Start.}
              - {role: user, content: [{type: container_upload, file_id: file_2}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: file-in-a-result
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: [{type: tool_use, id: toolu_1, name: read, input: {}}]}
              - role: user
                content:
                  - type: tool_result
                    tool_use_id: toolu_1
                    content: [{type: image, source: {type: file, file_id: file_3}}]
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: custom-skill
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            container: {skills: [{type: custom, skill_id: skill_1}]}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: resumption
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            resumption: {token: r1}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: anthropic-messages
          body:
            messages:
              - {role: user, content: Start.}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
            container: {skills: [{type: anthropic, skill_id: pdf}]}
        coverage: [provider-release]
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}

  - id: held-state-gemini
    description: Each kind binds the request. The last step has a look-alike that any model can read.
    steps:
      - id: start
        request: {api: gemini, body: {contents: [{role: user, parts: [text: Start.]}]}}
        proposal: small
        expected: {model: small, category: baseline, previous_model: "", sampling_allowed: true, hard_locked: false,
                   preflight_reason: no_tool_or_protocol_state, action: establish_baseline, reason: new_conversation}
      - id: cached-content
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
            cachedContent: "cachedContents/1"
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: in-snake-case
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
            cached_content: "cachedContents/2"
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: file
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - role: user
                parts: [fileData: {fileUri: "https://generativelanguage.googleapis.com/v1beta/files/f1"}]
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: short-file-name
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: user, parts: [file_data: {file_uri: "files/f2"}]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
        issued_by: small
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: file-in-a-result
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [functionCall: {name: read, args: {}}]}
              - role: user
                parts:
                  - functionResponse:
                      name: read
                      response: {}
                      parts: [fileData: {fileUri: "https://generativelanguage.googleapis.com/v1beta/files/f13"}]
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: file-search
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
            tools: [fileSearch: {fileSearchStoreNames: ["fileSearchStores/1"]}]
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: continuation
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
            continuationToken: t1
        issued_by: small
        coverage: [provider-bound]
        proposal: large
        expected: {model: small, category: blocked, previous_model: small, sampling_allowed: false, hard_locked: true,
                   preflight_reason: tool_or_protocol_state, action: hold_current, reason: tool_or_protocol_state}
      - id: release
        request:
          api: gemini
          body:
            contents:
              - {role: user, parts: [text: Start.]}
              - {role: user, parts: [fileData: {fileUri: "gs://bucket/a.pdf"}]}
              - {role: model, parts: [text: Done.]}
              - {role: user, parts: [text: Go on.]}
        coverage: [provider-release]
        proposal: large
        expected: {model: large, category: opportunity, previous_model: small, sampling_allowed: true,
                   hard_locked: false, preflight_reason: no_tool_or_protocol_state, action: allow_switch,
                   reason: switch_allowed}
