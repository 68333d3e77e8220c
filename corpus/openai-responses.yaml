# yaml-language-server: $schema=../schemas/corpus.schema.json
# What opens a tool exchange in an OpenAI Responses body, and what ties it to a provider.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  large: {}
scenarios:
  - id: responses-calls-and-results
    description: Every call that the client runs holds, and so does its result.
    steps:
      - &start
        id: start
        request: {api: openai-responses, body: {input: Fix the build.}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: new_conversation
          category: baseline
          model: small
      - id: function-call
        request:
          api: openai-responses
          body:
            input:
              - &ask {role: user, content: Fix the build.}
              - &function-call {type: function_call, id: fc_1, call_id: c1, name: make, arguments: "{}"}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: small
      - id: function-output
        request:
          api: openai-responses
          body: {input: [*ask, *function-call, &function-output {type: function_call_output, call_id: c1, output: ok}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: custom-tool-call
        request:
          api: openai-responses
          body: {input: [*ask, &custom-tool-call {type: custom_tool_call, call_id: c2, name: sql, input: select 1}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: custom-tool-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *custom-tool-call
              - &custom-tool-output {type: custom_tool_call_output, call_id: c2, output: one}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: computer-call
        request:
          api: openai-responses
          body: {input: [*ask, &computer-call {type: computer_call, id: cu_1, call_id: c3, action: {type: screenshot}}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: computer-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *computer-call
              - &computer-output
                type: computer_call_output
                call_id: c3
                output: {type: computer_screenshot, image_url: "data:image/png;base64,AAAA"}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: shell-call
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &shell-call {type: shell_call, call_id: c4, action: {commands: [ls]}, environment: {type: local}}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: shell-output
        request:
          api: openai-responses
          body: {input: [*ask, *shell-call, &shell-output {type: shell_call_output, call_id: c4, output: []}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: local-shell-call
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &local-shell-call
                type: local_shell_call
                id: ls_1
                call_id: c5
                action: {type: exec, command: [ls], env: {}}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: local-shell-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *local-shell-call
              - &local-shell-output {type: local_shell_call_output, id: c5, output: Makefile}
              - *ask
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: apply-patch-call
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &apply-patch-call {type: apply_patch_call, call_id: c6, operation: {type: delete_file, path: old.c}}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: apply-patch-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *apply-patch-call
              - &apply-patch-output {type: apply_patch_call_output, call_id: c6, status: completed}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: tool-search-call
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &tool-search-call {type: tool_search_call, call_id: c7, execution: client, arguments: {query: lint}}
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: tool-search-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *tool-search-call
              - &tool-search-output {type: tool_search_output, call_id: c7, execution: client, tools: []}
              - *ask
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}
      - id: mcp-approval-call
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &mcp-approval-call
                type: mcp_approval_request
                id: ap_1
                server_label: ci
                name: deploy
                arguments: "{}"
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small, warned: true}
      - id: mcp-approval-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *mcp-approval-call
              - &mcp-approval-output {type: mcp_approval_response, approval_request_id: ap_1, approve: true}
              - *ask
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small, warned: false}
      - id: video-read-call
        request: {api: openai-responses, body: {input: [*ask, {type: video_read_call, call_id: c8}]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small}
      - id: video-metadata-call
        request: {api: openai-responses, body: {input: [*ask, {type: video_metadata_call, call_id: c9}]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small}
      - id: final-answer
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *function-call
              - *function-output
              - *custom-tool-call
              - *custom-tool-output
              - *computer-call
              - *computer-output
              - *shell-call
              - *shell-output
              - *local-shell-call
              - *local-shell-output
              - *apply-patch-call
              - *apply-patch-output
              - *tool-search-call
              - *tool-search-output
              - *mcp-approval-call
              - *mcp-approval-output
              - {type: message, role: assistant, phase: final_answer, content: [{type: output_text, text: Built.}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected:
          <<: &moves
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
            category: opportunity
          model: large

  - id: responses-skipped-items
    description: Commentary, reasoning, server-run calls and unknown items neither close an exchange nor open one.
    steps:
      - *start
      - id: they-close-nothing
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *function-call
              - *function-output
              - &commentary {role: assistant, phase: commentary, content: Still looking.}
              - &summary {type: reasoning, id: rs_1, summary: [], encrypted_content: null}
              - {role: system, content: Be brief.}
              - {role: developer, content: Use the tools.}
              - &unknown {type: hologram}
              - &web-search {type: web_search_call, id: ws_1, status: completed}
              - &file-search {type: file_search_call, id: fs_1, queries: [make]}
              - &interpreter {type: code_interpreter_call, id: ci_1, container_id: ""}
              - &image {type: image_generation_call, id: ig_1, status: completed}
              - &mcp {type: mcp_call, id: mc_1, server_label: ci, name: status, arguments: "{}"}
              - &next {role: user, content: Now speed it up.}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small, warned: true}
      - id: call-after-a-server-run-search
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &server-search {<<: *tool-search-call, call_id: null, execution: server}
              - &server-found {<<: *tool-search-output, call_id: null, execution: server}
              - *function-call
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *locked, model: small}
      - id: they-open-nothing
        request:
          api: openai-responses
          body: {input: [*ask, *commentary, *summary, *unknown, *web-search, *file-search, *interpreter, *image, *mcp]}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, stripped: 0}
      - id: server-run-search-alone
        request:
          api: openai-responses
          body: {input: [{role: developer, content: Use the tools.}, *server-search, *server-found]}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small, warned: false}

  - id: responses-async-call
    description: An async call stays open across turns until the output with its own id arrives.
    steps:
      - *start
      - id: another-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &async-call {<<: *function-call, async: true}
              - *shell-call
              - *shell-output
              - &answer {role: assistant, content: It is fixed.}
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [active-tool-call]
        expected: {<<: *locked, model: small}
      - id: its-own-output
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *async-call
              - *answer
              - *next
              - *function-output
              - {<<: *shell-call, async: false}
              - *answer
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *moves, model: large}
      - id: an-output-that-names-it-by-id
        request:
          api: openai-responses
          body: {input: [*ask, {<<: *local-shell-call, async: true}, *local-shell-output, *answer, *next]}
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-release]
        expected: {<<: *moves, model: small, warned: false}

  - id: responses-server-state
    description: Whatever the server holds binds for as long as the request names it.
    steps:
      - *start
      - id: previous-response-id
        request: {api: openai-responses, body: {previous_response_id: resp_1, input: Go on.}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: conversation-without-input
        request: {api: openai-responses, body: {conversation: conv_1}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: conversation-object
        request: {api: openai-responses, body: {conversation: {id: conv_1}, input: [*next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: item-reference
        request: {api: openai-responses, body: {input: [{type: item_reference, id: msg_1}, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: item-reference-without-type
        request: {api: openai-responses, body: {input: [{id: msg_1}, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: compaction
        request: {api: openai-responses, body: {input: [{type: compaction, encrypted_content: e1}, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: container-of-a-tool
        request: {api: openai-responses, body: {tools: [{type: code_interpreter, container: cntr_1}], input: [*next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: container-object-of-a-tool
        request:
          api: openai-responses
          body:
            tools: [{type: code_interpreter, container: {container_id: cntr_1}}]
            input:
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: container-of-a-shell
        request:
          api: openai-responses
          body: {tools: [{type: shell, environment: {type: container_reference, container_id: cntr_1}}], input: [*next]}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: container-of-a-server-call
        request:
          api: openai-responses
          body: {input: [*ask, {<<: *interpreter, container_id: cntr_1}, *answer, *next]}
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: container-of-a-shell-call
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - {<<: *shell-call, environment: {type: container_reference, container_id: cntr_1}}
              - *shell-output
              - *answer
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-bound]
        expected: {<<: *locked, model: small}
      - id: not-a-tie
        request:
          api: openai-responses
          body:
            prompt_cache_key: build
            store: true
            previous_response_id: " "
            conversation: null
            tools: [{type: code_interpreter, container: {type: auto}}, {type: computer_use_preview, environment: linux}]
            input:
              - {<<: *ask, id: msg_1}
              - {type: compaction, encrypted_content: ""}
              - {type: item_reference, id: ""}
              - {<<: *summary, encrypted_content: ""}
              - *answer
              - *next
        scores: {small: 0.1, large: 0.9}
        coverage: [provider-release]
        expected: {<<: *moves, model: large, stripped: 0}

  - id: responses-turn-index
    description: The assistant's text and the calls beside it are one turn, as in the other APIs. Commentary is none.
    tuning: {min_turns_before_switch: 3}
    steps:
      - *start
      # A commit would count this turn too.
      - id: two-turns
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - *answer
              - *function-call
              - *shell-call
              - *function-output
              - *shell-output
              - *commentary
              - *summary
              - *answer
              - *next
        scores: {small: 0.1, large: 0.9}
        dispatch: failed
        expected:
          sampling_allowed: true
          hard_locked: true
          preflight_reason: no_tool_or_protocol_state
          action: hold_current
          reason: hard_lock=min_turns
          category: hold
          model: small
      - id: three-turns-from-a-call
        request:
          api: openai-responses
          body: {input: [*function-call, *function-output, *answer, *next, *answer, *next]}
        scores: {small: 0.1, large: 0.9}
        dispatch: failed
        expected: {<<: *moves, model: large}
      - id: three-turns
        request:
          api: openai-responses
          body:
            input: [*ask, *function-call, *function-output, *shell-call, *shell-output, *answer, *next]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}
