"""Strict emulators of the providers' APIs, and the client's side of each. They share no code with the library.

The library has to infer who issued the state in a request. These backends minted it, so they know, and their journal is
what the grader trusts.
"""
