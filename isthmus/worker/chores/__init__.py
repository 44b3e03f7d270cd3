"""One module for each kind of chore, named as the kind. Its `run(work)` returns the result."""
