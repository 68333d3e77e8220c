"""A request's life, and the objects that a router holds to run it."""
