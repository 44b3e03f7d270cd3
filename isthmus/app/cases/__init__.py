"""Cases: one exam each, with its inputs and their results."""
