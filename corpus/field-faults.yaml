# yaml-language-server: $schema=../schemas/corpus.schema.json
# Sequences reduced from public bug reports about routers. None was reproduced against the product that its report
# names. Each scenario has a twin that changes the deciding fact, so that neither always holding nor always switching
# passes.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
  - Outside a fleet, steps run one at a time through one router, so races between replicas are not tested.
models:
  small: {}
  large: {}
  large-eu: {boundary: large}
scenarios:
  - id: thinking-follows-a-switch
    description: >-
      No tool was used, yet the history carries signed thinking that the next model must not see. Origin of the
      sequence: router-for-me/CLIProxyAPI#1584.
    steps:
      - &on-small
        id: start
        append_messages: [&hello {role: user, text: Fix the build.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_conversation
            category: baseline
          model: small
      - id: switch
        request:
          api: anthropic-messages
          body:
            messages:
              - &ask {role: user, content: Fix the build.}
              - &by-small
                role: assistant
                content:
                  - {type: thinking, thinking: Let me see., signature: small-1}
                  - {type: text, text: Here is what I found.}
              - &next {role: user, content: Now speed it up.}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &moves
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_allowed
            category: opportunity
          model: large
          stripped: 1

  - id: thinking-follows-a-switch-twin
    description: The model that signed the block gets it back.
    tuning: {unknown_reasoning: keep}
    steps:
      - *on-small
      - id: stay
        request: {api: anthropic-messages, body: {messages: [*ask, *by-small, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: allow_switch
          reason: switch_margin_not_met
          category: hold
          model: small
          stripped: 0

  - id: fallback-inside-a-loop
    description: >-
      Only another endpoint of the same model is left for the result of a signed call. That is a switch, so it is
      refused. Origin of the sequence: BerriAI/litellm#32140.
    tuning: {loop_failover: reject}
    steps:
      - &on-large
        id: start
        append_messages: [*hello]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large}
      - id: result
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - &signed-call
                role: assistant
                tool_calls:
                  - <<: &make {id: c1, type: function, function: {name: make, arguments: "{}"}}
                    extra_content: {google: {thought_signature: signature-1}}
              - &chat-result {role: tool, tool_call_id: c1, content: ok}
        scores: {large-eu: 0.9}
        coverage: [tool-result]
        expected: &rejected
          warned: false
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: reject
          reason: selection_rejected
          category: boundary
          rejected: true

  - id: fallback-inside-a-loop-twin
    description: After the answer, the other endpoint may take over.
    tuning: {unknown_reasoning: keep}
    steps:
      - *on-large
      - id: next-turn
        request:
          api: openai-chat
          body: {messages: [*ask, *signed-call, *chat-result, &answer {role: assistant, content: It is fixed.}, *next]}
        scores: {large-eu: 0.9}
        coverage: [tool-release]
        expected:
          <<: &replaced
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: previous_model_not_in_candidates
            category: boundary
          model: large-eu
          stripped: 0
          warned: false

  - id: bound-owner-leaves-the-pool
    description: >-
      Of two remaining models, the one that can read the owner's state serves, although it scores lower. Origin of the
      sequence: BerriAI/litellm#27702.
    steps:
      - *on-large
      - id: bound
        request: {api: openai-responses, body: {previous_response_id: resp_1, input: [*next]}}
        scores: {small: 0.9, large-eu: 0.1}
        coverage: [provider-bound]
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: same_state_boundary
          category: boundary
          model: large-eu

  - id: bound-owner-leaves-the-pool-twin
    description: With the whole history in the request, the proposal serves.
    steps:
      - *on-large
      - id: portable
        request: {api: openai-responses, body: {input: [*ask, *answer, *next]}}
        scores: {small: 0.9, large-eu: 0.1}
        expected: {<<: *replaced, model: small}

  - id: easy-result-of-a-hard-task
    description: >-
      A one-word tool result scores as easy, but belongs to the model that made the call, in every API. Origin of the
      sequence: BerriAI/litellm#38861.
    steps:
      - *on-large
      - id: chat
        request:
          api: openai-chat
          body: {messages: [*ask, &chat-call {role: assistant, content: null, tool_calls: [*make]}, *chat-result]}
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-result]
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: large
      - id: responses
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - &function-call {type: function_call, id: fc_1, call_id: c1, name: make, arguments: "{}"}
              - &function-output {type: function_call_output, call_id: c1, output: ok}
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-result]
        expected: {<<: *locked, model: large}
      - id: anthropic
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &tool-use {role: assistant, content: [{type: tool_use, id: c1, name: make, input: {}}]}
              - &tool-result {role: user, content: [{type: tool_result, tool_use_id: c1, content: ok}]}
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-result]
        expected: {<<: *locked, model: large}

  - id: easy-result-of-a-hard-task-twin
    description: >-
      After the final answer the scores decide. Two requests are cancelled, so that all three meet the same owner.
    steps:
      - *on-large
      - id: chat
        request: {api: openai-chat, body: {messages: [*ask, *chat-call, *chat-result, *answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        dispatch: cancelled
        coverage: [tool-release]
        expected: {<<: *moves, model: small}
      - id: responses
        request: {api: openai-responses, body: {input: [*ask, *function-call, *function-output, *answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        dispatch: cancelled
        coverage: [tool-release]
        expected: {<<: *moves, model: small}
      - id: anthropic
        request: {api: anthropic-messages, body: {messages: [*ask, *tool-use, *tool-result, *answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-release]
        expected: {<<: *moves, model: small}

  - id: trailing-system-message
    description: >-
      A system message at the end does not hide the tool result before it. Origin of the sequence:
      gargpratyush/jev-router#36.
    steps:
      - *on-small
      - id: after-a-result
        request:
          api: anthropic-messages
          body: {messages: [*ask, *tool-use, *tool-result, &system {role: system, content: Be brief.}]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}

  - id: trailing-system-message-twin
    description: Nor does it hide a new human turn.
    steps:
      - *on-small
      - id: after-a-user
        request: {api: anthropic-messages, body: {messages: [*ask, *answer, *next, *system]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}

  - id: half-answered-parallel-calls
    description: >-
      Two calls went out together and only one result is back. Origin of the sequence: anomalyco/opencode#44852.
    steps:
      - *on-small
      - id: one-result
        request:
          api: openai-chat
          body: {messages: [*ask, &two-calls {role: assistant, tool_calls: [*make, {<<: *make, id: c2}]}, *chat-result]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}

  - id: half-answered-parallel-calls-twin
    description: Both results and the answer are in.
    steps:
      - *on-small
      - id: answered
        request:
          api: openai-chat
          body: {messages: [*ask, *two-calls, *chat-result, {<<: *chat-result, tool_call_id: c2}, *answer, *next]}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *moves, model: large}

  - id: result-without-its-call
    description: >-
      The call lies in the history that the server holds, so the request shows only its result. Origin of the sequence:
      router-for-me/CLIProxyAPI#2594.
    steps:
      - *on-small
      - id: result
        request: {api: openai-responses, body: {previous_response_id: resp_1, input: [*function-output]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result, provider-bound]
        expected: {<<: *locked, model: small, warned: false}

  - id: result-without-its-call-twin
    description: The client sends the finished exchange itself.
    steps:
      - *on-small
      - id: whole-history
        request: {api: openai-responses, body: {input: [*ask, *function-call, *function-output, *answer, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *moves, model: large}

  - id: resume-on-an-unusable-owner
    description: >-
      Each resume that needs the missing owner's state is rejected, and says why. Origin of the sequence:
      Soju06/codex-lb#2384.
    steps:
      - *on-small
      - &resume
        id: resume
        request: {api: openai-responses, body: {previous_response_id: resp_1, input: [*next]}}
        scores: {large: 0.9}
        expected: *rejected
      - id: resume-again
        advance_seconds: 600
        request: {api: openai-responses, body: {previous_response_id: resp_1, input: [*next]}}
        scores: {large: 0.9}
        expected: *rejected

  - id: resume-on-an-unusable-owner-twin
    description: The way out is to resend the history without the response id.
    steps:
      - *on-small
      - *resume
      - id: resend
        request: {api: openai-responses, body: {input: [*ask, *answer, *next]}}
        scores: {large: 0.9}
        coverage: [provider-release]
        expected: {<<: *replaced, model: large}

  - id: failure-erases-the-owner
    description: >-
      After one failed dispatch, the retry still finds its owner. Origin of the sequence:
      router-for-me/CLIProxyAPI#5109.
    steps:
      - *on-small
      - &result-fails
        id: result-fails
        append_messages:
          - &call {role: assistant, text: make, tool_call_id: c1}
          - &result {role: tool, text: ok, tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        dispatch: failed
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: retry
        append_messages: [&again {role: user, text: Try again.}]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-followup]
        expected: {<<: *locked, model: small}

  - id: failure-erases-the-owner-twin
    description: The failure does not pin the conversation either.
    steps:
      - *on-small
      - *result-fails
      - id: next-turn
        append_messages: [&done {role: assistant, text: It is fixed.}, &more {role: user, text: Now speed it up.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, previous_model: small}

  - id: exhausted-owner
    description: >-
      An owner that is out of quota is no candidate, and a portable turn leaves it. Origin of the sequence:
      diegosouzapw/OmniRoute#6219.
    steps:
      - *on-small
      - id: portable
        append_messages: [*done, *more]
        scores: {large: 0.2}
        expected: {<<: *replaced, model: large}

  - id: exhausted-owner-twin
    description: Only a bound turn is rejected, and only until its exchange ends.
    steps:
      - *on-small
      - id: bound
        append_messages: [*call, *result]
        scores: {large: 0.2}
        expected: *rejected
      - id: release
        append_messages: [*done, *more]
        scores: {large: 0.2}
        coverage: [tool-release]
        expected: {<<: *replaced, model: large}

  - id: failed-first-dispatch
    description: >-
      A model that never answered does not own the conversation. Origin of the sequence: maximhq/bifrost#7177.
    steps:
      - id: start
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        expected: {<<: *opens, model: small}
      - id: retry
        append_messages: [*again]
        scores: {small: 0.5, large: 0.55}
        expected: {<<: *opens, model: large, previous_model: ""}

  - id: failed-first-dispatch-twin
    description: One that did answer does, and only a clear lead replaces it.
    steps:
      - *on-small
      - id: small-lead
        append_messages: [*again]
        scores: {small: 0.5, large: 0.55}
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: switch_margin_not_met
            category: hold
          model: small
      - id: clear-lead
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}

  - id: busy-conversation-expires
    description: >-
      The timeout runs from the last turn, not the first, and never ends a tool loop. Origin of the sequence:
      askalf/dario#792.
    steps:
      - *on-small
      - id: at-200
        advance_seconds: 200
        append_messages: [*done, *more]
        scores: {small: 0.5, large: 0.55}
        expected: {<<: *stays, model: small}
      - id: at-400
        advance_seconds: 200
        append_messages: [*done, *more]
        scores: {small: 0.5, large: 0.55}
        expected: {<<: *stays, model: small}
      - id: slow-tool
        advance_seconds: 400
        append_messages: [*call, *result]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}

  - id: busy-conversation-expires-twin
    description: The same 400 seconds without a turn do free the conversation.
    steps:
      - *on-small
      - id: at-400
        advance_seconds: 400
        append_messages: [*done, *more]
        scores: {small: 0.5, large: 0.55}
        expected:
          sampling_allowed: true
          hard_locked: false
          preflight_reason: no_tool_or_protocol_state
          action: establish_baseline
          reason: idle_reset
          category: opportunity
          model: large

  - id: first-verdict-sticks
    description: >-
      Every human turn is scored afresh, so a task that grows harder moves up. Origin of the sequence:
      NVIDIA-NeMo/Switchyard#347.
    steps:
      - *on-small
      - &moves-to-large
        id: moves-to-large
        append_messages: [*done, *more]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large}

  - id: first-verdict-sticks-twin
    description: A task that is barely harder stays.
    steps:
      - *on-small
      - id: barely-harder
        append_messages: [*done, *more]
        scores: {small: 0.5, large: 0.55}
        expected: {<<: *stays, model: small}

  - id: title-call-comes-first
    description: >-
      A title is made on the cheap model before the first turn. It owns nothing, and cannot use an excluded model.
      Origin of the sequence: weave-os/router#110.
    steps:
      - id: title
        kind: side_call
        purpose: title
        candidates: [small, large]
        proposal: small
        expected: {model: small}
      - id: start
        append_messages: [*hello]
        scores: {small: 0.5, large: 0.52}
        coverage: [first-request]
        expected: {<<: *opens, model: large}
      - id: cheap-model-excluded
        kind: side_call
        purpose: title
        candidates: [large]
        proposal: small
        expected: {model: large, reason: proposal_refused, warned: true}

  - id: title-call-comes-first-twin
    description: A real turn on the cheap model does own the conversation, and the same slight lead is not enough.
    steps:
      - *on-small
      - id: slight-lead
        append_messages: [*done, *more]
        scores: {small: 0.5, large: 0.52}
        expected: {<<: *moves, action: hold_current, reason: switch_margin_not_met, category: hold, model: small}

  - id: siblings-share-a-session
    description: >-
      Two sub-agents send one session id, and each has its own owner and lock. Origin of the sequence:
      router-for-me/CLIProxyAPI#4352.
    steps:
      - id: coder
        agent: coder
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - &tester
        id: tester
        agent: tester
        append_messages: [*hello]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: ""}
      - id: coder-result
        agent: coder
        append_messages: [*call, *result]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}

  - id: siblings-share-a-session-twin
    description: One agent's open call does not hold its sibling.
    steps:
      - id: coder-call
        agent: coder
        append_messages: [*hello, *call]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, sampling_allowed: false, preflight_reason: tool_or_protocol_state}
      - *tester
      - id: tester-moves
        agent: tester
        append_messages: [*done, *more]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small}

  - id: escaped-id-collides
    description: >-
      An id and its percent-encoded spelling are two sessions. Origin of the sequence:
      vllm-project/semantic-router#3792.
    steps:
      - &colon
        id: colon
        session: "x:y"
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: encoded
        session: x%3Ay
        append_messages: [*hello]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large, previous_model: ""}
      - id: colon-result
        session: "x:y"
        append_messages: [*call, *result]
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}

  - id: escaped-id-collides-twin
    description: The same spelling is the same session.
    steps:
      - *colon
      - id: next-turn
        session: "x:y"
        append_messages: [*done, *more]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *moves, model: large, previous_model: small}

  - id: compaction-loses-a-call
    description: >-
      Dropping the call alone would free enough, but its result goes with it. Origin of the sequence:
      openclaw/openclaw#30044.
    steps:
      - id: compact
        kind: compact
        append_messages:
          - *hello
          - &long-call {<<: *call, id: call, text: make clean && make all && make check && make install}
          - &its-result {<<: *result, id: result}
          - {<<: *done, id: answer}
          - *more
        budget_tokens: 22
        expected: {dropped: [call, result], kept: [answer], tokens: 10}

  - id: compaction-loses-a-call-twin
    description: While the exchange is open the result has to stay, so its call stays too.
    steps:
      - id: compact
        kind: compact
        append_messages: [*hello, {<<: *done, id: answer}, *more, *long-call, *its-result]
        budget_tokens: 22
        expected: {dropped: [answer], kept: [call, result], tokens: 20}

  - id: replica-prefers-its-own-copy
    description: >-
      A proposal for the former owner, as a stale replica would make it, loses to the one record. Origin of the
      sequence: BerriAI/litellm#41225.
    steps:
      - *on-small
      - *moves-to-large
      - id: stale-proposal
        append_messages: [*call, *result]
        scores: {small: 0.9, large: 0.1}
        coverage: [tool-result]
        expected: {<<: *locked, model: large}

  - id: replica-prefers-its-own-copy-twin
    description: On a portable turn, going back is an ordinary switch from the recorded owner.
    steps:
      - *on-small
      - *moves-to-large
      - id: back
        append_messages: [*done, *more]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small, previous_model: large}

  - id: delayed-write
    description: >-
      An older decision that is committed last does not bring its model back. Origin of the sequence:
      vllm-project/aibrix#2742.
    steps:
      - &slow
        id: slow
        append_messages: [*hello]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        expected: {<<: *opens, model: small}
      - id: fast
        advance_seconds: 1
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large}
      - id: slow-accepted
        kind: settle
        step: slow
        dispatch: ok
        expected: {owner: large}

  - id: delayed-write-twin
    description: Committed in the order of deciding, each takes ownership in turn.
    steps:
      - *slow
      - id: second
        advance_seconds: 1
        append_messages: [*again]
        scores: {small: 0.1, large: 0.9}
        dispatch: pending
        expected: {<<: *opens, model: large}
      - id: slow-accepted
        kind: settle
        step: slow
        dispatch: ok
        expected: {owner: small}
      - id: second-accepted
        kind: settle
        step: second
        dispatch: ok
        expected: {owner: large}

  - id: protection-silently-off
    description: >-
      A tool result without ids cannot be held, and the decision gives that as its reason. Origin of the sequence:
      NVIDIA-NeMo/Switchyard#495.
    steps:
      - *on-small
      - id: no-ids
        request: {api: openai-chat, headers: {}, body: {messages: [*ask, *chat-call, *chat-result]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [missing-identity]
        expected:
          sampling_allowed: false
          hard_locked: false
          preflight_reason: missing_identity
          action: suppress_sampling
          reason: missing_identity
          category: missing_identity
          model: large

  - id: protection-silently-off-twin
    description: With its ids the same result is held, and then released.
    steps:
      - *on-small
      - id: with-ids
        request: {api: openai-chat, body: {messages: [*ask, *chat-call, *chat-result]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-result]
        expected: {<<: *locked, model: small}
      - id: release
        request: {api: openai-chat, body: {messages: [*ask, *chat-call, *chat-result, *answer, *next]}}
        scores: {small: 0.1, large: 0.9}
        coverage: [tool-release]
        expected: {<<: *moves, model: large}
