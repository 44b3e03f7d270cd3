"""Reports on their way to the destinations that an admin has set up."""
