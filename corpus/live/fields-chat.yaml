# yaml-language-server: $schema=../../schemas/corpus.schema.json
# The fields of Chat Completions. What other APIs also have stands apart, so that a translator gets a verdict on it.
# A step with a history of its own has a thread of its own, so that one loss is reported once.
schema_version: routing-harness.v2
missing_coverage:
  - No provider was called. The requests follow the SDK's types, and no one model takes all of these settings.
  - Media are inline. A gateway may fetch an address, so none is sent.
  - The backend gives one choice of text, whatever n, logprobs and modalities ask for.
  - No live answer ends at a stop sequence, or is stopped by a filter once it has begun.
  - Custom tools are declared and never called. The deprecated functions and function_call are not sent.
models:
  east: {}
  west: {}
scenarios:
  - id: fields-chat-settings
    description: Temperature, top_p, stop, the limit on output, the user's id and the effort, which most APIs have.
    apis: &chat [openai-chat]
    shows: relaying
    steps:
      - {id: zero, says: Be exact., settings: {temperature: 0}}
      - id: temperature
        says: Name a colour.
        settings: {temperature: 0.25, stop: [THE END, "-- 8< --"], max_completion_tokens: 777}
      - {id: top-p, says: Another., stream: true, settings: {top_p: 0.75, max_tokens: 555}}
      - {id: effort, thread: effort, says: Prove it., settings: {reasoning_effort: high}}
      - {id: user, says: One more., settings: {user: user-7f3a}}

  - id: fields-chat-tool-choice
    description: Each kind of tool_choice that forces or forbids a call, and parallel_tool_calls set to false.
    apis: *chat
    shows: relaying
    steps:
      - id: required
        says: Find the leak.
        settings: {tool_choice: required, parallel_tool_calls: false}
        reply: {calls: 1}
      - {id: named, settings: {tool_choice: {type: function, function: {name: search}}}, reply: {calls: 1}}
      - {id: none, settings: {tool_choice: none}}

  - id: fields-chat-output-format
    description: A response_format with a schema, and one that asks for any JSON.
    apis: *chat
    shows: relaying
    steps:
      - id: schema
        says: Rate the patch.
        tools: []
        settings:
          response_format:
            type: json_schema
            json_schema:
              name: rating
              description: A verdict on a patch.
              strict: true
              schema:
                type: object
                properties: {verdict: {type: string, enum: [merge, revise]}, reason: {type: string}}
                required: [verdict, reason]
                additionalProperties: false
      - {id: object, says: "Once more, in JSON.", settings: {response_format: {type: json_object}}}

  - id: fields-chat-documents
    description: An inline PDF, as every API takes one.
    apis: *chat
    shows: relaying
    steps:
      - id: pdf
        says: Sum it up.
        messages:
          - role: user
            content:
              - {type: text, text: Here is the report.}
              - type: file
                file:
                  filename: report.pdf
                  file_data: data:application/pdf;base64,JVBERi0xLjQKMSAwIG9iajw8L1R5cGUvQ2F0YWxvZy9QYWdlcyAyIDAgUj4+ZW5kb2JqCjIgMCBvYmo8PC9UeXBlL1BhZ2VzL0tpZHNbMyAwIFJdL0NvdW50IDE+PmVuZG9iagozIDAgb2JqPDwvVHlwZS9QYWdlL1BhcmVudCAyIDAgUi9NZWRpYUJveFswIDAgOSA5XT4+ZW5kb2JqCnhyZWYKMCA0CjAwMDAwMDAwMDAgNjU1MzUgZiAKMDAwMDAwMDAwOSAwMDAwMCBuIAowMDAwMDAwMDUyIDAwMDAwIG4gCjAwMDAwMDAxMDEgMDAwMDAgbiAKdHJhaWxlcjw8L1NpemUgNC9Sb290IDEgMCBSPj4Kc3RhcnR4cmVmCjE2MAolJUVPRg==

  - id: fields-chat-rarer-settings
    description: Seed, penalties, log probabilities, tier, storage and cache settings, which only some APIs have.
    apis: *chat
    shows: relaying
    steps:
      - id: account
        says: Name a colour.
        settings:
          store: true
          metadata: {ticket: billing-export}
          service_tier: flex
          safety_identifier: person-91c2
          prompt_cache_key: release-notes
          prompt_cache_retention: 24h
          verbosity: low
      - id: sampling
        says: Another.
        settings: {seed: 4711, presence_penalty: 0.5, frequency_penalty: 0.25, logprobs: true, top_logprobs: 3, n: 2}

  - id: fields-chat-own
    description: >-
      What only Chat Completions says in this form: names, image detail, cache breakpoints, refusals, custom and allowed
      tools, a prediction, audio and web search.
    apis: *chat
    shows: relaying
    steps:
      - id: messages
        says: Carry on.
        messages:
          - {role: system, name: house_rules, content: [{type: text, text: Spell in British English.}]}
          - role: developer
            name: editor_plugin
            content: [{type: text, text: Keep lines short., prompt_cache_breakpoint: {mode: explicit}}]
          - {role: user, name: mira, content: Open the mail next door.}
          - role: assistant
            name: helper
            content: [{type: text, text: That is not mine to open.}]
            refusal: I cannot help with that.
            tool_calls: [{id: call_rules, type: function, function: {name: read, arguments: '{"path": "rules.md"}'}}]
          - {role: tool, tool_call_id: call_rules, content: [{type: text, text: Mail is private.}]}
          - role: user
            content:
              - {type: text, text: Then look at this., prompt_cache_breakpoint: {mode: explicit}}
              - {type: image_url, image_url: {url: "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg==", detail: low}}
        settings:
          prompt_cache_options: {mode: explicit}
          moderation: {model: omni-moderation-latest, policy: {input: {mode: block}, output: {mode: block}}}
      - id: tools
        thread: tools
        says: Which branch is this?
        stream: true
        settings:
          stream_options: {include_obfuscation: false}
          tools:
            - {}
            - {}
            - {}
            - type: custom
              custom:
                name: checkout
                description: Switches to a branch.
                format: {type: grammar, grammar: {syntax: regex, definition: "[a-z-]+"}}
          tool_choice:
            type: allowed_tools
            allowed_tools: {mode: auto, tools: [{type: function, function: {name: read}}]}
      - id: prediction
        thread: prediction
        says: Rename x to total.
        tools: []
        settings: {prediction: {type: content, content: total = 0}, logit_bias: {"1734": -50}}
      - id: search
        thread: search
        says: Will it rain?
        tools: []
        settings:
          web_search_options:
            search_context_size: low
            user_location:
              type: approximate
              approximate: {city: Bergen, region: Vestland, country: "NO", timezone: Europe/Oslo}
      - id: audio
        thread: audio
        says: Say it back.
        messages:
          - role: user
            content:
              - {type: text, text: Listen to this.}
              - {type: input_audio, input_audio: {format: wav, data: UklGRigAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQQAAAAAAAAA}}
        settings: {modalities: [text, audio], audio: {voice: cedar, format: flac}}

  - id: fields-chat-extensions
    description: >-
      What clients add for OpenRouter and Z.ai, and OpenAI does not take: cache_control on a tool and
      a message, nullable in a schema, and provider, reasoning, usage and thinking.
    apis: *chat
    shows: relaying
    steps:
      - id: openrouter
        says: Sum it up.
        messages:
          - {role: user, content: [{type: text, text: Here is the log., cache_control: {type: ephemeral, ttl: 1h}}]}
        settings:
          tools:
            - function: {parameters: {properties: {lines: {nullable: true}}}}
            - {}
            - cache_control: {type: ephemeral, ttl: 1h}
          provider: {order: [anthropic], allow_fallbacks: false}
          reasoning: {effort: high}
          usage: {include: true}
      - {id: z-ai, thread: other, says: Prove it., settings: {thinking: {type: enabled, clear_thinking: false}}}

  - id: fields-chat-thinking
    description: A client that knows its model to be Claude asks for thinking in Anthropic's words, and sends it back.
    apis: *chat
    shows: relaying
    steps:
      - id: ask
        says: Find the leak.
        settings: &thinks {thinking: {type: enabled, budget_tokens: 1024}}
        reply: {reasons: true, calls: 1}
      - {id: answer, settings: *thinks, reply: {reasons: true}}

  - id: fields-chat-answer
    description: The answer's fingerprint, tier, citations, log probabilities and detailed usage, whole and streamed.
    apis: *chat
    shows: relaying
    steps:
      - id: whole
        says: Will it rain?
        reply:
          text: It will.
          headers: {openai-processing-ms: "412"}
          fields:
            system_fingerprint: fp_5d1c09
            service_tier: priority
            choices:
              - logprobs: &logprobs {content: [{token: It, logprob: -0.125, bytes: [73, 116], top_logprobs: []}]}
                message:
                  annotations:
                    - type: url_citation
                      url_citation: {url: "https://weather.example/", title: Forecast, start_index: 3, end_index: 7}
            usage:
              completion_tokens_details: {accepted_prediction_tokens: 2, rejected_prediction_tokens: 1}
              prompt_tokens_details: {audio_tokens: 3}
      - id: streamed
        thread: other
        says: Will it snow?
        stream: true
        reply: {fields: {system_fingerprint: fp_5d1c09, service_tier: priority, choices: [{logprobs: *logprobs}]}}

  - id: fields-chat-unknown
    description: A field that no SDK knows yet, in the answer and then in the request. Providers add some every month.
    apis: *chat
    shows: relaying
    steps:
      - {id: answer, says: Name a colour., reply: {fields: {future_report: {grade: fine}}}}
      - {id: request, says: Another., settings: {future_option: {level: 3}}}
