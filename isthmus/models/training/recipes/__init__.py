"""One module per way of training a model."""
