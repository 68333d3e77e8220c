"""What a way of routing costs on an agent's sessions, without a model.

Most of that cost is the prompt cache. A session says how many tokens each request has, and which of them an earlier one
had too. The gate's agent plays it through the router, the emulators tell which backend was asked, and the providers'
rule for their caches gives the bill. Only `analysis` needs the `measure` extra.
"""
