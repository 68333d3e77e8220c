"""How strong is a corpus? Seeded faults, and a search for counterexamples. Internal."""
