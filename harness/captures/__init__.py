"""Turns recorded traffic into scenarios."""
