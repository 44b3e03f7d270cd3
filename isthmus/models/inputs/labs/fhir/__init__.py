"""Lab values as FHIR R4 Observations."""
