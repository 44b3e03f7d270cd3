"""Training a candidate version on a stored data set."""
