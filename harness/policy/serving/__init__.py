"""A request's life, and the objects that a router holds to run it.

To follow one request, read `guard.py`, which takes it in, and then `exchange.py`, which loads, decides and saves.
That hands each try to `attempt.py`, and asks `failover.py` what follows one that fails. None of those three does any
I/O: they yield the commands of `commands.py`, and `drivers.py` carries them out.
"""
