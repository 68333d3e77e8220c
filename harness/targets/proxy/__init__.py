"""Our own proxy on an operator's file, gated as a gateway."""
