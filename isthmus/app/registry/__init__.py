"""The model versions of this site, and the prevalence that their answers are stated at."""
