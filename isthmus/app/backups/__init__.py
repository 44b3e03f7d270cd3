"""The database, files and models of an installation in one file, and back."""
