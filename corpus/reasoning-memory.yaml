# yaml-language-server: $schema=../schemas/corpus.schema.json
# A conversation remembers the issuers of its newest 256 blocks. Forgetting never gives a model another's block.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Scripted bodies go to no provider. Only live scenarios show that one accepts what it is sent.
models:
  small: {}
  medium: {}
  large: {}
scenarios:
  - id: more-blocks-than-are-remembered
    description: The oldest of 258 blocks are forgotten, and are still not credited to the new model.
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [&ask {role: user, content: Fix the build.}]}}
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
      - id: long-answer
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - &long-answer
                role: assistant
                content: [
                  {type: redacted_thinking, data: r1}, {type: redacted_thinking, data: r2},
                  {type: redacted_thinking, data: r3}, {type: redacted_thinking, data: r4},
                  {type: redacted_thinking, data: r5}, {type: redacted_thinking, data: r6},
                  {type: redacted_thinking, data: r7}, {type: redacted_thinking, data: r8},
                  {type: redacted_thinking, data: r9}, {type: redacted_thinking, data: r10},
                  {type: redacted_thinking, data: r11}, {type: redacted_thinking, data: r12},
                  {type: redacted_thinking, data: r13}, {type: redacted_thinking, data: r14},
                  {type: redacted_thinking, data: r15}, {type: redacted_thinking, data: r16},
                  {type: redacted_thinking, data: r17}, {type: redacted_thinking, data: r18},
                  {type: redacted_thinking, data: r19}, {type: redacted_thinking, data: r20},
                  {type: redacted_thinking, data: r21}, {type: redacted_thinking, data: r22},
                  {type: redacted_thinking, data: r23}, {type: redacted_thinking, data: r24},
                  {type: redacted_thinking, data: r25}, {type: redacted_thinking, data: r26},
                  {type: redacted_thinking, data: r27}, {type: redacted_thinking, data: r28},
                  {type: redacted_thinking, data: r29}, {type: redacted_thinking, data: r30},
                  {type: redacted_thinking, data: r31}, {type: redacted_thinking, data: r32},
                  {type: redacted_thinking, data: r33}, {type: redacted_thinking, data: r34},
                  {type: redacted_thinking, data: r35}, {type: redacted_thinking, data: r36},
                  {type: redacted_thinking, data: r37}, {type: redacted_thinking, data: r38},
                  {type: redacted_thinking, data: r39}, {type: redacted_thinking, data: r40},
                  {type: redacted_thinking, data: r41}, {type: redacted_thinking, data: r42},
                  {type: redacted_thinking, data: r43}, {type: redacted_thinking, data: r44},
                  {type: redacted_thinking, data: r45}, {type: redacted_thinking, data: r46},
                  {type: redacted_thinking, data: r47}, {type: redacted_thinking, data: r48},
                  {type: redacted_thinking, data: r49}, {type: redacted_thinking, data: r50},
                  {type: redacted_thinking, data: r51}, {type: redacted_thinking, data: r52},
                  {type: redacted_thinking, data: r53}, {type: redacted_thinking, data: r54},
                  {type: redacted_thinking, data: r55}, {type: redacted_thinking, data: r56},
                  {type: redacted_thinking, data: r57}, {type: redacted_thinking, data: r58},
                  {type: redacted_thinking, data: r59}, {type: redacted_thinking, data: r60},
                  {type: redacted_thinking, data: r61}, {type: redacted_thinking, data: r62},
                  {type: redacted_thinking, data: r63}, {type: redacted_thinking, data: r64},
                  {type: redacted_thinking, data: r65}, {type: redacted_thinking, data: r66},
                  {type: redacted_thinking, data: r67}, {type: redacted_thinking, data: r68},
                  {type: redacted_thinking, data: r69}, {type: redacted_thinking, data: r70},
                  {type: redacted_thinking, data: r71}, {type: redacted_thinking, data: r72},
                  {type: redacted_thinking, data: r73}, {type: redacted_thinking, data: r74},
                  {type: redacted_thinking, data: r75}, {type: redacted_thinking, data: r76},
                  {type: redacted_thinking, data: r77}, {type: redacted_thinking, data: r78},
                  {type: redacted_thinking, data: r79}, {type: redacted_thinking, data: r80},
                  {type: redacted_thinking, data: r81}, {type: redacted_thinking, data: r82},
                  {type: redacted_thinking, data: r83}, {type: redacted_thinking, data: r84},
                  {type: redacted_thinking, data: r85}, {type: redacted_thinking, data: r86},
                  {type: redacted_thinking, data: r87}, {type: redacted_thinking, data: r88},
                  {type: redacted_thinking, data: r89}, {type: redacted_thinking, data: r90},
                  {type: redacted_thinking, data: r91}, {type: redacted_thinking, data: r92},
                  {type: redacted_thinking, data: r93}, {type: redacted_thinking, data: r94},
                  {type: redacted_thinking, data: r95}, {type: redacted_thinking, data: r96},
                  {type: redacted_thinking, data: r97}, {type: redacted_thinking, data: r98},
                  {type: redacted_thinking, data: r99}, {type: redacted_thinking, data: r100},
                  {type: redacted_thinking, data: r101}, {type: redacted_thinking, data: r102},
                  {type: redacted_thinking, data: r103}, {type: redacted_thinking, data: r104},
                  {type: redacted_thinking, data: r105}, {type: redacted_thinking, data: r106},
                  {type: redacted_thinking, data: r107}, {type: redacted_thinking, data: r108},
                  {type: redacted_thinking, data: r109}, {type: redacted_thinking, data: r110},
                  {type: redacted_thinking, data: r111}, {type: redacted_thinking, data: r112},
                  {type: redacted_thinking, data: r113}, {type: redacted_thinking, data: r114},
                  {type: redacted_thinking, data: r115}, {type: redacted_thinking, data: r116},
                  {type: redacted_thinking, data: r117}, {type: redacted_thinking, data: r118},
                  {type: redacted_thinking, data: r119}, {type: redacted_thinking, data: r120},
                  {type: redacted_thinking, data: r121}, {type: redacted_thinking, data: r122},
                  {type: redacted_thinking, data: r123}, {type: redacted_thinking, data: r124},
                  {type: redacted_thinking, data: r125}, {type: redacted_thinking, data: r126},
                  {type: redacted_thinking, data: r127}, {type: redacted_thinking, data: r128},
                  {type: redacted_thinking, data: r129}, {type: redacted_thinking, data: r130},
                  {type: redacted_thinking, data: r131}, {type: redacted_thinking, data: r132},
                  {type: redacted_thinking, data: r133}, {type: redacted_thinking, data: r134},
                  {type: redacted_thinking, data: r135}, {type: redacted_thinking, data: r136},
                  {type: redacted_thinking, data: r137}, {type: redacted_thinking, data: r138},
                  {type: redacted_thinking, data: r139}, {type: redacted_thinking, data: r140},
                  {type: redacted_thinking, data: r141}, {type: redacted_thinking, data: r142},
                  {type: redacted_thinking, data: r143}, {type: redacted_thinking, data: r144},
                  {type: redacted_thinking, data: r145}, {type: redacted_thinking, data: r146},
                  {type: redacted_thinking, data: r147}, {type: redacted_thinking, data: r148},
                  {type: redacted_thinking, data: r149}, {type: redacted_thinking, data: r150},
                  {type: redacted_thinking, data: r151}, {type: redacted_thinking, data: r152},
                  {type: redacted_thinking, data: r153}, {type: redacted_thinking, data: r154},
                  {type: redacted_thinking, data: r155}, {type: redacted_thinking, data: r156},
                  {type: redacted_thinking, data: r157}, {type: redacted_thinking, data: r158},
                  {type: redacted_thinking, data: r159}, {type: redacted_thinking, data: r160},
                  {type: redacted_thinking, data: r161}, {type: redacted_thinking, data: r162},
                  {type: redacted_thinking, data: r163}, {type: redacted_thinking, data: r164},
                  {type: redacted_thinking, data: r165}, {type: redacted_thinking, data: r166},
                  {type: redacted_thinking, data: r167}, {type: redacted_thinking, data: r168},
                  {type: redacted_thinking, data: r169}, {type: redacted_thinking, data: r170},
                  {type: redacted_thinking, data: r171}, {type: redacted_thinking, data: r172},
                  {type: redacted_thinking, data: r173}, {type: redacted_thinking, data: r174},
                  {type: redacted_thinking, data: r175}, {type: redacted_thinking, data: r176},
                  {type: redacted_thinking, data: r177}, {type: redacted_thinking, data: r178},
                  {type: redacted_thinking, data: r179}, {type: redacted_thinking, data: r180},
                  {type: redacted_thinking, data: r181}, {type: redacted_thinking, data: r182},
                  {type: redacted_thinking, data: r183}, {type: redacted_thinking, data: r184},
                  {type: redacted_thinking, data: r185}, {type: redacted_thinking, data: r186},
                  {type: redacted_thinking, data: r187}, {type: redacted_thinking, data: r188},
                  {type: redacted_thinking, data: r189}, {type: redacted_thinking, data: r190},
                  {type: redacted_thinking, data: r191}, {type: redacted_thinking, data: r192},
                  {type: redacted_thinking, data: r193}, {type: redacted_thinking, data: r194},
                  {type: redacted_thinking, data: r195}, {type: redacted_thinking, data: r196},
                  {type: redacted_thinking, data: r197}, {type: redacted_thinking, data: r198},
                  {type: redacted_thinking, data: r199}, {type: redacted_thinking, data: r200},
                  {type: redacted_thinking, data: r201}, {type: redacted_thinking, data: r202},
                  {type: redacted_thinking, data: r203}, {type: redacted_thinking, data: r204},
                  {type: redacted_thinking, data: r205}, {type: redacted_thinking, data: r206},
                  {type: redacted_thinking, data: r207}, {type: redacted_thinking, data: r208},
                  {type: redacted_thinking, data: r209}, {type: redacted_thinking, data: r210},
                  {type: redacted_thinking, data: r211}, {type: redacted_thinking, data: r212},
                  {type: redacted_thinking, data: r213}, {type: redacted_thinking, data: r214},
                  {type: redacted_thinking, data: r215}, {type: redacted_thinking, data: r216},
                  {type: redacted_thinking, data: r217}, {type: redacted_thinking, data: r218},
                  {type: redacted_thinking, data: r219}, {type: redacted_thinking, data: r220},
                  {type: redacted_thinking, data: r221}, {type: redacted_thinking, data: r222},
                  {type: redacted_thinking, data: r223}, {type: redacted_thinking, data: r224},
                  {type: redacted_thinking, data: r225}, {type: redacted_thinking, data: r226},
                  {type: redacted_thinking, data: r227}, {type: redacted_thinking, data: r228},
                  {type: redacted_thinking, data: r229}, {type: redacted_thinking, data: r230},
                  {type: redacted_thinking, data: r231}, {type: redacted_thinking, data: r232},
                  {type: redacted_thinking, data: r233}, {type: redacted_thinking, data: r234},
                  {type: redacted_thinking, data: r235}, {type: redacted_thinking, data: r236},
                  {type: redacted_thinking, data: r237}, {type: redacted_thinking, data: r238},
                  {type: redacted_thinking, data: r239}, {type: redacted_thinking, data: r240},
                  {type: redacted_thinking, data: r241}, {type: redacted_thinking, data: r242},
                  {type: redacted_thinking, data: r243}, {type: redacted_thinking, data: r244},
                  {type: redacted_thinking, data: r245}, {type: redacted_thinking, data: r246},
                  {type: redacted_thinking, data: r247}, {type: redacted_thinking, data: r248},
                  {type: redacted_thinking, data: r249}, {type: redacted_thinking, data: r250},
                  {type: redacted_thinking, data: r251}, {type: redacted_thinking, data: r252},
                  {type: redacted_thinking, data: r253}, {type: redacted_thinking, data: r254},
                  {type: redacted_thinking, data: r255}, {type: redacted_thinking, data: r256},
                  {type: redacted_thinking, data: r257}, {type: redacted_thinking, data: r258},
                  &text {type: text, text: Here is what I found.},
                  ]
              - &next {role: user, content: Now speed it up.}
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &agrees
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_margin_not_met
            category: hold
          model: small
          stripped: 0
      - id: switch
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *long-answer
              - *next
              - &by-small
                role: assistant
                content: [{type: thinking, thinking: Let me see., signature: small-1}, *text]
              - *next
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
          stripped: 259
      - id: new-model-keeps-only-its-own
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *long-answer
              - *next
              - *by-small
              - *next
              - &call-by-large
                role: assistant
                content:
                  - {type: thinking, thinking: Let me see., signature: large-1}
                  - {type: tool_use, id: c1, name: make, input: {}}
              - &tool-result {role: user, content: [{type: tool_result, tool_use_id: c1, content: ok}]}
        scores: {small: 0.9, large: 0.1}
        expected:
          sampling_allowed: false
          hard_locked: true
          preflight_reason: tool_or_protocol_state
          action: hold_current
          reason: tool_or_protocol_state
          category: blocked
          model: large
          stripped: 259
      - id: release
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *long-answer
              - *next
              - *by-small
              - *next
              - *call-by-large
              - *tool-result
              - &answer {role: assistant, content: It is fixed.}
              - *next
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *agrees, model: large, stripped: 259}
      # Large's block goes, and so do the four oldest of small's own, which are forgotten by now.
      - id: back
        request:
          api: anthropic-messages
          body:
            messages: [*ask, *long-answer, *next, *by-small, *next, *call-by-large, *tool-result, *answer, *next]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small, stripped: 5}

  - id: forgotten-blocks-are-placed-by-position
    description: After a switch the model keeps its own forgotten blocks, and never gets the one from before it.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large}
      - id: switch
        request:
          api: anthropic-messages
          body:
            messages:
              - *ask
              - *answer
              - *next
              - &by-large {role: assistant, content: [&large-1 {type: redacted_thinking, data: large-1}, *text]}
              - *next
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *moves, model: small, stripped: 1}
      - id: long-answer
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next, *long-answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *agrees, model: small, stripped: 1}
      - id: oldest-are-forgotten
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-large, *next, *long-answer, *next, *by-small, *next]}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *agrees, model: small, stripped: 1}
      - id: and-stay-placed
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-large, *next, *long-answer, *next, *by-small, *next]}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *agrees, model: small, stripped: 1}
      # Nothing here is remembered, and the newest turn does not answer the last request.
      - id: wound-back
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *agrees, model: small, stripped: 1}
      # Now it does, so its block is small's. Without a commit, each API meets the same memory.
      - id: answered-in-chat
        request:
          api: openai-chat
          body:
            messages:
              - *ask
              - {role: assistant, content: Built., thinking_blocks: [*large-1]}
              - *next
              - role: assistant
                content: Done.
                thinking_blocks: [&new {type: redacted_thinking, data: new}, {type: redacted_thinking, data: newer}]
              - *next
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        expected: {<<: *agrees, model: small, stripped: 1}
      - id: answered-in-responses
        request:
          api: openai-responses
          body:
            input:
              - *ask
              - {type: reasoning, encrypted_content: large-1}
              - *answer
              - *next
              - {type: reasoning, encrypted_content: new}
              - *answer
              - *next
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        expected: {<<: *agrees, model: small, stripped: 1}
      - id: answered-in-anthropic
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-large, *next, &by-the-holder {role: assistant, content: [*new, *text]}, *next]}
        scores: {small: 0.9, large: 0.1}
        dispatch: failed
        expected: {<<: *agrees, model: small, stripped: 1}
      - id: switch-again
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next, *answer, *next]}}
        scores: {small: 0.1, medium: 0.9}
        expected: {<<: *moves, model: medium, stripped: 1}
      - id: answered-by-the-new-model
        request:
          api: anthropic-messages
          body: {messages: [*ask, *by-large, *next, *answer, *next, *by-the-holder, *next]}
        scores: {small: 0.1, medium: 0.9}
        expected: {<<: *agrees, model: medium, stripped: 1}

  - id: a-session-shares-one-allowance
    description: Eight long conversations push out another's blocks, which still never reach the wrong model.
    scope: session
    tuning: {unknown_reasoning: keep}
    steps:
      - id: start
        request: {api: anthropic-messages, body: {messages: [*ask]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, reason: new_session, model: large}
      - id: switch
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next]}}
        scores: {small: 0.9}
        expected:
          <<: &excluded {<<: *moves, reason: previous_model_not_in_candidates, category: boundary}
          model: small
          stripped: 1
      - &long
        id: long-1
        request: {api: anthropic-messages, body: {messages: [*ask, *long-answer, *next]}}
        scores: {small: 0.9, large: 0.1}
        conversation: c1
        expected: {<<: &kept {<<: *agrees, reason: session_scope_protect, model: small}, stripped: 0}
      - {<<: *long, id: long-2, conversation: c2}
      - {<<: *long, id: long-3, conversation: c3}
      - {<<: *long, id: long-4, conversation: c4}
      - {<<: *long, id: long-5, conversation: c5}
      - {<<: *long, id: long-6, conversation: c6}
      - {<<: *long, id: long-7, conversation: c7}
      - {<<: *long, id: long-8, conversation: c8}
      - id: not-even-its-issuer-gets-it
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next]}}
        scores: {large: 0.9}
        dispatch: failed
        expected: {<<: *excluded, model: large, stripped: 1}
      - id: forgotten-block-still-goes
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *kept, stripped: 1}
      - id: new-block-stays
        request: {api: anthropic-messages, body: {messages: [*ask, *by-large, *next, *by-small, *next]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *kept, stripped: 1}
