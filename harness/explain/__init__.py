"""A scenario step by step, as the real policy saw it. Internal."""
