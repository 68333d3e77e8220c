"""Other people's text in XML and HTML."""

from html import escape

from harness.support.text import visible


def escaped(text: str) -> str:
    """Fit for an element or a quoted attribute. `##[` would be a command if the file were printed in a GitHub job."""
    return escape(visible(text)).replace("##[", "##&#91;")
