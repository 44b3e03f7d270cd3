"""The science, as a library: no web and no database."""
