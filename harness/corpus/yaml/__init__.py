"""Strict YAML on libyaml's event stream. It knows nothing of what a corpus holds."""
