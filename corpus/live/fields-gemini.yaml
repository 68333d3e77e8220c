# yaml-language-server: $schema=../../schemas/corpus.schema.json
# The fields of generateContent. What other APIs also have stands apart, so that a translator gets a verdict on it.
# A step with a history of its own has a thread of its own, so that one loss is reported once.
schema_version: routing-harness.v2
missing_coverage:
  - No provider was called. The requests follow the SDK's types, and no one model takes all of these settings.
  - Media are inline, and none is a video. A gateway may fetch an address, so none is sent.
  - Hosted tools are declared and never run, and what only Vertex AI takes is not sent.
  - The backend gives one candidate of text, whatever candidateCount and responseModalities ask for.
models:
  east: {}
  west: {}
scenarios:
  - id: fields-gemini-settings
    description: Temperature, topP, topK, stop sequences, the limit on output and thinking, which most APIs have.
    apis: &gemini [gemini]
    shows: relaying
    steps:
      - {id: zero, says: Be exact., settings: {generationConfig: {temperature: 0}}}
      - id: temperature
        says: Name a colour.
        settings:
          generationConfig: {temperature: 0.25, stopSequences: [THE END, "-- 8< --"], maxOutputTokens: 777}
      - {id: top-p, says: Another., stream: true, settings: {generationConfig: {topP: 0.75, topK: 17}}}
      - id: budget
        thread: budget
        says: Prove it.
        settings: {generationConfig: {thinkingConfig: {thinkingBudget: 3000, includeThoughts: true}}}
      - id: level
        thread: level
        says: Prove it.
        settings: {generationConfig: {thinkingConfig: {thinkingLevel: LOW}}}

  - id: fields-gemini-tool-choice
    description: Each mode of functionCallingConfig that forces or forbids a call.
    apis: *gemini
    shows: relaying
    steps:
      - {id: any, says: Find the leak., settings: {toolConfig: {functionCallingConfig: {mode: ANY}}}, reply: {calls: 1}}
      - id: named
        settings: {toolConfig: {functionCallingConfig: {mode: ANY, allowedFunctionNames: [search]}}}
        reply: {calls: 1}
      - {id: none, settings: {toolConfig: {functionCallingConfig: {mode: NONE}}}}

  - id: fields-gemini-output-format
    description: A responseJsonSchema, as Gemini CLI's helpers send, and a responseSchema in Google's own form.
    apis: *gemini
    shows: relaying
    steps:
      - id: json-schema
        says: Rate the patch.
        tools: []
        settings:
          generationConfig:
            responseMimeType: application/json
            responseJsonSchema:
              type: object
              properties: {verdict: {type: string, enum: [merge, revise]}, reason: {type: string}}
              required: [verdict, reason]
      - id: schema
        says: Once more.
        settings:
          generationConfig:
            responseMimeType: application/json
            responseSchema: {type: OBJECT, properties: {score: {type: INTEGER}}, required: [score]}

  - id: fields-gemini-documents
    description: An inline PDF, as every API takes one.
    apis: *gemini
    shows: relaying
    steps:
      - id: pdf
        says: Sum it up.
        messages:
          - role: user
            parts:
              - {text: Here is the report.}
              - inlineData:
                  mimeType: application/pdf
                  data: JVBERi0xLjQKMSAwIG9iajw8L1R5cGUvQ2F0YWxvZy9QYWdlcyAyIDAgUj4+ZW5kb2JqCjIgMCBvYmo8PC9UeXBlL1BhZ2VzL0tpZHNbMyAwIFJdL0NvdW50IDE+PmVuZG9iagozIDAgb2JqPDwvVHlwZS9QYWdlL1BhcmVudCAyIDAgUi9NZWRpYUJveFswIDAgOSA5XT4+ZW5kb2JqCnhyZWYKMCA0CjAwMDAwMDAwMDAgNjU1MzUgZiAKMDAwMDAwMDAwOSAwMDAwMCBuIAowMDAwMDAwMDUyIDAwMDAwIG4gCjAwMDAwMDAxMDEgMDAwMDAgbiAKdHJhaWxlcjw8L1NpemUgNC9Sb290IDEgMCBSPj4Kc3RhcnR4cmVmCjE2MAolJUVPRg==

  - id: fields-gemini-rarer-settings
    description: Seed, penalties, log probabilities and the number of candidates, which Chat Completions also has.
    apis: *gemini
    shows: relaying
    steps:
      - id: sampling
        says: Name a colour.
        settings:
          generationConfig:
            seed: 4711
            presencePenalty: 0.5
            frequencyPenalty: 0.25
            responseLogprobs: true
            logprobs: 3
            candidateCount: 2

  - id: fields-gemini-snake-case
    description: Google takes each field in snake case too, and its Python SDK writes some of them so.
    apis: *gemini
    shows: relaying
    steps:
      - id: ask
        says: Sum it up.
        tools: []
        messages:
          - {role: user, parts: [{text: Read the log.}]}
          - {role: model, parts: [{function_call: {id: call-log, name: tail, args: {lines: 5}}}]}
          - {role: user, parts: [{function_response: {id: call-log, name: tail, response: {output: All green.}}}]}
          - {role: model, parts: [{text: The build passed.}]}
        settings:
          generationConfig: {max_output_tokens: 555}
          tools:
            - functionDeclarations:
                - name: tail
                  description: Reads the end of the log.
                  parameters_json_schema: {type: object, properties: {lines: {type: integer}}}

  - id: fields-gemini-own
    description: >-
      What only Gemini says in this form: safety settings, media resolution, audio, media in a tool's result, code that
      was run, its own form of schema, hosted tools, and output as speech or as an image.
    apis: *gemini
    shows: relaying
    steps:
      - id: media
        says: Carry on.
        messages:
          - role: user
            parts:
              - {text: Listen to this and draw it.}
              - inlineData: {mimeType: audio/wav, data: UklGRigAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQQAAAAAAAAA}
              - inlineData: &png {mimeType: image/png, data: iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg==}
                mediaResolution: {level: MEDIA_RESOLUTION_HIGH}
          - {role: model, parts: [{functionCall: {id: call-chart, name: read, args: {path: chart.png}}}]}
          - role: user
            parts:
              - functionResponse:
                  {id: call-chart, name: read, response: {output: A chart.}, parts: [{inlineData: *png}]}
          - {role: model, parts: [{text: It is silent.}]}
        settings:
          systemInstruction: {role: user}
          serviceTier: flex
          store: false
          labels: {ticket: billing-export}
          safetySettings: [{category: HARM_CATEGORY_DANGEROUS_CONTENT, threshold: BLOCK_ONLY_HIGH}]
          generationConfig: {mediaResolution: MEDIA_RESOLUTION_LOW, enableEnhancedCivicAnswers: true}
      - id: hosted
        thread: hosted
        says: Chart the rainfall.
        messages:
          - {role: user, parts: [{text: Add up the week.}]}
          - role: model
            parts:
              - executableCode: {id: run-1, language: PYTHON, code: print(31 + 11)}
              - codeExecutionResult: {id: run-1, outcome: OUTCOME_OK, output: "42"}
              - {text: It is 42 millimetres.}
        settings:
          tools: [{}, {googleSearch: {}}, {urlContext: {}}, {codeExecution: {}}]
          toolConfig: {includeServerSideToolInvocations: true}
      - id: maps
        thread: maps
        says: Where can I buy an umbrella?
        tools: []
        settings:
          tools: [{googleMaps: {enableWidget: true}}]
          toolConfig: {retrievalConfig: {languageCode: nb-NO, latLng: {latitude: 60.39, longitude: 5.32}}}
      - id: schema
        thread: schema
        says: File the ticket.
        tools: []
        settings:
          tools:
            - functionDeclarations:
                - name: file_ticket
                  description: Files a ticket.
                  parameters:
                    type: OBJECT
                    properties:
                      title: {type: STRING, description: One line.}
                      due: {type: STRING, nullable: true}
                      labels: {type: ARRAY, items: {type: STRING, enum: [bug, chore]}}
                    required: [title]
      - id: speech
        thread: speech
        says: Say good morning.
        tools: []
        settings:
          generationConfig:
            responseModalities: [AUDIO]
            speechConfig: {languageCode: en-IN, voiceConfig: {prebuiltVoiceConfig: {voiceName: Kore}}}
      - id: image
        thread: image
        says: Draw a harbour.
        tools: []
        settings:
          generationConfig: {responseModalities: [TEXT, IMAGE], imageConfig: {aspectRatio: "16:9", imageSize: 2K}}

  - id: fields-gemini-answer
    description: The answer's safety ratings, grounding, citations and detailed usage, whole and streamed.
    apis: *gemini
    shows: relaying
    steps:
      - id: whole
        says: Will it rain?
        reply: &answer
          text: It will.
          fields:
            candidates:
              - avgLogprobs: -0.125
                safetyRatings: [{category: HARM_CATEGORY_HARASSMENT, probability: LOW}]
                citationMetadata: {citationSources: [{uri: "https://weather.example/", startIndex: 3, endIndex: 7}]}
                groundingMetadata:
                  webSearchQueries: [rain in Bergen]
                  groundingChunks: [{web: {uri: "https://weather.example/", title: Forecast}}]
            usageMetadata: {promptTokensDetails: [{modality: TEXT, tokenCount: 9}]}
      - {id: streamed, says: And snow., stream: true, reply: *answer}

  - id: fields-gemini-unknown
    description: A field that no SDK knows yet, in the answer and then in the request. Providers add some every month.
    apis: *gemini
    shows: relaying
    steps:
      - {id: answer, says: Name a colour., reply: {fields: {futureReport: {grade: fine}}}}
      - {id: request, says: Another., settings: {generationConfig: {futureOption: {level: 3}}}}
