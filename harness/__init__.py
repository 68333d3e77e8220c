"""A protection policy for LLM routers, and the harness that proves it.

The public API is what `harness.policy`, `harness.safeguards`, `harness.litellm` and `harness.targets` list in
`__all__`. Every other name is internal.
"""
