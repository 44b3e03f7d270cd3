"""The list that physicians work from: its states, filters and search."""
