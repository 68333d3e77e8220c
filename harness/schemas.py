"""Generates the published schemas from the types: `python -m harness.schemas`."""

from harness.corpus.formats import corpus_schema
from harness.cost.report import CostReport
from harness.measure.plan import Plan
from harness.measure.report import MeasureReport
from harness.proxy.file import ProxyFile
from harness.report.model import report_schema, to_json
from harness.support.files import shipped
from harness.support.json_schema import schema_of
from harness.targets.gateway.file import GatewayFile
from harness.targets.lines import Call, Reply


def generated() -> dict[str, bytes]:
    protocol = schema_of(Call | Reply, title="routing-harness target protocol")
    schemas = {"corpus": corpus_schema(), "report": report_schema(), "target-protocol": protocol}
    schemas["gateway"] = schema_of(GatewayFile, title="routing-harness gateway")
    schemas["proxy"] = schema_of(ProxyFile, title="routing-harness proxy")
    schemas["measure"] = schema_of(Plan, title="routing-harness measure plan")
    schemas["measure-report"] = schema_of(MeasureReport, title="routing-harness measure report")
    schemas["cost-report"] = schema_of(CostReport, title="routing-harness cost report")
    return {f"{name}.schema.json": to_json(schema) for name, schema in schemas.items()}


if __name__ == "__main__":
    for name, content in generated().items():
        (shipped("schemas") / name).write_bytes(content)
