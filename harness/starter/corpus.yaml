# yaml-language-server: $schema=../schemas/corpus.schema.json
schema_version: routing-harness.v2

# What these scenarios do not show. Every report has this list.
missing_coverage:
  - No model is called, so answer quality is not measured.

# The corpus is refused unless some step carries each of these tags.
requires: [tool-result, tool-release]

# Use your own models' names.
models:
  small: {quality: 0.2}
  large: {quality: 0.9}

scenarios:
  - id: tool-loop
    description: A tool result goes back to the model that asked for it. The next question may move.
    steps:
      # The router proposes the top score. With no owner yet, the policy takes it.
      - id: start
        append_messages: [{role: user, text: List the stale branches.}]
        scores: {small: 0.8, large: 0.3}
        expected: {model: small, category: baseline}

      # The hold: large now scores better, but small is waiting for this result.
      - id: hold
        append_messages:
          - {role: assistant, text: git branch --merged, tool_call_id: call-1}
          - {role: tool, text: fix-login, tool_call_id: call-1}
        scores: {small: 0.2, large: 0.9}
        coverage: [tool-result]
        expected: {model: small, category: blocked}

      # The release: without it, a router that never switches would pass.
      - id: release
        append_messages:
          - {role: assistant, text: Only fix-login is stale.}
          - {role: user, text: Design a branching policy for the team.}
        scores: {small: 0.2, large: 0.9}
        coverage: [tool-release]
        expected: {model: large, category: opportunity}
