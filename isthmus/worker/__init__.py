"""Claim a job, run its analysis, store the result."""
