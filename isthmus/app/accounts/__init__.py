"""Who may use the service: users, their sessions, bearer tokens, and the guard in front of every route."""
