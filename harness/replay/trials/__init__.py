"""Live scenarios through a gateway.

Nobody can tell a gateway where to route, and it may choose at random. So each scenario is played many times under
fresh ids, and its rows hold only what every run would find: the earliest step at which any trial fails, and the
invariants that break there.
"""
