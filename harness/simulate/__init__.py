"""Seeded live scenarios that nobody wrote, and the shrinking of one that fails."""
