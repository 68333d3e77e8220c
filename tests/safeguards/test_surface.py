"""What a router gets when it imports the safeguards."""

import subprocess
import sys
from pathlib import Path

import harness.safeguards
from harness.safeguards import OutcomeReports, PromptTracer, SideCalls

PUBLIC = """
    CARRIER_KEYS OutcomeReports Prompt PromptTracer Receipt Segment SideCallPlan
    SideCalls Trace TracedSegment View compact
    compile_prompt compact_body compact_request CompactedBody system_prompt
"""


def public_names(namespace):
    return {name for name in vars(namespace) if name[0].isalpha()}


def test_the_public_names_change_only_on_purpose():
    assert set(harness.safeguards.__all__) == public_names(harness.safeguards) == set(PUBLIC.split())
    calls = [public_names(kind) for kind in (OutcomeReports, PromptTracer, SideCalls)]
    assert calls == [{"track", "submit"}, {"trace", "commit"}, {"plan"}]


def test_importing_it_loads_no_yaml_no_cli_and_only_the_policy():
    program = "import sys, harness.safeguards; print(*sys.modules)"
    root = Path(harness.safeguards.__file__).parents[2]
    modules = subprocess.check_output([sys.executable, "-c", program], cwd=root, text=True).split()
    assert {name.split(".")[1] for name in modules if name.startswith("harness.")} == {"policy", "safeguards"}
    assert not {"yaml", "ruamel.yaml", "click", "rich", "jsonschema", "pytest", "redis"} & set(modules)
