"""A nodule over several exams of one patient, and the scans that are due."""
