"""What a request has to pass besides the guard: where it comes from, the name it asks for, and its rate."""
