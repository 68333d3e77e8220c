# yaml-language-server: $schema=../schemas/corpus.schema.json
# A test run arrives without a session id. It goes to one conversation, or is refused with nothing recorded.
schema_version: routing-harness.v2
assertions: full
missing_coverage:
  - Commands and their output are scripted, and none is run.
  - No scenario has enough active conversations to fill the index that reports are matched against.
models:
  small: {quality: 0.2}
  large: {quality: 0.9}
tuning: {min_turns_before_switch: 0, stability_weight: 0}
scenarios:
  - id: report-commands
    description: Only tests, builds and linters count, whatever wraps them.
    steps:
      - id: start
        session: dev
        append_messages: [{role: user, text: Fix the build.}]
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
      - id: npm
        kind: report
        command: npm test
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev, reason: ""}
      - id: cargo
        kind: report
        command: cargo +nightly clippy --all-targets
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: go-behind-cd
        kind: report
        command: "cd api&&go test ./..."
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: ruff-behind-uv
        kind: report
        command: uv run --project=tools/lint python -m ruff check .
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: mypy-behind-python
        kind: report
        command: ".venv/bin/python -W error -m mypy src"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: tsc-behind-a-shell
        kind: report
        command: "bash -lc 'npx tsc --noEmit'"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: make-behind-a-variable
        kind: report
        command: "PATH='/opt/my tools/bin' make 2>&1 | tail"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: after-a-comment
        kind: report
        command: "# it's quick\ncargo \\\n  test"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: behind-many-wrappers
        kind: report
        command: sh -c "zsh -c 'timeout 60 uv run --with xdist python -X dev -m coverage run -m pytest'"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: after-a-later-comment
        kind: report
        command: "cd build\n# it's quick\nctest"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: gradle
        kind: report
        command: bundle exec ./gradlew :app:test
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: before-a-here-document
        kind: report
        command: "pytest -k 'cart\nor order' <<EOF\nyes\nEOF"
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: ls
        kind: report
        command: ls
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: echo
        kind: report
        command: "echo '' pytest"
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: go-version
        kind: report
        command: go version
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: only-asks
        kind: report
        command: pytest --version; pytest -V; mypy --help; mypy -h; pytest --collect-only
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: cleaning
        kind: report
        command: "make clean 2>&1; make -C docs clean"
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: here-document
        kind: report
        command: "cat > run.sh <<EOF\npytest\nEOF"
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: unclosed-quote
        kind: report
        command: "pytest -k 'slow"
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: a-script-s-argument
        kind: report
        command: bash install.sh pytest
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
      - id: a-shell-without-a-command
        kind: report
        command: "env; bash -c"
        exit_code: 1
        expected: {result: ignored, reason: not_a_check}
  - id: report-verdicts
    description: A pipe hides the exit code, so failure text counts too.
    steps:
      - id: start
        session: dev
        append_messages: [{role: user, text: Fix the tests.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: silent-success
        kind: report
        command: pytest
        exit_code: 0
        expected: {result: recorded, outcome: progress, session: dev}
      - id: killed
        kind: report
        command: pytest
        exit_code: -9
        output: "12 passed"
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: two-failed
        kind: report
        command: "make test | tail"
        exit_code: 0
        output: "2 failed, 3 passed in 0.12s"
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: ten-failed-in-colour
        kind: report
        command: "make test | tail"
        exit_code: 0
        output: "\u001b[31m10 failed\u001b[0m"
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: zero-failed
        kind: report
        command: "make test | tail"
        exit_code: 0
        output: "test result: ok. 10 passed; 0 failed"
        expected: {result: recorded, outcome: progress, session: dev}
      - id: no-errors
        kind: report
        command: "make test | tail"
        exit_code: 0
        output: no errors
        expected: {result: recorded, outcome: progress, session: dev}
      - id: a-later-line
        kind: report
        command: "make test | tail"
        exit_code: 0
        output: "ok api 0.1s\nFAIL store 0.2s"
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: count-after-the-word
        kind: report
        command: "make test | tail"
        exit_code: 0
        output: passed=5 failed=0
        expected: {result: recorded, outcome: progress, session: dev}
      - id: a-compiler-s-error
        kind: report
        command: cmake --build . | tail
        exit_code: 0
        output: "error[E0308]: mismatched types"
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: a-package-manager-s-error
        kind: report
        command: pnpm -F web test:unit | tail
        exit_code: 0
        output: npm ERR! code 1
        expected: {result: recorded, outcome: no_progress, session: dev}
  - id: report-needs-a-recent-commit
    description: Active means committed in the last 120 seconds. Each commit starts them again.
    steps:
      - id: failed-dispatch
        session: dev
        dispatch: failed
        append_messages: [{role: user, text: Fix it.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: no-identity
        missing_identity: true
        append_messages: [{role: user, text: Fix it.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &anonymous
            sampling_allowed: false
            hard_locked: false
            preflight_reason: missing_identity
            action: suppress_sampling
            reason: missing_identity
            category: missing_identity
          model: small
      - id: nothing-committed
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: nobody_active}
      - id: committed
        session: dev
        advance_seconds: 10
        append_messages: [{role: user, text: Try again.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: at-120-seconds
        kind: report
        command: pytest
        exit_code: 1
        advance_seconds: 120
        expected: {result: recorded, outcome: no_progress, session: dev, conversation: main, agent: ""}
      - id: just-after
        kind: report
        command: pytest
        exit_code: 1
        advance_seconds: 0.001
        expected: {result: refused, reason: nobody_active}
      - id: back
        session: dev
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: switch_margin_not_met
            category: hold
          model: small
      - id: store-down
        kind: report
        command: pytest
        exit_code: 1
        store_down: true
        expected: {result: refused, reason: store_unavailable}
      - id: store-back
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
  - id: report-after-a-late-commit
    description: A commit that a newer one overtook does not bring its directory back.
    steps:
      - id: start
        session: dev
        append_messages: [{role: user, text: Hello.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: slow
        session: dev
        dispatch: pending
        append_messages: [{role: user, text: Compare /srv/old/a.py with /srv/old/b.py.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small}
      - id: fast
        session: dev
        advance_seconds: 1
        append_messages:
          - {role: user, text: "Move /opt/new/a.py /opt/new/b.py /opt/new/c.py /opt/new/d.py, and again /opt/new/a.py /opt/new/b.py /opt/new/c.py /opt/new/d.py"}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small}
      - id: slow-ends
        kind: settle
        step: slow
        expected: {owner: small}
      - id: eight-mentions-of-ten
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/old
        expected: {result: refused, reason: directory_conflicts}
  - id: report-after-the-record-is-gone
    description: An overtaken commit does not prolong its record, and a report cannot bring one back.
    steps:
      - id: slow
        session: dev
        dispatch: pending
        append_messages: [{role: user, text: Fix it.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: fast
        session: dev
        append_messages: [{role: user, text: Try again.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - {id: slow-ends, kind: settle, step: slow, advance_seconds: 86400, expected: {owner: small}}
      - id: at-24-hours
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: a-second-later
        kind: report
        advance_seconds: 1
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: nobody_active}
  - id: report-directory-match
    description: The report's directory equals, contains or lies inside that of exactly one conversation.
    steps:
      - id: shop
        session: shop
        append_messages: [{role: user, text: Compare /srv/shop/api/a.py with /srv/shop/api/b.py.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: blog
        session: blog
        append_messages: [{role: user, text: Compare /srv/blog/a.py with /srv/blog/b.py.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: equals
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop/api
        expected: {result: recorded, outcome: no_progress, session: shop}
      - id: contains
        kind: report
        command: pytest
        exit_code: 1
        directory: " /srv/blog/../shop/ "
        expected: {result: recorded, outcome: no_progress, session: shop}
      - id: inside
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/blog/tests
        expected: {result: recorded, outcome: no_progress, session: blog}
      - id: contains-both
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv
        expected: {result: refused, reason: ambiguous}
      - id: a-prefix-of-the-name
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/blog2
        expected: {result: refused, reason: ambiguous}
      - id: case-matters
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/Blog
        expected: {result: refused, reason: ambiguous}
      - id: relative
        kind: report
        command: pytest
        exit_code: 1
        directory: srv/blog
        expected: {result: refused, reason: ambiguous}
      - id: cd-is-no-directory
        kind: report
        command: "cd /srv/blog && pytest"
        exit_code: 1
        expected: {result: refused, reason: ambiguous}
      - id: shop-goes-on
        session: shop
        advance_seconds: 100
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small}
      - id: blog-has-lapsed
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/blog
        advance_seconds: 21
        expected: {result: refused, reason: directory_conflicts}
      - id: no-directory-to-conflict
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: shop}
      - id: the-root-is-no-directory
        kind: report
        command: pytest
        exit_code: 1
        directory: "/"
        expected: {result: recorded, outcome: no_progress, session: shop}
  - id: report-needs-two-mentions
    description: One mention gives no directory, so nothing conflicts. A repeat in a later message counts.
    steps:
      - id: once
        session: dev
        append_messages:
          - {role: user, text: "Read /srv/shop/a.py, not https://example.com/srv/shop/a.py or lib/srv/shop/a.py."}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: unknown
        kind: report
        command: pytest
        exit_code: 1
        directory: /opt
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: twice
        session: dev
        append_messages: [{role: assistant, text: I read /srv/shop/a.py.}, {role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small}
      - id: known
        kind: report
        command: pytest
        exit_code: 1
        directory: /opt
        expected: {result: refused, reason: directory_conflicts}
      - id: file-name-dropped
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop/tests
        expected: {result: recorded, outcome: no_progress, session: dev}
  - id: report-needs-80-percent
    description: The deepest directory with 80% of the mentions wins. Below that its parent does, unless that is the root.
    steps:
      - id: four-of-five
        session: dev
        append_messages:
          - {role: user, text: "/srv/docs/a.md, /srv/shop/a.py /srv/shop/a.py /srv/shop/a.py /srv/shop/a.py"}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: at-80
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/docs
        expected: {result: refused, reason: directory_conflicts}
      - id: 23-of-29
        session: dev
        append_messages:
          - {role: user, text: /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv/shop /srv /srv /srv /srv /srv}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small}
      - id: at-79
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/docs
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: the-parent-is-known
        kind: report
        command: pytest
        exit_code: 1
        directory: /opt
        expected: {result: refused, reason: directory_conflicts}
      - id: 29-of-37
        session: dev
        append_messages:
          - {role: user, text: /etc/shop /etc/shop /etc/shop /etc/shop /etc/shop /etc/shop /etc/shop /etc/shop}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *stays, model: small}
      - id: only-the-root-is-left
        kind: report
        command: pytest
        exit_code: 1
        directory: /opt
        expected: {result: recorded, outcome: no_progress, session: dev}
  - id: report-file-names
    description: A last part is a file if it has an extension or a well-known name, and no slash follows.
    steps:
      - id: makefile
        session: makefile
        append_messages: [{role: user, text: "Edit /srv/shop/Makefile, then run /srv/shop/Makefile."}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: profile
        session: profile
        append_messages: [{role: user, text: List /srv/blog/profile. Then /srv/blog/profile/cards/..}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: dotted
        session: dotted
        append_messages: [{role: user, text: List /srv/wiki/v1.2/ and /srv/wiki/v1.2/}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: windows
        session: windows
        append_messages: [{role: user, text: "Compare C:\\Work\\Game\\a.cs with c:\\work\\game\\b.cs"}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: a-well-known-name
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop/src
        expected: {result: recorded, outcome: no_progress, session: makefile}
      - id: a-plain-name
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/blog/src
        expected: {result: refused, reason: ambiguous}
      - id: in-the-plain-name
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/blog/profile/src
        expected: {result: recorded, outcome: no_progress, session: profile}
      - id: a-closing-slash
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/wiki/src
        expected: {result: refused, reason: ambiguous}
      - id: windows-ignores-case
        kind: report
        command: pytest
        exit_code: 1
        directory: "C:\\WORK\\game\\src"
        expected: {result: recorded, outcome: no_progress, session: windows}
  - id: report-deep-directories
    description: Past 32 parts, the rest of a directory matches only as a whole.
    steps:
      - id: start
        session: dev
        append_messages:
          - {role: user, text: Compare /d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/x/y/a.py with /d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/x/y/b.py.}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: equal
        kind: report
        command: pytest
        exit_code: 1
        directory: /d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/x/y
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: 32-parts-contain-it
        kind: report
        command: pytest
        exit_code: 1
        directory: /d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: 33-parts-do-not
        kind: report
        command: pytest
        exit_code: 1
        directory: /d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/d/x
        expected: {result: refused, reason: directory_conflicts}
  - id: report-agents-count-once
    description: Agents of one session on one model are one. Two sessions may be two users, whatever they share.
    steps:
      - id: lead
        session: one
        append_messages: [{role: user, text: Compare /srv/shop/a.py with /srv/shop/b.py.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: reviewer
        session: one
        agent: reviewer
        append_messages: [{role: user, text: Review it.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: one-session
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: one, agent: reviewer}
      - id: the-lead-s-directory
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop
        expected: {result: recorded, outcome: no_progress, session: one, agent: ""}
      - id: one-known-directory-conflicts
        kind: report
        command: pytest
        exit_code: 1
        directory: /opt
        expected: {result: refused, reason: directory_conflicts}
      - id: second-window
        session: two
        conversation: side
        append_messages: [{role: user, text: Compare /srv/shop/a.py with /srv/shop/b.py.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: one-directory
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop
        expected: {result: refused, reason: ambiguous}
      - id: placed-by-its-identity
        kind: report
        command: just test
        exit_code: 1
        identified: true
        session: two
        conversation: side
        expected: {result: recorded, outcome: no_progress, session: two, conversation: side}
      - id: another-tenant
        kind: report
        command: ./scripts/test.sh
        exit_code: 1
        identified: true
        tenant: globex
        session: two
        conversation: side
        expected: {result: refused, reason: nobody_active}
      - id: linked-through-the-lead
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: ambiguous}
      - id: lead-again
        session: one
        append_messages: [{role: user, text: Go on.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, action: allow_switch, reason: switch_margin_not_met, category: hold}
      - id: linked-through-the-newest
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: ambiguous}
      - id: another-model
        session: two
        append_messages: [{role: user, text: Compare /srv/shop/a.py with /srv/shop/b.py.}]
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *opens, model: large}
      - id: two-models
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop
        expected: {result: refused, reason: ambiguous}
  - id: report-fingerprints
    description: Without a conversation id, the first user message tells agents apart. It is stable as turns are added.
    scope: session
    steps:
      - id: coder
        conversation: ""
        session: dev
        request:
          api: anthropic-messages
          body: {system: Be brief., messages: [{role: user, content: [{type: text, text: Write the parser.}]}]}
        scores: {small: 0.9, large: 0.1}
        expected:
          <<: &opens-session
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: establish_baseline
            reason: new_session
            category: baseline
          model: small
      - id: tester-is-rescued
        experience: {small: {failed: 2}}
        conversation: ""
        session: dev
        request:
          api: anthropic-messages
          body: {system: Be brief., messages: [{role: user, content: [{type: text, text: Test the parser.}]}]}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &rescued
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: rescue_switch
            reason: rescue_evidence
            category: opportunity
          model: large
      - id: two-agents-on-two-models
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: ambiguous}
      - id: coder-goes-on
        conversation: ""
        session: dev
        request:
          api: openai-chat
          body:
            messages:
              - {role: system, content: Be kind.}
              - {role: user, content: "Write the parser. "}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &session-stays
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: allow_switch
            reason: session_scope_protect
            category: hold
          model: large
      - id: both-on-one-model
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev, conversation: ""}
      - id: coder-is-rescued-back
        experience: {large: {failed: 2}}
        conversation: ""
        session: dev
        request: {api: openai-responses, body: {input: Write the parser.}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *rescued, model: small}
      - id: tester-follows
        conversation: ""
        session: dev
        request:
          api: openai-responses
          body: {input: [{role: user, content: [{type: input_text, text: Test the parser.}]}]}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *session-stays, model: small, warned: false}
      - id: the-same-two-in-another-format
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
  - id: report-without-a-fingerprint
    description: Blank openings tell no agents apart, and with a conversation id the opening is not looked at.
    scope: session
    steps:
      - id: blank
        conversation: ""
        session: dev
        request: {api: openai-chat, body: {messages: [{role: user, content: " "}]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens-session, model: small}
      - id: only-an-image
        experience: {small: {failed: 2}}
        conversation: ""
        session: dev
        request:
          api: openai-chat
          body: {messages: [{role: user, content: [{type: image_url, image_url: {url: /img/a.png}}]}]}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *rescued, model: large}
      - id: no-user-message
        conversation: ""
        session: dev
        request: {api: openai-chat, body: {messages: [{role: system, content: Fix the build.}]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *session-stays, model: large}
      - id: one-agent
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: named
        advance_seconds: 121
        session: named
        request: {api: openai-chat, body: {messages: [{role: user, content: Write it.}]}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens-session, model: small}
      - id: summarised
        experience: {small: {failed: 2}}
        session: named
        request: {api: openai-chat, body: {messages: [{role: user, content: The story so far.}]}}
        scores: {small: 0.1, large: 0.9}
        expected: {<<: *rescued, model: large}
      - id: one-conversation
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: named}
  - id: report-paths-in-a-body
    description: Paths count in the system prompt and in tool calls, but not in opaque data.
    tuning: {unknown_reasoning: keep}
    steps:
      - id: anthropic
        session: shop
        request:
          api: anthropic-messages
          body:
            system: Work in /srv/shop
            messages:
              - {role: user, content: [{type: image, source: {type: base64, data: /9j/4AAQ}}]}
              - {role: assistant, content: [{type: tool_use, id: c1, name: read, input: {path: /srv/shop/a.py}}]}
              - {role: user, content: [{type: tool_result, tool_use_id: c1, content: ok}]}
              - {role: assistant, content: Done.}
              - {role: user, content: Go on.}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: responses
        session: blog
        request: {api: openai-responses, body: {instructions: Work in /srv/blog, input: Read /srv/blog/a.py}}
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small}
      - id: from-a-tool-call
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/shop
        expected: {result: recorded, outcome: no_progress, session: shop}
      - id: from-the-instructions
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/blog
        expected: {result: recorded, outcome: no_progress, session: blog}
      - id: opaque-in-chat
        request:
          api: openai-chat
          body:
            messages:
              - role: user
                content:
                  - {type: text, text: Merge /srv/wiki/a.py into /srv/wiki/b.py}
                  - {type: image_url, image_url: {url: /img/a.png}}
                  - {type: file, file: {file_data: /JVB/Ri0x}}
              - role: assistant
                thinking_blocks: [{type: thinking, thinking: Let me see., signature: /Eq4/Bk}]
                tool_calls: [{id: c1, extra_content: {google: {thought_signature: /Cs8/Ab}}}]
              - {role: tool, tool_call_id: c1, content: ok}
              - {role: assistant, content: Done.}
        scores: {small: 0.9, large: 0.1}
        session: wiki
        expected: {<<: *opens, model: small, stripped: 0}
      - id: opaque-in-responses
        request:
          api: openai-responses
          body:
            input:
              - {type: reasoning, encrypted_content: /gAA/AAB}
              - {role: developer, content: Merge /srv/mail/a.py into /srv/mail/b.py}
        scores: {small: 0.9, large: 0.1}
        session: mail
        expected: {<<: *opens, model: small, stripped: 0}
      - id: despite-signatures-and-files
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/wiki
        expected: {result: recorded, outcome: no_progress, session: wiki}
      - id: despite-ciphertext
        kind: report
        command: pytest
        exit_code: 1
        directory: /srv/mail
        expected: {result: recorded, outcome: no_progress, session: mail}
  - id: report-feeds-the-gate
    description: Refused failures leave a held switch held. Recorded ones release it, but never a tool lock.
    progress_gate: {mode: enforce, calibration_id: "example@1", min_window_outcomes: 2}
    steps:
      - id: start
        session: dev
        append_messages: [{role: user, text: Fix it.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, gate: null}
      - id: stranger
        session: other
        append_messages: [{role: user, text: Hello.}]
        scores: {small: 0.9, large: 0.1}
        expected: {<<: *opens, model: small, gate: null}
      - id: refused-1
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: ambiguous}
      - id: refused-2
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: refused, reason: ambiguous}
      - id: held
        session: dev
        advance_seconds: 121
        append_messages: [{role: user, text: Try harder.}]
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &gated
            sampling_allowed: true
            hard_locked: false
            preflight_reason: no_tool_or_protocol_state
            action: hold_current
            reason: progress_gate_suppressed
            category: hold
          model: small
          gate: {decision: suppress, reason: cold_start, window_count: 0}
      - id: recorded-1
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: recorded-2
        kind: report
        command: pytest
        exit_code: 1
        expected: {result: recorded, outcome: no_progress, session: dev}
      - id: still-locked
        session: dev
        append_messages:
          - {role: assistant, text: pytest, tool_call_id: c1}
          - {role: tool, text: "2 failed", tool_call_id: c1}
        scores: {small: 0.1, large: 0.9}
        expected:
          <<: &locked
            sampling_allowed: false
            hard_locked: true
            preflight_reason: tool_or_protocol_state
            action: hold_current
            reason: tool_or_protocol_state
            category: blocked
          model: small
          gate: null
      - id: released
        session: dev
        append_messages: [{role: assistant, text: They fail.}, {role: user, text: Try harder.}]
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
          gate: {decision: switch, window_count: 2, regression_streak: 2}
