"""Plays a fleet: many conversations at once through the front door, on a virtual clock, judged by the four laws."""
