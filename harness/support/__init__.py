"""Small helpers that the harness shares: text, errors, files, schemas and signals. The library uses none."""
