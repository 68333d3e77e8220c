"""Replaying scenarios through a target, and grading what it answers. Internal."""
