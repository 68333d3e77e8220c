# yaml-language-server: $schema=../schemas/corpus.schema.json
# A router that is given budget_tokens compacts the body before it routes. Loaded tools must survive that.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Tokens are estimated from text length, so a real tokenizer's counts are not tested.
requires: [compacted-request]
models:
  small: {context_window: 300}
  large: {}
scenarios:
  - id: compaction-keeps-tool-search-items
    description: The oldest round loads a tool, so the next one goes in its place. Then the small model has room.
    steps:
      - id: within-budget
        conversation: roomy
        budget_tokens: 1000
        request: &searched
          api: openai-responses
          body:
            input:
              - &task {role: user, content: Find a free hour.}
              - &search {type: tool_search_call, call_id: s1, execution: client, arguments: {query: day}}
              - &found {type: tool_search_output, call_id: s1, tools: [{type: function, name: calendar}]}
              - {type: function_call, call_id: c1, name: calendar, arguments: '{"day": "Monday"}'}
              - type: function_call_output
                call_id: c1
                output:
                  - &line {type: input_text, text: "From nine until five, every hour of this day is taken by a meeting."}
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
                  - *line
              - &call {type: function_call, call_id: c2, name: calendar, arguments: '{"day": "Tuesday"}'}
              - &result {type: function_call_output, call_id: c2, output: Free at ten.}
        expected:
          <<: &opens
            sampling_allowed: false
            hard_locked: false
            preflight_reason: tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: large
          excluded: {small: context}
      - id: over-budget
        budget_tokens: 300
        request: *searched
        coverage: [compacted-request]
        expected:
          <<: *opens
          model: small
          sent_body: {input: [*task, *search, *found, *call, *result]}

  - id: compaction-keeps-tool-references
    description: The round between them goes. The turn is still open, so both rounds that think stay whole.
    steps:
      - id: over-budget
        budget_tokens: 150
        request:
          api: anthropic-messages
          body:
            messages:
              - *task
              - &looks
                role: assistant
                content:
                  - {type: thinking, thinking: I need a tool., signature: b25l}
                  - {type: tool_use, id: s1, name: find_tool, input: {}}
              - &loads
                role: user
                content: [{type: tool_result, tool_use_id: s1, content: [{type: tool_reference, tool_name: calendar}]}]
              - {role: assistant, content: [{type: tool_use, id: c1, name: calendar, input: {day: Monday}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: c1, content: Every hour is taken.}]}
              - &uses
                role: assistant
                content:
                  - {type: thinking, thinking: Try the next day., signature: dHdv}
                  - {type: tool_use, id: c2, name: calendar, input: {day: Tuesday}}
              - &answers {role: user, content: [{type: tool_result, tool_use_id: c2, content: Free at ten.}]}
        expected:
          <<: *opens
          model: small
          sent_body: {messages: [*task, *looks, *loads, *uses, *answers]}

  - id: compaction-cuts-results-and-stubs-questions
    description: Dropping rounds is not enough here. The first and the last question and five results stay whole.
    steps:
      - id: over-budget
        budget_tokens: 100
        proposal: large
        request:
          api: anthropic-messages
          body:
            messages:
              - &long-question
                role: user
                content: &long >-
                  On Monday every hour from nine until five is taken by a meeting, and so is every hour on Tuesday.
                  Wednesday is a holiday. On Thursday the whole team is away, and on Friday there is a review in the
                  morning and a workshop in the afternoon, which ends at five. Nothing is known of the weekend.
              - &searches {role: assistant, content: [{type: tool_use, id: s1, name: find_tool, input: {}}]}
              - *loads
              - {role: assistant, content: Tell me more.}
              - *long-question
              - {role: assistant, content: I see.}
              - *long-question
              - &six-calls
                role: assistant
                content:
                  - {type: tool_use, id: c1, name: calendar, input: {}}
                  - {type: tool_use, id: c2, name: calendar, input: {}}
                  - {type: tool_use, id: c3, name: calendar, input: {}}
                  - {type: tool_use, id: c4, name: calendar, input: {}}
                  - {type: tool_use, id: c5, name: calendar, input: {}}
                  - {type: tool_use, id: c6, name: calendar, input: {}}
              - role: user
                content:
                  - {type: tool_result, tool_use_id: c1, content: *long}
                  - &second {type: tool_result, tool_use_id: c2, content: *long}
                  - &third {type: tool_result, tool_use_id: c3, content: Taken.}
                  - &fourth {type: tool_result, tool_use_id: c4, content: Taken.}
                  - &fifth {type: tool_result, tool_use_id: c5, content: Taken.}
                  - &sixth {type: tool_result, tool_use_id: c6, content: Free at ten.}
        expected:
          <<: *opens
          model: large
          sent_body:
            messages:
              - *long-question
              - *searches
              - *loads
              - {role: assistant, content: Tell me more.}
              - {role: user, content: "[An earlier message was left out to save space.]"}
              - *long-question
              - *six-calls
              - role: user
                content:
                  - type: tool_result
                    tool_use_id: c1
                    content: >-
                      On Monday every hour from nine until five is taken by a meeting, and so is every hour on Tuesday.
                      Wednesday is a holiday. On Thursday the whole team is away, and on Friday there is a review in the
                      morning and a workshop in the afternoon,  [truncated]
                  - *second
                  - *third
                  - *fourth
                  - *fifth
                  - *sixth

  - id: a-compacted-request-may-still-be-too-large
    description: The user's last question stays whole, and the window must hold what is sent.
    steps:
      - id: long-question
        conversation: long
        budget_tokens: 100
        proposal: small
        request:
          api: anthropic-messages
          body:
            messages:
              - *task
              - &rambles {role: assistant, content: [&week {type: text, text: *long}, *week]}
              - &go-on {role: user, content: Go on.}
              - &sees {role: assistant, content: I see.}
              - {role: user, content: [*week, *week, *week, *week, *week, *week]}
        coverage: [compacted-request]
        expected:
          <<: &portable {<<: *opens, sampling_allowed: true, preflight_reason: no_tool_or_protocol_state}
          model: large
          excluded: {small: context}
      - id: short-question
        conversation: short
        budget_tokens: 100
        proposal: small
        request: &rambled {api: anthropic-messages, body: {messages: [*task, *rambles, *go-on, *sees, *go-on]}}
        coverage: [compacted-request]
        expected: {<<: *portable, model: small, excluded: {}}

  - id: a-compacted-request-has-no-warm-cache
    description: Its prompt is not the one that was cached, whatever warmth the router states.
    steps:
      - id: start
        proposal: large
        request: {api: anthropic-messages, body: {messages: [*task]}}
        expected: {<<: *portable, model: large}
      - id: whole
        proposal: large
        cache_warmth: 0.9
        request: *rambled
        expected:
          <<: &stays {<<: *portable, model: large, action: allow_switch, reason: switch_margin_not_met, category: hold}
          sampling_allowed: false
          preflight_reason: steady_state
      - id: compacted
        proposal: large
        cache_warmth: 0.9
        budget_tokens: 100
        request: *rambled
        coverage: [compacted-request]
        expected: *stays
