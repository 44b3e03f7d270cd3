"""The physician's reading of a case: how it is edited, and how it is read as a whole."""
