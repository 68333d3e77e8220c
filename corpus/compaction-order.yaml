# yaml-language-server: $schema=../schemas/corpus.schema.json
# A request gives up what matters least first, and no more than it must: old results, then rounds, then the open turn.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Tokens are estimated from text length, so a real tokenizer's counts are not tested.
models: {only: {}}
scenarios:
  - id: old-results-are-cut-first-in-chat
    description: That is enough, so every round stays.
    steps:
      - id: over-budget
        budget_tokens: 1000
        request:
          api: openai-chat
          body:
            messages:
              - &task {role: user, content: Find the failing test.}
              - &two-calls
                role: assistant
                tool_calls:
                  - {id: a, type: function, function: &log {name: log, arguments: "{}"}}
                  - {id: b, type: function, function: *log}
              - role: tool
                tool_call_id: a
                content: &long >-
                  The build began on a clean checkout and fetched every dependency without a warning. It compiled the
                  lexer, the parser and the type checker, and then linked the command. The unit tests of the lexer
                  passed, and so did those of the type checker. The tests of the parser ran for much longer than they
                  usually do, because one of them reads a generated file of forty thousand lines, and that file is
                  parsed again for each of its cases. All but one of them passed. The one that failed expects a dotted
                  name after the keyword import, and got an error at the first dot. Its output shows that the lexer
                  gave three tokens where the parser wanted one. After that the build went on to the tests of the
                  formatter, which were skipped since they need the parser, and to those of the documentation, which
                  found two examples that no longer compile. Both use a dotted name in the same way. The linter had
                  nothing to say about the new code, but it repeated its old complaint about the length of the main
                  function of the driver. The packaging step did not run. The cache of compiled objects was saved, so
                  the next build will begin with the link. In all the build took eleven minutes, of which the tests of
                  the parser took seven, and it left its logs and the failing input in the usual folder, where they are
                  kept for a week. Nobody was notified, since the branch is not a protected one. The machine was then
                  handed back to the pool, with its disk wiped and its network cut off, as the rules of the pool ask.
              - {role: tool, tool_call_id: b, content: *long}
              - &five-calls
                role: assistant
                tool_calls:
                  - {id: c, type: function, function: *log}
                  - {id: d, type: function, function: *log}
                  - {id: e, type: function, function: *log}
                  - {id: f, type: function, function: *log}
                  - {id: g, type: function, function: *log}
              - &c {role: tool, tool_call_id: c, content: ok}
              - &d {role: tool, tool_call_id: d, content: ok}
              - &e {role: tool, tool_call_id: e, content: ok}
              - &f {role: tool, tool_call_id: f, content: ok}
              - &g {role: tool, tool_call_id: g, content: ok}
        expected:
          <<: &in-a-loop
            model: only
            sampling_allowed: false
            hard_locked: false
            preflight_reason: tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          sent_body:
            messages:
              - *task
              - *two-calls
              - role: tool
                tool_call_id: a
                content: &cut >-
                  The build began on a clean checkout and fetched every dependency without a warning. It compiled the
                  lexer, the parser and the type checker, and then linked the command. The unit tests of the lexer
                  passed, and so did those of the type chec [truncated]
              - {role: tool, tool_call_id: b, content: *cut}
              - *five-calls
              - *c
              - *d
              - *e
              - *f
              - *g

  - id: old-results-are-cut-first-in-gemini
    description: A result is an object, and each text in it is cut.
    steps:
      - id: over-budget
        budget_tokens: 900
        request:
          api: gemini
          body:
            contents:
              - &asks {role: user, parts: [text: Find the failing test.]}
              - &calls-once {role: model, parts: [&call {functionCall: {name: log}}]}
              - {role: user, parts: [functionResponse: {name: log, response: {output: *long, errors: *long, code: 1}}]}
              - &calls-again {role: model, parts: [*call, *call, *call, *call, *call]}
              - &answers {role: user, parts: [&ok {functionResponse: {name: log, response: {}}}, *ok, *ok, *ok, *ok]}
        expected:
          <<: *in-a-loop
          sent_body:
            contents:
              - *asks
              - *calls-once
              - {role: user, parts: [functionResponse: {name: log, response: {output: *cut, errors: *cut, code: 1}}]}
              - *calls-again
              - *answers

  - id: an-open-turn-keeps-its-reasoning
    description: Its results are cut, oldest first and only until it fits. A round goes only when that is not enough.
    steps:
      - id: one-result
        conversation: one
        budget_tokens: 1300
        request: &three-rounds
          api: openai-responses
          body:
            input:
              - *task
              - &thinks-1 {type: reasoning, summary: [], encrypted_content: b25l}
              - &calls-1 {type: function_call, call_id: a, name: log, arguments: "{}"}
              - &whole-1 {type: function_call_output, call_id: a, output: *long}
              - &thinks-2 {type: reasoning, summary: [], encrypted_content: dHdv}
              - &calls-2 {type: function_call, call_id: b, name: log, arguments: "{}"}
              - &whole-2 {type: function_call_output, call_id: b, output: *long}
              - &thinks-3 {type: reasoning, summary: [], encrypted_content: c2l4}
              - &calls-3 {type: function_call, call_id: c, name: log, arguments: "{}"}
              - &whole-3 {type: function_call_output, call_id: c, output: *long}
        expected:
          <<: *in-a-loop
          sent_body:
            input: [*task, *thinks-1, *calls-1, &cut-1 {<<: *whole-1, output: *cut}, *thinks-2, *calls-2, *whole-2,
                    *thinks-3, *calls-3, *whole-3]
      - id: two-results
        conversation: two
        budget_tokens: 900
        request: *three-rounds
        expected:
          <<: *in-a-loop
          sent_body:
            input: [*task, *thinks-1, *calls-1, *cut-1, *thinks-2, *calls-2, {<<: *whole-2, output: *cut}, *thinks-3,
                    *calls-3, *whole-3]
      - id: older-rounds
        conversation: three
        budget_tokens: 500
        request: *three-rounds
        expected: {<<: *in-a-loop, sent_body: {input: [*task, *thinks-3, *calls-3, *whole-3]}}
      - id: a-round-without-reasoning-goes-first
        conversation: four
        budget_tokens: 1200
        request:
          api: openai-responses
          body: {input: [*task, *thinks-1, *calls-1, *whole-1, *calls-2, *whole-2, *calls-3, *whole-3]}
        expected: {<<: *in-a-loop, sent_body: {input: [*task, *thinks-1, *calls-1, *whole-1, *calls-3, *whole-3]}}

  - id: a-seal-is-no-text
    description: It does not count toward the budget, and dropping it makes no room.
    steps:
      - id: within-budget
        conversation: roomy
        budget_tokens: 1200
        request: &sealed
          api: openai-responses
          body:
            input:
              - *task
              - {type: reasoning, summary: [], encrypted_content: *long}
              - {role: assistant, content: I will look.}
              - &go-on {role: user, content: Go on.}
              - &explains {role: assistant, content: *long}
              - *go-on
              - &sums-up {role: assistant, content: It is the parser.}
              - *go-on
        expected:
          <<: &between-turns {<<: *in-a-loop, sampling_allowed: true, preflight_reason: no_tool_or_protocol_state}
          sent_body: {input: [*task, {role: assistant, content: I will look.}, *go-on, *explains, *go-on, *sums-up, *go-on]}
      - id: over-budget
        budget_tokens: 450
        request: *sealed
        expected: {<<: *between-turns, sent_body: {input: [*task, *go-on, *go-on, *sums-up, *go-on]}}

  - id: words-beside-a-result-stay
    steps:
      - id: over-budget
        budget_tokens: 300
        request:
          api: anthropic-messages
          body:
            messages:
              - *task
              - {role: assistant, content: [{type: tool_use, id: a, name: log, input: {}}]}
              - role: user
                content: [{type: tool_result, tool_use_id: a, content: *long}, &aside {type: text, text: Skip the docs.}]
              - *sums-up
              - *go-on
        expected: {<<: *between-turns, sent_body: {messages: [*task, {role: user, content: [*aside]}, *sums-up, *go-on]}}

  - id: thinking-is-tied-to-the-history-that-it-answered
    description: A block that follows an edit is void. One that answered the compacted history is void in the whole one.
    steps:
      - id: whole
        request: {api: anthropic-messages, body: {messages: [*task, *explains, *go-on]}}
        response: &first
          role: assistant
          content: [{type: thinking, thinking: Hm., signature: b25l}, &found {type: text, text: Found it.}]
        expected: *between-turns
      - id: compacted
        budget_tokens: 400
        request: {api: anthropic-messages, continues: whole, body: {messages: [*first, *go-on]}}
        response: &second {role: assistant, content: [{type: thinking, thinking: So., signature: dHdv}, *found]}
        expected:
          <<: &stays {<<: *between-turns, category: hold, action: allow_switch, reason: switch_margin_not_met}
          sent_body: {messages: [*task, *go-on, &bare {role: assistant, content: [*found]}, *go-on]}
      - id: whole-again
        request: {api: anthropic-messages, continues: compacted, body: {messages: [*second, *go-on]}}
        expected: {<<: *stays, sent_body: {messages: [*task, *explains, *go-on, *first, *go-on, *bare, *go-on]}}
