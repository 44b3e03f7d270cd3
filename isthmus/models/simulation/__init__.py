"""Made-up inputs, for the sample case and for tests."""
