"""How each model version did on the stored data sets."""
