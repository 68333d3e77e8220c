# yaml-language-server: $schema=../../schemas/corpus.schema.json
# The fields of Messages. What other APIs also have stands apart, so that a translator gets a verdict on it.
# A step with a history of its own has a thread of its own, so that one loss is reported once.
schema_version: routing-harness.v2
missing_coverage:
  - No provider was called. The requests follow the SDK's types, and no one model takes all of these settings.
  - Media are inline, and no MCP server is named. A gateway may fetch an address, so none is sent.
  - Hosted tools are declared and never run, and few of their options are set.
  - Cache marks are counted, so one that moves to another message is not noticed.
  - The fields of an answer are not sent in a stream, and a deferred tool's schema is not compared.
models:
  east: {}
  west: {}
scenarios:
  - id: fields-messages-settings
    description: Temperature, top_p, top_k, stop sequences, the limit on output, the user's id and thinking.
    apis: &messages [anthropic-messages]
    shows: relaying
    steps:
      - {id: zero, says: Be exact., settings: {temperature: 0}}
      - id: temperature
        says: Name a colour.
        settings:
          {temperature: 0.25, stop_sequences: [THE END, "-- 8< --"], max_tokens: 777, metadata: {user_id: user-7f3a}}
      - {id: top-p, says: Another., stream: true, settings: {top_p: 0.75, top_k: 17}}
      - {id: budget, thread: budget, says: Prove it., settings: {thinking: {type: enabled, budget_tokens: 3000}}}
      - id: adaptive
        thread: adaptive
        says: Prove it.
        settings: {thinking: {type: adaptive, display: summarized}, output_config: {effort: medium}}

  - id: fields-messages-tool-choice
    description: Each kind of tool_choice, with disable_parallel_tool_use.
    apis: *messages
    shows: relaying
    steps:
      - id: any
        says: Find the leak.
        settings: {tool_choice: {type: any, disable_parallel_tool_use: true}}
        reply: {calls: 1}
      - {id: named, settings: {tool_choice: {type: tool, name: search}}, reply: {calls: 1}}
      - {id: auto, settings: {tool_choice: {type: auto, disable_parallel_tool_use: true}}, reply: {calls: 1}}
      - {id: none, settings: {tool_choice: {type: none}}}

  - id: fields-messages-output-format
    description: An output_config.format with a schema and no thinking, as Claude Code asks for a title.
    apis: *messages
    shows: relaying
    steps:
      - id: schema
        says: Rate the patch.
        tools: []
        settings:
          thinking: {type: disabled}
          output_config:
            format:
              type: json_schema
              schema:
                type: object
                properties: {verdict: {type: string, enum: [merge, revise]}, reason: {type: string}}
                required: [verdict, reason]
                additionalProperties: false

  - id: fields-messages-documents
    description: An inline PDF with its title, as every API takes one.
    apis: *messages
    shows: relaying
    steps:
      - id: pdf
        says: Sum it up.
        messages:
          - role: user
            content:
              - {type: text, text: Here is the report.}
              - type: document
                title: Report
                source: &pdf
                  type: base64
                  media_type: application/pdf
                  data: JVBERi0xLjQKMSAwIG9iajw8L1R5cGUvQ2F0YWxvZy9QYWdlcyAyIDAgUj4+ZW5kb2JqCjIgMCBvYmo8PC9UeXBlL1BhZ2VzL0tpZHNbMyAwIFJdL0NvdW50IDE+PmVuZG9iagozIDAgb2JqPDwvVHlwZS9QYWdlL1BhcmVudCAyIDAgUi9NZWRpYUJveFswIDAgOSA5XT4+ZW5kb2JqCnhyZWYKMCA0CjAwMDAwMDAwMDAgNjU1MzUgZiAKMDAwMDAwMDAwOSAwMDAwMCBuIAowMDAwMDAwMDUyIDAwMDAwIG4gCjAwMDAwMDAxMDEgMDAwMDAgbiAKdHJhaWxlcjw8L1NpemUgNC9Sb290IDEgMCBSPj4Kc3RhcnR4cmVmCjE2MAolJUVPRg==

  - id: fields-messages-cache-marks
    description: >-
      A cache_control on the system prompt, a tool, a text, a call, a result and the request. A client that loses one
      pays for its whole prompt in every turn.
    apis: *messages
    shows: relaying
    steps:
      - id: prompt
        says: Sum it up.
        messages: [{role: user, content: [{type: text, text: Here is the log., cache_control: {type: ephemeral}}]}]
        settings:
          tools: [{}, {}, {cache_control: &hour {type: ephemeral, ttl: 1h}}]
          system: [{type: text, text: You are a coding agent.}, {type: text, text: Be brief., cache_control: *hour}]
      - id: loop
        thread: loop
        says: Sum it up.
        stream: true
        messages:
          - {role: user, content: Read the log.}
          - role: assistant
            content: [{type: tool_use, id: toolu_log, name: read, input: {path: build.log}, cache_control: *hour}]
          - role: user
            content: [{type: tool_result, tool_use_id: toolu_log, content: All green., cache_control: *hour}]
      - {id: automatic, thread: automatic, says: Sum it up., settings: {cache_control: *hour}}

  - id: fields-messages-of-claude-code
    description: >-
      What Claude Code sends: anthropic-beta, context_management, deferred tools with a reference to one, media as a
      tool's result, and a system message in the history. It reads the unified limits from the answer's headers.
    apis: *messages
    shows: relaying
    steps:
      - id: betas
        says: Tidy the imports.
        stream: true
        headers: {anthropic-beta: "context-management-2025-06-27,interleaved-thinking-2025-05-14"}
        settings:
          tools: [{eager_input_streaming: true, input_examples: [{path: setup.cfg}]}]
          context_management:
            edits:
              - type: clear_tool_uses_20250919
                trigger: {type: input_tokens, value: 90000}
                keep: {type: tool_uses, value: 5}
                clear_at_least: {type: input_tokens, value: 8000}
                clear_tool_inputs: true
                exclude_tools: [edit]
        reply:
          headers:
            anthropic-ratelimit-unified-5h-utilization: "0.42"
            anthropic-ratelimit-unified-5h-reset: "1900000000"
      - id: results
        thread: results
        says: Go ahead.
        messages:
          - {role: user, content: Ship the release.}
          - role: assistant
            content:
              - {type: tool_use, id: toolu_find, name: search, input: {query: ship}}
              - {type: tool_use, id: toolu_plan, name: read, input: {path: plan.pdf}}
          - role: user
            content:
              - {type: tool_result, tool_use_id: toolu_find, content: [{type: tool_reference, tool_name: deploy}]}
              - type: tool_result
                tool_use_id: toolu_plan
                content:
                  - {type: text, text: The plan and its chart.}
                  - {type: document, source: *pdf}
                  - type: image
                    source: {type: base64, media_type: image/png, data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg==}
          - {role: system, content: [{type: text, text: The user has left plan mode.}]}
          - {role: assistant, content: The plan is sound.}
        settings:
          tools:
            - {}
            - {}
            - {}
            - {name: deploy, description: Ships a release., input_schema: {type: object}, defer_loading: true}

  - id: fields-messages-own
    description: >-
      What only Messages says in this form: citations, search results, hosted tools and their results, the
      region, tier and speed, a task's budget, compaction, and the clearing of thinking.
    apis: *messages
    shows: relaying
    steps:
      - id: citations
        says: And the fee?
        messages:
          - role: user
            content:
              - type: document
                title: Terms
                context: Signed last spring.
                citations: {enabled: true}
                source: {type: text, media_type: text/plain, data: Notice is one month.}
              - type: search_result
                source: handbook/fees
                title: Fees
                citations: {enabled: true}
                content: [{type: text, text: The fee is ten crowns.}]
              - {type: text, text: How long is the notice?}
          - role: assistant
            content:
              - type: text
                text: One month.
                citations:
                  - type: char_location
                    cited_text: Notice is one month.
                    document_index: 0
                    document_title: Terms
                    start_char_index: 0
                    end_char_index: 20
        settings: {inference_geo: us, service_tier: standard_only}
      - id: hosted
        thread: hosted
        says: Chart the rainfall.
        headers: {anthropic-beta: "advisor-tool-2026-03-01,mid-conversation-tool-changes-2026-07-01"}
        messages:
          - {role: user, content: Add up the week.}
          - {role: system, content: [{type: tool_addition, tool: {type: tool_reference, name: plot}}]}
          - role: assistant
            content:
              - {type: server_tool_use, id: srvtoolu_find, name: tool_search_tool_bm25, input: {query: plot}}
              - type: tool_search_tool_result
                tool_use_id: srvtoolu_find
                content:
                  {type: tool_search_tool_search_result, tool_references: [{type: tool_reference, tool_name: plot}]}
              - {type: server_tool_use, id: srvtoolu_sum, name: bash_code_execution, input: {command: expr 31 + 11}}
              - type: bash_code_execution_tool_result
                tool_use_id: srvtoolu_sum
                content: {type: bash_code_execution_result, stdout: "42", stderr: Slow., return_code: 1, content: []}
              - {type: text, text: It is 42 millimetres.}
        settings:
          tools:
            - {allowed_callers: [direct, code_execution_20250825]}
            - {}
            - {}
            - type: web_search_20250305
              name: web_search
              max_uses: 4
              allowed_domains: [weather.example]
              user_location: {type: approximate, city: Bergen, region: Vestland, country: "NO", timezone: Europe/Oslo}
            - {type: web_fetch_20250910, name: web_fetch, max_content_tokens: 9000}
            - {type: code_execution_20250825, name: code_execution}
            - {name: plot, description: Draws a chart., input_schema: {type: object}, defer_loading: true}
            - {type: bash_20250124, name: bash}
            - {type: text_editor_20250728, name: str_replace_based_edit_tool, max_characters: 9000}
            - {type: memory_20250818, name: memory}
            - {type: tool_search_tool_bm25_20251119, name: tool_search_tool_bm25}
            - {type: advisor_20260301, name: advisor, model: claude-opus-4-8, max_tokens: 2000}
      - id: budgets
        thread: budgets
        says: Port the parser.
        headers:
          anthropic-beta: fast-mode-2026-02-01,task-budgets-2026-03-13,compact-2026-01-12,context-management-2025-06-27
        settings:
          speed: fast
          thinking: {type: adaptive}
          output_config: {task_budget: {type: tokens, total: 80000, remaining: 60000}}
          context_management:
            edits:
              - {type: clear_thinking_20251015, keep: {type: thinking_turns, value: 2}}
              - type: compact_20260112
                instructions: Keep the file names.
                pause_after_compaction: true
                trigger: {type: input_tokens, value: 120000}

  - id: fields-messages-answer
    description: The answer's citations, applied edits and detailed usage.
    apis: *messages
    shows: relaying
    steps:
      - id: whole
        says: How long is the notice?
        reply:
          text: One month.
          fields:
            content:
              - citations:
                  - type: page_location
                    cited_text: Notice is one month.
                    document_index: 0
                    document_title: Terms
                    start_page_number: 1
                    end_page_number: 2
            context_management:
              applied_edits: [{type: clear_tool_uses_20250919, cleared_tool_uses: 2, cleared_input_tokens: 900}]
            usage:
              service_tier: priority
              inference_geo: us
              server_tool_use: {web_search_requests: 2, web_fetch_requests: 1}
              cache_creation_input_tokens: 12
              cache_creation: {ephemeral_1h_input_tokens: 8, ephemeral_5m_input_tokens: 4}

  - id: fields-messages-unknown
    description: A field that no SDK knows yet, in the answer and then in the request, with the beta that turns it on.
    apis: *messages
    shows: relaying
    steps:
      - {id: answer, says: Name a colour., reply: {fields: {future_report: {grade: fine}}}}
      - id: request
        says: Another.
        headers: {anthropic-beta: future-option-2031-01-01}
        settings: {future_option: {level: 3}}
