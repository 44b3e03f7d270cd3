"""The report of a case: drafted from the exam, edited, signed, and added to."""
