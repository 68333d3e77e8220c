"""The policy as a server: an `AsyncGuard`, with the keys, limits and logs that a deployment needs.

To follow one request, read `handler.py`, which takes it in and writes its answer out. In between, `router.py` finds its
route and gives it to the guard, and `backends.py` sends each attempt. The proxy uses only the library's public names.
`file` can be imported without the `proxy` extra, and so can `bodies`, `endpoints` and `hiding`, which `measure` shares.
"""
