"""The policy as a server: a driver of the exchange, with the keys, limits and logs that a deployment needs.

`server` takes a request in and writes its answer out. In between, one that carries a history goes through `turns`,
and any other through `errands`. Only `file` can be imported without the `proxy` extra.
"""
