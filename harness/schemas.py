"""Generates the published schemas from the types: `python -m harness.schemas`."""

from harness._files import shipped
from harness.corpus.formats import corpus_schema
from harness.report.model import report_schema, to_json


def generated() -> dict[str, bytes]:
    schemas = {"corpus": corpus_schema(), "report": report_schema()}
    return {f"{name}.schema.json": to_json(schema) for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, content in generated().items():
        (shipped("schemas") / name).write_bytes(content)
