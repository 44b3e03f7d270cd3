"""The three published ultrasound methods, and what they share."""
