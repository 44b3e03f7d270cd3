"""A report as DICOM and as FHIR. Both are made from the report alone, so signing fixes them too."""
