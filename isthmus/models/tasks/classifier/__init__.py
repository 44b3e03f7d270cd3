"""Serves the published ultrasound methods. Each classifies one square picture, cut from what a finder let through."""
