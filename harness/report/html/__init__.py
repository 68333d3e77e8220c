"""The report as one HTML page, which needs no network and no script."""

from harness.report.html.page import render

__all__ = ["render"]
