"""Sessions that run the user's own agent and tests.

`program.py` runs the command, in an `environment.py` that points its SDKs at a `relay.py` of its own. For each
request, `requests.py` makes what the arm is sent, `meter.py` sends and counts it, and `answers.py` passes the answer
back.
"""
