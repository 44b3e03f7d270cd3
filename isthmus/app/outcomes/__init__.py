"""Cytology and pathology: the site's ground truth."""
