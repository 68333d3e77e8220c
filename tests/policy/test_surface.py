"""What a router gets when it imports the library."""

import subprocess
import sys
from inspect import ismodule
from pathlib import Path

import harness.policy

PUBLIC = """
    RULES CommitResult Config Decision Experience Facts GateVerdict Identity MemoryStore Message Mode Model Outcome
    Policy PolicyError Preflight Prices ProgressGate Proposal Recollection Request Scope Score Situation Store Tuning
    read_messages stored_ids_in Api AsyncPolicy BodyError ReasoningBlock RedisStore StoreError read_body
    CLIENTS Client read_identity AsyncGuard Dispatch Guard Dialect prepare UnservedError
    Capability Constraints Exclusion FailedAttempt Role Reply SQLiteStore
    ErrorRule Failure PassThrough api_error credentials_in from_json joined_headers
    Receipt Standing Usage usage_in
"""


def public_names(namespace):
    return {name for name in vars(namespace) if name[0].isalpha() and not ismodule(getattr(namespace, name))}


def test_the_public_names_change_only_on_purpose():
    assert set(harness.policy.__all__) == public_names(harness.policy) == set(PUBLIC.split())


def test_the_policys_calls_change_only_on_purpose():
    assert public_names(harness.policy.Policy) == {
        "preflight",
        "decide",
        "route",
        "commit",
        "record_outcome",
        "record_response",
        "recall",
    }


def test_importing_the_library_loads_no_yaml_no_cli_and_no_other_part_of_the_harness():
    program = "import sys, harness.policy; print(*sys.modules)"
    root = Path(harness.policy.__file__).parents[2]
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True).split()
    assert {name.split(".")[1] for name in modules if name.startswith("harness.")} == {"policy"}
    # Not the bare `ruamel`: a namespace package can be set up at start-up, before any import.
    assert not {"yaml", "ruamel.yaml", "click", "rich", "jsonschema", "pytest", "redis"} & set(modules)
