"""The content of `isthmus demo`: an installation of its own, with simulated models and patients."""
