"""The shipped ultrasound recipe: a finder with a gate, and a close-up classifier."""
