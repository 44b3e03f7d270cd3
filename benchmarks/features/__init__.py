"""Every feature through each of its doors, at the usual size and at ten times that. See docs/timings.md."""
