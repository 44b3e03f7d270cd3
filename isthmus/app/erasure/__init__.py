"""Taking a patient out of the installation for good."""
