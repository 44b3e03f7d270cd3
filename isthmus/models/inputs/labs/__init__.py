"""Lab values and clinical findings, as they are typed, sent as JSON or saved in a table."""
