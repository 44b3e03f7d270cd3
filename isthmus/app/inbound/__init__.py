"""What scanners, archives and laboratories send without an upload."""
