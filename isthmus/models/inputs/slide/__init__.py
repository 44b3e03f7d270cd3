"""Microscope photographs and whole slides."""
