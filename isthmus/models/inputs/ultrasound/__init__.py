"""Ultrasound pictures, DICOM stills and cine loops."""
