# yaml-language-server: $schema=../schemas/corpus.schema.json
# A token is four characters, rounded down, so "Go.", "ls" and "ok" weigh nothing. The anchored texts:
#   ten: 40 characters, 10 tokens    chars-250 and chars-251: 62 tokens    long: 1,000 characters, 250 tokens
# A truncated result weighs 62 tokens and a stub 12. Under a budget of 1, everything goes that may go.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Tokens are estimated from text length, so a real tokenizer's counts are not tested.
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  large: {}
scenarios:
  - id: compaction-starts-and-stops
    description: It starts at 92% of the budget, goes oldest first, and stops at 50%.
    steps:
      - id: at-91-percent
        kind: compact
        append_messages:
          - {id: system, role: system, text: &ten "The parser reads one line at a time, ok."}
          - {id: first, role: user, text: *ten}
          - {id: a1, role: assistant, text: *ten}
          - {id: a2, role: assistant, text: *ten}
          - {id: a3, role: assistant, text: *ten}
          - {id: a4, role: assistant, text: *ten}
          - {id: from-52-to-51, role: assistant, text: Yes.}
          - {id: from-51-to-50, role: assistant, text: Indeed.}
          - {id: a5, role: assistant, text: *ten}
          - {id: nine-tokens, role: assistant, text: The lexer is fine and the parser is too}
          - {id: second, role: user, text: *ten}
        budget_tokens: 100
        expected: {intact: [a1], tokens: 91, over_budget: false}
      - id: at-92-percent
        kind: compact
        append_messages: [{id: last, role: user, text: Well}]
        budget_tokens: 100
        expected:
          dropped: [a1, a2, a3, a4, from-52-to-51, from-51-to-50]
          intact: [system, first, a5, nine-tokens, second, last]
          tokens: 50
          over_budget: false
      # 92 of 101 is 91.1%. The last view took nothing from the history.
      - {id: history-is-whole, kind: compact, budget_tokens: 101, expected: {intact: [a1, a2, a3, a4], tokens: 92}}
      # 93 of 101 is 92.1%, and 51 of 101 is just over half.
      - id: half-is-not-rounded-up
        kind: compact
        append_messages: [{role: user, text: "Well?"}]
        budget_tokens: 101
        expected: {dropped: [from-51-to-50, a5], intact: [nine-tokens], tokens: 41}

  - id: results-are-truncated-first
    description: Truncating is enough here, so nothing is removed, and a later long result stays whole.
    steps:
      # 3 * 62 + 3 * 250 = 936. The third long result brings it from 560 to 372, and the aim is 400.
      - id: truncate
        kind: compact
        append_messages:
          - &go {id: first, role: user, text: Go.}
          - &call {id: call, role: assistant, text: ls, tool_call_id: c1}
          - id: at-the-limit
            role: tool
            tool_call_id: c1
            text: &chars-250 >-
              The lexer tests pass. The lexer tests pass. The lexer tests pass. The lexer tests pass. The lexer tests
              pass. The lexer tests pass. The lexer tests pass. The lexer tests pass. The lexer tests pass. The lexer
              tests pass. The lexer tests pass. The lex.
          - id: one-over
            role: tool
            tool_call_id: c1
            text: &chars-251 >-
              The parser tests pass. The parser tests pass. The parser tests pass. The parser tests pass. The parser
              tests pass. The parser tests pass. The parser tests pass. The parser tests pass. The parser tests pass.
              The parser tests pass. The parser tests pas.
          - id: long-1
            role: tool
            tool_call_id: c1
            text: &long >-
              The linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linker found no such symbol. The linker found no such symbol. The linker found no such symbol. The
              linke.
          - {id: long-2, role: tool, text: *long, tool_call_id: c1}
          - {id: long-3, role: tool, text: *long, tool_call_id: c1}
          - {id: not-needed, role: tool, text: *chars-251, tool_call_id: c1}
          - &ok {role: tool, text: ok, tool_call_id: c1}
          - *ok
          - *ok
          - *ok
          - *ok
          - &answer {id: answer, role: assistant, text: Ok.}
          - &last {id: last, role: user, text: "On."}
        budget_tokens: 800
        expected:
          shortened: [one-over, long-1, long-2, long-3]
          intact: [call, at-the-limit, not-needed, answer]
          tokens: 372
      - id: then-remove
        kind: compact
        budget_tokens: 700
        expected: {dropped: [call, at-the-limit, long-1, not-needed], intact: [first, answer, last], tokens: 0}

  - id: last-five-results-are-spared
    description: An open exchange cannot be removed, so the view may be too large, and then says so.
    steps:
      - id: five-fill-the-budget
        kind: compact
        append_messages:
          - *go
          - *call
          - {id: r1, role: tool, text: *long, tool_call_id: c1, metadata: {openai:tool_search_items: [grep]}}
          - {id: r2, role: tool, text: *long, tool_call_id: c1}
          - {id: r3, role: tool, text: *long, tool_call_id: c1}
          - {id: r4, role: tool, text: *long, tool_call_id: c1}
          - {id: r5, role: tool, text: *long, tool_call_id: c1}
        budget_tokens: 1250
        expected: {intact: [r1, r2, r3, r4, r5], tokens: 1250, over_budget: false}
      - {id: one-token-over, kind: compact, budget_tokens: 1249, expected: {tokens: 1250, over_budget: true}}
      - id: sixth-exposes-the-first
        kind: compact
        append_messages: [{id: r6, role: tool, text: *long, tool_call_id: c1}]
        budget_tokens: 1249
        expected: {shortened: [r1], intact: [call, r2, r3, r4, r5, r6], tokens: 1312, over_budget: true}

  - id: user-messages-are-stubbed-last
    steps:
      - id: removing-is-enough
        kind: compact
        conversation: enough
        append_messages:
          - *go
          - {id: question, role: user, text: *chars-251}
          - {id: essay, role: assistant, text: *long}
          - *last
        budget_tokens: 200
        expected: {dropped: [essay], intact: [question], tokens: 62}
      - id: one-stub-is-enough
        kind: compact
        conversation: one-stub
        append_messages:
          - *go
          - {id: older, role: user, text: *long}
          - {id: newer, role: user, text: *chars-251}
          - *answer
          - *last
        budget_tokens: 200
        expected: {dropped: [answer], shortened: [older], intact: [newer], tokens: 74}
      # 4 * 250 + 62 + 2 * 12
      - id: never-the-ends-or-the-prompt
        kind: compact
        append_messages:
          - {id: system, role: system, text: *long}
          - {id: first, role: user, text: *long}
          - {id: one-over, role: user, text: *chars-251}
          - {id: at-the-limit, role: user, text: *chars-250}
          - {id: developer, role: developer, text: *long}
          - {id: carrier, role: user, text: *long, metadata: &loaded {openai:tool_search_items: [{name: grep}]}}
          - {id: last, role: user, text: *long}
        budget_tokens: 1
        expected:
          shortened: [one-over, carrier]
          intact: [system, first, at-the-limit, developer, last]
          tokens: 1086
          over_budget: true

  - id: carriers-stay
    description: Only a value that is not empty, under exactly a configured key, protects a message.
    steps:
      - id: default-key
        kind: compact
        append_messages:
          - *go
          - &carrier {id: carrier, role: assistant, text: *ten, metadata: *loaded}
          - &plain {id: plain, role: assistant, text: *ten}
          - {<<: *plain, id: null-metadata, metadata: null}
          - {<<: *plain, id: empty-metadata, metadata: {}}
          - {<<: *plain, id: null-value, metadata: {openai:tool_search_items: null}}
          - {<<: *plain, id: empty-value, metadata: {openai:tool_search_items: []}}
          - {<<: *plain, id: other-case, metadata: {OpenAI:tool_search_items: [grep]}}
          - {<<: *plain, id: longer-key, metadata: {openai:tool_search_items_v2: [grep]}}
          - {<<: *plain, id: unrelated, metadata: {acme:tools: [grep]}}
          - *last
        budget_tokens: 10
        expected:
          intact: [first, carrier, last]
          dropped: [plain, null-metadata, empty-metadata, null-value, empty-value, other-case, longer-key, unrelated]
          tokens: 10
          over_budget: false
      - id: other-keys-replace-it
        kind: compact
        budget_tokens: 10
        carrier_keys: [acme:skills, acme:tools]
        expected: {intact: [unrelated], dropped: [carrier, plain], tokens: 10}
      - {id: no-keys, kind: compact, budget_tokens: 10, carrier_keys: [], expected: {dropped: [carrier], tokens: 0}}
      - id: same-message-without-the-key
        kind: compact
        conversation: twin
        append_messages: [*go, {<<: *carrier, metadata: {}}, *last]
        budget_tokens: 10
        expected: {dropped: [carrier], tokens: 0}

  - id: calls-and-results-go-together
    steps:
      - id: call-carries
        kind: compact
        conversation: call
        append_messages:
          - *go
          - &carrying-call {<<: *call, metadata: *loaded}
          - &result {id: result, role: tool, text: *ten, tool_call_id: c1}
          - &call-2 {id: call-2, role: assistant, text: ls, tool_call_id: c2}
          - &result-2 {id: result-2, role: tool, text: *ten, tool_call_id: c2}
          - *answer
          - *last
        budget_tokens: 1
        expected: {intact: [call, result], dropped: [call-2, result-2], tokens: 10, over_budget: true}
      - id: result-carries
        kind: compact
        conversation: result
        append_messages: [*go, *call, *result, {<<: *result, id: carrier, metadata: *loaded}, *answer, *last]
        budget_tokens: 1
        expected: {intact: [call, result, carrier], tokens: 20}
      - id: nothing-carries
        kind: compact
        conversation: nothing
        append_messages: [*go, *call, *result, {<<: *result, id: sibling}, *answer, *last]
        budget_tokens: 1
        expected: {dropped: [call, result, sibling], tokens: 0}
      # Dropping the first call alone would reach the aim.
      - id: parallel-calls
        kind: compact
        conversation: parallel
        append_messages: [*go, &long-call {<<: *call, text: *long}, *call-2, *result-2, *result, *answer, *last]
        budget_tokens: 100
        expected: {dropped: [call, result], intact: [call-2, result-2, answer], tokens: 10}
      - id: unpaired-messages-go
        kind: compact
        conversation: unpaired
        append_messages: [*go, *result, *call-2, *plain, *last]
        budget_tokens: 1
        expected: {dropped: [result, call-2, plain], tokens: 0}
      - id: id-used-again-later
        kind: compact
        conversation: again
        append_messages:
          - *go
          - *long-call
          - *result
          - &call-again {<<: *call, id: call-again}
          - &result-again {<<: *result, id: result-again}
          - *answer
          - *last
        budget_tokens: 100
        expected: {dropped: [call, result], intact: [call-again, result-again], tokens: 10}
      - id: id-used-twice-at-once
        kind: compact
        conversation: at-once
        append_messages: [*go, *long-call, *call-again, *result, *result-again, *answer, *last]
        budget_tokens: 100
        expected: {dropped: [call, call-again, result, result-again], intact: [answer], tokens: 0}
      - id: id-used-again-while-one-waits
        kind: compact
        conversation: waiting
        append_messages:
          - *go
          - *long-call
          - *call-again
          - *result
          - &third {<<: *call, id: third}
          - *result-again
          - *ok
          - *answer
          - *last
        budget_tokens: 100
        expected: {dropped: [call, call-again, third, result, result-again], intact: [answer], tokens: 0}
      - id: spare-result-answers-no-later-call
        kind: compact
        conversation: spare
        append_messages:
          [*go, *call, *ok, *ok, {<<: *long-call, id: second}, *third, *result, *result-again, *answer, *last]
        budget_tokens: 100
        expected: {dropped: [call, second, third, result, result-again], intact: [answer], tokens: 0}
      - id: id-is-free-once-all-are-answered
        kind: compact
        conversation: free
        append_messages: [*go, *long-call, *call-again, *ok, *ok, *third, *result, *answer, *last]
        budget_tokens: 100
        expected: {dropped: [call, call-again], intact: [third, result], tokens: 10}
      - id: orphan-joins-no-later-call
        kind: compact
        conversation: orphan
        append_messages: [*go, {<<: *result, id: orphan, text: *long}, *call, *result, *answer, *last]
        budget_tokens: 100
        expected: {dropped: [orphan], intact: [call, result], tokens: 10}

  - id: open-exchange-stays
    description: The whole trailing run of calls and results stays, until an answer closes it.
    steps:
      - id: ends-in-a-call
        kind: compact
        append_messages: [*go, {role: user, text: Now}, *plain, *call]
        budget_tokens: 1
        expected: {intact: [first, call], dropped: [plain], tokens: 0}
      - id: ends-in-a-result
        kind: compact
        append_messages: [*result, {id: reminder, role: system, text: Hi.}, *call-2, *result-2]
        budget_tokens: 1
        expected: &whole-run {intact: [call, result, reminder, call-2, result-2], dropped: [plain], tokens: 20}
      - {id: ends-in-a-followup, kind: compact, append_messages: [*last], budget_tokens: 1, expected: *whole-run}
      - id: a-new-run-begins
        kind: compact
        append_messages: [{id: call-3, role: assistant, text: ls, tool_call_id: c3}]
        budget_tokens: 1
        expected: {intact: [reminder, last, call-3], dropped: [call, result, call-2, result-2], tokens: 0}
      - id: closed
        kind: compact
        append_messages: [{id: result-3, role: tool, text: *ten, tool_call_id: c3}, *answer]
        budget_tokens: 1
        expected: {intact: [first, reminder, last], dropped: [call-3, result-3], tokens: 0}
      - id: nothing-but-an-exchange
        kind: compact
        conversation: bare
        append_messages: [*call-2, *call, *result]
        budget_tokens: 1
        expected: {intact: [call-2, call, result], over_budget: true}
      - id: result-without-its-call
        kind: compact
        conversation: orphan
        append_messages: [*plain, *result]
        budget_tokens: 1
        expected: {intact: [result], dropped: [plain]}
      - id: late-result-keeps-its-call
        kind: compact
        conversation: late
        append_messages: [*go, *call, *plain, *last, *result]
        budget_tokens: 1
        expected: {intact: [call, result], dropped: [plain]}

  - id: closing-answer-stays
    description: Without its answer, an exchange that has to stay would look open, and lock the conversation.
    steps:
      - id: after-a-carrier
        kind: compact
        append_messages: [*go, *carrying-call, *result, *plain, {<<: *answer, text: *ten}, *last]
        budget_tokens: 1
        expected: {intact: [call, result, answer], dropped: [plain], tokens: 20}
      - id: without-the-key
        kind: compact
        conversation: twin
        append_messages: [*go, *call, *result, *plain, {<<: *answer, text: *ten}, *last]
        budget_tokens: 1
        expected: {dropped: [call, result, plain, answer], tokens: 0}

  - id: compaction-cools-the-cache
    description: >-
      A lead of 0.4 beats the 0.2 that any switch needs, but not a warm cache as well, which adds about 0.6. Only a
      view that differs makes the cache cold, for one turn of its own conversation.
    steps:
      - &start
        id: start
        append_messages: [*go]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens
            <<: &portable {sampling_allowed: true, hard_locked: false, preflight_reason: no_tool_or_protocol_state}
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: small
      - {id: unchanged, kind: compact, append_messages: [*plain], budget_tokens: 100, expected: {intact: [plain]}}
      - id: elsewhere
        kind: compact
        conversation: other
        append_messages: [*go, *plain]
        budget_tokens: 10
        expected: {dropped: [plain]}
      - &warm
        id: still-warm
        append_messages: [&more {role: user, text: "On."}]
        cache_warmth: 1
        history_tokens: 8192
        context_tokens: 8192
        scores: {small: 0.3, large: 0.7}
        coverage: [warm-cache]
        expected: &held
          sampling_allowed: false
          hard_locked: false
          preflight_reason: steady_state
          action: hold_current
          reason: switch_margin_not_met
          category: hold
          model: small
      - {id: changed, kind: compact, budget_tokens: 10, expected: {dropped: [plain]}}
      - <<: *warm
        id: cold
        coverage: [clear-advantage]
        expected: &moves
          {<<: *portable, action: allow_switch, reason: switch_allowed, category: opportunity, model: large}
      - {<<: *warm, id: warm-again, scores: {small: 0.7, large: 0.3}, expected: {<<: *held, model: large}}

  - id: compaction-releases-no-lock
    steps:
      - *start
      - id: mid-loop
        kind: compact
        append_messages: [*plain, *call]
        budget_tokens: 1
        expected: {intact: [call], dropped: [plain]}
      - id: result
        append_messages: [*result]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          category: blocked
          model: small
      - id: release
        append_messages: [*answer, *more]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: *moves
