"""What the guidelines say, as pure functions."""
