"""Checks a data set row by row, freezes its splits, and writes it again without what names a patient."""
