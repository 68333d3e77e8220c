"""nginx, HAProxy and the example give the scorecard in the manual."""

import pytest

from tests.scorecard.card import EXAMPLES, gate, measured, stated

NAMES = [path.stem for start in ("protected", "nginx", "haproxy") for path in sorted(EXAMPLES.glob(f"{start}*.yaml"))]


@pytest.mark.parametrize("name", NAMES)
def test_the_row_is_what_is_measured(tmp_path, name):
    report = gate(name, tmp_path)
    assert measured(report) == stated(name)
    assert report["passed"] == name.startswith("protected")


def test_a_backend_that_nginx_has_benched_is_waited_for(tmp_path):
    def benching(text):
        return text.replace("max_fails=0;", "fail_timeout=2;")

    options = ["--only", "outage-in-a-loop@gemini", "--only", "tool-loop@gemini"]
    rows = gate("nginx-sticky-failover", tmp_path, *options, edit=benching)["rows"]
    assert [row["step"] for row in rows if row["failures"]] == ["outage"]
