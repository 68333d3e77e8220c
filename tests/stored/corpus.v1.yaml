# Stands for what users have written in routing-harness.v1. Never edit it to suit a change.
schema_version: routing-harness.v1
missing_coverage: [Only one step of each kind is kept.]
models: {small: {vendor: acme, quality: 0.2}, large: {vendor: acme, quality: 0.9}}
scenarios:
  - id: every-kind
    progress_gate: {calibration_id: stored@1}
    prompt_segments: [rules]
    steps:
      - id: start
        append_messages: [{role: user, text: Fix /srv/app/a.py and /srv/app/b.py., id: ask}]
        system: Be brief.
        manifest: [{id: rules, text: Be brief.}]
        scores: {small: 0.9, large: 0.1}
        dispatch: pending
        coverage: [first-request]
        expected: {model: small, category: baseline, channel: native-l0}
      - {id: accepted, kind: settle, step: start, dispatch: ok, expected: {owner: small}}
      - {id: title, kind: side_call, purpose: title, candidates: [large, small], expected: {model: small}}
      - {id: fit, kind: compact, budget_tokens: 100, expected: {kept: [ask]}}
      - id: tests
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/app
        expected: {result: recorded, outcome: no_progress, session: every-kind}
      - id: switch
        request: {api: openai-chat, body: {messages: [{role: user, content: Try again.}]}}
        scores: {small: 0.1, large: 0.9}
        expected: {model: large, category: opportunity, gate: {reason: insufficient_evidence}}
