"""Architectures, in torch."""
