"""MRI exams: DICOM series and NIfTI files to volumes that know their place in the patient."""
