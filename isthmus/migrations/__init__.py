"""Alembic migrations, inside the package so that an installed copy can run them."""
