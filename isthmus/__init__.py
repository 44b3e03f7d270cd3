"""Isthmus: a second opinion on thyroid cases, with the evidence behind every number."""
