"""Jobs. The row is the truth; a message only tells a worker to look."""
