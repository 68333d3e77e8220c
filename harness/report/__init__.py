"""The report, and everything that is rendered from it. Internal: the JSON format is the contract."""
