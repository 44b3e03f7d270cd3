"""Nodules in the patient, and the findings that show them."""
