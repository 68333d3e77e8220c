"""The files that `init` writes. Internal."""

from pathlib import Path

from harness._files import shipped


def starter_files() -> dict[str, bytes]:
    """By their path in the new project."""
    here = Path(__file__).parent
    return {
        "corpus/tool-loop.yaml": (here / "corpus.yaml").read_bytes(),
        "corpus/.gitattributes": b"# Keeps the corpus's SHA-256 the same on Windows.\n* text=auto eol=lf\n",
        "schemas/corpus.schema.json": (shipped("schemas") / "corpus.schema.json").read_bytes(),
        ".github/workflows/routing-gate.yml": (here / "workflow.yml").read_bytes(),
    }
