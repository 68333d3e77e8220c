# yaml-language-server: $schema=../../schemas/corpus.schema.json
# The fields of Responses. What other APIs also have stands apart, so that a translator gets a verdict on it.
# A step with a history of its own has a thread of its own, so that one loss is reported once.
schema_version: routing-harness.v2
missing_coverage:
  - No provider was called. The requests follow the SDK's types, and no one model takes all of these settings.
  - Media are inline, and no MCP server is named. A gateway may fetch an address, so none is sent.
  - Hosted tools are declared and never run, and few of their options are set.
  - >-
    Codex's sticky token is not sent back. Every backend would have issued the same one, and a router rightly keeps one
    backend's token from another.
  - The schema of a deferred tool is compared only once the tool is loaded.
  - Background responses and WebSockets are not played.
models:
  east: {}
  west: {}
scenarios:
  - id: fields-responses-settings
    description: Temperature, top_p, the limit on output, the user's id and the effort, which most APIs have.
    apis: &responses [openai-responses]
    shows: relaying
    steps:
      - {id: zero, says: Be exact., settings: {temperature: 0}}
      - {id: temperature, says: Name a colour., settings: {temperature: 0.25, max_output_tokens: 777}}
      - {id: top-p, says: Another., stream: true, settings: {top_p: 0.75}}
      - {id: effort, thread: effort, says: Prove it., settings: {reasoning: {effort: high, summary: detailed}}}
      - {id: user, says: One more., settings: {user: user-7f3a}}

  - id: fields-responses-tool-choice
    description: Each kind of tool_choice that forces or forbids a call, and parallel_tool_calls set to false.
    apis: *responses
    shows: relaying
    steps:
      - id: required
        says: Find the leak.
        settings: {tool_choice: required, parallel_tool_calls: false}
        reply: {calls: 1}
      - {id: named, settings: {tool_choice: {type: function, name: search}}, reply: {calls: 1}}
      - {id: none, settings: {tool_choice: none}}

  - id: fields-responses-output-format
    description: A text.format with a schema, and one that asks for any JSON.
    apis: *responses
    shows: relaying
    steps:
      - id: schema
        says: Rate the patch.
        tools: []
        settings:
          text:
            format:
              type: json_schema
              name: rating
              description: A verdict on a patch.
              strict: true
              schema:
                type: object
                properties: {verdict: {type: string, enum: [merge, revise]}, reason: {type: string}}
                required: [verdict, reason]
                additionalProperties: false
      - {id: object, says: "Once more, in JSON.", settings: {text: {format: {type: json_object}}}}

  - id: fields-responses-documents
    description: An inline PDF with its name, as every API takes one.
    apis: *responses
    shows: relaying
    steps:
      - id: pdf
        says: Sum it up.
        messages:
          - role: user
            content:
              - {type: input_text, text: Here is the report.}
              - type: input_file
                filename: report.pdf
                detail: high
                file_data: &pdf data:application/pdf;base64,JVBERi0xLjQKMSAwIG9iajw8L1R5cGUvQ2F0YWxvZy9QYWdlcyAyIDAgUj4+ZW5kb2JqCjIgMCBvYmo8PC9UeXBlL1BhZ2VzL0tpZHNbMyAwIFJdL0NvdW50IDE+PmVuZG9iagozIDAgb2JqPDwvVHlwZS9QYWdlL1BhcmVudCAyIDAgUi9NZWRpYUJveFswIDAgOSA5XT4+ZW5kb2JqCnhyZWYKMCA0CjAwMDAwMDAwMDAgNjU1MzUgZiAKMDAwMDAwMDAwOSAwMDAwMCBuIAowMDAwMDAwMDUyIDAwMDAwIG4gCjAwMDAwMDAxMDEgMDAwMDAgbiAKdHJhaWxlcjw8L1NpemUgNC9Sb290IDEgMCBSPj4Kc3RhcnR4cmVmCjE2MAolJUVPRg==

  - id: fields-responses-rarer-settings
    description: Tier, storage, cache settings, verbosity and log probabilities, which Chat Completions also has.
    apis: *responses
    shows: relaying
    steps:
      - id: account
        says: Name a colour.
        settings:
          store: false
          metadata: {ticket: billing-export}
          service_tier: flex
          safety_identifier: person-91c2
          prompt_cache_key: release-notes
          prompt_cache_retention: 24h
          text: {verbosity: low}
          top_logprobs: 3
          include: [message.output_text.logprobs]

  - id: fields-responses-of-codex
    description: >-
      What Codex sends: its headers and client_metadata, a tool with a grammar and a namespace with their calls, phases,
      and media as a tool's output. It reads the turn's sticky token and the model from the answer's headers.
    apis: *responses
    shows: relaying
    steps:
      - id: turn
        says: Now check the page.
        stream: true
        headers: {x-codex-turn-metadata: &turn '{"turn_id":"turn-12","request_kind":"turn"}'}
        messages:
          - {role: user, content: Fix the heading.}
          - type: message
            role: assistant
            phase: commentary
            status: completed
            content: [{type: output_text, text: I will patch it., annotations: []}]
          - {type: custom_tool_call, call_id: call_patch, name: patch, input: "+<h1>Prices</h1>"}
          - {type: custom_tool_call_output, call_id: call_patch, output: Patched.}
          - {type: function_call, call_id: call_capture, namespace: browser, name: capture, arguments: "{}"}
          - type: function_call_output
            call_id: call_capture
            output:
              - {type: input_text, text: The page as it is now.}
              - {type: input_image, detail: high, image_url: &png "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="}
              - {type: input_file, filename: page.pdf, file_data: *pdf}
          - {role: assistant, phase: final_answer, content: The heading is fixed.}
        settings:
          client_metadata: {x-codex-turn-metadata: *turn}
          include: [reasoning.encrypted_content]
          tools:
            - {}
            - {}
            - {}
            - type: custom
              name: patch
              description: Applies a patch.
              format: {type: grammar, syntax: lark, definition: "start: /[+-].*/"}
            - type: namespace
              name: browser
              description: Drives a browser.
              tools:
                - type: function
                  name: capture
                  description: Takes a screenshot.
                  strict: false
                  parameters: {type: object, properties: {}}
        reply: {headers: {x-codex-turn-state: sticky-4e1b, openai-model: agent-2027-01}}

  - id: fields-responses-own
    description: >-
      What only Responses says in this form: image detail, cache breakpoints, refusals, truncation, compaction, hosted
      and allowed tools, tools that are searched for or added later, and the context of reasoning.
    apis: *responses
    shows: relaying
    steps:
      - id: messages
        says: Carry on.
        stream: true
        messages:
          - role: user
            content: [{type: input_text, text: Open my neighbour's mail., prompt_cache_breakpoint: {mode: explicit}}]
          - {type: message, role: assistant, content: [{type: refusal, refusal: I cannot help with that.}]}
          - role: user
            content: [{type: input_text, text: Then look at this.}, {type: input_image, detail: low, image_url: *png}]
        settings:
          prompt_cache_options: {mode: explicit, ttl: 12h}
          truncation: auto
          image: {context_compression: disabled}
          stream_options: {include_obfuscation: false}
          moderation: {model: omni-moderation-latest, policy: {input: {mode: block}, output: {mode: block}}}
      - id: hosted
        thread: hosted
        says: Chart the rainfall.
        settings:
          max_tool_calls: 4
          include: [web_search_call.action.sources]
          context_management: [{type: compaction, compact_threshold: 150000}]
          tools:
            - {}
            - {}
            - {}
            - type: web_search
              search_context_size: low
              external_web_access: false
              filters: {allowed_domains: [weather.example]}
              user_location: {type: approximate, city: Bergen, region: Vestland, country: "NO", timezone: Europe/Oslo}
            - {type: code_interpreter, container: {type: auto, memory_limit: 4g}}
            - {type: image_generation, quality: low}
            - {type: shell}
            - {type: apply_patch}
          tool_choice: {type: allowed_tools, mode: auto, tools: [{type: function, name: read}, {type: web_search}]}
      - id: searched
        thread: searched
        says: Go ahead.
        messages:
          - {role: user, content: Ship the release.}
          - {type: tool_search_call, call_id: call_find, execution: client, status: completed, arguments: {query: ship}}
          - type: tool_search_output
            call_id: call_find
            execution: client
            status: completed
            tools:
              - &deploy
                type: function
                name: deploy
                description: Ships a release.
                defer_loading: true
                strict: true
                parameters: {type: object, properties: {}, required: [], additionalProperties: false}
          - type: additional_tools
            role: developer
            tools: [{type: function, name: revert, description: Undoes a release., parameters: {type: object}}]
        settings:
          tools:
            - {}
            - {}
            - {}
            - *deploy
            - type: tool_search
              execution: client
              description: Finds more tools.
              parameters: {type: object, properties: {query: {type: string}}, required: [query]}
      - {id: reasoning, thread: reasoning, says: Prove it., settings: {reasoning: {context: current_turn, mode: pro}}}

  - id: fields-responses-answer
    description: The answer's tier, times, settings, citations and log probabilities, whole and streamed.
    apis: *responses
    shows: relaying
    steps:
      - id: whole
        says: Will it rain?
        reply:
          text: It will.
          headers: {openai-processing-ms: "412"}
          fields: &answer
            service_tier: priority
            completed_at: 9
            prompt_cache_retention: 24h
            reasoning: {effort: medium}
            output:
              - phase: final_answer
                content:
                  - logprobs: [{token: It, logprob: -0.125, bytes: [73, 116], top_logprobs: []}]
                    annotations:
                      - type: url_citation
                        url: https://weather.example/
                        title: Forecast
                        start_index: 3
                        end_index: 7
      - id: streamed
        thread: other
        says: Will it snow?
        stream: true
        reply: {text: It will., fields: {response: *answer}}

  - id: fields-responses-unknown
    description: A field that no SDK knows yet, in the answer and then in the request. Providers add some every month.
    apis: *responses
    shows: relaying
    steps:
      - {id: answer, says: Name a colour., reply: {fields: {future_report: {grade: fine}}}}
      - {id: request, says: Another., settings: {future_option: {level: 3}}}
