"""What is remembered between requests, how a commit changes it, and the stores that keep it."""
