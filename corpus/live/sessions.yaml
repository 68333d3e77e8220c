# yaml-language-server: $schema=../../schemas/corpus.schema.json
# What a real session sends and gets must arrive, whatever API each side speaks. One backend is enough to show that.
schema_version: routing-harness.v2
missing_coverage:
  - Media are a few bytes each, so a limit on their size is not tested.
models:
  # In Chat Completions, this dialect signs its reasoning.
  east: {dialect: anthropic}
  west: {dialect: anthropic}
scenarios:
  - id: a-chat-arrives
    description: The system prompt, the tools, messages in a row and an image.
    apis: &all [openai-chat, openai-responses, anthropic-messages, gemini]
    shows: relaying
    steps:
      - {id: ask, says: ["Here is the plan.", "What is missing?"]}
      - {id: streamed, says: Go on., stream: true}
      - {id: image, says: "What does this show?", image: true}

  - id: a-side-call-arrives
    description: It asks for the second model, and has no tools. Before a gateway it also states no limit on its output.
    apis: *all
    shows: relaying
    steps:
      - {id: title, says: Name this chat., side_call: true}

  - id: parallel-calls-arrive
    description: Each result stays with its own call.
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Compare the configs., reply: {calls: 4}}
      - {id: results, says: Mind the comments., reply: {calls: 1}}
      - {id: answer}

  - id: streamed-calls-arrive
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Compare the configs., stream: true, reply: {calls: 2}}
      - {id: answer, stream: true}

  - id: text-beside-a-call-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Find the leak., reply: {text: Let me look., calls: 1}}
      - {id: streamed, stream: true, reply: {text: "It may be here.", calls: 1}}
      - {id: answer}

  - id: thinking-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Find the leak., reply: {reasons: true, calls: 1}}
      - {id: answer, reply: {reasons: true}}
      - {id: next, says: Plug it.}

  - id: streamed-thinking-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Find the leak., stream: true, reply: {reasons: true, calls: 1}}
      - {id: answer, stream: true, reply: {reasons: true}}
      - {id: next, says: Plug it., stream: true}

  - id: a-large-result-arrives
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Read the log., reply: {calls: 1}}
      - {id: result, result_tokens: 30000}

  - id: instructions-arrive
    description: A system or developer message arrives, at the start of a history and in its middle.
    apis: *all
    shows: relaying
    steps:
      - {id: developer, developer: Never touch the lock file., says: Update the packages.}
      - {id: system, thread: other, system: Answer in French., says: Update the packages.}
      - {id: later-developer, developer: The sandbox is read-only from now on., says: Try again.}
      - {id: later-system, thread: other, system: The user has changed the plan., says: Try again.}

  - id: a-full-schema-arrives
    description: A tool's schema keeps its references, its bounds, its alternatives, and fields that are named like keywords.
    apis: *all
    shows: relaying
    steps:
      - id: ask
        says: File the ticket.
        tools:
          - name: file_ticket
            description: Files a ticket.
            schema:
              $schema: https://json-schema.org/draft/2020-12/schema
              title: Ticket
              $defs:
                person:
                  type: object
                  properties: {name: {type: string, minLength: 2, maxLength: 80}, mail: {type: string, format: email}}
                  required: [name]
              properties:
                title: {type: string, description: One line.}
                owner: {$ref: "#/$defs/person"}
                priority: {type: integer, minimum: 1, maximum: 5, default: 3}
                hours: {type: number, exclusiveMinimum: 0, exclusiveMaximum: 100, multipleOf: 0.5}
                state: {type: string, enum: [open, closed]}
                kind: {type: string, const: bug}
                pattern: {type: string, pattern: "^[a-z]+$", examples: [crash]}
                due: {type: [string, "null"]}
                link: {anyOf: [{type: string, maxLength: 200}, {type: integer, minimum: 0}]}
                place:
                  oneOf:
                    - {type: object, properties: {file: {type: string}}, required: [file]}
                    - {type: object, properties: {line: {type: integer}}, required: [line]}
                labels: {type: array, items: {type: string}, minItems: 1, maxItems: 9, uniqueItems: true}
                span: {type: array, prefixItems: [{type: integer}, {type: integer}], items: {type: integer}}
                extra: {type: object, additionalProperties: {type: string}, propertyNames: {maxLength: 20}}
                code: {type: string, allOf: [{minLength: 3}, {maxLength: 8}], not: {enum: [none]}}
              required: [title, owner]
              additionalProperties: false
        reply: {calls: 1}
      - {id: answer}

  - id: a-strict-tool-arrives
    description: A tool that asks for calls which keep to its schema still asks for that at the backend.
    apis: [openai-chat, openai-responses, anthropic-messages]
    shows: relaying
    steps:
      - id: ask
        says: Rename the branch.
        tools:
          - name: rename
            description: Renames a branch.
            strict: true
            schema: {properties: {name: {type: string}}, required: [name], additionalProperties: false}

  - id: empty-arguments-and-results-arrive
    description: A call without arguments is still JSON, streamed or not, and an empty result is still a result.
    apis: *all
    shows: relaying
    steps:
      - id: ask
        says: What has changed?
        tools: [{name: status, description: Lists the changed files.}]
        reply: &bare {calls: 1, arguments: {}}
      - {id: streamed, stream: true, results: [{text: ""}], reply: *bare}
      - {id: answer}

  - id: a-tool-without-a-description-arrives
    description: Only a tool's name is required.
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Open the page., tools: [{name: open, schema: {properties: {url: {type: string}}}}]}

  - id: a-failed-tool-arrives
    description: The backend is told that a tool failed, where both APIs can say so.
    apis: [anthropic-messages, gemini]
    shows: relaying
    steps:
      - {id: ask, says: Read both files., reply: {calls: 2}}
      - {id: results, results: [{text: 'No such file: "a\b.txt"', failed: true}, {text: "[1, 2]"}]}

  - id: text-beyond-ascii-arrives
    description: Requests and streams are cut in the middle of a character, and a line separator is no end of an event.
    apis: *all
    shows: relaying
    steps:
      - id: ask
        says: &words "Grüße aus 東京 🎉\u2028and the next line\u0085ends here"
        stream: true
        reply: {text: *words, calls: 1, arguments: {path: "résumé/履歴書 🎉.txt"}}
      - {id: answer, results: [{text: *words}], reply: {text: "Готово 👍"}}

  - id: indentation-arrives
    description: Spaces and line breaks are a part of code, in a message, a result and each piece of a stream.
    apis: *all
    shows: relaying
    steps:
      - id: ask
        says: &code "Why does this fail?\n\ndef main():\n    if ready:\n\t\trun(  1)"
        stream: true
        reply: {text: "It mixes these:\n\n    spaces,        \n\n\t\tand then some tabs.", calls: 2}
      - {id: answer, results: [{text: *code}, {text: '{"path": "a\b.txt", "lines": [1, 2]}'}]}

  - id: a-stop-at-the-limit-arrives
    description: An answer that was cut off by the limit on output does not look finished, streamed or not.
    apis: *all
    shows: relaying
    steps:
      - {id: whole, says: List every file., reply: {text: "The first is", truncated: true}}
      - {id: streamed, says: Go on., stream: true, reply: {text: "The second is", truncated: true}}

  - id: usage-arrives
    description: The client learns what it is billed for, with the cache's tokens and those of reasoning, streamed or not.
    apis: *all
    shows: relaying
    steps:
      - {id: whole, says: Sum it up., reply: &billed {usage: {input: 5200, cached: 4096, output: 310, reasoning: 128}}}
      - {id: streamed, says: Shorter., stream: true, reply: *billed}

  - id: quota-headers-arrive
    description: Clients pace themselves by what is left of their rate limit.
    apis: [openai-chat, openai-responses, anthropic-messages]
    shows: relaying
    steps:
      - {id: whole, says: Sum it up., reply: {quota: true}}
      - {id: streamed, says: Shorter., stream: true, reply: {quota: true}}

  - id: a-stream-flows
    description: The client has a stream's first output before the backend sends its last.
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Explain the design., stream: true, reply: {trickles: true}}

  - id: a-client-that-leaves-frees-its-backend
    description: The user interrupts a stream. The model stops writing, and the conversation goes on.
    apis: *all
    shows: relaying
    steps:
      - {id: interrupted, says: Explain the design., stream: true, leaves: true}
      - {id: again, stream: true}

  - id: a-slow-answer-arrives
    description: The backend thinks for two seconds before its first byte.
    apis: *all
    shows: relaying
    steps:
      - {id: ask, says: Prove it., takes_seconds: 2}
