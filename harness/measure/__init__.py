"""Paired runs on real models: does a way of routing pay, and how sure is that?

A plan is played into a file of outcomes, and the report is a pure function of the two. Only `plan` and `report` can be
imported without the `measure` extra.
"""
