"""Strict reading of the files that users write, and the positions of what is wrong in them."""
