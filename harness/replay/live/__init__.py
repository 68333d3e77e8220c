"""Live scenarios: an agent that builds each request from its responses, and a judge that reads the journal."""
