"""One module per kind of input: reads it, puts its tasks' questions, and gives one result."""
