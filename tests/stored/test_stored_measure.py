"""A report that a release of `measure` wrote still opens."""

import json
from pathlib import Path

import msgspec
from jsonschema import validate

from harness.measure.report import MeasureReport
from harness.support.files import shipped


def test_a_stored_report_of_measure_fits_todays_schema_and_types():
    data = Path(__file__).with_name("measure-report.v1.json").read_bytes()
    validate(json.loads(data), json.loads((shipped("schemas") / "measure-report.schema.json").read_bytes()))
    assert msgspec.json.decode(data, type=MeasureReport).comparisons["protected"].checks[0].sessions_needed == 28
