"""REST: a thin door to the operations."""
