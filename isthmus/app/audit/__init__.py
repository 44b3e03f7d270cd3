"""Who saw, changed, signed or exported what."""
