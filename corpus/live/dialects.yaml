# yaml-language-server: $schema=../../schemas/corpus.schema.json
# After a switch that is allowed, the new provider must accept the history. Each has rules of its own.
schema_version: routing-harness.v2
missing_coverage:
  - The library translates nothing, so translation is tested only through a gateway that does.
models:
  openai: {dialect: openai}
  anthropic: {dialect: anthropic}
  gemini: {dialect: gemini}
  deepseek: {dialect: deepseek}
  kimi: {dialect: kimi}
  mistral: {dialect: mistral}
  openrouter: {dialect: openrouter}
  compatible: {}
scenarios:
  - id: into-deepseek
    description: DeepSeek wants reasoning_content on every turn that made a call, even on another model's.
    apis: [openai-chat]
    candidates: [openai, deepseek]
    steps: &there-and-back
      - {id: ask, says: Read the log., reply: {reasons: true, calls: 2}}
      - {id: answer, reply: {reasons: true}}
      - {id: switch, says: Fix the cause., stream: true, reply: {reasons: true, calls: 1}, expected: {follows: true}}
      - {id: loop-stays, reply: {reasons: true}, expected: {follows: false}}
      - {id: back, says: Check the fix., reply: {reasons: true}, expected: {follows: true}}
      - {id: and-again, says: Once more., expected: {follows: true}}

  - id: between-kimi-and-mistral
    description: Kimi wants a reasoning_content that is not empty, and Mistral ids of nine letters or digits.
    apis: [openai-chat]
    candidates: [kimi, mistral]
    steps: *there-and-back

  - id: between-gemini-and-openrouter
    description: Each signs its reasoning in a field of its own.
    apis: [openai-chat]
    candidates: [gemini, openrouter]
    steps: *there-and-back

  - id: between-two-thinking-dialects
    description: Both use reasoning_content, and neither may lose its own.
    apis: [openai-chat]
    candidates: [deepseek, kimi]
    steps: *there-and-back

  - id: long-call-ids-into-openai
    description: OpenAI takes 40 characters in chat, and 64 in Responses.
    apis: [openai-chat, openai-responses]
    candidates: [compatible, openai]
    backends: {compatible: {call_ids: long}}
    steps: *there-and-back

  - id: odd-call-ids-into-anthropic
    description: Anthropic takes neither dots nor colons. Its prefix check shows that an id is rewritten alike each time.
    apis: [anthropic-messages]
    candidates: [compatible, anthropic]
    backends: {compatible: {call_ids: numbered}, anthropic: {prefix_check: true, unique_call_ids: true}}
    steps: *there-and-back
