"""Files to typed values."""
