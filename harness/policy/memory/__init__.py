"""What is remembered between requests: each kind of value, its keys, and the writes that change it. No I/O is here."""
