"""Chores: an admin's work that runs in the background, such as an import or a training. Users read "jobs"."""
