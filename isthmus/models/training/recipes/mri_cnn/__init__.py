"""The recipe `mri-cnn`."""
