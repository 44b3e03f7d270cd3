"""The server: records, the operations on them, and the doors to those operations."""
